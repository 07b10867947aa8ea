#include "runtime/waking.h"

#include "base/memory.h"
#include "runtime/calls.h"
#include "runtime/step.h"

enum {
    PARCELS_IN_ONE_LOOK = 64,
    DUE_IN_ONE_POLL = 100,
    BACKLOG_POLL_MS = 20, /* so a world wakes at most 5,000 entities a second */
    POLLS_BEFORE_RETRY = 8,
    SERVICE_RETRY_MS = 2000,
};

typedef struct look {
    ty_actor *actor;
    ty_entity entity;
} look;

/* While the store is away, a durable step would only keep the entity's player waiting. */
bool ty_waking_may_run(const ty_actor *actor, const ty_saved *saved)
{
    return ty_node_is_active(saved->node) && !actor->draining && !ty_commits_are_stalled(actor);
}

static void take_parcels(ty_actor *actor, ty_saved *saved, const ty_stored *inbox)
{
    if (saved->extras)
        ty_parcels_offer_again(actor, saved);
    size_t count = 0;
    while (count < inbox->parcel_count && ty_waking_may_run(actor, saved) &&
           ty_parcels_receive(actor, saved, &inbox->parcels[count]))
        count++;
    if (!inbox->parcel_count)
        return;
    ty_extras *extras = ty_saved_extras(saved);
    extras->taken = (uint32_t)count;
    if (count) {
        extras->last_size_bytes = (uint8_t)TY_MIN(inbox->parcels[count - 1].size_bytes, sizeof extras->last_starts);
        memcpy(extras->last_starts, inbox->parcels[count - 1].bytes, extras->last_size_bytes);
    }
    extras->is_full = count < inbox->parcel_count && ty_waking_may_run(actor, saved);
    saved->looks_again |= count == inbox->parcel_count && count < inbox->inbox_count;
    saved->reindexes = true;
}

static void on_inbox(const ty_stored *inbox, const ty_error *error, void *data)
{
    (void)error;
    look asked = *(look *)data;
    free(data);
    ty_saved *saved = ty_saved_find(asked.actor, asked.entity);
    if (!saved)
        return;
    saved->looking = false;
    if (inbox && ty_waking_may_run(asked.actor, saved)) {
        take_parcels(asked.actor, saved, inbox);
        if (saved->reindexes)
            ty_commits_save_now(asked.actor, saved);
    }
    if (saved->looks_again)
        ty_waking_look(asked.actor, saved);
}

/* The head of the inbox is the next parcel only once the store has confirmed all that were taken. */
void ty_waking_look(ty_actor *actor, ty_saved *saved)
{
    const ty_extras *extras = saved->extras;
    saved->looks_again = false;
    if (!ty_node_is_active(saved->node))
        return;
    if (extras && extras->parts[TY_OWN_TIMERS].size_bytes)
        ty_schedules_check(actor, saved);
    if (saved->looking || (extras && (extras->taken || extras->taking))) {
        saved->looks_again = true;
        return;
    }
    saved->looking = true;
    ty_store_read_inbox(actor->store, saved->key, PARCELS_IN_ONE_LOOK, on_inbox,
                        ty_heap_copy(&(look){actor, saved->node->handle}, sizeof(look)));
}

/* Even if there turns out to be nothing to do, the index must hear of that, or it would wake the entity for ever. */
void ty_saved_wake(ty_actor *actor, ty_saved *saved)
{
    if (!saved->node)
        return;
    saved->reindexes = true;
    ty_waking_look(actor, saved);
}

bool ty_saved_is_busy(const ty_saved *saved)
{
    return saved->looking || saved->looks_again;
}

void ty_waking_note_edit(ty_actor *actor, ty_saved *saved, ty_own_part part)
{
    if (part == TY_OWN_TIMERS) {
        saved->reindexes = true;
        ty_schedules_check(actor, saved);
    } else if (part == TY_OWN_PARCELS) {
        /* Even if no look of this owner has found it full: an earlier one may have taken it out of the index. */
        saved->reindexes = true;
        saved->looks_again |= saved->extras->is_full;
        saved->extras->is_full = false;
    }
}

void ty_waking_collect(const ty_actor *actor, ty_saved *saved, ty_arena *arena, ty_write *write)
{
    ty_extras *extras = saved->extras;
    if (!saved->reindexes && !saved->wake_ms && !saved->has_wake_ms)
        return;
    ty_waking waking = {0};
    if (extras) {
        waking = (ty_waking){extras->taken, extras->is_full, ty_schedules_next_ms(actor, saved)};
        if (extras->taken)
            waking.last_starts =
                (ty_bytes){ty_arena_copy(arena, extras->last_starts, extras->last_size_bytes), extras->last_size_bytes};
        extras->taking |= extras->taken > 0;
        extras->taken = 0;
    }
    uint64_t now_ms = ty_clock_wall_ms(),
             asked_ms = saved->wake_ms > now_ms ? saved->wake_ms : now_ms + SERVICE_RETRY_MS;
    if (saved->wake_ms && (!waking.at_ms || asked_ms < waking.at_ms))
        waking.at_ms = asked_ms;
    write->waking = ty_arena_copy(arena, &waking, sizeof waking);
    saved->reindexes = false;
    saved->has_wake_ms = saved->wake_ms != 0;
}

void ty_waking_settle(ty_actor *actor, ty_saved *saved, const ty_write *write)
{
    for (size_t i = 0; i < write->posting_count; i++)
        if (!i || strcmp(write->postings[i].to, write->postings[i - 1].to) != 0)
            ty_calls_wake(actor, write->postings[i].to);
    if (!saved || !saved->extras)
        return;
    saved->extras->taking = false;
    if (saved->looks_again)
        ty_waking_look(actor, saved);
}

/* The poll. */

static void on_due(const char *const *keys, size_t count, const ty_error *error, void *data)
{
    (void)error;
    ty_actor *actor = data;
    for (size_t i = 0; i < count && !actor->draining; i++)
        ty_calls_wake(actor, keys[i]);
    uint32_t every_ms = actor->wake_poll.every_ms;
    ty_alarm_set(&actor->wake_poll.ask, count == DUE_IN_ONE_POLL ? TY_MIN(BACKLOG_POLL_MS, every_ms) : every_ms);
}

/* A process that runs no entities asks for none. That is how it notices a silent store before a player does. */
static void ask_for_due(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, wake_poll.ask);
    uint64_t now_ms = ty_clock_wall_ms(), every_ms = actor->wake_poll.every_ms;
    uint32_t most = actor->registry->kind_count ? DUE_IN_ONE_POLL : 0;
    if (actor->draining || ty_commits_are_stalled(actor))
        ty_alarm_set(alarm, every_ms);
    else
        ty_store_take_due(actor->store, now_ms, now_ms + POLLS_BEFORE_RETRY * every_ms, most, on_due, actor);
}

void ty_waking_poll(ty_actor *actor, uint32_t every_ms)
{
    actor->wake_poll.every_ms = every_ms;
    ty_alarm_init(&actor->wake_poll.ask, actor->loop, ask_for_due);
    ty_alarm_set(&actor->wake_poll.ask, every_ms);
}
