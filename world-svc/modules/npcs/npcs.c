/* NPCs are not saved: a zone that comes up spawns them anew. */
#include "combat/combat.h"
#include "move.pb-c.h"
#include "npcs/loot.h"

#include <math.h>

enum {
    THINK_MS = 250,
    LEASH_TILES = 12, /* how far beyond its ground an NPC follows */
    PREY_CONSIDERED = 4,
    MOST_IN_A_SPAWN = 10000,
};

typedef struct brain {
    uint32_t spawn;
    uint32_t think_in_ms, rested_ms;
    ty_entity prey;
} brain;

/* Behaviour. */

static bool may_hunt(ty_ctx *ctx, const Npcs__Spawn *home, ty_entity prey, ty_position *position)
{
    const combat_interface *combat = ty_interface(ctx, COMBAT_INTERFACE);
    return combat && combat->is_exposed(ctx, prey) && ty_locate(ctx, prey, position) &&
           ty_is_within(position->at, (ty_point){home->x, home->y}, home->radius + LEASH_TILES);
}

static ty_entity find_prey(ty_ctx *ctx, const Npcs__Spawn *home, ty_point here, float aggro)
{
    ty_entity near[PREY_CONSIDERED];
    size_t count = ty_near(ctx, &(ty_area){here, aggro, .only_roles = true}, near, PREY_CONSIDERED);
    ty_position there;
    for (size_t i = 0; i < count; i++)
        if (may_hunt(ctx, home, near[i], &there) && ty_line_is_open(ty_zone_map(ctx), here, there.at))
            return near[i];
    return 0;
}

/* Within reach it stands, even while its skill cools down. */
static void hunt(ty_ctx *ctx, const Npcs__Npc *kind, ty_entity prey, ty_point there)
{
    const combat_interface *combat = ty_interface(ctx, COMBAT_INTERFACE);
    if (combat->use(ctx, kind->skill, prey) == TY_OUT_OF_RANGE)
        ty_walk(ctx, ty_self(ctx), there, kind->speed);
    else
        ty_stop(ctx, ty_self(ctx));
}

static void stroll(ty_ctx *ctx, brain *self, const Npcs__Spawn *home, const Npcs__Npc *kind)
{
    ty_point goal;
    if (ty_random_point(ty_zone_map(ctx), (ty_point){home->x, home->y}, home->radius, &goal))
        ty_walk(ctx, ty_self(ctx), goal, kind->speed / 2);
    self->rested_ms = 0;
}

static void think(ty_ctx *ctx, void *data, uint32_t elapsed_ms)
{
    brain *self = data;
    if (self->think_in_ms > elapsed_ms) {
        self->think_in_ms -= elapsed_ms;
        return;
    }
    self->think_in_ms = THINK_MS;
    const Npcs__Spawn *home = ty_table_find(ctx, npcs__spawn, self->spawn);
    const Npcs__Npc *kind = home ? ty_table_find(ctx, npcs__npc, home->npc) : NULL;
    ty_position here, there;
    if (!kind || !ty_locate(ctx, ty_self(ctx), &here))
        return;
    if (!self->prey && kind->aggro > 0)
        self->prey = find_prey(ctx, home, here.at, kind->aggro);
    if (self->prey && kind->skill && may_hunt(ctx, home, self->prey, &there)) {
        hunt(ctx, kind, self->prey, there.at);
    } else if (self->prey || (!here.walking && (self->rested_ms += THINK_MS) > kind->rest_ms)) {
        self->prey = 0;
        stroll(ctx, self, home, kind);
    }
}

static const ty_component brain_type = {.name = "npcs.Brain", .size_bytes = sizeof(brain), .update = think};

/* Life and death. Spawning runs with the zone as ty_self. */

static ty_status give_life(ty_ctx *ctx, ty_entity npc, const Npcs__Spawn *home)
{
    const Npcs__Npc *kind = ty_table_find(ctx, npcs__npc, home->npc);
    const ty_map *map = ty_zone_map(ctx);
    ty_point at = {home->x, home->y};
    if (map)
        ty_random_point(map, at, home->radius, &at);
    TY_TRY(ty_place(ctx, npc, at));
    Move__Name name = MOVE__NAME__INIT;
    name.name = kind->name;
    TY_TRY(ty_show(ctx, npc, &name.base));
    TY_TRY(ty_component_add(ctx, npc, &brain_type, NULL));
    /* Out of step with each other, so that no tick has them all. */
    uint32_t phase = ty_entity_serial(ctx, npc) * 7919;
    *(brain *)ty_component_find(ctx, npc, &brain_type) =
        (brain){home->id, phase % THINK_MS, kind->rest_ms ? phase % kind->rest_ms : 0};
    const combat_interface *combat = ty_interface(ctx, COMBAT_INTERFACE);
    return combat ? combat->enlist(ctx, npc, kind->health) : TY_OK;
}

