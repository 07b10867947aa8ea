#include "runtime/waking.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/daily.h"
#include "runtime/step.h"
#include "storage.pb-c.h"

#include <inttypes.h>

enum {
    FIRED_AT_ONCE = 64,
    RETRY_MS = 1000,
    DAY_MS = 86400000,
};

static const uint64_t year_10000_ms = 253402300800000;

TY_METRIC(timers_fired, "tyr_stored_timers_total", "", "Stored timers that fired.");
TY_REFUSALS(surplus_timers, "stored_timers");

uint64_t ty_now_ms(const ty_ctx *ctx)
{
    (void)ctx;
    return ty_clock_wall_ms();
}

static bool is_of(const ty_entry *declared, const Storage__Timer *timer)
{
    return declared->module->id == timer->module && strcmp(declared->schedule->name, timer->name) == 0;
}

/* An entity's timers are kept in the order in which they are due. */
static Storage__Timer **place_of(ty_ctx *ctx, const ty_entry *declared, uint64_t key)
{
    const Storage__Timers *all = ctx->saved && declared ? ty_saved_open_own(ctx, TY_OWN_TIMERS, false) : NULL;
    for (size_t i = 0; all && i < all->n_timers; i++)
        if (all->timers[i]->key == key && is_of(declared, all->timers[i]))
            return &all->timers[i];
    return NULL;
}

static void remove_at(ty_ctx *ctx, Storage__Timer **place)
{
    Storage__Timers *all = ty_saved_open_own(ctx, TY_OWN_TIMERS, true);
    memmove(place, place + 1, (size_t)(all->timers + --all->n_timers - place) * sizeof(Storage__Timer *));
}

static void insert(ty_ctx *ctx, Storage__Timer *timer)
{
    Storage__Timers *all = ty_saved_open_own(ctx, TY_OWN_TIMERS, true);
    TY_APPEND(ctx, all, timers) = timer;
    size_t at = all->n_timers - 1;
    for (; at && all->timers[at - 1]->at_ms > timer->at_ms; at--)
        all->timers[at] = all->timers[at - 1];
    all->timers[at] = timer;
}

/* For modules. */

static const ty_entry *declaration_of(const ty_ctx *ctx, const ty_schedule *schedule)
{
    TY_EACH(entry, ctx->actor->registry->schedules)
        if (entry->schedule == schedule)
            return entry;
    return NULL;
}

static ty_status set(ty_ctx *ctx, const ty_schedule *schedule, Storage__Timer *timer)
{
    const ty_entry *listed_under_schedules = declaration_of(ctx, schedule);
    bool is_persistent = ctx->saved != NULL;
    TY_CHECK(ctx, listed_under_schedules);
    TY_CHECK(ctx, is_persistent);
    timer->module = listed_under_schedules->module->id;
    timer->name = (char *)schedule->name;
    Storage__Timer **place = place_of(ctx, listed_under_schedules, timer->key);
    if (place && strcmp((*place)->time_zone, timer->time_zone) == 0 &&
        (*timer->time_zone ? (*place)->minute_of_day == timer->minute_of_day : (*place)->at_ms == timer->at_ms))
        return TY_OK;
    const Storage__Timers *all = ty_saved_open_own(ctx, TY_OWN_TIMERS, false);
    /* A refusal in a hook would keep the entity from loading, and so its timers from ever firing. */
    if (!place && ctx->saved->started && all->n_timers >= ctx->actor->limits->stored_timers) {
        ty_metric_add(&surplus_timers, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s already has limits.stored_timers", ctx->saved->key);
    }
    if (place)
        remove_at(ctx, place);
    insert(ctx, timer);
    return TY_OK;
}

ty_status ty_schedule_at(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, uint64_t at_ms)
{
    if (at_ms >= year_10000_ms)
        return ty_refuse(ctx, TY_OUT_OF_RANGE, "%" PRIu64 " ms is past the year 9999", at_ms);
    Storage__Timer *timer = ty_new(ctx, storage__timer);
    timer->key = key;
    timer->at_ms = TY_MAX(at_ms, 1);
    return set(ctx, schedule, timer);
}

ty_status ty_schedule_daily(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, const ty_daily *when)
{
    if (when->hour > 23 || when->minute > 59)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "%u:%02u is no time of day", when->hour, when->minute);
    Storage__Timer *timer = ty_new(ctx, storage__timer);
    timer->key = key;
    timer->time_zone = ty_format(ctx, "%s", when->time_zone ? when->time_zone : "");
    timer->minute_of_day = when->hour * 60U + when->minute;
    timer->at_ms = ty_daily_next_ms(timer->time_zone, timer->minute_of_day, ty_clock_wall_ms());
    if (!timer->at_ms)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "tzdata has no time zone \"%s\"", timer->time_zone);
    return set(ctx, schedule, timer);
}

