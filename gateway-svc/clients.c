#include "gateway-svc/gateway.h"

#include "base/error_counts.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "gateway-svc/packets.h"
#include "wire/body.h"

enum {
    READ_BYTES = 64 << 10,
    SWEEP_MS = 250,
    PARK_MS = 10,
    DRAIN_CHECK_MS = 5,
    TOUCHES_IN_SWEEP = 2000,
    FRAME = 1000, /* of a client's `spent` */
    BYTES_IN_A_FRAME = 1024,
    FRAMES_IN_AN_ERRAND = 5,
    BURST_MS = 2000,
};

TY_METRIC(connections, "tyr_gateway_connections", "", "Clients that are connected.");
TY_METRIC(accepted, "tyr_gateway_connections_opened_total", "", "Clients that have connected.");
TY_METRIC(bytes_in, "tyr_gateway_bytes_total", "direction=\"in\"", "Bytes of frames from and to clients.");
TY_METRIC(bytes_out, "tyr_gateway_bytes_total", "direction=\"out\"", "Bytes of frames from and to clients.");
TY_METRIC(queued, "tyr_gateway_send_queue_bytes", "", "Bytes that wait to be sent to clients.");
TY_REFUSALS(bad_frames, "bad_frame");
TY_REFUSALS(large_messages, "message_bytes");
TY_REFUSALS(late_logins, "login_ms");
TY_REFUSALS(late_choices, "choose_role_ms");
TY_REFUSALS(silences, "silence_ms");
TY_REFUSALS(full_turns, "frames_per_turn");
TY_REFUSALS(full_windows, "unanswered");
TY_REFUSALS(fast_senders, "messages_per_second");
TY_REFUSALS(crowded_links, "link_congestion");
TY_REFUSALS(slow_readers, "send_queue_bytes");
TY_REFUSALS(dropped_pushes, "volatile_push");

void client_log(const client *whose, const ty_message *request, const char *format, ...)
{
    if (!ty_log_wants(TY_LOG_DEBUG, whose->session.user))
        return;
    ty_log_subject who = {.user = whose->session.user, .role = whose->session.role};
    if (request) {
        who.number = request->number;
        who.opcode = request->opcode;
        who.message = whose->shard->routes.by_opcode[request->opcode].name;
    }
    va_list arguments;
    va_start(arguments, format);
    ty_log_about_va(TY_LOG_DEBUG, &who, format, arguments);
    va_end(arguments);
}

/* Sending. */

/* Half of the limit is where a client is spared; all of it is where it is given up. A large message counts once. */
static bool has_queued(const client *to, size_t limit_bytes)
{
    return ty_socket_queued_bytes(&to->socket) > limit_bytes + to->largest_queued_bytes;
}

static bool send_loose(client *to, const ty_message *message)
{
    ty_carrier *carrier = to->socket.carrier;
    if (!carrier || !carrier->ops->send_loose)
        return false;
    ty_buf frames = {0};
    ty_frame_write(&frames, message, to->compressions);
    bool taken = carrier->ops->send_loose(carrier, ty_buf_bytes(&frames), ty_buf_size(&frames));
    ty_metric_add(&bytes_out, taken ? (int64_t)ty_buf_size(&frames) : 0);
    if (packets_are_logged() && taken)
        packets_log_sent(to, message, "unreliable");
    ty_buf_release(&frames);
    return taken;
}

void client_send(client *to, const ty_message *message)
{
    ty_socket *socket = &to->socket;
    size_t limit = to->shard->limits->send_queue_bytes;
    if (socket->state != TY_SOCKET_OPEN)
        return;
    bool is_volatile =
        !(message->flags & (TY_FLAG_COUNTED | TY_FLAG_NUMBERED)) && message->opcode >= TY_FIRST_MODULE_OPCODE;
    if (is_volatile && has_queued(to, limit / 2)) {
        ty_metric_add(&dropped_pushes, 1);
        if (packets_are_logged())
            packets_log_sent(to, message, "dropped");
        return;
    }
    if (is_volatile && send_loose(to, message))
        return;
    if (packets_are_logged())
        packets_log_sent(to, message, NULL);
    size_t before = ty_socket_queued_bytes(socket);
    ty_frame_write(ty_socket_queue(socket), message, to->compressions);
    uint32_t written_bytes = (uint32_t)(ty_socket_queued_bytes(socket) - before);
    to->largest_queued_bytes = TY_MAX(before ? to->largest_queued_bytes : 0, written_bytes);
    ty_metric_add(&bytes_out, written_bytes);
    if (!has_queued(to, limit))
        return;
    ty_socket_flush(socket); /* a burst within one turn is not the client's fault */
    if (has_queued(to, limit)) {
        ty_metric_add(&slow_readers, 1);
        ty_socket_close(socket, 0);
    }
}

