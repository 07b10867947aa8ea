/* A client that sends too fast is read more slowly, not refused: a refusal of a resent request would deny an outcome
 * that it may already have. */
#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "gateway-svc/packets.h"

enum {
    PARK_MS = 10,
    FRAME = 1000, /* of a client's `spent` */
    BYTES_IN_A_FRAME = 1024,
    FRAMES_IN_AN_ERRAND = 5,
    BURST_MS = 2000,
};

TY_METRIC(bytes_in, "tyr_gateway_bytes_total", "direction=\"in\"", "Bytes of frames from and to clients.");
TY_REFUSALS(bad_frames, "bad_frame");
TY_REFUSALS(large_messages, "message_bytes");
TY_REFUSALS(full_turns, "frames_per_turn");
TY_REFUSALS(full_windows, "unanswered");
TY_REFUSALS(fast_senders, "messages_per_second");
TY_REFUSALS(crowded_links, "link_congestion");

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
        client_has_queued(from, from->shard->limits->send_queue_bytes / 2))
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

size_t intake_receive(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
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

bool intake_holds_back(const client *whose)
{
    return whose->errand || whose->attaching || whose->parked || has_full_window(whose);
}

void intake_end(client *whose)
{
    if (whose->parked)
        TAILQ_REMOVE(&whose->shard->parked, whose, in_parked);
    ty_frame_reader_release(&whose->reader);
}

void intake_init(shard *home)
{
    TAILQ_INIT(&home->parked);
    ty_alarm_init(&home->unpark, home->loop, unpark_all);
}
