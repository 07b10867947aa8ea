#include "world-svc/world.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/prefetch.h"
#include "runtime/quarantine.h"
#include "wire/body.h"
#include "world-svc/space.h"

#include <inttypes.h>
#include <limits.h>

enum {
    PATIENT_COMMITS = 8,
    CLOCK_SLACK_MS = 10000,
};

TY_METRIC(repeats, "tyr_repeated_requests_total", "", "Resent requests that were answered without running them.");
TY_REFUSALS(stalled_requests, "store_away");

static seat *find(const ty_peer *peer, uint64_t channel)
{
    const gallery *of_peer = peer->data;
    seat *found =
        of_peer && ty_handle_index(channel) < of_peer->capacity ? of_peer->seats[ty_handle_index(channel)] : NULL;
    return found && found->channel == channel ? found : NULL;
}

static void destroy(seat *gone)
{
    role *its = gone->role;
    ((gallery *)gone->peer->data)->seats[ty_handle_index(gone->channel)] = NULL;
    ty_buf_release(&gone->requests);
    if (!its) {
        ((world *)gone->peer->actor->data)->departures--;
    } else if (gone->admitted) {
        its->seat = NULL;
        role_set_away(its, true);
    } else {
        TAILQ_REMOVE(&its->queue, gone, in_queue);
    }
    free(gone);
}

void seat_fail(seat *failed, const ty_error *error)
{
    ty_link_send_failure(failed->peer->link, failed->channel, failed->ticket, error);
    destroy(failed);
}

void seat_redirect(seat *sent, const ty_owner *owner)
{
    Link__Redirect redirect = LINK__REDIRECT__INIT;
    redirect.member = owner->member;
    redirect.thread = owner->thread;
    TY_LINK_TELL(sent->peer->link, sent->channel, sent->ticket, REDIRECT, redirect, &redirect);
    destroy(sent);
}

/* Whether what comes for this seat is for the role's next owner. Once it is, it stays so. */
static bool is_moving_on(const seat *admitted)
{
    return !admitted->role || admitted->role->resident.hands_over || admitted->peer->actor->draining;
}

static void hand_back(seat *departed)
{
    Link__Position position = LINK__POSITION__INIT;
    position.stream = departed->claim.stream;
    position.count = departed->claim.received;
    Link__Departed told = LINK__DEPARTED__INIT;
    told.position = &position;
    told.requests = (ProtobufCBinaryData){ty_buf_size(&departed->requests), ty_buf_bytes(&departed->requests)};
    TY_LINK_TELL(departed->peer->link, departed->channel, 0, DEPARTED, departed, &told);
    destroy(departed);
}

/* The seat outlives its role, until the gateway has sent its last request here. */
static void depart(seat *staying)
{
    role *its = staying->role;
    staying->claim.stream = its->stream;
    staying->claim.received = its->replay.sent;
    staying->role = NULL;
    its->seat = NULL;
    its->world->departures++;
    TY_LINK_TELL(staying->peer->link, staying->channel, 0, DEPARTING, departing, &(Link__Signal)LINK__SIGNAL__INIT);
}

void seat_dismiss(seat *gone)
{
    const role *its = gone->role;
    if (its->resident.has_left && its->resident.hands_over) {
        depart(gone);
        return;
    }
    Link__Position position = LINK__POSITION__INIT;
    position.stream = its->stream;
    position.count = its->replay.sent;
    if (its->resident.has_left && gone->wants_to_leave)
        TY_LINK_TELL(gone->peer->link, gone->channel, gone->ticket, LEFT, left, &position);
    else
        TY_LINK_TELL(gone->peer->link, gone->channel, 0, DROPPED, dropped, &(Link__Signal)LINK__SIGNAL__INIT);
    destroy(gone);
}

void seats_close_gallery(ty_peer *peer)
{
    gallery *closed = peer->data;
    if (!closed)
        return;
    for (size_t i = 0; i < closed->capacity; i++)
        if (closed->seats[i])
            destroy(closed->seats[i]);
    ty_buf_release(&closed->audience[0]);
    ty_buf_release(&closed->audience[1]);
    free(closed->seats);
    free(closed);
}

