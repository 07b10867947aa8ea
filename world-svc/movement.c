#include "world-svc/scene.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/step.h"

#include <math.h>

enum {
    SEARCHED_TILES = 16384, /* by one search, and after this many a zone starts no other in the same tick */
    FETCHED_AHEAD = 4,
};

TY_METRIC(searches, "tyr_path_searches_total", "", "Searches for a way round walls.");
TY_REFUSALS(short_searches, "path_tiles");

/* A position is worked out from the start of its leg, so that rounding does not add up. */
typedef struct walk {
    body *walker;
    ty_point from, to, goal;
    float length, covered, speed;
    bool is_planned;
    ty_path path; /* the legs after this one */
} walk;

static void start_leg(walk *own, ty_point from, ty_point to)
{
    own->from = from;
    own->to = to;
    own->length = sqrtf(ty_distance_squared(from, to));
    own->covered = 0;
}

void movement_cancel(body *walker)
{
    if (!walker->walk)
        return;
    scene *in = walker->scene;
    walk *own = &in->walks[walker->walk - 1];
    free(own->path.points);
    *own = in->walks[--in->walk_count];
    own->walker->walk = walker->walk;
    walker->walk = 0;
}

void movement_release(scene *closed)
{
    for (uint32_t i = 0; i < closed->walk_count; i++)
        free(closed->walks[i].path.points);
    free(closed->walks);
    ty_pathfinder_release(&closed->pathfinder);
}

static void stop(body *walker)
{
    movement_cancel(walker);
    body_stand(walker);
}

void ty_stop(ty_ctx *ctx, ty_entity entity)
{
    body *walker = body_of(ctx->actor, entity);
    if (walker && walker->walk)
        stop(walker);
}

/* A search waits for the tick, so however often a client asks, it causes at most one in each. */
ty_status ty_walk(ty_ctx *ctx, ty_entity entity, ty_point to, float speed)
{
    if (!isfinite(to.x) || !isfinite(to.y))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "x and y must be finite numbers");
    if (!isfinite(speed) || speed <= 0)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a speed must be a finite number above 0");
    body *walker = body_of(ctx->actor, entity);
    if (!walker)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the entity has no position to walk from");
    scene *in = walker->scene;
    movement_cancel(walker);
    if (in->walk_count == in->walk_capacity) {
        in->walk_capacity = 2 * in->walk_capacity + 8;
        in->walks = ty_heap_resize(in->walks, in->walk_capacity, sizeof *in->walks);
    }
    walk *own = &in->walks[in->walk_count++];
    walker->walk = in->walk_count;
    *own = (walk){.walker = walker, .goal = ty_map_approach(in->map, to), .speed = speed};
    start_leg(own, spot_of(walker)->at, own->goal);
    own->is_planned = ty_line_is_walkable(in->map, own->from, own->to);
    return TY_OK;
}

/* Those that do not get their turn stand, and come first in the next tick. */
static void plan(scene *in)
{
    uint32_t searched = 0;
    for (uint32_t left = in->walk_count; left && searched < SEARCHED_TILES; left--) {
        in->next_planned = in->next_planned + 1 < in->walk_count ? in->next_planned + 1 : 0;
        walk *own = &in->walks[in->next_planned];
        if (own->is_planned)
            continue;
        ty_point at = spot_of(own->walker)->at;
        free(own->path.points);
        own->path = ty_path_find(&in->pathfinder, in->map, at, own->goal, SEARCHED_TILES);
        own->is_planned = true;
        start_leg(own, at, at);
        searched += own->path.searched_tiles;
        ty_metric_add(&searches, 1);
        ty_metric_add(&short_searches, own->path.cut_short);
        own->path.cut_short &= own->path.count > 0;
    }
}

/* Returns whether the walk goes on. */
static bool advance(walk *own, float distance)
{
    while (distance >= own->length - own->covered && own->path.count) {
        distance -= own->length - own->covered;
        start_leg(own, own->to, own->path.points[--own->path.count]);
    }
    own->covered += distance;
    if (own->covered >= own->length) {
        body_move(own->walker, own->to);
        own->is_planned = false;
        return own->path.cut_short || own->path.count;
    }
    float share = own->covered / own->length;
    ty_point at = {own->from.x + share * (own->to.x - own->from.x), own->from.y + share * (own->to.y - own->from.y)};
    /* The first leg and the last may run along the very edge of a wall. */
    if (ty_point_is_open(own->walker->scene->map, at))
        body_move(own->walker, at);
    return true;
}

void movement_tick(scene *in, uint32_t elapsed_ms)
{
    plan(in);
    for (uint32_t i = in->walk_count; i--;) { /* backwards, as the last takes the place of one that ends */
        walk *own = &in->walks[i];
        if (i >= FETCHED_AHEAD)
            __builtin_prefetch(in->walks[i - FETCHED_AHEAD].walker);
        if (own->is_planned && !advance(own, own->speed * (float)elapsed_ms / 1000))
            stop(own->walker);
    }
}
