/* An errand is a request that the gateway sees through itself, while the frames behind it wait.
 *
 *   call     → a login → its reply, perhaps with a session
 *   Resume   → the directory → (with a role) a world
 *   Enter    → (with a capacity) the queue → the directory → a world
 *   Leave    → its world → the directory
 *
 * Whatever is away is tried again until limits.request_ms, which does not run in the queue. Each attempt has a ticket,
 * and an answer with an older one is ignored. */
#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "role.pb-c.h"

enum {
    FIRST_RETRY_MS = 10,
    LONGEST_RETRY_MS = 250,
    CALL_GRACE_MS = 1000, /* a backend's own deadline comes first, and its answer says more */
};

TY_METRIC(resumes, "tyr_gateway_resumes_total", "", "Sessions that were resumed.");
TY_METRIC(queued_players, "tyr_gateway_queued_players", "", "Clients that wait in the login queue.");
TY_REFUSALS(late_errands, "service_away");
TY_REFUSALS(full_queues, "queue_length");

struct errand {
    client *client;
    ty_message request; /* only a call's has its body */
    uint32_t ticket;
    backend *callee;
    uint64_t role, stream;
    uint32_t received;
    uint32_t position; /* in the queue; 0 outside it */
    unsigned retries;
    bool told_directory, taking_back;
    ty_error problem;
    ty_alarm retry, deadline;
    uint8_t body[];
};

static bool is_call(const errand *of)
{
    return of->request.opcode > ROLE__OP__LEAVE;
}

bool errand_is_calling(const client *whose)
{
    return whose->errand && whose->errand->callee;
}

bool errand_is_queued(const client *whose)
{
    return whose->errand && whose->errand->position;
}

static uint32_t new_ticket(errand *of)
{
    return of->ticket = ++of->client->last_ticket;
}

static void set_position(errand *of, uint32_t position)
{
    ty_metric_add(&queued_players, (position != 0) - (of->position != 0));
    of->position = position;
}

void errand_cancel(client *whose)
{
    errand *ended = whose->errand;
    if (!ended)
        return;
    set_position(ended, 0);
    ty_alarm_cancel(&ended->retry);
    ty_alarm_cancel(&ended->deadline);
    whose->errand = NULL;
    free(ended);
}

static void finish(errand *done)
{
    client *whose = done->client;
    errand_cancel(whose);
    client_wake(whose);
    session_check_takeover(whose);
}

static void succeed(errand *done, const ProtobufCMessage *reply, uint16_t flags)
{
    client_reply(done->client, &done->request, reply, flags);
    finish(done);
}

static ty_directory_call ask_directory(errand *asking);

/* Where the directory may disagree with a refusal, there is none: the client resumes, and sends the request again. */
static void leave_in_doubt(errand *doubtful)
{
    doubtful->client->resuming = true;
    client_interrupt(doubtful->client, false);
    finish(doubtful);
}

static void refuse(errand *refused)
{
    /* After UNAVAILABLE the client tries again, and should not have to wait twice. */
    if (refused->told_directory && refused->problem.status != TY_UNAVAILABLE)
        queue_release(refused->client);
    client_refuse(refused->client, &refused->request, refused->problem.status, "%s", refused->problem.message);
    finish(refused);
}

/* An Enter that the directory may have is refused only once the directory has forgotten it. */
static void fail(errand *failed, ty_status status, const char *text)
{
    client *whose = failed->client;
    uint16_t opcode = failed->request.opcode;
    ty_fail(&failed->problem, status, "%s", text);
    if (!is_call(failed))
        session_detach(whose, false);
    if (opcode == ROLE__OP__LEAVE || failed->taking_back) {
        leave_in_doubt(failed);
    } else if (opcode == ROLE__OP__ENTER && failed->told_directory) {
        failed->taking_back = true;
        ty_session without_role = whose->session;
        without_role.role = 0;
        ty_directory_call call = ask_directory(failed);
        ty_sessions_set_role(&call, &without_role);
    } else {
        if (opcode == ROLE__OP__ENTER)
            whose->session.role = 0;
        refuse(failed);
    }
}

