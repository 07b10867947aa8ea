/* How a resident goes out: because it is idle, to another owner, or because the store has refused it. */
#include "runtime/residents.h"

#include "base/log.h"
#include "base/memory.h"
#include "runtime/backend.h"
#include "runtime/calls.h"

static void release(ty_saved *saved)
{
    ty_resident *gone = ty_resident_of(saved);
    const ty_kind_ops *ops = ty_resident_ops(gone);
    ty_saved_release(saved);
    ops->destroy(gone);
}

static void end_one(ty_resident *ended, const ty_error *error)
{
    ty_actor *actor = ended->actor;
    ty_residents *all = &actor->residents;
    HASH_DEL(all->by_key, ended);
    if (ended->stage != TY_LOADING)
        TAILQ_REMOVE(ended->stage == TY_PRESENT ? &all->present : &all->leaving, ended, in_stage);
    if (ended->host) {
        TAILQ_REMOVE(&ended->host->guests, ended, in_host);
        ty_resident_touch(ended->host);
    }
    if (ty_resident_ops(ended)->ending)
        ty_resident_ops(ended)->ending(ended, error);
    ty_calls_open_letters(ended, error);
    ty_residents_settle(actor);
    if (ended->saved.node)
        ty_node_end(actor, ended->saved.node);
    else
        release(&ended->saved);
}

void ty_resident_end(ty_resident *resident, const ty_error *error)
{
    for (ty_resident *guest = TAILQ_FIRST(&resident->guests), *next; guest; guest = next) {
        next = TAILQ_NEXT(guest, in_host);
        if (guest->taking)
            guest->host = NULL; /* the store's answer ends it */
        else
            end_one(guest, error);
    }
    end_one(resident, error);
}

static void freeze(ty_resident *leaving, bool hands_over)
{
    ty_residents *all = &leaving->actor->residents;
    if (leaving->stage != TY_PRESENT)
        return;
    TAILQ_REMOVE(&all->present, leaving, in_stage);
    TAILQ_INSERT_TAIL(&all->leaving, leaving, in_stage);
    leaving->stage = TY_LEAVING;
    leaving->hands_over = hands_over;
    leaving->saved.frozen = true;
    leaving->frozen_at_ms = ty_loop_now_ms(leaving->actor->loop);
    if (!LIST_EMPTY(&leaving->saved.open_requests))
        ty_commits_save_now(leaving->actor, &leaving->saved); /* its last write may be seconds away */
    ty_residents_settle(leaving->actor);
}

void ty_resident_leave(ty_resident *resident, bool hands_over)
{
    ty_resident *guest;
    if (resident->stage == TY_PRESENT)
        TAILQ_FOREACH(guest, &resident->guests, in_host)
            freeze(guest, hands_over);
    freeze(resident, hands_over);
}

/* After limits.request_ms, the only open requests are calls that it has taken since, and more must not keep it. */
bool ty_resident_lingers(const ty_resident *leaving)
{
    const ty_resident *first = leaving->host && leaving->host->stage == TY_LEAVING ? leaving->host : leaving, *guest;
    bool waits = !LIST_EMPTY(&first->saved.open_requests);
    TAILQ_FOREACH(guest, &first->guests, in_host)
        waits |= !LIST_EMPTY(&guest->saved.open_requests);
    const ty_actor *actor = leaving->actor;
    return waits && !leaving->parting && ty_loop_now_ms(actor->loop) < first->frozen_at_ms + actor->limits->request_ms;
}

/* An erasure that fails is made up for when the instance's own wake time comes. */
static void see_off(ty_resident *saved_whole)
{
    ty_actor *actor = saved_whole->actor;
    const ty_saved *saved = &saved_whole->saved;
    if (saved_whole->instance && !saved_whole->hands_over)
        ty_store_commit(actor->store, &(ty_write){.key = saved->key, .expected = saved->version}, 1, NULL, NULL);
    ty_owners_release(actor->redis, &(ty_release_desc){.key = saved->key,
                                                       .member = actor->backend->service.self.id,
                                                       .thread = actor->loop->index,
                                                       .host = saved_whole->host ? saved_whole->host->saved.key : NULL,
                                                       .heir = saved_whole->heir});
    saved_whole->has_left = true;
    end_one(saved_whole, NULL);
}

static bool is_at_rest(ty_resident *leaving)
{
    return leaving->stage == TY_LEAVING && LIST_EMPTY(&leaving->saved.open_requests) &&
           !ty_commits_held_for(&leaving->actor->commits, &leaving->saved);
}