void ty_schedule_cancel(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key)
{
    Storage__Timer **place = place_of(ctx, declaration_of(ctx, schedule), key);
    if (place)
        remove_at(ctx, place);
}

uint64_t ty_schedule_next_ms(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key)
{
    Storage__Timer **place = place_of(ctx, declaration_of(ctx, schedule), key);
    return place ? (*place)->at_ms : 0;
}

/* Firing. */

static const ty_entry *declaration_for(const ty_actor *actor, const Storage__Timer *timer)
{
    TY_EACH(entry, actor->registry->schedules)
        if (is_of(entry, timer))
            return entry;
    return NULL;
}

/* A step of its own, which a refusal of `fire` does not undo. False if an earlier one has moved or cancelled it. */
static bool spend(ty_actor *actor, ty_saved *saved, const ty_entry *declared, uint64_t key, uint64_t now_ms)
{
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, saved->node, declared->module);
    ctx.durable = true;
    Storage__Timer **place = place_of(&ctx, declared, key), *due = place && (*place)->at_ms <= now_ms ? *place : NULL;
    if (due)
        remove_at(&ctx, place);
    if (due && *due->time_zone) {
        due->at_ms = ty_daily_next_ms(due->time_zone, due->minute_of_day, now_ms);
        if (!due->at_ms) {
            ty_log(&ctx, TY_LOG_ERROR, "tzdata has no time zone \"%s\", so %s is next due in 24 hours", due->time_zone,
                   due->name);
            due->at_ms = now_ms + DAY_MS;
        }
        insert(&ctx, due);
    }
    return ty_callback_end(&ctx, TY_OK) == TY_OK && due;
}

static void fire(ty_actor *actor, ty_saved *saved, const ty_entry *declared, uint64_t key)
{
    ty_metric_add(&timers_fired, 1);
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, saved->node, declared->module);
    ctx.durable = true;
    ty_callback_end(&ctx, declared->schedule->fire(&ctx, key));
}

/* The timer of a module that is not loaded is kept, and is looked at the more rarely the longer it is overdue. */
static uint64_t next_ms(const ty_actor *actor, const ty_saved *saved, uint64_t now_ms)
{
    ty_arena arena = {0};
    const Storage__Timers *all = ty_saved_peek_own(saved, TY_OWN_TIMERS, &arena);
    uint64_t first_ms = 0;
    for (size_t i = 0; i < all->n_timers; i++) {
        uint64_t at_ms = all->timers[i]->at_ms;
        if (at_ms <= now_ms && !declaration_for(actor, all->timers[i]))
            at_ms = now_ms + TY_MIN(TY_MAX(now_ms - at_ms, RETRY_MS), DAY_MS);
        first_ms = first_ms ? TY_MIN(first_ms, at_ms) : TY_MIN(at_ms, year_10000_ms);
    }
    ty_arena_release(&arena);
    return first_ms;
}

uint64_t ty_schedules_next_ms(const ty_actor *actor, const ty_saved *saved)
{
    return next_ms(actor, saved, ty_clock_wall_ms());
}

/* The alarm follows the monotonic clock, so it only says when to look. If the wall clock has jumped back it is set
 * again; if forward, the poll comes first. */
static void ring(ty_alarm *alarm)
{
    ty_extras *extras = TY_OWNER(alarm, ty_extras, timers_due);
    ty_actor *actor = extras->actor;
    ty_saved *saved = extras->saved;
    uint64_t now_ms = ty_clock_wall_ms();
    ty_arena arena = {0};
    const Storage__Timers *all = ty_saved_peek_own(saved, TY_OWN_TIMERS, &arena);
    bool stuck = !ty_waking_may_run(actor, saved);
    for (size_t i = 0, fired = 0;
         !stuck && fired < FIRED_AT_ONCE && i < all->n_timers && all->timers[i]->at_ms <= now_ms; i++) {
        const ty_entry *declared = declaration_for(actor, all->timers[i]);
        if (!declared)
            continue;
        bool spent = spend(actor, saved, declared, all->timers[i]->key, now_ms);
        if (spent)
            fire(actor, saved, declared, all->timers[i]->key);
        fired++;
        stuck = !ty_waking_may_run(actor, saved) || (!spent && fired == 1);
    }
    ty_arena_release(&arena);
    extras->checks_soon = false;
    uint64_t at_ms = next_ms(actor, saved, now_ms);
    if (at_ms)
        ty_alarm_set(alarm, at_ms > now_ms ? TY_MIN(at_ms - now_ms, DAY_MS) : stuck ? RETRY_MS : 1);
}

void ty_schedules_check(ty_actor *actor, ty_saved *saved)
{
    ty_extras *extras = saved->extras;
    if (!extras->actor)
        ty_alarm_init(&extras->timers_due, actor->loop, ring);
    extras->actor = actor;
    extras->saved = saved;
    if (!extras->checks_soon)
        ty_alarm_set(&extras->timers_due, 1);
    extras->checks_soon = true;
}