static void on_deadline(ty_alarm *alarm)
{
    errand *late = TY_OWNER(alarm, errand, deadline);
    ty_metric_add(&late_errands, 1);
    if (late->callee)
        fail(late, TY_OUTCOME_UNKNOWN, "the service did not answer within limits.request_ms");
    else
        fail(late, TY_UNAVAILABLE, late->problem.message);
}

uint64_t errand_backoff_ms(unsigned retries)
{
    return TY_MIN((uint64_t)FIRST_RETRY_MS << TY_MIN(retries, 8), LONGEST_RETRY_MS);
}

void errand_note_problem(client *whose, const char *problem)
{
    if (whose->errand)
        ty_fail(&whose->errand->problem, TY_UNAVAILABLE, "%s", problem);
}

/* Calls. */

static void try_call(errand *call)
{
    client *from = call->client;
    call->callee = backends_pick(from->shard, call->request.opcode);
    if (!call->callee) {
        errand_note_problem(from, "no process of the service is ready");
        ty_alarm_set(&call->retry, errand_backoff_ms(call->retries++));
        return;
    }
    Link__Call sent = LINK__CALL__INIT;
    sent.user = from->session.user;
    sent.role = from->session.role == from->own_role ? from->own_role : 0;
    sent.address = (char *)origin_address(from->origin);
    sent.opcode = call->request.opcode;
    sent.flags = call->request.flags;
    sent.number = call->request.number;
    sent.body = (ProtobufCBinaryData){call->request.size_bytes, call->body};
    TY_LINK_TELL(call->callee->link, from->channel, new_ticket(call), CALL, call, &sent);
    ty_alarm_set(&call->deadline, (uint64_t)from->shard->limits->request_ms + CALL_GRACE_MS);
}

static void on_reply(errand *call, const Link__Reply *reply)
{
    client *to = call->client;
    const Link__Grant *grant = reply->grant;
    if (grant) {
        session_detach(to, true);
        session_adopt(to, &(ty_session){grant->user, grant->session, grant->session, 0, grant->may_idle, grant->staff});
        to->resuming = false;
        client_log(to, &call->request, "logged in from %s", origin_address(to->origin));
    }
    ty_message message = call->request;
    message.flags = (uint16_t)reply->flags;
    message.body = reply->body.data;
    message.size_bytes = (uint32_t)reply->body.len;
    client_send(to, &message);
    finish(call);
}

/* How the search for a seat ends. */

static void complete(errand *done)
{
    Role__Entered entered = ROLE__ENTERED__INIT;
    entered.entity = done->client->entity;
    done->client->resuming = false;
    bool resumed = done->request.opcode == SESSION__OP__RESUME;
    ty_metric_add(&resumes, resumed);
    const backend *world = done->client->world;
    client_log(done->client, &done->request, "%s from %s, in %s", resumed ? "resumed" : "entered",
               origin_address(done->client->origin), world ? world->member->name : "no world");
    succeed(done, resumed ? &((Session__Resumed)SESSION__RESUMED__INIT).base : &entered.base, 0);
}

static void ask_to_leave(errand *leaving)
{
    const client *whose = leaving->client;
    TY_LINK_TELL(whose->world->link, whose->channel, new_ticket(leaving), LEAVE, leave,
                 &(Link__Signal)LINK__SIGNAL__INIT);
}

/* A Leave that found the role departing has been ignored. */
void errand_attached(client *whose)
{
    errand *waiting = whose->errand;
    if (waiting && waiting->request.opcode == ROLE__OP__LEAVE)
        ask_to_leave(waiting);
    else if (waiting && !is_call(waiting))
        complete(waiting);
}

/* The client resends Enter and Leave. */
void errand_interrupted(client *whose)
{
    errand *under_way = whose->errand;
    if (under_way && under_way->request.opcode == SESSION__OP__RESUME)
        fail(under_way, TY_UNAVAILABLE, "the role's world went away");
    else if (under_way && !is_call(under_way))
        finish(under_way);
}

