#include "world-svc/space.h"

#include "base/memory.h"
#include "runtime/step.h"
#include "runtime/ticks.h"
#include "storage.pb-c.h"
#include "world-svc/atlas.h"
#include "world-svc/scene.h"

#include <math.h>
#include <tyr/world.h>

/* Marks a role that a player has entered with. */
typedef struct player {
    ty_entity zone;
    uint64_t stream; /* the one that has had its reset */
} player;

static const ty_component scene_type, body_type, player_type;
static const float least_cell_size = 8, cells_in_sight = 2;

/* Scenes. */

scene *scene_of(const ty_node *node)
{
    scene *found = NULL;
    for (; node && !found; node = node->parent)
        found = ty_node_component(node, &scene_type);
    return found;
}

const ty_map *ty_zone_map(const ty_ctx *ctx)
{
    const scene *in = scene_of(ctx->node);
    return in ? in->map : NULL;
}

static ty_status open_scene(ty_ctx *ctx)
{
    TY_TRY(ty_component_add(ctx, ty_self(ctx), &scene_type, NULL));
    scene *opened = scene_of(ctx->node);
    *opened = (scene){.actor = ctx->actor, .map = atlas_map(ctx->actor, ty_zone(ctx)), .clock = 1};
    if (opened->map)
        ty_grid_init(&opened->grid, opened->map->width, opened->map->height,
                     fmaxf(least_cell_size, opened->map->sight / cells_in_sight));
    ty_ticks_set_asleep(ctx->actor, ctx->node->saved, true);
    return TY_OK;
}

static void tick_scene(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    (void)ctx;
    movement_tick(self, elapsed_ms);
    sight_tick(self);
}

/* Its bodies end with it, and each is disposed of before it or after. */
static void close_scene(ty_ctx *ctx, void *self)
{
    (void)ctx;
    scene *closed = self;
    movement_release(closed);
    ty_grid_release(&closed->grid);
    free(closed->hits.at);
    free(closed->spots);
    free(closed->tenancies);
    free(closed->viewers);
}

/* Bodies. */

body *body_of(const ty_actor *actor, ty_entity entity)
{
    const ty_node *node = ty_node_find(actor, entity);
    return node ? ty_node_component(node, &body_type) : NULL;
}

static uint32_t stamp(scene *changed)
{
    changed->at_rest = false;
    return changed->changed = changed->clock;
}

void body_move(body *moved, ty_point to)
{
    spot *its = spot_of(moved);
    moved->is_saved = false;
    its->at = to;
    its->moved = stamp(moved->scene);
    update_encode_spot(its);
    ty_grid_move(&moved->scene->grid, moved->spot, to);
    if (moved->viewer && !moved->asked_for_save && ty_node_is_active(moved->node)) {
        ty_commits_save_soon(moved->scene->actor, moved->node->saved);
        moved->asked_for_save = !moved->scene->actor->commits.preparing; /* that commit takes it off the queue */
    }
}

void body_mark(body *changed)
{
    spot_of(changed)->marked = stamp(changed->scene);
}

void body_stand(body *standing)
{
    body_mark(standing);
    spot_of(standing)->moved = standing->scene->tenancies[standing->spot].stood = standing->scene->clock;
}

static uint32_t take_spot(scene *in)
{
    if (in->first_free) {
        uint32_t index = in->first_free - 1;
        in->first_free = in->tenancies[index].next_free;
        return index;
    }
    if (in->spot_count == in->spot_capacity) {
        in->spot_capacity = 2 * in->spot_capacity + 8;
        in->spots = ty_heap_resize(in->spots, in->spot_capacity, sizeof *in->spots);
        in->tenancies = ty_heap_resize(in->tenancies, in->spot_capacity, sizeof *in->tenancies);
    }
    return in->spot_count++;
}

static ty_status add_body(ty_ctx *ctx, ty_node *node, ty_point at, role *played)
{
    TY_TRY(ty_component_add(ctx, node->handle, &body_type, NULL));
    const ty_node *zone_node = node;
    while (!ty_node_component(zone_node, &scene_type))
        zone_node = zone_node->parent;
    scene *in = scene_of(zone_node);
    body *added = ty_node_component(node, &body_type);
    *added = (body){.scene = in, .zone = zone_node->handle, .node = node, .spot = take_spot(in)};
    in->spots[added->spot] = (spot){.serial = node->serial};
    in->tenancies[added->spot] = (tenancy){.body = added};
    ty_grid_add(&in->grid, added->spot, at, played != NULL);
    body_move(added, at);
    if (played)
        sight_add_viewer(added, played);
    return TY_OK;
}

static void remove_body(ty_ctx *ctx, void *self)
{
    body *gone = self;
    scene *in = ty_node_find(ctx->actor, gone->zone) ? gone->scene : NULL;
    sight_release(gone, in);
    if (!in)
        return;
    movement_cancel(gone);
    ty_grid_remove(&in->grid, gone->spot);
    in->departed = stamp(in);
    in->spots[gone->spot].serial = 0;
    in->tenancies[gone->spot] = (tenancy){.next_free = in->first_free};
    in->first_free = gone->spot + 1;
}

ty_status ty_place(ty_ctx *ctx, ty_entity entity, ty_point at)
{
    ty_node *node = ty_node_find(ctx->actor, entity);
    if (!node)
        return ty_refuse(ctx, TY_NOT_FOUND, "the entity to place is gone");
    const scene *in = scene_of(node);
    body *placed = ty_node_component(node, &body_type);
    if (!in || !in->map || (!placed && node->pinned))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the entity is not in a zone with a map");
    if (!ty_point_is_open(in->map, at))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "%g, %g is not open ground", at.x, at.y);
    if (!placed)
        return add_body(ctx, node, at, NULL);
    movement_cancel(placed);
    body_move(placed, at);
    body_stand(placed);
    return TY_OK;
}

