#include "world-svc/world.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/quarantine.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <tyr/world.h>

TY_METRIC(roles_here, "tyr_world_roles", "", "Roles in memory.");

static const ty_saved_ops role_ops;

role *role_of(ty_saved *saved)
{
    return saved && saved->ops == &role_ops ? TY_OWNER(saved, role, saved) : NULL;
}

const char *ty_role_name(const ty_ctx *ctx)
{
    const role *self = role_of(ctx->node->saved);
    return self ? self->name : NULL;
}

/* Going out. */

static void release(ty_saved *saved)
{
    role *gone = role_of(saved);
    ty_saved_release(saved);
    stream_close(gone);
    ty_outcomes_release(&gone->outcomes);
    free(gone->name);
    free(gone);
    ty_metric_add(&roles_here, -1);
}

void role_end(role *ended, const ty_error *error)
{
    world *home = ended->world;
    if (ended->seat)
        seat_dismiss(ended->seat);
    role_set_away(ended, false);
    HASH_DEL(home->roles, ended);
    if (ended->zone)
        TAILQ_REMOVE(&ended->zone->roles, ended, in_zone);
    static const ty_error draining = {TY_UNAVAILABLE, "draining"};
    if (!error && home->actor->draining)
        error = &draining;
    for (seat *waiting; (waiting = TAILQ_FIRST(&ended->queue));) {
        if (error) {
            seat_fail(waiting, error);
            continue;
        }
        TAILQ_REMOVE(&ended->queue, waiting, in_queue);
        waiting->role = roles_get(home, ended->saved.id);
        TAILQ_INSERT_TAIL(&waiting->role->queue, waiting, in_queue);
    }
    if (ended->saved.node)
        ty_node_end(home->actor, ended->saved.node);
    else
        release(&ended->saved);
}

void role_leave(role *leaving)
{
    leaving->stage = LEAVING;
    leaving->saved.frozen = true;
    role_set_away(leaving, false);
    ty_commits_save_now(leaving->world->actor, &leaving->saved);
}

void role_set_away(role *whose, bool away)
{
    world *home = whose->world;
    if (whose->away_until_ms)
        TAILQ_REMOVE(&home->away, whose, in_away);
    whose->away_until_ms = 0;
    if (!away || whose->stage != PRESENT)
        return;
    uint32_t resume_ms = home->actor->limits->resume_ms;
    whose->away_until_ms = ty_loop_now_ms(home->actor->loop) + resume_ms;
    if (TAILQ_EMPTY(&home->away))
        ty_alarm_set(&home->away_deadline, resume_ms);
    TAILQ_INSERT_TAIL(&home->away, whose, in_away);
}

static void give_up_on_resumes(ty_alarm *alarm)
{
    world *home = TY_OWNER(alarm, world, away_deadline);
    uint64_t now_ms = ty_loop_now_ms(home->actor->loop);
    role *longest;
    while ((longest = TAILQ_FIRST(&home->away)) && longest->away_until_ms <= now_ms)
        role_leave(longest);
    if (longest)
        ty_alarm_set(alarm, longest->away_until_ms - now_ms);
}

void roles_init(world *home)
{
    TAILQ_INIT(&home->away);
    ty_alarm_init(&home->away_deadline, home->actor->loop, give_up_on_resumes);
}

/* Saving. The highest request number goes with every write, which is what ties a number to its changes. */

static void collect(ty_saved *saved, ty_draft *draft)
{
    role *written = role_of(saved);
    ty_outcomes *outcomes = &written->outcomes;
    Storage__Requests requests = STORAGE__REQUESTS__INIT;
    requests.session = written->session;
    requests.highest = outcomes->highest;
    requests.plain = (ProtobufCBinaryData){sizeof outcomes->plain, outcomes->plain};
    requests.others = (ProtobufCBinaryData){ty_buf_size(&outcomes->others), ty_buf_bytes(&outcomes->others)};
    ty_draft_add(draft, STORAGE__PART__REQUESTS, &requests.base);
    if (written->world->handing_over)
        stream_save(written, draft);
}

static void on_committed(ty_saved *saved)
{
    role *written = role_of(saved);
    if (written->stage == PRESENT)
        seats_serve(written);
    else if (!ty_saved_is_clean(saved))
        ty_commits_save_now(written->world->actor, saved);
    else if (LIST_EMPTY(&saved->open_requests))
        role_end(written, NULL);
}

static void on_lost(ty_saved *saved, ty_write_result why)
{
    role *lost = role_of(saved);
    TY_WARN("dropped %s, as the store refused it: %s", saved->key, ty_write_result_text(why));
    if (lost->seat)
        lost->seat->wants_to_leave = false;
    if (why == TY_WRITE_GUARD_STALE)
        zone_end(lost->zone);
    else
        role_end(lost, NULL);
}

static const ty_saved_ops role_ops = {collect, on_committed, on_lost, release};

/* Coming in: read the record, find the zone's owner, take the record, and run the modules' hooks. */