static void send_body_take(client *to, ty_message header, ty_buf *body)
{
    header.body = ty_buf_bytes(body);
    header.size_bytes = (uint32_t)ty_buf_size(body);
    client_send(to, &header);
    ty_buf_release(body);
}

static ty_message reply_header(const ty_message *request, uint16_t flags)
{
    return (ty_message){.opcode = request->opcode,
                        .flags = flags | (request->flags & (TY_FLAG_NUMBERED | TY_FLAG_JSON)),
                        .number = request->number};
}

void client_reply(client *to, const ty_message *request, const ProtobufCMessage *body, uint16_t flags)
{
    ty_buf encoded = {0};
    ty_body_encode(&encoded, body, request->flags & TY_FLAG_JSON, &(ty_error){0});
    send_body_take(to, reply_header(request, flags), &encoded);
}

void client_refuse(client *to, const ty_message *request, ty_status status, const char *format, ...)
{
    ty_error error;
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&error, status, format, arguments);
    va_end(arguments);
    client_log(to, request, "answered %s", ty_status_name(status));
    ty_count_request_error(status);
    ty_buf encoded = {0};
    ty_body_encode_error(&encoded, status, error.message, request->flags & TY_FLAG_JSON);
    send_body_take(to, reply_header(request, TY_FLAG_ERROR), &encoded);
}

static void push(client *to, uint16_t opcode, const ProtobufCMessage *body)
{
    client_reply(to, &(ty_message){.opcode = opcode, .flags = to->json ? TY_FLAG_JSON : 0}, body, 0);
}

void client_tell_position(client *to, uint32_t position)
{
    Session__Queued waiting = SESSION__QUEUED__INIT;
    waiting.position = position;
    push(to, SESSION__OP__QUEUED, &waiting.base);
}

/* Ending. */

static void let_go(client *gone)
{
    errand_cancel(gone);
    session_detach(gone, false);
}

void client_interrupt(client *whom, bool reconnect)
{
    client_log(whom, NULL, "told to resume%s", reconnect ? " over a new connection" : "");
    Session__Interrupted interrupted = SESSION__INTERRUPTED__INIT;
    interrupted.reconnect = reconnect;
    push(whom, SESSION__OP__INTERRUPTED, &interrupted.base);
    if (!reconnect)
        return;
    let_go(whom);
    ty_socket_finish(&whom->socket);
}

void client_kick(client *whom, Session__Kicked__Reason reason, const char *text)
{
    client_log(whom, NULL, "kicked a client from %s: %s", whom->origin ? origin_address(whom->origin) : "a proxy",
               text);
    Session__Kicked kicked = SESSION__KICKED__INIT;
    kicked.reason = reason;
    kicked.message = (char *)text;
    push(whom, SESSION__OP__KICKED, &kicked.base);
    let_go(whom);
    ty_socket_finish(&whom->socket);
}

static void on_closed(ty_socket *socket)
{
    client *gone = TY_OWNER(socket, client, socket);
    shard *home = gone->shard;
    client_log(gone, NULL, "disconnected");
    let_go(gone);
    session_adopt(gone, &(ty_session){0});
    if (gone->parked)
        TAILQ_REMOVE(&home->parked, gone, in_parked);
    ty_frame_reader_release(&gone->reader);
    if (gone->origin)
        origins_disconnect(home->gateway->origins, gone->origin);
    ty_slots_remove(&home->clients, gone->channel);
    atomic_fetch_sub(&home->load, 1);
    ty_metric_add(&connections, -1);
    free(gone);
}

/* Receiving. A client that sends too fast is read more slowly, not refused: a refusal of a resent request would deny
 * an outcome that it may already have. */

void client_wake(client *held)
{
    ty_socket_release_if_held(&held->socket);
}

static void park(client *waiting)
{
    shard *home = waiting->shard;
    if (waiting->parked)
        return;
    waiting->parked = true;
    if (TAILQ_EMPTY(&home->parked))
        ty_alarm_set(&home->unpark, PARK_MS);
    TAILQ_INSERT_TAIL(&home->parked, waiting, in_parked);
}

