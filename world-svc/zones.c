#include "world-svc/world.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "world-svc/atlas.h"

#include <inttypes.h>
#include <tyr/world.h>

enum {
    DESERTED_INSTANCES = 100, /* of a thread */
};

TY_METRIC(zones_here, "tyr_world_zones", "", "Zones and instances in memory.");
TY_METRIC(zones_shed, "tyr_world_zones_shed_total", "", "Zones that were handed to a world with fewer.");
TY_REFUSALS(instances_cut_short, "empty_instances");

zone *zone_of(const ty_saved *saved)
{
    return saved && saved->kind->ops == &zone_ops ? TY_OWNER(saved, zone, resident.saved) : NULL;
}

zone *zone_around(const ty_saved *saved)
{
    const role *inside = role_of(saved);
    return inside ? inside->zone : zone_of(saved);
}

uint32_t ty_zone(const ty_ctx *ctx)
{
    const zone *around = zone_around(ctx->node->saved);
    return around ? (uint32_t)around->resident.saved.id : 0;
}

uint64_t ty_instance_id(const ty_ctx *ctx)
{
    const zone *around = zone_around(ctx->node->saved);
    return around ? around->resident.instance : 0;
}

/* Spreading. A world that has more than its share gives its emptiest zone to the world with the fewest. It counts there
 * at once, or the giver would find that world as light as before, and give too many. */

static zone *emptiest(const world *home)
{
    zone *each, *found = NULL;
    LIST_FOREACH(each, &home->open_zones, in_world)
        if (each->resident.stage == TY_PRESENT && !each->pinned && (!found || each->role_count < found->role_count))
            found = each;
    return found;
}

static void on_verdict(const redisReply *heir, const ty_error *error, void *data)
{
    world *home = data;
    zone *given = !error && ty_reply_number(heir) ? emptiest(home) : NULL;
    uint32_t balance_ms = home->actor->backend->service.values->world->balance_ms;
    ty_alarm_set(&home->balance, given ? balance_ms / 10 : balance_ms);
    if (!given)
        return;
    TY_INFO("hands over %s, as another world has fewer zones", given->resident.saved.key);
    ty_metric_add(&zones_shed, 1);
    given->resident.heir = ty_reply_number(heir);
    ty_resident_leave(&given->resident, true);
}

/* One thread of a world may give at a time, so one with nothing to give must not ask. */
static void balance(ty_alarm *alarm)
{
    world *home = TY_OWNER(alarm, world, balance);
    ty_actor *actor = home->actor;
    if (!emptiest(home) || actor->residents.doubts || ty_commits_are_stalled(actor))
        ty_alarm_set(alarm, actor->backend->service.values->world->balance_ms);
    else
        ty_owners_ask_to_shed(actor->redis, LIST_FIRST(&home->open_zones)->resident.saved.key,
                              actor->backend->service.self.id, on_verdict, home);
}

void zones_init(world *home)
{
    uint32_t balance_ms = home->actor->backend->service.values->world->balance_ms;
    TAILQ_INIT(&home->deserted);
    ty_alarm_init(&home->balance, home->actor->loop, balance);
    if (balance_ms)
        ty_alarm_set(&home->balance, balance_ms);
}

/* One player can leave an instance behind with every request, so only so many may wait out world.idle_ms. */

static void set_deserted(zone *which, bool is_deserted)
{
    world *home = which->world;
    if (which->is_deserted)
        TAILQ_REMOVE(&home->deserted, which, in_deserted);
    if (is_deserted)
        TAILQ_INSERT_TAIL(&home->deserted, which, in_deserted);
    home->deserted_count = home->deserted_count + is_deserted - which->is_deserted;
    which->is_deserted = is_deserted;
}

void zone_count_role(zone *counted, int change)
{
    counted->role_count += (uint32_t)change;
    set_deserted(counted, counted->resident.instance && !counted->role_count);
}

static void end_surplus_instances(world *home)
{
    while (home->deserted_count > DESERTED_INSTANCES) {
        zone *longest = TAILQ_FIRST(&home->deserted);
        set_deserted(longest, false);
        if (longest->resident.stage == TY_PRESENT && TAILQ_EMPTY(&longest->resident.guests)) {
            ty_metric_add(&instances_cut_short, 1);
            ty_resident_leave(&longest->resident, false);
        }
    }
}

/* A zone's record is made by the first take. */

static ty_resident *create(ty_actor *actor)
{
    zone *created = TY_NEW(zone);
    created->world = actor->data;
    ty_metric_add(&zones_here, 1);
    return &created->resident;
}

static void destroy(ty_resident *resident)
{
    free(zone_of(&resident->saved));
    ty_metric_add(&zones_here, -1);
}

bool zones_exist(const ty_actor *actor, uint64_t number, uint64_t instance)
{
    const View__Zone *row = number <= UINT32_MAX ? atlas_zone(actor, (uint32_t)number) : NULL;
    return row && (row->instanced != 0) == (instance != 0);
}

static bool may_exist(const ty_actor *actor, uint64_t number)
{
    return zones_exist(actor, number, 0);
}

static ty_status load(ty_resident *loading, const ty_stored *stored, ty_identity *host, ty_error *error)
{
    (void)stored;
    (void)host;
    if (zones_exist(loading->actor, loading->saved.id, loading->instance))
        return TY_OK;
    return ty_fail(error, TY_NOT_FOUND, "the table of zones has no %s", loading->saved.key);
}

/* If an instance's world dies and nobody comes back, it is woken, found empty, and erased. */
static void put_off_waking(ty_resident *written, ty_draft *draft)
{
    (void)draft;
    if (written->instance)
        written->saved.wake_ms = ty_clock_wall_ms() + written->actor->limits->resume_ms;
}

static void arrived(ty_resident *taken)
{
    zone *opened = zone_of(&taken->saved);
    ty_log_line(taken->instance ? TY_LOG_DEBUG : TY_LOG_INFO, "runs %s on thread %u, at epoch %" PRIu64,
                taken->saved.key, taken->actor->loop->index, taken->saved.version.epoch);
    put_off_waking(taken, NULL);
    end_surplus_instances(opened->world);
    if (taken->instance)
        ty_commits_save_now(taken->actor, &taken->saved);
    else
        LIST_INSERT_HEAD(&opened->world->open_zones, opened, in_world);
}

static bool is_needed(const ty_resident *resident)
{
    return !resident->instance;
}

static void ending(ty_resident *ended, const ty_error *error)
{
    (void)error;
    set_deserted(zone_of(&ended->saved), false);
    if (ended->stage != TY_LOADING && !ended->instance)
        LIST_REMOVE(zone_of(&ended->saved), in_world);
}

const ty_kind_ops zone_ops = {.create = create,
                              .destroy = destroy,
                              .weighed = true,
                              .may_exist = may_exist,
                              .load = load,
                              .arrived = arrived,
                              .is_needed = is_needed,
                              .collect = put_off_waking,
                              .ending = ending};
