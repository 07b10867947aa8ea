#include "runtime/handover.h"

#include "base/memory.h"
#include "runtime/http_fetch.h"
#include "wire/body.h"

enum {
    CHECK_MS = 2,
};

static void announce_drain(ty_peer *peer)
{
    if (peer->actor->stage == TY_ACTOR_HANDED_OVER)
        ty_socket_finish(&peer->link->socket);
    else
        TY_LINK_TELL(peer->link, 0, 0, DRAINING, draining, &(Link__Signal)LINK__SIGNAL__INIT);
}

void ty_handover_greet(ty_peer *peer)
{
    if (peer->actor->draining && !peer->actor->stopped)
        announce_drain(peer);
}

static void greet_all(ty_actor *actor)
{
    for (uint32_t i = 0; i < actor->peers.used; i++)
        if (actor->peers.slots[i].object)
            ty_handover_greet(actor->peers.slots[i].object);
}

static bool is_quiet(const ty_actor *actor)
{
    for (uint32_t i = 0; !actor->stopped && i < actor->peers.used; i++) {
        const ty_peer *peer = actor->peers.slots[i].object;
        if (peer && !peer->knows_of_drain)
            return false;
    }
    return TAILQ_EMPTY(&actor->open_requests) && !ty_commits_hold_effects(&actor->commits);
}

/* The last actor to get here tells all, through their mailboxes, and so behind every letter that one has sent. */
static void meet(ty_backend *backend, void (*then)(ty_loop *loop))
{
    unsigned threads = backend->service.self.threads;
    if (atomic_fetch_add(&backend->actors_met, 1) + 1 < threads)
        return;
    backend->actors_met = 0;
    for (unsigned i = 0; i < threads; i++)
        ty_loop_call(backend->service.loops[i], then);
}

static void begin_hand_over(ty_loop *loop)
{
    ((ty_actor *)loop->data)->stage = TY_ACTOR_HANDING_OVER;
}

/* A request that has been answered may still have a job on a worker, which a reload must not pull the game from. */
static bool has_handed_over(ty_actor *actor)
{
    bool (*has_departures)(const ty_actor *) = actor->backend->desc->has_departures;
    ty_calls_end_orphans(actor);
    ty_fetches_end_orphans(actor);
    return ty_residents_hand_over(actor) && !(has_departures && has_departures(actor)) &&
           (actor->stopped ? !actor->request_count : ty_calls_flush(actor));
}

/* By then its own requests are over. Calls that keep coming must not put off the stage that turns them away. */
static bool is_out_of_patience(const ty_actor *actor)
{
    return ty_loop_now_ms(actor->loop) > actor->draining_since_ms + actor->limits->request_ms;
}

static void check(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, handover_check);
    if (actor->stage == TY_ACTOR_BUSY && (is_quiet(actor) || is_out_of_patience(actor))) {
        actor->stage = TY_ACTOR_QUIET;
        meet(actor->backend, begin_hand_over);
    }
    if (actor->stage == TY_ACTOR_HANDING_OVER && is_quiet(actor) && has_handed_over(actor)) {
        actor->stage = TY_ACTOR_HANDED_OVER;
        greet_all(actor);
    }
    if (actor->stage != TY_ACTOR_HANDED_OVER || (actor->peers.count && !actor->stopped)) {
        ty_alarm_set(alarm, CHECK_MS);
        return;
    }
    ty_entities_end(actor);
    if (actor->stopped)
        meet(actor->backend, actor->stopped);
    else
        ty_service_drained(&actor->backend->service);
}

void ty_handover_init(ty_actor *actor)
{
    ty_alarm_init(&actor->handover_check, actor->loop, check);
}

static void begin(ty_actor *actor)
{
    actor->draining = true;
    actor->draining_since_ms = ty_loop_now_ms(actor->loop);
    greet_all(actor);
    check(&actor->handover_check);
}

void ty_handover_drain(ty_loop *loop)
{
    ty_actor *actor = loop->data;
    actor->is_to_drain = true;
    if (!actor->stopped)
        begin(actor);
}

void ty_handover_pause(ty_actor *actor, void (*stopped)(ty_loop *loop))
{
    actor->stopped = stopped;
    begin(actor);
}

/* Deferred calls are a run of envelopes, each with its peer's handle in place of a channel. A client has one at most.
 */

void ty_handover_defer(ty_peer *peer, const Link__Control *control)
{
    ty_buf packed = {0};
    ty_body_pack(&packed, &control->base);
    TY_ASSERT(packed.block);
    ty_envelope_write(&peer->actor->deferred, &peer->handle, 1,
                      &(ty_message){.body = ty_buf_bytes(&packed), .size_bytes = (uint32_t)ty_buf_size(&packed)});
    ty_buf_release(&packed);
}

void ty_handover_resume(ty_actor *actor)
{
    actor->stopped = NULL;
    actor->draining = false;
    actor->stage = TY_ACTOR_BUSY;
    ty_buf *deferred = &actor->deferred;
    ty_envelope call;
    while (ty_envelope_read(ty_buf_bytes(deferred), ty_buf_size(deferred), UINT32_MAX, &call) == TY_ENVELOPE_WHOLE) {
        ty_peer *peer = ty_slots_find(&actor->peers, ty_envelope_channel(&call, 0));
        ty_arena arena = {0};
        if (peer)
            actor->backend->desc->control(
                peer, ty_body_unpack(&link__control__descriptor, call.message.body, call.message.size_bytes, &arena));
        ty_arena_release(&arena);
        ty_buf_consume(deferred, call.size_bytes);
    }
    ty_buf_release(deferred);
    if (actor->is_to_drain)
        ty_handover_drain(actor->loop);
}
