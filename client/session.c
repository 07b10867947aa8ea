#include "client/session.h"

#include "account.pb-c.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "wire/body.h"
#include "wire/frame.h"

enum {
    DEFAULT_PING_MS = 5000,
    DEFAULT_TIMEOUT_MS = 3000,
    DEFAULT_MESSAGE_BYTES = 4 << 20,
    BUSY_PING_MS = 1000,
    KEEPALIVE_MS = 15000, /* a client that only listens must still not be silent */
    STALL_MS = 10000,     /* the longest that a gateway holds frames unread */
    ACK_MS = 1000,
    ACK_BYTES = 32 << 10,
    FRAME_HEADER_BYTES = 12,
    FIRST_BACKOFF_MS = 40,
    MAX_BACKOFF_MS = 1000,
    MAX_NESTING = 64,
    BETWEEN_HOLDS_MS = 5000, /* so that a push which is never listed does not keep delaying the others */
};

#define NEVER UINT64_MAX

void ty_client_session_init(ty_client_session *session, const ty_client_desc *desc, uint64_t seed)
{
    *session = (ty_client_session){.desc = *desc, .random = seed};
    session->desc.gateways = session->desc.ca_file = NULL;
    session->desc.ping_ms = desc->ping_ms ? desc->ping_ms : DEFAULT_PING_MS;
    session->desc.timeout_ms = desc->timeout_ms ? desc->timeout_ms : DEFAULT_TIMEOUT_MS;
    session->desc.message_bytes = desc->message_bytes ? desc->message_bytes : DEFAULT_MESSAGE_BYTES;
    ty_client_queue_init(&session->queue);
}

void ty_client_session_release(ty_client_session *session)
{
    ty_client_queue_release(&session->queue);
    ty_client_names_release(&session->names);
    ty_client_held_release(&session->held);
    ty_buf_release(&session->output);
    ty_arena_release(&session->arena);
    free(session->token);
    free(session->cause_text);
}

void *ty_client_session_decode(ty_client_session *session, const ty_message *message,
                               const ProtobufCMessageDescriptor *type)
{
    ty_error error;
    return ty_body_decode(type, message, MAX_NESTING, &session->arena, &error);
}

static void send_own(ty_client_session *session, Session__Op opcode, const ProtobufCMessage *body)
{
    ty_buf bytes = {0};
    ty_error error;
    /* The only string is a token, which was checked when it was decoded. */
    ty_status status = ty_body_encode(&bytes, body, session->desc.json, &error);
    TY_ASSERT(status == TY_OK);
    ty_message message = {.opcode = (uint16_t)opcode,
                          .flags = session->desc.json ? TY_FLAG_JSON : 0,
                          .size_bytes = (uint32_t)ty_buf_size(&bytes),
                          .body = ty_buf_bytes(&bytes)};
    if (opcode != SESSION__OP__ACK) {
        message.flags |= TY_FLAG_NUMBERED;
        message.number = TY_CLIENT_OWN_NUMBER;
        session->asked_ms = session->now_ms;
    }
    ty_frame_write(&session->output, &message, 0);
    ty_buf_release(&bytes);
    session->spoke_ms = session->now_ms;
}

/* Changes of phase. */

static void notify(ty_client_session *session, ty_client_event_kind kind)
{
    session->notices |= 1U << kind;
}

static void set_cause(ty_client_session *session, ty_status status, const char *why)
{
    char *text = ty_heap_text(why);
    free(session->cause_text);
    session->cause_text = text;
    session->cause = status;
}

static void interrupt(ty_client_session *session, const char *why)
{
    set_cause(session, TY_UNAVAILABLE, why);
    if (session->interrupted)
        return;
    session->interrupted = true;
    session->interrupted_ms = session->now_ms;
    notify(session, TY_CLIENT_INTERRUPTED);
}

/* The jitter keeps the players of a dead gateway from all coming back in the same instant. */
static void back_off(ty_client_session *session, ty_client_phase phase)
{
    uint64_t longest_ms = TY_MIN((uint64_t)FIRST_BACKOFF_MS << TY_MIN(session->attempts, 16), MAX_BACKOFF_MS);
    session->attempts++;
    session->random = session->random * 6364136223846793005U + 1442695040888963407U;
    session->retry_ms = session->now_ms + longest_ms / 2 + (session->random >> 33) % (longest_ms / 2);
    session->phase = phase;
}