static void spawn(ty_ctx *ctx, uint64_t id)
{
    const Npcs__Spawn *home = ty_table_find(ctx, npcs__spawn, id);
    ty_entity npc = home ? ty_entity_create(ctx, ty_self(ctx)) : 0;
    if (!npc || give_life(ctx, npc, home) == TY_OK)
        return;
    ty_log(ctx, TY_LOG_WARNING, "the spawn %u has no open ground in zone %u", home->id, home->zone);
    ty_entity_destroy(ctx, npc);
}

static ty_status populate(ty_ctx *ctx)
{
    size_t count;
    const Npcs__Spawn *const *spawns = ty_table_rows(ctx, npcs__spawn, &count);
    for (size_t i = 0; i < count; i++)
        for (uint32_t made = 0; spawns[i]->zone == ty_zone(ctx) && made < spawns[i]->count; made++)
            spawn(ctx, spawns[i]->id);
    return TY_OK;
}

static ty_status start_timer(ty_ctx *ctx, void *desc)
{
    ty_timer_start(ctx, desc);
    return TY_OK;
}

static ty_status on_hit(ty_ctx *ctx, const Combat__Hit *hit)
{
    brain *victim = ty_component_find(ctx, hit->victim, &brain_type);
    if (victim && !victim->prey)
        victim->prey = ty_self(ctx);
    const Npcs__Spawn *home = victim && hit->killed ? ty_table_find(ctx, npcs__spawn, victim->spawn) : NULL;
    if (!home)
        return TY_OK;
    ty_timer_desc respawn = {ty_table_find(ctx, npcs__npc, home->npc)->respawn_ms, .fire = spawn, .argument = home->id};
    if (respawn.after_ms)
        ty_as(ctx, ty_entity_parent(ctx, hit->victim), start_timer, &respawn);
    ty_entity_destroy(ctx, hit->victim);
    if (!ty_role(ctx))
        return TY_OK;
    Npcs__Slain slain = NPCS__SLAIN__INIT;
    slain.npc = home->npc;
    loot_give(ctx, &slain);
    TY_TRY(ty_push(ctx, &slain.base));
    return ty_emit(ctx, &slain.base);
}

/* The tables. */

static bool check_npc(const Npcs__Npc *npc, ty_problem *problem)
{
    if (!npc->health)
        *problem = (ty_problem){"health", "must be above 0"};
    else if (!isfinite(npc->speed) || npc->speed < 0)
        *problem = (ty_problem){"speed", "must be 0 or more"};
    else if (!isfinite(npc->aggro) || npc->aggro < 0 || (npc->aggro > 0 && !npc->skill))
        *problem = (ty_problem){"aggro", "must be 0 or, with a skill, more"};
    return !*problem->text;
}

static bool check_spawn(const Npcs__Spawn *row, ty_problem *problem)
{
    if (!row->npc)
        *problem = (ty_problem){"npc", "must be the id of an NPC"};
    else if (row->count > MOST_IN_A_SPAWN)
        *problem = (ty_problem){"count", "must be at most 10000"};
    else if (!isfinite(row->radius) || row->radius < 0)
        *problem = (ty_problem){"radius", "must be 0 or more"};
    return !*problem->text;
}

static bool check_drop(const Npcs__Drop *drop, ty_problem *problem)
{
    if (!drop->item)
        *problem = (ty_problem){"item", "must be the id of an item"};
    else if (!drop->count)
        *problem = (ty_problem){"count", "must be above 0"};
    else if (drop->percent > 100)
        *problem = (ty_problem){"percent", "must be from 0 to 100"};
    return !*problem->text;
}

TY_MODULE(.name = "npcs", .id = NPCS__MODULE__ID, .pushes = TY_LIST(TY_PUSH(NPCS__OP__SLAIN, npcs__slain)),
          .states = TY_LIST(TY_STATE(.kind = "zone", .post_load = populate)),
          .listeners = TY_LIST(TY_LISTENER(on_hit, combat__hit)), .components = TY_LIST(&brain_type),
          .tables = TY_LIST(TY_TABLE("npcs", npcs__npc, .required = TY_LIST("name"), .optional = true,
                                     .references = TY_LIST(TY_REFERENCE("skill", "skills")),
                                     .check = TY_VALIDATOR(check_npc, npcs__npc)),
                            TY_TABLE("spawns", npcs__spawn, .required = TY_LIST("zone", "count", "x", "y"),
                                     .optional = true,
                                     .references = TY_LIST(TY_REFERENCE("zone", "zones"), TY_REFERENCE("npc", "npcs")),
                                     .check = TY_VALIDATOR(check_spawn, npcs__spawn)),
                            TY_TABLE("drops", npcs__drop, .required = TY_LIST("npc", "percent"), .optional = true,
                                     .references = TY_LIST(TY_REFERENCE("npc", "npcs"), TY_REFERENCE("item", "items")),
                                     .check = TY_VALIDATOR(check_drop, npcs__drop)),
                            TY_TABLE("items", npcs__item)));