void errand_attach_failed(client *whose, const Link__Failed *failed)
{
    errand *asking = whose->errand;
    if (failed->status == TY_NOT_FOUND && asking->request.opcode == SESSION__OP__RESUME) {
        /* The session was interrupted in the middle of an Enter that was bound to fail. */
        ty_directory_call call = sessions_call(whose, NULL, NULL);
        whose->session.role = 0;
        ty_sessions_set_role(&call, &whose->session);
        complete(asking);
    } else {
        /* The role cannot be loaded. A later Resume tries it again; meanwhile the client may choose another. */
        if (asking->request.opcode == SESSION__OP__RESUME)
            whose->session.role = 0;
        whose->resuming = false;
        fail(asking, (ty_status)failed->status, failed->message);
    }
}

/* The directory. */

typedef struct lookup {
    shard *shard;
    uint64_t channel;
    uint32_t ticket;
} lookup;

static lookup *lookup_create(errand *asking)
{
    lookup asked = {asking->client->shard, asking->client->channel, new_ticket(asking)};
    return ty_heap_copy(&asked, sizeof asked);
}

/* NULL if its errand no longer waits for this answer. */
static errand *lookup_take(lookup *answered)
{
    const client *whose = clients_find(answered->shard, answered->channel);
    errand *waiting = whose && whose->errand && whose->errand->ticket == answered->ticket ? whose->errand : NULL;
    free(answered);
    return waiting;
}

static void on_directory(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    errand *waiting = lookup_take(data);
    if (!waiting)
        return;
    client *whose = waiting->client;
    uint16_t opcode = waiting->request.opcode;
    if (error) {
        fail(waiting, TY_UNAVAILABLE, error->message);
    } else if (standing != TY_SESSION_CURRENT && opcode == SESSION__OP__RESUME) {
        whose->resuming = false;
        session_adopt(whose, &(ty_session){0});
        fail(waiting, TY_UNAUTHENTICATED, "the token has ended; log in again");
    } else if (standing != TY_SESSION_CURRENT) {
        session_lose(whose, standing);
    } else if (waiting->taking_back) {
        whose->session.role = 0;
        refuse(waiting);
    } else if (opcode == ROLE__OP__LEAVE) {
        whose->session.role = 0;
        queue_release(whose);
        succeed(waiting, &((Role__Left)ROLE__LEFT__INIT).base, TY_FLAG_COUNTED);
    } else {
        if (opcode == SESSION__OP__RESUME)
            session_adopt(whose, session);
        if (whose->session.role && (opcode == SESSION__OP__RESUME || !queue_applies(whose)))
            queue_hold(whose);
        if (whose->session.role)
            attachment_seek(whose, waiting->stream, waiting->received);
        else
            complete(waiting);
    }
}

static ty_directory_call ask_directory(errand *asking)
{
    return sessions_call(asking->client, on_directory, lookup_create(asking));
}

/* The directory hears first, so that a client that has seen the role's stream open is always resumed into it. */
static void enter(errand *asking)
{
    client *from = asking->client;
    asking->told_directory = ty_redis_is_ready(from->shard->redis);
    ty_directory_call call = ask_directory(asking);
    from->session.role = asking->role;
    from->session.since = TY_MAX(from->session.since, asking->request.number);
    ty_sessions_set_role(&call, &from->session);
}

/* The queue. It comes before the directory, or a Resume would be a way round it. */

/* The position is pushed even if it is the same: the client's pings are held, so nothing else shows it a live gateway.
 */
static void wait_at(errand *waiting, uint32_t position)
{
    client *whose = waiting->client;
    set_position(waiting, position);
    whose->deadline_ms = 0;
    ty_alarm_cancel(&waiting->deadline);
    ty_alarm_set(&waiting->retry, queue_pause_ms(whose, position));
    Session__Queued queued = SESSION__QUEUED__INIT;
    queued.position = position;
    client_push(whose, SESSION__OP__QUEUED, &queued.base);
    session_check_takeover(whose);
}