static void admit(seat *next)
{
    role *its = next->role;
    if (its->session != next->claim.session) {
        its->session = next->claim.session;
        ty_outcomes_release(&its->outcomes);
        stream_close(its);
    }
    ty_outcomes_admit(&its->outcomes, next->claim.since);
    TAILQ_REMOVE(&its->queue, next, in_queue);
    next->admitted = true;
    its->seat = next;
    role_set_away(its, false);
    ty_link *link = next->peer->link;
    TY_LINK_TELL(link, next->channel, next->ticket, BEGUN, begun, &(Link__Signal)LINK__SIGNAL__INIT);
    stream_begin(its, &next->claim);
    space_enter(its);
    Link__Entered entered = LINK__ENTERED__INIT;
    entered.entity = its->resident.saved.node->serial;
    TY_LINK_TELL(link, next->channel, next->ticket, ENTERED, entered, &entered);
}

/* The client may come from an owner that this world has not heard of, and resend what that one has applied. Only a
 * write that is sent after the seat has come shows that the role in memory is still the latest. The write also tells
 * the next owner of this connection, so that an older one cannot bring it the same requests. A client with no
 * stream has none to resend, so a role that is loaded for it needs no write. */
static bool prove_ownership(role *wanted)
{
    ty_actor *actor = wanted->world->actor;
    if (wanted->needs_proof) {
        ty_commits_save_now(actor, &wanted->resident.saved);
        wanted->proof_commit = ty_commits_next(&actor->commits);
        wanted->needs_proof = false;
    }
    return actor->commits.confirmed >= wanted->proof_commit;
}

static void refuse_outdated(seat *outdated)
{
    role *its = outdated->role;
    uint64_t latest_ms = its->attachment / 1000, own_ms = outdated->claim.attachment / 1000;
    if (latest_ms > own_ms + CLOCK_SLACK_MS)
        TY_LOG_SAVED(TY_LOG_WARNING, &its->resident.saved,
                     "%s refuses a connection, as its last one is dated %" PRIu64
                     " s later; has Redis's clock gone back?",
                     its->resident.saved.key, (latest_ms - own_ms) / 1000);
    seat_fail(outdated, &(ty_error){TY_ABORTED, "a later connection has the role"});
}

/* A new seat waits for a commit that is in doubt: its stream could otherwise show what is then lost, and the held
 * replies belong to the stream before it. So that the wait ends, the old seat goes at once, and others who keep
 * changing the role are shut out in the end. */
void seats_serve(role *wanted)
{
    ty_saved *saved = &wanted->resident.saved;
    saved->shielded = false;
    for (seat *next = TAILQ_FIRST(&wanted->queue), *later; next && wanted->resident.stage == TY_PRESENT; next = later) {
        later = TAILQ_NEXT(next, in_queue);
        if (next->claim.user != saved->user) {
            seat_fail(next, &(ty_error){TY_NOT_FOUND, "the account has no such role"});
        } else if (next->claim.session < wanted->session || next->claim.attachment < wanted->attachment) {
            refuse_outdated(next);
        } else {
            wanted->needs_proof |= next->claim.stream && next->claim.attachment > wanted->attachment;
            wanted->attachment = next->claim.attachment;
            if (wanted->seat)
                seat_dismiss(wanted->seat); /* NOLINT(clang-analyzer-unix.Malloc): ending a seat clears this */
            if (!prove_ownership(wanted))
                return;
            if (ty_commits_held_for(&wanted->world->actor->commits, saved)) {
                saved->shielded = ++next->commits_waited >= PATIENT_COMMITS;
                return;
            }
            admit(next);
        }
    }
}