static void fail_to_load(role *failed, const ty_error *error)
{
    if (error->status != TY_UNAVAILABLE && error->status != TY_OUTCOME_UNKNOWN) {
        TY_ERROR("%s cannot enter: %s", failed->saved.key, error->message);
        role_end(failed, error);
        return;
    }
    ty_error passing;
    ty_fail(&passing, TY_UNAVAILABLE, "%s", error->message);
    role_end(failed, &passing);
}

static void on_taken(const ty_write_result *result, const ty_error *failure, void *saved)
{
    role *taken = role_of(saved);
    ty_error error;
    if (failure) {
        fail_to_load(taken, failure);
    } else if (*result != TY_WRITE_DONE || !taken->zone) {
        zone *stale = *result == TY_WRITE_GUARD_STALE ? taken->zone : NULL;
        role_end(taken, &(ty_error){TY_UNAVAILABLE, "the role or its zone is changing hands"});
        if (stale)
            zone_end(stale);
    } else if (ty_saved_start(taken->world->actor, saved, taken->zone->saved.node, &error) != TY_OK) {
        fail_to_load(taken, &error);
    } else {
        taken->stage = PRESENT;
        role_set_away(taken, true);
        seats_serve(taken);
    }
}

void role_take(role *wanted)
{
    /* A stream that was handed over is good for one owner: after that, more may have been sent than it shows. */
    ty_part no_stream = {.id = STORAGE__PART__STREAM};
    wanted->saved.guard = &wanted->zone->saved;
    ty_saved_take(wanted->world->actor, &wanted->saved, &no_stream, 1, on_taken);
}

static void on_located(const ty_owner *owner, const ty_error *error, void *data)
{
    role *wanted = data;
    world *home = wanted->world;
    if (error) {
        fail_to_load(wanted, error);
        return;
    }
    ty_quarantine_learn(&owner->faults);
    if (zones_is_ours(home, owner) && !TAILQ_EMPTY(&wanted->queue) && !home->actor->draining) {
        zones_receive(home, wanted);
        return;
    }
    while (!TAILQ_EMPTY(&wanted->queue))
        seat_redirect(TAILQ_FIRST(&wanted->queue), owner);
    role_end(wanted, NULL);
}

static ty_status load_requests(role *loading, const ty_bytes *part, ty_arena *arena, ty_error *error)
{
    if (!part)
        return TY_OK;
    const Storage__Requests *requests =
        ty_body_unpack(&storage__requests__descriptor, part->bytes, part->size_bytes, arena);
    if (!requests || requests->plain.len != sizeof loading->outcomes.plain)
        return ty_fail(error, TY_DATA_LOSS, "the request numbers of %s do not decode", loading->saved.key);
    loading->session = requests->session;
    loading->outcomes.highest = requests->highest;
    memcpy(loading->outcomes.plain, requests->plain.data, requests->plain.len);
    ty_buf_append(&loading->outcomes.others, requests->others.data, requests->others.len);
    return TY_OK;
}

/* Others are turned away before anything is taken, so that they cannot disturb the role's owner. */
static ty_status load(role *loading, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    const ty_bytes *part = ty_stored_part(stored, STORAGE__PART__VALUE);
    const Storage__Role *head =
        part ? ty_body_unpack(&storage__role__descriptor, part->bytes, part->size_bytes, arena) : NULL;
    if (stored->version.stamp && (!head || !head->user))
        return ty_fail(error, TY_DATA_LOSS, "the record %s does not say whose it is", loading->saved.key);
    for (seat *waiting = TAILQ_FIRST(&loading->queue), *next; waiting; waiting = next) {
        next = TAILQ_NEXT(waiting, in_queue);
        if (!head || waiting->claim.user != head->user)
            seat_fail(waiting, &(ty_error){TY_NOT_FOUND, "the account has no such role"});
    }
    if (!head || TAILQ_EMPTY(&loading->queue))
        return ty_fail(error, TY_UNAVAILABLE, "nobody waits for the role");
    loading->saved.user = head->user;
    loading->name = ty_heap_text(head->name);
    loading->zone_number = head->zone ? head->zone : loading->world->actor->backend->service.values->world->start_zone;
    stream_load(loading, ty_stored_part(stored, STORAGE__PART__STREAM));
    TY_TRY(load_requests(loading, ty_stored_part(stored, STORAGE__PART__REQUESTS), arena, error));
    return ty_saved_load(&loading->saved, stored, error);
}

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    role *loading = data;
    ty_arena arena = {0};
    ty_error error;
    if (stored && load(loading, stored, &arena, &error) == TY_OK)
        zones_locate(loading->world, loading->zone_number, true, on_located, loading);
    else
        fail_to_load(loading, stored ? &error : failure);
    ty_arena_release(&arena);
}

role *roles_get(world *home, uint64_t id)
{
    role *found;
    HASH_FIND(hh, home->roles, &id, sizeof id, found);
    if (found)
        return found;
    found = TY_NEW(role);
    found->world = home;
    TAILQ_INIT(&found->queue);
    ty_saved_init(&found->saved, &role_ops, &home->actor->registry->kinds[KIND_ROLE], id);
    HASH_ADD(hh, home->roles, saved.id, sizeof id, found);
    ty_metric_add(&roles_here, 1);
    ty_store_read(home->actor->store, found->saved.key, false, on_read, found);
    return found;
}