static void on_queue(const redisReply *reply, const ty_error *error, void *data)
{
    errand *waiting = lookup_take(data);
    if (!waiting)
        return;
    if (error && waiting->position) {
        wait_at(waiting, waiting->position);
    } else if (error) {
        fail(waiting, TY_UNAVAILABLE, error->message);
    } else if (reply->integer < 0) {
        ty_metric_add(&full_queues, 1);
        fail(waiting, TY_RESOURCE_EXHAUSTED, "the game is full, and so is its queue; try again later");
    } else if (reply->integer > 0) {
        wait_at(waiting, (uint32_t)reply->integer);
    } else {
        if (waiting->position)
            ty_alarm_set(&waiting->deadline, waiting->client->shard->limits->request_ms);
        set_position(waiting, 0);
        enter(waiting);
    }
}

/* Starting. */

static void on_retry(ty_alarm *alarm)
{
    errand *waiting = TY_OWNER(alarm, errand, retry);
    if (is_call(waiting))
        try_call(waiting);
    else
        queue_ask(waiting->client, on_queue, lookup_create(waiting));
}

static errand *begin(client *from, const ty_message *request, size_t body_bytes)
{
    errand *begun = from->errand = ty_heap_zeroed(1, sizeof *begun + body_bytes);
    begun->client = from;
    begun->request = *request;
    begun->request.body = NULL;
    ty_fail(&begun->problem, TY_UNAVAILABLE, "no answer came within limits.request_ms");
    ty_alarm_init(&begun->retry, from->shard->loop, on_retry);
    ty_alarm_init(&begun->deadline, from->shard->loop, on_deadline);
    ty_alarm_set(&begun->deadline, from->shard->limits->request_ms);
    return begun;
}

void errand_call(client *from, const ty_message *request)
{
    errand *call = begin(from, request, request->size_bytes);
    if (request->size_bytes)
        memcpy(call->body, request->body, request->size_bytes);
    try_call(call);
}

void errand_resume(client *from, const ty_message *request, const Session__Resume *resume)
{
    session_detach(from, false);
    from->resuming = true;
    errand *asking = begin(from, request, 0);
    asking->stream = resume->stream;
    asking->received = resume->received;
    ty_directory_call call = ask_directory(asking);
    ty_sessions_resume(&call, resume->token, resume->stream, resume->received);
}

void errand_enter(client *from, const ty_message *request, uint64_t role)
{
    errand *asking = begin(from, request, 0);
    asking->role = role;
    if (queue_applies(from))
        queue_ask(from, on_queue, lookup_create(asking));
    else
        enter(asking);
}

void errand_leave(client *from, const ty_message *request)
{
    ask_to_leave(begin(from, request, 0));
}

/* What the backends say. */

static void on_left(errand *leaving, const Link__Position *end)
{
    client *whose = leaving->client;
    whose->world = NULL;
    session_detach(whose, false);
    ty_directory_call call = ask_directory(leaving);
    whose->session.since = TY_MAX(whose->session.since, leaving->request.number);
    ty_sessions_leave_role(&call, &whose->session, end->stream, end->count + 1);
}

void errand_lose_backend(client *whose, const backend *lost)
{
    if (whose->errand && whose->errand->callee == lost)
        fail(whose->errand, TY_OUTCOME_UNKNOWN, "the service went away while it had the request");
}

void errands_control(backend *from, const Link__Control *control)
{
    client *whose = clients_find(from->shard, control->channel);
    errand *asked = whose && whose->errand && whose->errand->ticket == control->ticket ? whose->errand : NULL;
    Link__Control__KindCase kind = control->kind_case;
    if (asked && kind == LINK__CONTROL__KIND_REPLY)
        on_reply(asked, control->reply);
    else if (asked && kind == LINK__CONTROL__KIND_FAILED)
        fail(asked, (ty_status)control->failed->status, control->failed->message);
    else if (asked && kind == LINK__CONTROL__KIND_LEFT)
        on_left(asked, control->left);
    else if (kind == LINK__CONTROL__KIND_REPLY && control->reply->grant)
        TY_LINK_TELL(from->link, 0, 0, ABANDON, abandon, control->reply->grant);
}