void ty_client_session_lose(ty_client_session *session, const char *why)
{
    interrupt(session, why);
    ty_buf_release(&session->output);
    back_off(session, TY_CLIENT_PHASE_AWAY);
}

void ty_client_session_end(ty_client_session *session, ty_status status, const char *why)
{
    set_cause(session, status, why);
    session->phase = TY_CLIENT_PHASE_ENDED;
    ty_buf_release(&session->output);
    ty_client_queue_abandon(&session->queue);
    notify(session, TY_CLIENT_ENDED);
}

static void say_hello(ty_client_session *session)
{
    Session__Compression offered[] = {SESSION__COMPRESSION__ZERO, SESSION__COMPRESSION__LZ4};
    Session__Hello hello = SESSION__HELLO__INIT;
    hello.version = TY_PROTOCOL_VERSION;
    hello.build = session->desc.build;
    hello.compression = offered;
    hello.n_compression = session->desc.compression ? TY_COUNT(offered) : 0;
    send_own(session, SESSION__OP__HELLO, &hello.base);
    session->queue.hellos++;
}

void ty_client_session_greet(ty_client_session *session)
{
    say_hello(session);
    session->phase = TY_CLIENT_PHASE_GREETING;
    session->greeted_ms = session->now_ms;
    session->pinging = session->relisting = false;
}

static void resume(ty_client_session *session)
{
    Session__Resume request = SESSION__RESUME__INIT;
    request.token = session->token;
    request.stream = session->stream;
    request.received = session->received;
    send_own(session, SESSION__OP__RESUME, &request.base);
    session->phase = TY_CLIENT_PHASE_RESUMING;
    session->resume_again = false;
}

static void become_ready(ty_client_session *session)
{
    session->phase = TY_CLIENT_PHASE_READY;
    session->attempts = 0;
    ty_client_queue_rewind(&session->queue);
    if (session->interrupted)
        notify(session, TY_CLIENT_BACK);
    session->interrupted = false;
}

static void set_stream(ty_client_session *session, uint64_t stream)
{
    session->stream = stream;
    session->received = 0;
    session->unacked_bytes = 0;
}

/* Requests of the old session must never reach a new one, which would take them for new and apply them again. */
static void log_out(ty_client_session *session, const char *why)
{
    free(session->token);
    session->token = NULL;
    set_stream(session, 0);
    ty_client_queue_abandon(&session->queue);
    ty_client_session_lose(session, why);
    session->cause = TY_UNAUTHENTICATED;
    notify(session, TY_CLIENT_LOGGED_OUT);
}

/* Messages from the gateway. */

static ty_status read_status(ty_client_session *session, const ty_message *reply, const char **text)
{
    *text = "";
    if (!(reply->flags & TY_FLAG_ERROR))
        return TY_OK;
    const Session__Error *error = ty_client_session_decode(session, reply, &session__error__descriptor);
    *text = error ? error->message : "the server's error does not decode";
    return error && (int)error->code > 0 ? (ty_status)error->code : TY_UNKNOWN;
}

static bool is_passing(ty_status status)
{
    return status == TY_UNAVAILABLE || status == TY_OUTCOME_UNKNOWN || status == TY_DEADLINE_EXCEEDED ||
           status == TY_RESOURCE_EXHAUSTED || status == TY_ABORTED;
}

static void on_welcome(ty_client_session *session, const ty_message *reply)
{
    const char *text;
    ty_status status = read_status(session, reply, &text);
    if (status != TY_OK) {
        if (is_passing(status))
            ty_client_session_lose(session, text);
        else
            ty_client_session_end(session, status, text);
        return;
    }
    const Session__Welcome *welcome = ty_client_session_decode(session, reply, &session__welcome__descriptor);
    if (!welcome) {
        ty_client_session_lose(session, "the reply to Hello does not decode");
        return;
    }
    ty_client_names_learn(&session->names, welcome);
    session->queue.answered_hello = session->queue.hellos;
    if (session->token)
        resume(session);
    else
        become_ready(session);
}

/* A refusal teaches nothing, but is no reason to leave a connection that works. */
static void on_relisted(ty_client_session *session, const ty_message *reply)
{
    const Session__Welcome *welcome =
        reply->flags & TY_FLAG_ERROR ? NULL : ty_client_session_decode(session, reply, &session__welcome__descriptor);
    if (welcome)
        ty_client_names_learn(&session->names, welcome);
    session->queue.answered_hello = session->queue.hellos;
    session->relisting = false;
    ty_client_held_let_go(&session->held);
}