static void attach(ty_peer *peer, const Link__Control *control)
{
    gallery *of_peer = peer->data ? peer->data : (peer->data = TY_NEW(gallery));
    size_t index = ty_handle_index(control->channel);
    if (index >= of_peer->capacity) {
        size_t capacity = 2 * (index + 1);
        of_peer->seats = ty_heap_resize(of_peer->seats, capacity, sizeof(seat *));
        memset(of_peer->seats + of_peer->capacity, 0, (capacity - of_peer->capacity) * sizeof(seat *));
        of_peer->capacity = capacity;
    }
    if (of_peer->seats[index])
        destroy(of_peer->seats[index]);
    world *home = peer->actor->data;
    if (peer->actor->draining || peer->actor->residents.doubts) {
        ty_error busy;
        ty_fail(&busy, TY_UNAVAILABLE, "%s", peer->actor->draining ? "draining" : "the world is checking its zones");
        ty_link_send_failure(peer->link, control->channel, control->ticket, &busy);
        return;
    }
    seat *added = of_peer->seats[index] = TY_NEW(seat);
    *added = (seat){.peer = peer, .channel = control->channel, .ticket = control->ticket, .claim = *control->attach};
    added->role = roles_get(home, added->claim.role);
    const ty_resident *held = &added->role->resident;
    if ((held->stage != TY_LOADING || held->taking) && held->saved.user == added->claim.user)
        added->role->needs_proof = true;
    TAILQ_INSERT_TAIL(&added->role->queue, added, in_queue);
    seats_serve(added->role);
}

void seats_control(ty_peer *peer, const Link__Control *control)
{
    if (control->kind_case == LINK__CONTROL__KIND_ATTACH) {
        attach(peer, control);
        return;
    }
    seat *from = find(peer, control->channel);
    role *played = from && from->admitted ? from->role : NULL;
    if (from && control->kind_case == LINK__CONTROL__KIND_DETACH) {
        destroy(from);
        if (played && control->detach->session_ended)
            role_leave(played);
    } else if (from && !from->role && control->kind_case == LINK__CONTROL__KIND_DEPARTING) {
        hand_back(from);
    } else if (played && control->kind_case == LINK__CONTROL__KIND_LEAVE && !is_moving_on(from)) {
        from->wants_to_leave = true;
        from->ticket = control->ticket;
        if (!played->exclusive)
            role_leave(played);
    } else if (played && control->kind_case == LINK__CONTROL__KIND_ACK && control->ack->stream == played->stream) {
        ty_replay_acknowledge(&played->replay, control->ack->count);
    }
}

/* Requests. */

static void refuse(role *asker, const ty_message *request, ty_status status, const char *text)
{
    ty_buf body = {0};
    ty_body_encode_error(&body, status, text, request->flags & TY_FLAG_JSON);
    stream_reply(asker, &(ty_message){.opcode = request->opcode,
                                      .flags = TY_FLAG_NUMBERED | TY_FLAG_ERROR | (request->flags & TY_FLAG_JSON),
                                      .sender = asker->resident.saved.node->serial,
                                      .number = request->number,
                                      .body = ty_buf_bytes(&body),
                                      .size_bytes = (uint32_t)ty_buf_size(&body)});
    ty_buf_release(&body);
}

static bool is_still_open(const role *asker, uint32_t number)
{
    const ty_request *open;
    LIST_FOREACH(open, &asker->resident.saved.open_requests, in_entity)
        if (open->ctx.blame.number == number && open->ctx.blame.session == asker->session)
            return true;
    return false;
}

static void answer_repeat(role *asker, const ty_message *request, bool durable)
{
    ty_metric_add(&repeats, 1);
    if (is_still_open(asker, request->number)) {
        TY_LINK_TELL(asker->seat->peer->link, asker->seat->channel, 0, MERGED, merged,
                     &(Link__Signal)LINK__SIGNAL__INIT);
        return;
    }
    ty_blame resent = {.session = asker->session,
                       .number = request->number,
                       .opcode = request->opcode,
                       .entity = asker->resident.saved.key};
    ty_error crash;
    ty_message reply;
    ty_outcome outcome = durable ? ty_outcomes_find(&asker->outcomes, request, &reply) : TY_OUTCOME_FORGOTTEN;
    if (outcome == TY_OUTCOME_FOUND) {
        reply.sender = asker->resident.saved.node->serial;
        stream_reply(asker, &reply);
    } else if (ty_quarantine_check_request(&resent, UINT_MAX, &crash) != TY_OK) {
        refuse(asker, request, crash.status, crash.message); /* in a later step, after its number was saved */
    } else if (outcome == TY_OUTCOME_NEVER_RAN && request->number > asker->seat->claim.since) {
        refuse(asker, request, TY_UNAVAILABLE, "this request was not applied; send it again under a new number");
    } else {
        refuse(asker, request, TY_REPLY_LOST, "this number has been used, and its reply is gone");
    }
}

