/* Travel is a change of owner like any other: the role's record is given its new place, the role leaves, and the
 * gateway asks for it again. So whatever dies half-way, the record says where the role is. */
#include "world-svc/world.h"

#include "base/metrics.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <tyr/world.h>

TY_METRIC(journeys, "tyr_world_travels_total", "", "Roles that set out for another zone.");

static void set_out(ty_actor *actor, const ty_effect *effect, const ty_message *packed)
{
    role *traveller = role_of(ty_saved_find(actor, effect->target));
    if (!traveller)
        return;
    ty_arena arena = {0};
    const Storage__Place *to = ty_body_unpack(&storage__place__descriptor, packed->body, packed->size_bytes, &arena);
    role_place from = traveller->place;
    bool leaves_the_game = traveller->resident.stage == TY_LEAVING && !traveller->resident.hands_over;
    if (!to->instance || !leaves_the_game)
        role_set_place(traveller, (role_place){to->zone, from.instance ? from.came_from : from.zone, to->instance});
    ty_resident_leave(&traveller->resident, true);
    ty_metric_add(&journeys, 1);
    ty_arena_release(&arena);
}

ty_status ty_travel(ty_ctx *ctx, uint32_t to_zone, uint64_t instance)
{
    const role *is_a_role = role_of(ctx->saved);
    TY_CHECK(ctx, is_a_role && is_a_role->resident.stage != TY_LOADING && !is_a_role->resident.parting);
    if (!zones_exist(ctx->actor, to_zone, instance)) {
        if (!zones_exist(ctx->actor, to_zone, !instance))
            return ty_refuse(ctx, TY_NOT_FOUND, "there is no zone %u", to_zone);
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, instance ? "zone %u has no instances" : "zone %u has only instances",
                         to_zone);
    }
    if (is_a_role->place.zone == to_zone && is_a_role->place.instance == instance)
        return TY_OK;
    Storage__Place to = STORAGE__PLACE__INIT;
    to.zone = to_zone;
    to.instance = instance;
    /* It is not held: the place goes into the step's own commit, and the next request must not run here. */
    return ty_effect_add(ctx,
                         &(ty_effect){.run = set_out, .target = is_a_role->resident.saved.node->handle, .passes = true},
                         0, &to.base);
}