static void on_resumed(ty_client_session *session, const ty_message *reply)
{
    const char *text;
    ty_status status = read_status(session, reply, &text);
    if (session->resume_again) {
        back_off(session, TY_CLIENT_PHASE_REFUSED);
    } else if (status == TY_OK) {
        become_ready(session);
    } else if (status == TY_UNAUTHENTICATED) {
        log_out(session, text);
    } else if (!is_passing(status)) {
        ty_client_session_end(session, status, text);
    } else if (session->now_ms - TY_MAX(session->greeted_ms, session->interrupted_ms) >= session->desc.timeout_ms) {
        /* The fault may be this gateway's alone, and it kicks a connection that takes too long to log in. */
        ty_client_session_lose(session, text);
    } else {
        interrupt(session, text);
        back_off(session, TY_CLIENT_PHASE_REFUSED);
    }
}

static void on_own_reply(ty_client_session *session, const ty_message *reply)
{
    if (reply->opcode == SESSION__OP__PING)
        session->pinging = false;
    else if (reply->opcode == SESSION__OP__HELLO && session->phase == TY_CLIENT_PHASE_GREETING)
        on_welcome(session, reply);
    else if (reply->opcode == SESSION__OP__HELLO && session->relisting)
        on_relisted(session, reply);
    else if (reply->opcode == SESSION__OP__RESUME && session->phase == TY_CLIENT_PHASE_RESUMING)
        on_resumed(session, reply);
}

static void on_interrupted(ty_client_session *session, const ty_message *push)
{
    const Session__Interrupted *body = ty_client_session_decode(session, push, &session__interrupted__descriptor);
    if (!body || body->reconnect || !session->token) {
        ty_client_session_lose(session, "the gateway asked for a new connection");
    } else if (session->phase == TY_CLIENT_PHASE_RESUMING) {
        session->resume_again = true;
    } else if (session->phase == TY_CLIENT_PHASE_READY) {
        interrupt(session, "the world is out of reach");
        resume(session);
    }
}

static void on_kicked(ty_client_session *session, const ty_message *push)
{
    const Session__Kicked *body = ty_client_session_decode(session, push, &session__kicked__descriptor);
    session->kick_reason = body ? (int)body->reason : 0;
    const ProtobufCEnumValue *reason =
        protobuf_c_enum_descriptor_get_value(&session__kicked__reason__descriptor, session->kick_reason);
    ty_client_session_end(session, TY_ABORTED,
                          ty_arena_format(&session->arena, "kicked (%s): %s", reason ? reason->name : "UNSPECIFIED",
                                          body ? body->message : ""));
}

static void on_opened(ty_client_session *session, const ty_message *push)
{
    const Session__Opened *body = ty_client_session_decode(session, push, &session__opened__descriptor);
    if (!body) {
        ty_client_session_lose(session, "session.Opened does not decode");
        return;
    }
    set_stream(session, body->stream);
    notify(session, TY_CLIENT_OPENED);
}

static void keep_token(ty_client_session *session, const ty_message *reply)
{
    const Account__Session *account = ty_client_session_decode(session, reply, &account__session__descriptor);
    if (!account || !*account->token)
        return;
    free(session->token);
    session->token = ty_heap_text(account->token);
    session->resume_again = true; /* a pending Resume names the token that this login has ended */
    set_stream(session, 0);
}

static ty_client_event event_of(const ty_client_session *session, ty_client_event_kind kind, const ty_message *message)
{
    const char *name = ty_client_names_name(&session->names, message->opcode);
    bool refused = message->flags & TY_FLAG_ERROR;
    return (ty_client_event){.kind = kind,
                             .text = "",
                             .name = name ? name : "",
                             .opcode = message->opcode,
                             .json = message->flags & TY_FLAG_JSON,
                             .sender = message->sender,
                             .body = refused ? NULL : message->body,
                             .size_bytes = refused ? 0 : message->size_bytes};
}

static bool on_reply(ty_client_session *session, const ty_message *reply, ty_client_event *event)
{
    ty_client_call *call = ty_client_queue_pop_answered(&session->queue, reply->number);
    if (!call)
        return false; /* a second reply to a request that was sent again */
    *event = event_of(session, TY_CLIENT_REPLY, reply);
    event->tag = call->tag;
    event->status = read_status(session, reply, &event->text);
    if (event->status == TY_OK && call->login)
        keep_token(session, reply);
    else if (event->status == TY_OK && call->opcode == ROLE__OP__LEAVE)
        set_stream(session, 0);
    free(call);
    return true;
}

