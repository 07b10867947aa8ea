#include "runtime/ticks.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/backend.h"

TY_METRIC(overruns, "tyr_tick_overruns_total", "", "Ticks that ended after the next was due, which is then left out.");
TY_HISTOGRAM(tick_time, "tyr_tick_seconds", "", "How long a thread takes for one tick of all its zones.");

static uint64_t now_ms(const ty_ticks *ticks)
{
    return ty_clock_ms() + ticks->offset_ms;
}

/* libevent would count from the start of the turn, which a long tick leaves far behind. */
static void await_beat(ty_actor *actor, uint64_t beat)
{
    ty_ticks *ticks = &actor->entities.ticks;
    event_base_update_cache_time(actor->loop->base);
    uint64_t due_ms = beat * ticks->period_ms, from_ms = now_ms(ticks);
    ty_alarm_set(&ticks->alarm, due_ms > from_ms ? due_ms - from_ms : 0);
    ticks->due = beat;
}

/* libevent's clock is coarse, so the alarm may ring a little before its beat. */
static void tick(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, entities.ticks.alarm);
    ty_ticks *ticks = &actor->entities.ticks;
    uint64_t began_ns = ty_clock_ns(), previous = ticks->latest, present = now_ms(ticks) / ticks->period_ms;
    ticks->latest = TY_MAX(ticks->due, present);
    ticks->beating =
        ty_components_update(actor, (uint32_t)TY_MIN((ticks->latest - previous) * ticks->period_ms, UINT32_MAX));
    present = now_ms(ticks) / ticks->period_ms;
    ty_metric_add(&overruns, present > ticks->due);
    ty_metric_observe(&tick_time, ty_clock_ns() - began_ns, 1);
    if (ticks->beating)
        await_beat(actor, TY_MAX(ticks->latest, present) + 1);
}

uint64_t ty_ticks_latest(ty_actor *actor)
{
    ty_ticks *ticks = &actor->entities.ticks;
    uint64_t present = ticks->beating ? 0 : now_ms(ticks) / ticks->period_ms;
    return ticks->latest = TY_MAX(ticks->latest, present);
}

void ty_ticks_start(ty_actor *actor)
{
    if (actor->entities.ticks.beating)
        return;
    await_beat(actor, ty_ticks_latest(actor) + 1);
    actor->entities.ticks.beating = true;
}

void ty_ticks_init(ty_actor *actor, uint32_t period_ms)
{
    ty_ticks *ticks = &actor->entities.ticks;
    *ticks = (ty_ticks){.period_ms = period_ms, .offset_ms = ty_clock_wall_ms() - ty_clock_ms()};
    ty_alarm_init(&ticks->alarm, actor->loop, tick);
}

/* Depth first, with no stack. */
void ty_ticks_set_asleep(ty_actor *actor, ty_saved *saved, bool asleep)
{
    saved->asleep = asleep;
    for (ty_node *node = saved->node;;) {
        if (node->saved == saved)
            ty_components_review(actor, node);
        if (node->saved == saved && !LIST_EMPTY(&node->children)) {
            node = LIST_FIRST(&node->children);
            continue;
        }
        while (node != saved->node && !LIST_NEXT(node, in_parent))
            node = node->parent;
        if (node == saved->node)
            return;
        node = LIST_NEXT(node, in_parent);
    }
}