static void unpark_all(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, unpark);
    for (client *first; (first = TAILQ_FIRST(&home->parked));) {
        TAILQ_REMOVE(&home->parked, first, in_parked);
        first->parked = false;
        client_wake(first);
    }
}

static bool has_full_window(const client *from)
{
    const Settings__Limits *limits = from->shard->limits;
    return from->unanswered >= limits->unanswered || from->unanswered_bytes > limits->send_queue_bytes / 2;
}

static bool is_too_fast(client *from, uint64_t now_ms)
{
    uint64_t rate = from->shard->limits->messages_per_second;
    if (!rate)
        return false;
    uint64_t earned = TY_MIN(now_ms - from->allowed_ms, UINT32_MAX) * rate;
    from->spent -= TY_MIN(from->spent, earned);
    from->allowed_ms = now_ms;
    return from->spent + FRAME > BURST_MS * rate;
}

/* In frames. A small compressed one may be much work, and an errand is work for Redis. */
static uint32_t cost_of(const client *from, const ty_message *message)
{
    return 1 + message->size_bytes / BYTES_IN_A_FRAME + (from->errand ? FRAMES_IN_AN_ERRAND - 1 : 0);
}

/* Those with requests on the link wait first; one that asks for little is slowed only when the link is half full. */
static bool crowds_its_link(const client *from)
{
    const ty_link *link = from->streaming ? from->world->link : NULL;
    return link && ty_link_is_congested(link) &&
           (from->unanswered || ty_buf_size(&link->socket.out) > link->config->queue_bytes / 2);
}

/* Whether the next frame must wait. Whatever ends the cause wakes the client. */
static bool must_wait(client *from, uint64_t now_ms)
{
    if (from->errand || from->attaching || from->shard->draining ||
        has_queued(from, from->shard->limits->send_queue_bytes / 2))
        return true;
    if (has_full_window(from)) {
        ty_metric_add(&full_windows, 1);
        return true;
    }
    bool too_fast = is_too_fast(from, now_ms);
    if (!too_fast && !crowds_its_link(from))
        return false;
    ty_metric_add(too_fast ? &fast_senders : &crowded_links, 1);
    park(from);
    return true;
}

static void refuse_frame(client *from, const ty_error *error)
{
    bool too_large = error->status == TY_RESOURCE_EXHAUSTED;
    ty_metric_add(too_large ? &large_messages : &bad_frames, 1);
    client_kick(from, too_large ? SESSION__KICKED__REASON__TOO_LARGE : SESSION__KICKED__REASON__BAD_FRAME,
                error->message);
}

static size_t read_proxy_header(client *from, const uint8_t *bytes, size_t size_bytes)
{
    proxied header = arrivals_read_proxy(from->shard->gateway, from->socket.fd, bytes, size_bytes);
    from->origin = header.origin;
    from->encryption = header.encryption;
    if (header.problem)
        client_kick(from, header.reason, header.problem);
    return header.size_bytes;
}

static size_t on_received(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    client *from = TY_OWNER(socket, client, socket);
    const Settings__Limits *limits = from->shard->limits;
    uint64_t now_ms = from->heard_ms = ty_loop_now_ms(socket->loop);
    size_t header_bytes = from->origin ? 0 : read_proxy_header(from, bytes, size_bytes);
    if (!from->origin)
        return 0;
    ty_frame_input input = {bytes + header_bytes, size_bytes - header_bytes};
    for (uint32_t frames = 0; input.size_bytes && socket->state == TY_SOCKET_OPEN;) {
        if (frames >= limits->frames_per_turn) {
            ty_metric_add(&full_turns, 1);
            ty_socket_release(socket);
            break;
        }
        if (must_wait(from, now_ms)) {
            ty_socket_hold(socket);
            break;
        }
        input.limit_bytes = from->session.user ? limits->message_bytes : limits->message_before_login_bytes;
        ty_message message;
        ty_error error;
        const uint8_t *frame = input.bytes;
        ty_frame_result result = ty_frame_read(&from->reader, &input, &message, &error);
        if (result == TY_FRAME_INCOMPLETE)
            break;
        if (packets_are_logged() && result == TY_FRAME_MESSAGE)
            packets_log_received(from, &message, frame);
        if (result == TY_FRAME_MESSAGE)
            dispatch_request(from, &message);
        else if (result == TY_FRAME_BROKEN)
            refuse_frame(from, &error);
        uint32_t cost = result == TY_FRAME_MESSAGE ? cost_of(from, &message) : 1;
        frames += cost;
        from->spent += cost * (uint64_t)FRAME;
    }
    ty_frame_reader_settle(&from->reader);
    ty_metric_add(&bytes_in, (int64_t)(size_bytes - header_bytes - input.size_bytes));
    return size_bytes - input.size_bytes;
}

