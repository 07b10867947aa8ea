#include "combat/fighter.h"

#include "bag.pb-c.h"

enum {
    RECOVERY_STEPS = 20,
};

const ty_component fighter_type = {.name = "combat.Fighter", .size_bytes = sizeof(fighter)};

static fighter *own(const ty_ctx *ctx)
{
    return ty_component_find(ctx, ty_self(ctx), &fighter_type);
}

static uint32_t less(uint32_t value, uint32_t taken)
{
    return value > taken ? value - taken : 0;
}

static ty_status show_health(ty_ctx *ctx, ty_entity entity, const fighter *its)
{
    Combat__Health health = COMBAT__HEALTH__INIT;
    health.health = its->health;
    health.most = its->most_health;
    return ty_show(ctx, entity, &health.base);
}

Combat__Gear fighter_gear(ty_ctx *ctx)
{
    const Combat__Saved *saved = ty_read(ctx, combat__saved);
    const ty_unique *held = saved && saved->weapon ? ty_unique_find(ctx, saved->weapon) : NULL;
    const Bag__Weapon *weapon = held ? ty_unpack(ctx, &held->attributes, bag__weapon) : NULL;
    Combat__Gear gear = COMBAT__GEAR__INIT;
    gear.item = weapon ? held->item : 0;
    gear.damage = weapon ? weapon->damage : 0;
    return gear;
}

static uint32_t recovered(uint32_t value, uint32_t most)
{
    return most - less(most - value, (most - 1) / RECOVERY_STEPS + 1);
}

static void recover(ty_ctx *ctx, uint64_t unused)
{
    (void)unused;
    fighter *self = own(ctx);
    self->recovery = 0;
    if (!self->health) {
        ty_place(ctx, ty_self(ctx), ty_zone_map(ctx)->entry);
        self->health = self->most_health;
    }
    self->health = recovered(self->health, self->most_health);
    self->mana = recovered(self->mana, self->most_mana);
    fighter_settle(ctx, self);
}

/* A weapon may be traded or mailed away by modules that know nothing of combat, so the timer watches that too. */
ty_status fighter_settle(ty_ctx *ctx, fighter *self)
{
    const Combat__Settings *settings = ty_module_settings(ctx, combat__settings);
    Combat__Gear gear = fighter_gear(ctx);
    bool is_spent = self->health < self->most_health || self->mana < self->most_mana;
    if (!self->health) {
        ty_stop(ctx, ty_self(ctx));
        ty_timer_cancel(ctx, self->recovery);
        self->recovery =
            ty_role(ctx) ? ty_timer_start(ctx, &(ty_timer_desc){settings->revival_ms, .fire = recover}) : 0;
    } else if (!self->recovery && (is_spent || gear.item)) {
        self->recovery = ty_timer_start(ctx, &(ty_timer_desc){settings->recovery_ms, .fire = recover});
    }
    const Combat__Saved *saved = ty_read(ctx, combat__saved);
    if (saved && (is_spent || saved->wounds || saved->spent_mana))
        ty_save_soon(ctx);
    if (saved && (saved->weapon || self->has_shown_gear)) {
        self->has_shown_gear = true;
        TY_TRY(ty_show(ctx, ty_self(ctx), &gear.base));
    }
    return show_health(ctx, ty_self(ctx), self);
}

ty_status fighter_pay(ty_ctx *ctx, fighter *self, const Combat__Skill *skill)
{
    uint64_t now = ty_steady_ms(ctx);
    cooldown *unused = NULL;
    for (cooldown *each = self->cooldowns; each < self->cooldowns + COOLDOWNS; each++) {
        if (each->until_ms <= now)
            unused = each;
        else if (each->skill == skill->id)
            return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%s is ready in %u ms", skill->name,
                             (unsigned)(each->until_ms - now));
    }
    if (!unused)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%d skills are cooling down already", COOLDOWNS);
    if (self->mana < skill->cost)
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s costs %u mana, and there is %u", skill->name, skill->cost,
                         self->mana);
    self->mana -= skill->cost;
    *unused = (cooldown){skill->id, now + skill->cooldown_ms};
    return TY_OK;
}

ty_status fighter_enlist(ty_ctx *ctx, ty_entity entity, uint32_t health)
{
    TY_TRY(ty_component_add(ctx, entity, &fighter_type, NULL));
    fighter *added = ty_component_find(ctx, entity, &fighter_type);
    added->health = added->most_health = health;
    added->mana = added->most_mana = ty_module_settings(ctx, combat__settings)->mana;
    return show_health(ctx, entity, added);
}

/* Where nobody is seen there is no fighting, and a role costs nothing here. */
ty_status fighter_enter(ty_ctx *ctx)
{
    const ty_map *map = ty_zone_map(ctx);
    if (!map || map->sight == 0)
        return TY_OK;
    TY_TRY(fighter_enlist(ctx, ty_self(ctx), ty_module_settings(ctx, combat__settings)->health));
    fighter *self = own(ctx);
    const Combat__Saved *saved = ty_read(ctx, combat__saved);
    self->health = less(self->health, saved->wounds);
    self->mana = less(self->mana, saved->spent_mana);
    for (size_t i = 0; i < saved->n_cooldowns && i < COOLDOWNS; i++)
        self->cooldowns[i] = (cooldown){saved->cooldowns[i]->skill, ty_steady_ms(ctx) + saved->cooldowns[i]->left_ms};
    return fighter_settle(ctx, self);
}

ty_status fighter_save(ty_ctx *ctx)
{
    const fighter *self = own(ctx);
    if (!self)
        return TY_OK;
    const Combat__Saved *before = ty_read(ctx, combat__saved);
    Combat__Saved now = *before;
    now.wounds = self->most_health - self->health;
    now.spent_mana = self->most_mana - self->mana;
    now.n_cooldowns = 0;
    uint64_t at_ms = ty_steady_ms(ctx);
    for (const cooldown *each = self->cooldowns; each < self->cooldowns + COOLDOWNS; each++) {
        if (each->until_ms <= at_ms)
            continue;
        Combat__Saved__Cooldown *left = ty_new_of(ctx, &combat__saved__cooldown__descriptor);
        left->skill = each->skill;
        left->left_ms = (uint32_t)(each->until_ms - at_ms);
        TY_APPEND(ctx, &now, cooldowns) = left;
    }
    if (now.wounds != before->wounds || now.spent_mana != before->spent_mana || now.n_cooldowns || before->n_cooldowns)
        *ty_edit(ctx, combat__saved) = now;
    return TY_OK;
}
