#include "combat/fighter.h"
#include "move.pb-c.h"

static bool is_exposed(ty_ctx *ctx, ty_entity entity)
{
    const fighter *its = ty_component_find(ctx, entity, &fighter_type);
    ty_position position;
    return its && its->health && ty_locate(ctx, entity, &position) &&
           !ty_is_within(position.at, ty_zone_map(ctx)->entry, ty_module_settings(ctx, combat__settings)->safe_radius);
}

static ty_status check_reach(ty_ctx *ctx, const Combat__Skill *skill, ty_entity target)
{
    ty_position here, there;
    if (!ty_locate(ctx, ty_self(ctx), &here) || !ty_locate(ctx, target, &there))
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no such target in sight");
    if (here.role && there.role)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "players do not fight each other");
    if (!ty_is_within(here.at, there.at, skill->range))
        return ty_refuse(ctx, TY_OUT_OF_RANGE, "%s reaches %g tiles", skill->name, skill->range);
    if (!ty_line_is_open(ty_zone_map(ctx), here.at, there.at))
        return ty_refuse(ctx, TY_OUT_OF_RANGE, "a wall is in the way");
    if (!is_exposed(ctx, ty_self(ctx)) || !is_exposed(ctx, target))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "nobody fights the dead, or on safe ground");
    return TY_OK;
}

static ty_status suffer(ty_ctx *ctx, void *data)
{
    Combat__Hit *hit = data;
    fighter *self = ty_component_find(ctx, ty_self(ctx), &fighter_type);
    hit->killed = hit->damage >= self->health;
    self->health = hit->killed ? 0 : self->health - hit->damage;
    return fighter_settle(ctx, self);
}

static ty_status apply(ty_ctx *ctx, const Combat__Skill *skill, Combat__Hit *hit)
{
    fighter *self = ty_component_find(ctx, ty_self(ctx), &fighter_type);
    if (!self || !self->health)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, self ? "the dead use no skills" : "nobody fights in this zone");
    if (!skill->heal)
        TY_TRY(check_reach(ctx, skill, hit->victim));
    TY_TRY(fighter_pay(ctx, self, skill));
    uint32_t wounds = self->most_health - self->health;
    self->health += skill->heal < wounds ? skill->heal : wounds;
    TY_TRY(fighter_settle(ctx, self));
    if (skill->heal)
        return TY_OK;
    hit->damage = skill->damage + fighter_gear(ctx).damage;
    TY_TRY(ty_as(ctx, hit->victim, suffer, hit));
    return ty_emit(ctx, &hit->base);
}

static ty_status use(ty_ctx *ctx, uint32_t skill_id, ty_entity target)
{
    const Combat__Skill *skill = ty_table_find(ctx, combat__skill, skill_id);
    Combat__Hit hit = COMBAT__HIT__INIT;
    hit.victim = target;
    return skill ? apply(ctx, skill, &hit) : ty_refuse(ctx, TY_NOT_FOUND, "there is no skill %u", skill_id);
}

static ty_status on_use(ty_ctx *ctx, const Combat__Use *request, Combat__Used *reply)
{
    const Combat__Skill *skill = ty_table_find(ctx, combat__skill, request->skill);
    if (!skill || skill->npc_only)
        return ty_refuse(ctx, TY_NOT_FOUND, "the role has no skill %u", request->skill);
    Combat__Hit hit = COMBAT__HIT__INIT;
    hit.victim = ty_in_sight(ctx, request->target);
    TY_TRY(apply(ctx, skill, &hit));
    reply->damage = hit.damage;
    reply->killed = hit.killed;
    reply->mana = ((const fighter *)ty_component_find(ctx, ty_self(ctx), &fighter_type))->mana;
    return TY_OK;
}

static ty_status on_equip(ty_ctx *ctx, const Combat__Equip *equip, Combat__Gear *reply)
{
    ty_edit(ctx, combat__saved)->weapon = equip->weapon;
    *reply = fighter_gear(ctx);
    if (equip->weapon && !reply->item)
        return ty_refuse(ctx, TY_NOT_FOUND, "the bag has no such weapon");
    fighter *self = ty_component_find(ctx, ty_self(ctx), &fighter_type);
    return self && self->health ? fighter_settle(ctx, self) : TY_OK;
}

static ty_status on_ask(ty_ctx *ctx, const Combat__Ask *ask, Combat__Status *reply)
{
    (void)ask;
    const fighter *self = ty_component_find(ctx, ty_self(ctx), &fighter_type);
    if (self) {
        reply->health = ty_new(ctx, combat__health);
        reply->health->health = self->health;
        reply->health->most = self->most_health;
        reply->mana = self->mana;
        reply->most_mana = self->most_mana;
    }
    reply->weapon = fighter_gear(ctx).item ? ty_read(ctx, combat__saved)->weapon : 0;
    reply->safe_radius = ty_module_settings(ctx, combat__settings)->safe_radius;
    size_t count;
    const Combat__Skill *const *skills = ty_table_rows(ctx, combat__skill, &count);
    for (size_t i = 0; i < count; i++)
        if (!skills[i]->npc_only)
            TY_APPEND(ctx, reply, skills) = (Combat__Skill *)skills[i];
    return TY_OK;
}

static ty_status on_setting_out(ty_ctx *ctx, const Move__SettingOut *event)
{
    (void)event;
    const fighter *self = ty_component_find(ctx, ty_self(ctx), &fighter_type);
    return self && !self->health ? ty_refuse(ctx, TY_FAILED_PRECONDITION, "the dead do not walk") : TY_OK;
}

static bool check_skill(const Combat__Skill *skill, ty_problem *problem)
{
    if (!skill->damage == !skill->heal)
        *problem = (ty_problem){"damage", "a skill has either damage or heal"};
    else if (skill->damage && !(skill->range > 0))
        *problem = (ty_problem){"range", "must be above 0 for a skill that does damage"};
    return !*problem->text;
}

static bool check_settings(const Combat__Settings *settings, ty_problem *problem)
{
    if (!settings->health)
        *problem = (ty_problem){"health", "must be above 0"};
    else if (!settings->recovery_ms)
        *problem = (ty_problem){"recovery_ms", "must be above 0"};
    return !*problem->text;
}

static const combat_interface interface = {fighter_enlist, is_exposed, use};

TY_MODULE(.name = "combat", .id = COMBAT__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(COMBAT__OP__USE, on_use, combat__use, combat__used),
                              TY_HANDLER(COMBAT__OP__EQUIP, on_equip, combat__equip, combat__gear, .durable = true),
                              TY_HANDLER(COMBAT__OP__ASK, on_ask, combat__ask, combat__status)),
          .states = TY_LIST(TY_STATE(.saved = &combat__saved__descriptor, .enter = fighter_enter,
                                     .save = fighter_save)),
          .listeners = TY_LIST(TY_LISTENER(on_setting_out, move__setting_out)),
          .interfaces = TY_LIST(TY_INTERFACE(COMBAT_INTERFACE, &interface)), .components = TY_LIST(&fighter_type),
          .tables = TY_LIST(TY_TABLE("skills", combat__skill, .required = TY_LIST("name"), .optional = true,
                                     .check = TY_VALIDATOR(check_skill, combat__skill))),
          .settings = &combat__settings__descriptor, .check_settings = TY_VALIDATOR(check_settings, combat__settings));