static bool on_push(ty_client_session *session, const ty_message *push, ty_client_event *event)
{
    switch (push->opcode) {
    case SESSION__OP__OPENED:
        on_opened(session, push);
        return false;
    case SESSION__OP__INTERRUPTED:
        on_interrupted(session, push);
        return false;
    case SESSION__OP__KICKED:
        on_kicked(session, push);
        return false;
    default:
        *event = event_of(session, TY_CLIENT_PUSH, push);
        event->status = read_status(session, push, &event->text);
        return true;
    }
}

bool ty_client_session_hold(ty_client_session *session, const ty_message *message)
{
    bool is_push = !(message->flags & TY_FLAG_NUMBERED);
    bool is_new = is_push && message->opcode > SESSION__OP__KICKED && session->phase == TY_CLIENT_PHASE_READY &&
                  session->now_ms >= session->next_hold_ms && !ty_client_names_name(&session->names, message->opcode);
    if (session->held.waiting ? message->opcode == SESSION__OP__HELLO : !is_new)
        return false;
    session->next_hold_ms = session->now_ms + BETWEEN_HOLDS_MS;
    ty_client_held_add(&session->held, message);
    return true;
}

bool ty_client_session_receive(ty_client_session *session, const ty_message *message, ty_client_event *event)
{
    if ((message->flags & TY_FLAG_COUNTED) && session->stream) {
        if (!session->unacked_bytes)
            session->ack_ms = session->now_ms + ACK_MS;
        session->received++;
        session->unacked_bytes += FRAME_HEADER_BYTES + (size_t)message->size_bytes;
    }
    if (!(message->flags & TY_FLAG_NUMBERED))
        return on_push(session, message, event);
    if (message->number != TY_CLIENT_OWN_NUMBER)
        return on_reply(session, message, event);
    on_own_reply(session, message);
    return false;
}

void ty_client_session_hear(ty_client_session *session)
{
    session->quiet_since_ms = session->now_ms;
}

/* Events that no message carries. */

static bool take_notice(ty_client_session *session, ty_client_event_kind kind, ty_client_event *event)
{
    if (!(session->notices & 1U << kind))
        return false;
    session->notices &= ~(1U << kind);
    bool trouble = kind != TY_CLIENT_OPENED && kind != TY_CLIENT_BACK;
    *event = (ty_client_event){.kind = kind,
                               .status = trouble ? session->cause : TY_OK,
                               .text = trouble ? session->cause_text : "",
                               .name = "",
                               .kick_reason = session->kick_reason};
    return true;
}

static bool take_failure(ty_client_session *session, ty_client_event *event)
{
    ty_client_call *call = ty_client_queue_pop_failed(&session->queue);
    if (!call)
        return false;
    *event = event_of(session, TY_CLIENT_REPLY, &(ty_message){.opcode = call->opcode});
    event->status = call->status;
    event->text = call->reason;
    event->tag = call->tag;
    event->abandoned = call->status == TY_OUTCOME_UNKNOWN || call->status == TY_CANCELLED;
    if (call->name)
        event->name = ty_arena_copy(&session->arena, call->name, strlen(call->name));
    free(call);
    return true;
}

bool ty_client_session_next_notice(ty_client_session *session, ty_client_event *event)
{
    /* LOGGED_OUT comes before the failures that it causes, so that the game does not answer them with retries. */
    return take_notice(session, TY_CLIENT_OPENED, event) || take_notice(session, TY_CLIENT_INTERRUPTED, event) ||
           take_notice(session, TY_CLIENT_LOGGED_OUT, event) || take_failure(session, event) ||
           take_notice(session, TY_CLIENT_BACK, event) || take_notice(session, TY_CLIENT_ENDED, event);
}

/* Time. Each of these says when one thing is due. */

bool ty_client_session_connected(const ty_client_session *session)
{
    return session->phase != TY_CLIENT_PHASE_AWAY && session->phase != TY_CLIENT_PHASE_ENDED;
}

bool ty_client_session_wants_connection(const ty_client_session *session)
{
    return session->phase == TY_CLIENT_PHASE_AWAY && session->now_ms >= session->retry_ms;
}