/* Time. One sweep serves all clients, so a connection costs no timer. */

static void check_time(client *checked, uint64_t now_ms)
{
    if (checked->errand || checked->attaching || checked->parked || has_full_window(checked))
        checked->heard_ms = now_ms;
    if (checked->deadline_ms && checked->deadline_ms <= now_ms) {
        bool logged_in = checked->session.user != 0;
        ty_metric_add(logged_in ? &late_choices : &late_logins, 1);
        /* One that is trying to resume is not at fault, and a kick would make it stop. */
        if (checked->resuming)
            client_interrupt(checked, true);
        else
            client_kick(checked, SESSION__KICKED__REASON__TIMED_OUT,
                        logged_in ? "no role within limits.choose_role_ms" : "no login within limits.login_ms");
    } else if (!checked->session.may_idle && now_ms - checked->heard_ms >= checked->shard->limits->silence_ms) {
        ty_metric_add(&silences, 1);
        client_interrupt(checked, true);
    }
}

static void sweep(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, sweep);
    uint64_t now_ms = ty_loop_now_ms(home->loop);
    unsigned touches = ty_redis_is_ready(home->redis) ? TOUCHES_IN_SWEEP : 0;
    size_t queued_bytes = 0;
    for (uint32_t i = 0; i < home->clients.used; i++) {
        client *each = home->clients.slots[i].object;
        if (!each || each->socket.state != TY_SOCKET_OPEN)
            continue;
        if (touches && each->session.user && (each->doubted || each->touch_ms <= now_ms) && session_is_settled(each)) {
            session_touch(each);
            touches--;
        }
        queued_bytes += ty_socket_queued_bytes(&each->socket);
        check_time(each, now_ms);
    }
    ty_metric_set(&queued, (int64_t)queued_bytes);
    ty_alarm_set(alarm, SWEEP_MS);
}

/* The drain. A client waits for a call that is under way, since only it can be told the outcome. */

static void check_drain(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, drain_check);
    for (uint32_t i = 0; i < home->clients.used; i++) {
        client *each = home->clients.slots[i].object;
        if (each && each->socket.state == TY_SOCKET_OPEN && !errand_is_calling(each))
            client_interrupt(each, true);
    }
    if (home->clients.count)
        ty_alarm_set(alarm, DRAIN_CHECK_MS);
    else
        ty_service_drained(&home->gateway->service);
}

void clients_drain(ty_loop *loop)
{
    shard *home = loop->data;
    home->draining = true;
    if (loop->index == 0)
        arrivals_close(home->gateway);
    check_drain(&home->drain_check);
}

void clients_init(shard *home)
{
    home->clients.tag = (uint8_t)home->loop->index;
    TAILQ_INIT(&home->parked);
    ty_alarm_init(&home->unpark, home->loop, unpark_all);
    ty_alarm_init(&home->drain_check, home->loop, check_drain);
    ty_alarm_init(&home->sweep, home->loop, sweep);
    ty_alarm_set(&home->sweep, SWEEP_MS);
}

static const ty_socket_ops socket_ops = {READ_BYTES, on_received, ty_socket_release_if_held, on_closed, sizeof(client)};

client *clients_add(shard *home, const client_desc *desc)
{
    client *added = TY_NEW(client);
    if (desc->carrier)
        ty_socket_carry(&added->socket, home->loop, desc->carrier, &socket_ops);
    else
        ty_socket_open(&added->socket, home->loop, desc->fd, &socket_ops);
    added->shard = home;
    added->origin = desc->origin;
    added->encryption = desc->encryption;
    added->channel = ty_slots_add(&home->clients, added);
    added->heard_ms = ty_loop_now_ms(home->loop);
    added->deadline_ms = added->heard_ms + home->limits->login_ms;
    ty_metric_add(&connections, 1);
    ty_metric_add(&accepted, 1);
    return added;
}
