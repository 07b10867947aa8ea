/* An errand is a request that the gateway sees through itself, while the frames behind it wait.
 *
 *   call     → a login → its reply, perhaps with a session
 *   Resume   → the directory → (with a role) a world
 *   Enter    → the directory → a world
 *   Leave    → its world → the directory
 *
 * Any world may be asked for a role: it has it, loads it, or says who does. Whatever is away is tried again until
 * limits.request_ms. Each attempt has a ticket, and an answer with an older one is ignored. */
#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "role.pb-c.h"

enum {
    FIRST_RETRY_MS = 10,
    LONGEST_RETRY_MS = 250,
    REDIRECTS_IN_A_ROW = 2,
    CALL_GRACE_MS = 1000, /* a backend's own deadline comes first, and its answer says more */
};

TY_METRIC(resumes, "tyr_gateway_resumes_total", "", "Sessions that were resumed.");
TY_METRIC(interruptions, "tyr_gateway_interruptions_total", "",
          "Clients that were told to resume because their world went.");
TY_REFUSALS(late_errands, "service_away");

struct errand {
    client *client;
    ty_message request; /* only a call's has its body */
    uint32_t ticket;
    backend *callee;
    Link__Attach attach;
    unsigned retries, redirects;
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

static uint32_t new_ticket(errand *of)
{
    return of->ticket = ++of->client->last_ticket;
}

void errand_cancel(client *whose)
{
    errand *ended = whose->errand;
    if (!ended)
        return;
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
        ty_alarm_cancel(&failed->retry);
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

static void retry_later(errand *waiting, const char *problem)
{
    ty_fail(&waiting->problem, TY_UNAVAILABLE, "%s", problem);
    waiting->redirects = 0;
    ty_alarm_set(&waiting->retry, TY_MIN((uint64_t)FIRST_RETRY_MS << TY_MIN(waiting->retries, 8), LONGEST_RETRY_MS));
    waiting->retries++;
}

/* Calls. */

static void try_call(errand *call)
{
    client *from = call->client;
    call->callee = backends_pick(from->shard, call->request.opcode);
    if (!call->callee) {
        retry_later(call, "no process of the service is ready");
        return;
    }
    Link__Call sent = LINK__CALL__INIT;
    sent.user = from->session.user;
    sent.role = from->session.role;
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
        session_adopt(to, &(ty_session){grant->user, grant->session, grant->session, 0, grant->may_idle});
        to->resuming = false;
    }
    ty_message message = call->request;
    message.flags = (uint16_t)reply->flags;
    message.body = reply->body.data;
    message.size_bytes = (uint32_t)reply->body.len;
    client_send(to, &message);
    finish(call);
}

/* Asking for the role. */

static void attach_at(errand *asking, backend *world)
{
    client *whose = asking->client;
    if (!world) {
        retry_later(asking, "no world has the role yet");
        return;
    }
    Link__Attach *attach = &asking->attach;
    attach->user = whose->session.user;
    attach->session = whose->session.id;
    attach->attachment = whose->session.attachment;
    attach->role = whose->session.role;
    attach->since = whose->session.since;
    attach->json = whose->json;
    whose->world = world;
    TY_LINK_TELL(world->link, whose->channel, new_ticket(asking), ATTACH, attach, attach);
}

static void on_retry(ty_alarm *alarm)
{
    errand *waiting = TY_OWNER(alarm, errand, retry);
    if (is_call(waiting))
        try_call(waiting);
    else
        attach_at(waiting, backends_pick_world(waiting->client->shard));
}

static void complete(errand *done)
{
    Role__Entered entered = ROLE__ENTERED__INIT;
    entered.entity = done->client->entity;
    done->client->resuming = false;
    bool resumed = done->request.opcode == SESSION__OP__RESUME;
    ty_metric_add(&resumes, resumed);
    succeed(done, resumed ? &((Session__Resumed)SESSION__RESUMED__INIT).base : &entered.base, 0);
}

static void on_attach_failed(errand *asking, const Link__Failed *failed)
{
    client *whose = asking->client;
    whose->world = NULL;
    if (failed->status == TY_UNAVAILABLE) {
        retry_later(asking, failed->message);
    } else if (failed->status == TY_ABORTED) {
        session_lose(whose, TY_SESSION_MOVED);
    } else if (failed->status == TY_NOT_FOUND && asking->request.opcode == SESSION__OP__RESUME) {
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

static void on_directory(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    lookup asked = *(lookup *)data;
    free(data);
    client *whose = clients_find(asked.shard, asked.channel);
    errand *waiting = whose ? whose->errand : NULL;
    if (!waiting || waiting->ticket != asked.ticket)
        return;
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
        succeed(waiting, &((Role__Left)ROLE__LEFT__INIT).base, TY_FLAG_COUNTED);
    } else {
        if (opcode == SESSION__OP__RESUME)
            session_adopt(whose, session);
        if (whose->session.role)
            attach_at(waiting, backends_pick_world(whose->shard));
        else
            complete(waiting);
    }
}

static ty_directory_call ask_directory(errand *asking)
{
    lookup asked = {asking->client->shard, asking->client->channel, new_ticket(asking)};
    return sessions_call(asking->client, on_directory, ty_heap_copy(&asked, sizeof asked));
}

/* Starting. */

static errand *begin(client *from, const ty_message *request, size_t body_bytes)
{
    errand *begun = from->errand = ty_heap_zeroed(1, sizeof *begun + body_bytes);
    begun->client = from;
    begun->request = *request;
    begun->request.body = NULL;
    link__attach__init(&begun->attach);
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
    asking->attach.stream = resume->stream;
    asking->attach.received = resume->received;
    ty_directory_call call = ask_directory(asking);
    ty_sessions_resume(&call, resume->token, resume->stream, resume->received);
}

/* The directory hears first, so that a client that has seen the role's stream open is always resumed into it. */
void errand_enter(client *from, const ty_message *request, uint64_t role)
{
    errand *asking = begin(from, request, 0);
    asking->told_directory = ty_redis_is_ready(from->shard->redis);
    ty_directory_call call = ask_directory(asking);
    from->session.role = role;
    from->session.since = TY_MAX(from->session.since, request->number);
    ty_sessions_set_role(&call, &from->session);
}

void errand_leave(client *from, const ty_message *request)
{
    TY_LINK_TELL(from->world->link, from->channel, new_ticket(begin(from, request, 0)), LEAVE, leave,
                 &(Link__Signal)LINK__SIGNAL__INIT);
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

void errands_lose_backend(client *whose, const backend *lost)
{
    errand *under_way = whose->errand;
    if (under_way && under_way->callee == lost) {
        fail(under_way, TY_OUTCOME_UNKNOWN, "the service went away while it had the request");
        return;
    }
    if (whose->world != lost)
        return;
    bool had_begun = whose->streaming;
    session_detach(whose, false);
    if (!had_begun) {
        retry_later(under_way, "the role's world went away");
        return;
    }
    ty_metric_add(&interruptions, 1);
    whose->resuming = true;
    /* Part of a stream has gone out, so only the client knows where to go on from. It resends Enter and Leave. */
    client_interrupt(whose, false);
    if (under_way && under_way->request.opcode == SESSION__OP__RESUME)
        fail(under_way, TY_UNAVAILABLE, "the role's world went away");
    else if (under_way && !is_call(under_way))
        finish(under_way);
}

static void on_answer(errand *asked, const Link__Control *control)
{
    client *whose = asked->client;
    switch (control->kind_case) {
    case LINK__CONTROL__KIND_REPLY:
        on_reply(asked, control->reply);
        break;
    case LINK__CONTROL__KIND_FAILED:
        if (is_call(asked))
            fail(asked, (ty_status)control->failed->status, control->failed->message);
        else
            on_attach_failed(asked, control->failed);
        break;
    case LINK__CONTROL__KIND_REDIRECT:
        whose->world = NULL;
        attach_at(asked, ++asked->redirects > REDIRECTS_IN_A_ROW
                             ? NULL
                             : backends_find(whose->shard, control->redirect->member, control->redirect->thread));
        break;
    case LINK__CONTROL__KIND_BEGUN:
        whose->streaming = true;
        whose->deadline_ms = 0;
        break;
    case LINK__CONTROL__KIND_ENTERED:
        whose->entity = control->entered->entity;
        complete(asked);
        break;
    case LINK__CONTROL__KIND_LEFT:
        on_left(asked, control->left);
        break;
    default:
        break;
    }
}

void errands_control(backend *from, const Link__Control *control)
{
    client *whose = clients_find(from->shard, control->channel);
    bool plays_there = whose && whose->streaming && whose->world == from;
    if (control->kind_case == LINK__CONTROL__KIND_DROPPED) {
        if (plays_there)
            errands_lose_backend(whose, from);
    } else if (control->kind_case == LINK__CONTROL__KIND_MERGED) {
        if (plays_there)
            dispatch_count_reply(whose);
    } else if (whose && whose->errand && whose->errand->ticket == control->ticket) {
        on_answer(whose->errand, control);
    } else if (control->kind_case == LINK__CONTROL__KIND_REPLY && control->reply->grant) {
        TY_LINK_TELL(from->link, 0, 0, ABANDON, abandon, control->reply->grant);
    }
}