bool ty_locate(const ty_ctx *ctx, ty_entity entity, ty_position *position)
{
    const body *found = body_of(ctx->actor, entity);
    if (found)
        *position = (ty_position){spot_of(found)->at, found->viewer ? found->node->saved->id : 0, found->walk != 0};
    return found != NULL;
}

static int compare_ranks(const void *a, const void *b)
{
    float first = ((const ty_hit *)a)->rank, second = ((const ty_hit *)b)->rank;
    return (first > second) - (first < second);
}

size_t ty_near(const ty_ctx *ctx, const ty_area *area, ty_entity *found, size_t capacity)
{
    scene *in = scene_of(ctx->node);
    if (!in || !in->map || !(area->radius >= 0))
        return 0;
    ty_hits *hits = &in->hits;
    hits->count = 0;
    ty_grid_find(&in->grid, &(ty_grid_query){area->centre, area->radius, area->only_roles, .wanted = SIZE_MAX}, hits);
    size_t count = 0;
    for (size_t i = 0; i < hits->count; i++)
        if (!in->tenancies[hits->at[i].id].body->node->ended)
            hits->at[count++] = hits->at[i];
    hits->count = count;
    count = TY_MIN(count, capacity);
    ty_hits_select(hits, count);
    if (count > 1)
        qsort(hits->at, count, sizeof *hits->at, compare_ranks);
    for (size_t i = 0; i < count; i++)
        found[i] = in->tenancies[hits->at[i].id].body->node->handle;
    return count;
}

/* Players. A zone sleeps while it has none. */

static ty_status save_standing(ty_ctx *ctx)
{
    body *its = ty_node_component(ctx->node, &body_type);
    if (!its || its->is_saved)
        return TY_OK;
    its->is_saved = true;
    its->asked_for_save = false;
    Storage__Standing *standing = ty_edit(ctx, storage__standing);
    standing->zone = ty_zone(ctx);
    standing->instance = ty_instance_id(ctx);
    standing->x = spot_of(its)->at.x;
    standing->y = spot_of(its)->at.y;
    return TY_OK;
}

static ty_status add_player(ty_ctx *ctx)
{
    ty_node *zone_node = ctx->node->parent;
    scene *in = scene_of(zone_node);
    TY_TRY(ty_component_add(ctx, ty_self(ctx), &player_type, NULL));
    ((player *)ty_node_component(ctx->node, &player_type))->zone = zone_node->handle;
    if (!in->players++)
        ty_ticks_set_asleep(ctx->actor, zone_node->saved, false);
    const Storage__Standing *standing = ty_read(ctx, storage__standing);
    if (!in->map && standing->zone)
        ty_edit(ctx, storage__standing)->zone = 0;
    if (!in->map)
        return TY_OK;
    ty_point at = {standing->x, standing->y};
    bool is_back =
        standing->zone == ty_zone(ctx) && standing->instance == ty_instance_id(ctx) && ty_point_is_open(in->map, at);
    return add_body(ctx, ctx->node, is_back ? at : in->map->entry, role_of(ctx->node->saved));
}

static void remove_player(ty_ctx *ctx, void *self)
{
    const ty_node *zone_node = ty_node_find(ctx->actor, ((player *)self)->zone);
    if (zone_node && !--scene_of(zone_node)->players)
        ty_ticks_set_asleep(ctx->actor, zone_node->saved, true);
}

void space_enter(role *admitted)
{
    ty_actor *actor = admitted->world->actor;
    ty_node *node = admitted->resident.saved.node;
    bool is_new = !ty_node_component(node, &player_type);
    TY_EACH(entry, admitted->resident.saved.kind->states) {
        if (!is_new || !entry->state->enter)
            continue;
        ty_ctx ctx;
        ty_callback_begin(&ctx, actor, node, entry->module);
        ty_callback_end(&ctx, entry->state->enter(&ctx));
    }
    body *its = ty_node_component(node, &body_type);
    player *playing = ty_node_component(node, &player_type);
    scene_of(node)->at_rest = false; /* it may have missed something */
    if (!playing || playing->stream == admitted->stream)
        return;
    playing->stream = admitted->stream;
    if (its) {
        sight_reset(its);
    } else {
        update only_reset = {.json = admitted->json, .reset = true};
        update_send(&only_reset, admitted);
        update_release(&only_reset);
    }
}

static const ty_component scene_type = {
    .name = "view.Scene", .size_bytes = sizeof(scene), .update = tick_scene, .dispose = close_scene};
static const ty_component body_type = {.name = "view.Body", .size_bytes = sizeof(body), .dispose = remove_body};
static const ty_component player_type = {.name = "view.Player", .size_bytes = sizeof(player), .dispose = remove_player};

const ty_module space_module = {
    .name = "view",
    .id = VIEW__MODULE__ID,
    .pushes = TY_LIST(TY_PUSH(VIEW__OP__UPDATE, view__update)),
    .states = TY_LIST(TY_STATE(.saved = &storage__standing__descriptor, .enter = add_player, .save = save_standing),
                      TY_STATE(.kind = "zone", .load = open_scene)),
    .components = TY_LIST(&scene_type, &body_type, &player_type),
    .tables = TY_LIST(&atlas_table),
};