static void run(role *asker, const ty_message *message)
{
    ty_actor *actor = asker->resident.actor;
    if (asker->resident.stage != TY_PRESENT)
        return;
    const ty_entry *entry = ty_registry_handler(actor->registry, message->opcode);
    bool durable = entry && entry->handler->durable;
    if (!ty_outcomes_admit(&asker->outcomes, message->number)) {
        answer_repeat(asker, message, durable);
    } else if (!entry) {
        refuse(asker, message, TY_UNIMPLEMENTED, "this world has no handler for the opcode");
    } else if (durable && ty_commits_are_stalled(actor)) {
        ty_metric_add(&stalled_requests, 1);
        refuse(asker, message, TY_UNAVAILABLE, "the store cannot save now");
    } else {
        ty_request *request = ty_request_create(actor, entry, message);
        request->ctx.blame.session = asker->session;
        ty_request_run_take(request, asker->resident.saved.node, message);
        if (entry->handler->exclusive && is_still_open(asker, message->number))
            asker->exclusive = request;
    }
}

static bool keeps_requests(const seat *admitted)
{
    return is_moving_on(admitted) || admitted->role->exclusive;
}

/* What is dropped here is sent again: the client is about to be interrupted, if it has not been. What is kept is
 * bounded by the gateway's window. */
void seats_request(ty_peer *peer, uint64_t channel, const ty_message *message)
{
    seat *from = find(peer, channel);
    if (!from || !from->admitted)
        return;
    if (keeps_requests(from))
        ty_packed_write(ty_buf_extend(&from->requests, ty_packed_size(message)), message);
    else
        run(from->role, message);
}

/* Each pass follows pointers that the one before has fetched. */
void seats_prefetch(const ty_peer *peer, const uint64_t *channels, size_t count)
{
    const role *roles[TY_LINK_EXPECTED];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const seat *from = find(peer, channels[i]);
        if (from && from->admitted && from->role)
            roles[found++] = from->role;
    }
    for (size_t i = 0; i < found; i++) {
        ty_prefetch(roles[i], offsetof(role, resident.saved.key));
        __builtin_prefetch(&roles[i]->resident.actor);
        ty_prefetch(&roles[i]->session, offsetof(role, world) - offsetof(role, session));
    }
    for (size_t i = 0; i < found; i++) {
        ty_prefetch(roles[i]->resident.saved.node, offsetof(ty_node, label));
        ty_prefetch(roles[i]->replay.next, TY_CACHE_LINE_BYTES);
    }
}

static void run_kept(seat *from)
{
    ty_message kept;
    while (!keeps_requests(from) &&
           ty_packed_read(ty_buf_bytes(&from->requests), ty_buf_size(&from->requests), &kept)) {
        ty_buf_consume(&from->requests, ty_packed_size(&kept));
        run(from->role, &kept);
    }
    if (keeps_requests(from))
        return;
    ty_buf_release(&from->requests);
    if (from->wants_to_leave)
        role_leave(from->role);
}

void seats_note_begun(ty_request *request)
{
    role *asker = role_of(request->ctx.saved);
    uint16_t json = request->flags & TY_FLAG_JSON;
    ty_buf body = {0};
    ty_body_encode_error(&body, TY_OUTCOME_UNKNOWN, "the request had begun when its world went away", json);
    if (request->ctx.blame.session == asker->session)
        ty_outcomes_record(&asker->outcomes, &(ty_message){.opcode = request->ctx.blame.opcode,
                                                           .flags = TY_FLAG_NUMBERED | TY_FLAG_ERROR | json,
                                                           .number = request->ctx.blame.number,
                                                           .body = ty_buf_bytes(&body),
                                                           .size_bytes = (uint32_t)ty_buf_size(&body)});
    ty_buf_release(&body);
}

void seats_answer(ty_request *request, const ty_message *reply)
{
    role *asker = role_of(request->ctx.saved);
    if (request->ctx.blame.session == asker->session) {
        if (request->ctx.durable)
            ty_outcomes_record(&asker->outcomes, reply);
        stream_reply(asker, reply);
    }
    if (asker->exclusive != request)
        return;
    asker->exclusive = NULL;
    if (asker->seat)
        run_kept(asker->seat);
}