/* A host and its guests begin their last writes together, when none of them can send the others anything more. */
static void settle(ty_chore *chore)
{
    ty_actor *actor = TY_OWNER(chore, ty_actor, residents.settle);
    ty_resident *each, *guest, *next;
    TAILQ_FOREACH(each, &actor->residents.leaving, in_stage) {
        each->restless = !is_at_rest(each);
        TAILQ_FOREACH(guest, &each->guests, in_host) {
            freeze(guest, each->hands_over); /* one whose take was under way */
            each->restless |= !is_at_rest(guest);
        }
    }
    for (each = TAILQ_FIRST(&actor->residents.leaving); each; each = next) {
        next = TAILQ_NEXT(each, in_stage);
        /* One that was parting before its host began to leave goes on: the host may be waiting for a call to it. */
        bool awaits_host = each->hands_over && !each->parting && each->host && each->host->restless;
        if (each->restless || awaits_host || each->saved.in_flight)
            continue;
        if (!each->parting || !ty_saved_is_clean(&each->saved))
            ty_commits_save_now(actor, &each->saved);
        else if (TAILQ_EMPTY(&each->guests)) {
            see_off(each);
            continue;
        }
        each->parting = true;
    }
}

void ty_residents_settle(ty_actor *actor)
{
    if (!TAILQ_EMPTY(&actor->residents.leaving))
        ty_chore_this_turn(actor->loop, &actor->residents.settle);
}

bool ty_residents_hand_over(ty_actor *actor)
{
    for (ty_resident *first; (first = TAILQ_FIRST(&actor->residents.present));)
        ty_resident_leave(first->host && first->host->stage == TY_PRESENT ? first->host : first, true);
    return !actor->residents.by_key;
}

/* Idleness. */

void ty_resident_touch(ty_resident *resident)
{
    ty_residents *all = &resident->actor->residents;
    if (resident->stage != TY_PRESENT)
        return;
    resident->idle_at_ms = ty_loop_now_ms(resident->actor->loop) + all->idle_ms;
    TAILQ_REMOVE(&all->present, resident, in_stage);
    TAILQ_INSERT_TAIL(&all->present, resident, in_stage);
    if (!ty_alarm_is_set(&all->idle_check))
        ty_alarm_set(&all->idle_check, all->idle_ms);
}

static bool is_needed(const ty_resident *resident)
{
    const ty_kind_ops *ops = ty_resident_ops(resident);
    return !TAILQ_EMPTY(&resident->guests) || !LIST_EMPTY(&resident->saved.open_requests) ||
           ty_saved_is_busy(&resident->saved) || (ops->is_needed && ops->is_needed(resident));
}

static void check_idleness(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, residents.idle_check);
    ty_residents *all = &actor->residents;
    uint64_t now_ms = ty_loop_now_ms(actor->loop);
    ty_resident *first;
    while ((first = TAILQ_FIRST(&all->present)) && first->idle_at_ms <= now_ms) {
        if (is_needed(first))
            ty_resident_touch(first);
        else
            ty_resident_leave(first, false);
    }
    if (first)
        ty_alarm_set(alarm, TY_MAX(first->idle_at_ms - now_ms, all->idle_ms / 8));
}

void ty_residents_init(ty_actor *actor, uint32_t idle_ms)
{
    ty_residents *all = &actor->residents;
    all->idle_ms = idle_ms;
    all->settle.run = settle;
    TAILQ_INIT(&all->present);
    TAILQ_INIT(&all->leaving);
    ty_alarm_init(&all->idle_check, actor->loop, check_idleness);
}

/* What the commits say. */

static void collect(ty_saved *saved, ty_draft *draft)
{
    ty_resident *written = ty_resident_of(saved);
    if (ty_resident_ops(written)->collect)
        ty_resident_ops(written)->collect(written, draft);
}

static void on_committed(ty_saved *saved)
{
    ty_resident *written = ty_resident_of(saved);
    ty_residents_settle(written->actor);
    if (ty_resident_ops(written)->committed)
        ty_resident_ops(written)->committed(written);
}

static void on_lost(ty_saved *saved, ty_write_result why)
{
    ty_resident *lost = ty_resident_of(saved);
    TY_LOG_SAVED(TY_LOG_WARNING, saved, "dropped %s, as the store refused it: %s", saved->key,
                 ty_write_result_text(why));
    ty_resident_end(why == TY_WRITE_GUARD_STALE && lost->host ? lost->host : lost, NULL);
}

const ty_saved_ops ty_resident_saved_ops = {collect, on_committed, on_lost, release};
