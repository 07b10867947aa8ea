/* A zone that an operator has moved is pinned: while the world of that name has it, the balancer leaves it alone. */
#include "world-svc/notices.h"

#include "wire/body.h"
#include "world-svc/atlas.h"

#include <tyr/tyr.h>

enum {
    ASK_AGAIN_MS = 10,
};

ty_status pins_load(ty_ctx *ctx)
{
    zone_of(ctx->saved)->pinned = strcmp(ty_read(ctx, admin__pin)->world, ty_process_name(ctx)) == 0;
    return TY_OK;
}

/* A zone that is leaving still answers while its requests end, and then names no world. */
ty_status pins_on_where(ty_ctx *ctx, const Admin__Empty *nothing, Admin__Pin *reply)
{
    (void)nothing;
    if (zone_of(ctx->saved)->resident.stage != TY_LEAVING)
        reply->world = (char *)ty_process_name(ctx);
    return TY_OK;
}

static void set_out(ty_actor *actor, const ty_effect *effect, const ty_message *packed)
{
    ty_arena arena = {0};
    const Admin__Repin *repin = ty_body_unpack(&admin__repin__descriptor, packed->body, packed->size_bytes, &arena);
    zone *moved = zone_of(ty_saved_find(actor, effect->target));
    if (moved)
        moved->pinned = repin->heir == actor->backend->service.self.id;
    /* The balancer may have given it up while the pin was being saved. */
    if (moved && repin->heir && (!moved->pinned || moved->resident.stage == TY_LEAVING)) {
        moved->resident.heir = repin->heir;
        ty_resident_leave(&moved->resident, true);
    }
    ty_arena_release(&arena);
}

ty_status pins_on_repin(ty_ctx *ctx, const Admin__Repin *repin, Admin__Pin *reply)
{
    (void)reply;
    ty_edit(ctx, admin__pin)->world = repin->world;
    return ty_effect_add(ctx, &(ty_effect){.run = set_out, .target = ctx->saved->node->handle}, 0, &repin->base);
}

/* move-zone. The second call waits out the move, and loads a zone that has no players. */

static ty_status follow(ty_ctx *ctx, void *data);

static ty_status check_arrival(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = data;
    const char *wanted = ((const Admin__MoveZone *)call->request)->to, *found = ((Admin__Pin *)call->reply)->world;
    if (!*found)
        return ty_sleep(ctx, ASK_AGAIN_MS, follow, data);
    if (*wanted && strcmp(wanted, found) != 0)
        return ty_refuse(ctx, TY_ABORTED, "%s could not take the zone, which runs on %s", wanted, found);
    return TY_OK;
}

static ty_status call_zone(ty_ctx *ctx, ty_admin_call *call, const ProtobufCMessage *request, ty_step next)
{
    ty_ref to = {"zone", ((const Admin__MoveZone *)call->request)->zone};
    return ty_call(ctx,
                   &(ty_call_desc){.to = to, .request = request, .reply = call->reply, .next = next, .data = call});
}

static ty_status follow(ty_ctx *ctx, void *data)
{
    return call_zone(ctx, data, &ty_new(ctx, admin__empty)->base, check_arrival);
}

static ty_status send_repin(ty_ctx *ctx, void *data)
{
    ty_admin_call *call = data;
    const Admin__MoveZone *move = call->request;
    const Link__Member *heir = ty_admin_member(call->admin, move->to);
    if (!zones_exist(ctx->actor, move->zone, 0))
        return ty_refuse(ctx, TY_NOT_FOUND, "zone %u is not in the table of zones, or is instanced", move->zone);
    if (*move->to && (!heir || strcmp(heir->service, call->service->self.service) != 0))
        return ty_refuse(ctx, TY_NOT_FOUND, "no world is named %s", move->to);
    Admin__Repin repin = ADMIN__REPIN__INIT;
    repin.world = move->to;
    repin.heir = heir ? heir->id : 0;
    return call_zone(ctx, call, &repin.base, follow);
}

static ty_status move_zone(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    return ty_admin_run_steps(call, send_repin);
}

TY_ADMIN_COMMAND(move_zone, .name = "move-zone",
                 .summary = "move a zone to a world, and pin it; without `to`, unpin it", .changes = true,
                 .request = &admin__move_zone__descriptor, .reply = &admin__pin__descriptor);

/* zones. Instances are summed up, so the reply grows with the table and not with the players. */

static Admin__Zones__Zone *add_row(ty_admin_call *call, uint32_t number)
{
    Admin__Zones *all = call->reply;
    if (!(all->n_zones & (all->n_zones - 1))) {
        void *larger = ty_arena_zeroed(&call->arena, TY_MAX(1, 2 * all->n_zones), sizeof(Admin__Zones__Zone *));
        all->zones = all->n_zones ? memcpy(larger, all->zones, all->n_zones * sizeof(Admin__Zones__Zone *)) : larger;
    }
    const View__Zone *known = atlas_zone(call->loop->data, number);
    Admin__Zones__Zone *row = ty_body_create(&admin__zones__zone__descriptor, &call->arena);
    row->zone = number;
    row->name = ty_arena_format(&call->arena, "%s", known ? known->name : "");
    row->thread = ty_arena_format(&call->arena, "%u", call->loop->index);
    return all->zones[all->n_zones++] = row;
}

static ty_status list_zones(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    const Admin__Zones *all = reply;
    size_t first = all->n_zones;
    const ty_resident *each;
    TAILQ_FOREACH(each, &((ty_actor *)call->loop->data)->residents.present, in_stage) {
        const zone *here = zone_of(&each->saved);
        if (!here)
            continue;
        size_t at = each->instance ? first : all->n_zones;
        while (at < all->n_zones && all->zones[at]->zone != each->saved.id)
            at++;
        Admin__Zones__Zone *row = at < all->n_zones ? all->zones[at] : add_row(call, (uint32_t)each->saved.id);
        row->instances += each->instance != 0;
        row->roles += here->role_count;
        row->pinned = here->pinned;
    }
    return TY_OK;
}

TY_ADMIN_COMMAND(list_zones, .name = "zones", .summary = "list the zones that each world runs", .scope = TY_ADMIN_EACH,
                 .each_thread = true, .reply = &admin__zones__descriptor);