static uint64_t give_up_due_ms(const ty_client_session *session)
{
    bool applies = session->interrupted && session->desc.give_up_ms && session->phase != TY_CLIENT_PHASE_ENDED;
    return applies ? session->interrupted_ms + session->desc.give_up_ms : NEVER;
}

static uint64_t timeout_due_ms(const ty_client_session *session)
{
    if (session->phase == TY_CLIENT_PHASE_GREETING)
        return session->asked_ms + session->desc.timeout_ms;
    uint64_t due_ms = TY_MAX(session->asked_ms, session->quiet_since_ms) + session->desc.timeout_ms;
    if (session->phase == TY_CLIENT_PHASE_RESUMING)
        return due_ms + STALL_MS;
    if (session->phase == TY_CLIENT_PHASE_READY && (session->pinging || session->relisting))
        return ty_client_queue_may_stall(&session->queue) ? due_ms + STALL_MS : due_ms;
    return NEVER;
}

static uint64_t retry_due_ms(const ty_client_session *session)
{
    bool waits = session->phase == TY_CLIENT_PHASE_AWAY || session->phase == TY_CLIENT_PHASE_REFUSED;
    return waits ? session->retry_ms : NEVER;
}

static uint64_t ping_due_ms(const ty_client_session *session)
{
    if (session->phase != TY_CLIENT_PHASE_READY || session->pinging || session->relisting)
        return NEVER;
    uint32_t quiet_ms = session->desc.ping_ms;
    if (ty_client_queue_in_flight(&session->queue))
        quiet_ms = TY_MIN(quiet_ms, BUSY_PING_MS);
    return TY_MIN(session->quiet_since_ms + quiet_ms, session->spoke_ms + TY_MAX(session->desc.ping_ms, KEEPALIVE_MS));
}

static uint64_t ack_due_ms(const ty_client_session *session)
{
    /* An Ack is never required, so none is piled on a gateway that does not read. */
    if (session->phase != TY_CLIENT_PHASE_READY || !session->unacked_bytes || ty_buf_size(&session->output))
        return NEVER;
    return session->unacked_bytes >= ACK_BYTES ? 0 : session->ack_ms;
}

uint64_t ty_client_session_deadline_ms(const ty_client_session *session)
{
    if (session->notices || !TAILQ_EMPTY(&session->queue.failed))
        return 0;
    const uint64_t due_ms[] = {give_up_due_ms(session), timeout_due_ms(session), retry_due_ms(session),
                               ping_due_ms(session), ack_due_ms(session)};
    uint64_t first_ms = NEVER;
    for (size_t i = 0; i < TY_COUNT(due_ms); i++)
        first_ms = TY_MIN(first_ms, due_ms[i]);
    return first_ms;
}

static void speak(ty_client_session *session)
{
    if (session->now_ms >= ack_due_ms(session)) {
        Session__Ack ack = SESSION__ACK__INIT;
        ack.stream = session->stream;
        ack.received = session->received;
        send_own(session, SESSION__OP__ACK, &ack.base);
        session->unacked_bytes = 0;
    }
    bool was_idle = !ty_client_queue_in_flight(&session->queue);
    size_t queued_bytes = ty_buf_size(&session->output);
    bool lacks_name = ty_client_queue_transmit(&session->queue, &session->names, &session->output);
    if (ty_buf_size(&session->output) > queued_bytes) {
        session->spoke_ms = session->now_ms;
        /* The quiet of an idle connection must not count against the request that ends it. */
        if (was_idle && !session->pinging)
            session->quiet_since_ms = session->now_ms;
    }
    if ((lacks_name || session->held.waiting) && !session->relisting) {
        say_hello(session);
        session->relisting = true;
    }
    if (session->now_ms >= ping_due_ms(session)) {
        Session__Ping ping = SESSION__PING__INIT;
        send_own(session, SESSION__OP__PING, &ping.base);
        session->pinging = true;
    }
}

void ty_client_session_update(ty_client_session *session)
{
    if (session->now_ms >= give_up_due_ms(session))
        ty_client_session_end(session, TY_UNAVAILABLE, session->cause_text);
    else if (session->now_ms >= timeout_due_ms(session))
        ty_client_session_lose(session, "the gateway does not answer");
    else if (session->phase == TY_CLIENT_PHASE_REFUSED && session->now_ms >= session->retry_ms)
        resume(session);
    else if (session->phase == TY_CLIENT_PHASE_READY)
        speak(session);
}
