/*  PROXY header ──► TLS handshake ──► HTTP head ──► WebSocket ──► CARRYING a client
 *   from a proxy     if it starts      on the web │
 *                                                 └─► SERVING one file or error, and the end
 *
 * A tunnel has the TCP socket, and is the carrier of its client's. It is freed when both have closed. */
#include "gateway-svc/tunnels.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "gateway-svc/web.h"
#include "wire/layers.h"

#include <openssl/ssl.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    FILE_PIECE_BYTES = 32 << 10,
};

TY_METRIC(tunnels, "tyr_gateway_tunnels", "", "Connections to the tls and web ports, with or without a client.");
TY_REFUSALS(late_handshakes, "handshake_ms");
TY_REFUSALS(fast_handshakes, "handshakes_per_address");
TY_REFUSALS(surplus_handshakes, "handshakes_per_turn");
TY_REFUSALS(broken_tunnels, "bad_tls_or_websocket");

typedef enum phase {
    PHASE_FIRST_BYTE,
    PHASE_HANDSHAKES,
    PHASE_SERVING,
    PHASE_CARRYING,
} phase;

typedef struct tunnel {
    ty_socket socket;
    ty_carrier carrier;
    ty_layers layers;
    shard *shard;
    origin *origin;       /* the client's, from PHASE_CARRYING on, as is the load */
    SSL_CTX *certificate; /* until the first byte */
    phase phase;
    bool is_web, gone;
    bool waiting; /* for a turn with room for its TLS handshake */
    uint8_t encryption;
    ty_buf plain; /* decoded, and not yet used */
    web_file file;
    ty_alarm deadline;
    TAILQ_ENTRY(tunnel) in_waiting;
} tunnel;

/* The end. */

static void finish(tunnel *done)
{
    if (done->socket.state != TY_SOCKET_OPEN)
        return;
    ty_alarm_cancel(&done->deadline);
    ty_layers_end(&done->layers, done->shard->draining ? TY_WEBSOCKET_GOING_AWAY : TY_WEBSOCKET_NORMAL,
                  ty_socket_queue(&done->socket));
    ty_socket_finish(&done->socket);
}

static void on_late(ty_alarm *alarm)
{
    ty_metric_add(&late_handshakes, 1);
    ty_socket_close(&TY_OWNER(alarm, tunnel, deadline)->socket, 0);
}

static void free_if_unused(tunnel *ended)
{
    if (!ended->gone || ended->carrier.socket)
        return;
    ty_layers_release(&ended->layers);
    ty_buf_release(&ended->plain);
    SSL_CTX_free(ended->certificate);
    ty_metric_add(&tunnels, -1);
    free(ended);
}

/* An open file takes a descriptor, and so counts as a connection. */
static void close_file(tunnel *asking)
{
    close(asking->file.fd);
    atomic_fetch_sub(&asking->shard->load, 1);
}

static void on_closed(ty_socket *socket)
{
    tunnel *ended = TY_OWNER(socket, tunnel, socket);
    ended->gone = true;
    ty_alarm_cancel(&ended->deadline);
    if (ended->waiting)
        TAILQ_REMOVE(&ended->shard->handshakes.waiting, ended, in_waiting);
    if (ended->file.left_bytes)
        close_file(ended);
    if (ended->phase != PHASE_CARRYING) {
        if (ended->origin)
            origins_disconnect(ended->shard->gateway->origins, ended->origin);
        atomic_fetch_sub(&ended->shard->load, 1);
    }
    if (ended->carrier.socket)
        ty_socket_end(ended->carrier.socket);
    free_if_unused(ended);
}

/* Carrying. */

static void carry_out(ty_carrier *carrier, ty_buf *out)
{
    tunnel *through = TY_OWNER(carrier, tunnel, carrier);
    ty_socket *socket = &through->socket;
    if (socket->state == TY_SOCKET_OPEN)
        ty_layers_encode(&through->layers, ty_buf_bytes(out), ty_buf_size(out), ty_socket_queue(socket));
    ty_buf_consume(out, ty_buf_size(out));
    if (ty_buf_size(&socket->out) > through->shard->limits->send_queue_bytes)
        ty_socket_flush(socket);
}

static size_t queued_bytes(const ty_carrier *carrier)
{
    return ty_buf_size(&TY_OWNER(carrier, tunnel, carrier)->socket.out);
}

static void set_reading(ty_carrier *carrier, bool reading)
{
    ty_socket_pause(&TY_OWNER(carrier, tunnel, carrier)->socket, !reading);
}

static void finish_carrying(ty_carrier *carrier)
{
    tunnel *through = TY_OWNER(carrier, tunnel, carrier);
    finish(through);
    if (through->gone)
        ty_socket_close(carrier->socket, 0);
}

static void lose_client(ty_carrier *carrier)
{
    tunnel *through = TY_OWNER(carrier, tunnel, carrier);
    ty_socket_close(&through->socket, 0);
    free_if_unused(through);
}

static void start_carrying(tunnel *ready)
{
    static const ty_carrier_ops ops = {.send = carry_out,
                                       .queued_bytes = queued_bytes,
                                       .set_reading = set_reading,
                                       .finish = finish_carrying,
                                       .closed = lose_client};
    ty_alarm_cancel(&ready->deadline);
    ready->phase = PHASE_CARRYING;
    ready->carrier.ops = &ops;
    client_desc desc = {.carrier = &ready->carrier, .origin = ready->origin, .encryption = ready->encryption};
    client *added = clients_add(ready->shard, &desc);
    if (ready->shard->draining)
        client_interrupt(added, true);
}

/* Serving. A piece is read only when the one before has left, and each has the time of a handshake. */

static void serve_next_piece(tunnel *asking)
{
    web_file *file = &asking->file;
    if (!file->left_bytes) {
        finish(asking);
        return;
    }
    uint8_t piece[FILE_PIECE_BYTES];
    ssize_t size = read(file->fd, piece, TY_MIN(file->left_bytes, sizeof piece));
    if (size <= 0) {
        ty_socket_close(&asking->socket, 0);
        return;
    }
    file->left_bytes -= (size_t)size;
    if (!file->left_bytes)
        close_file(asking);
    ty_layers_encode(&asking->layers, piece, (size_t)size, ty_socket_queue_for_next_turn(&asking->socket));
    ty_alarm_set(&asking->deadline, asking->shard->limits->handshake_ms);
}

static void on_drained(ty_socket *socket)
{
    tunnel *drained = TY_OWNER(socket, tunnel, socket);
    if (drained->phase == PHASE_SERVING)
        serve_next_piece(drained);
    else if (drained->carrier.socket && drained->carrier.socket->held)
        ty_socket_wake(drained->carrier.socket);
}

/* Starting TLS. A handshake costs as much as hundreds of requests, so a thread that took all that came would stop
 * serving its players. Those that wait get the room that a turn's newcomers leave: in strict order, a thread with too
 * many would answer each only after that has given up. */

static void start_next_turn(ty_chore *chore)
{
    shard *home = TY_OWNER(chore, shard, handshakes.next_turn);
    bool any_waits = !TAILQ_EMPTY(&home->handshakes.waiting);
    home->handshakes.started = 0;
    for (uint32_t i = 0; i < home->limits->handshakes_per_turn && !TAILQ_EMPTY(&home->handshakes.waiting); i++) {
        tunnel *first = TAILQ_FIRST(&home->handshakes.waiting);
        TAILQ_REMOVE(&home->handshakes.waiting, first, in_waiting);
        first->waiting = false;
        ty_socket_release(&first->socket);
    }
    if (any_waits)
        ty_chore_next_turn(home->loop, chore); /* behind their offers */
}

/* False if it must wait, or is closed. */
static bool start_tls(tunnel *fresh)
{
    shard *home = fresh->shard;
    ty_chore_this_turn(home->loop, &home->handshakes.next_turn);
    if (home->handshakes.started == home->limits->handshakes_per_turn) {
        ty_metric_add(&surplus_handshakes, 1);
        fresh->waiting = true;
        TAILQ_INSERT_TAIL(&home->handshakes.waiting, fresh, in_waiting);
        ty_socket_hold(&fresh->socket);
        return false;
    }
    if (!origins_allow_handshake(home->gateway->origins, fresh->origin)) {
        ty_metric_add(&fast_handshakes, 1);
        ty_socket_close(&fresh->socket, 0);
        return false;
    }
    home->handshakes.started++;
    fresh->layers.tls = ty_tls_accept(fresh->certificate);
    fresh->encryption = TY_FLAG_TLS;
    return true;
}

/* False if it has none yet. */
static bool choose_layers(tunnel *fresh, uint8_t first_byte)
{
    if (fresh->certificate && (!fresh->is_web || first_byte == SSL3_RT_HANDSHAKE) && !start_tls(fresh))
        return false;
    SSL_CTX_free(fresh->certificate);
    fresh->certificate = NULL;
    fresh->phase = PHASE_HANDSHAKES;
    return true;
}

/* Receiving. */

static ty_status answer_http(tunnel *asking, ty_error *error)
{
    ty_buf response = {0}, *out = ty_socket_queue(&asking->socket);
    web_outcome outcome = web_answer(asking->shard->gateway, &asking->plain, &response, &asking->file);
    ty_layers_encode_take(&asking->layers, &response, out);
    if (outcome == WEB_SERVED) {
        asking->phase = PHASE_SERVING;
        atomic_fetch_add(&asking->shard->load, asking->file.left_bytes > 0);
        ty_socket_pause(&asking->socket, true); /* a client may end its half once it has asked */
    }
    if (outcome != WEB_UPGRADED)
        return TY_OK;
    ty_buf rest = asking->plain;
    asking->plain = (ty_buf){0};
    ty_status status = ty_layers_upgrade(&asking->layers, false, &rest, &asking->plain, out, error);
    ty_buf_release(&rest);
    start_carrying(asking);
    return status;
}

/* Only pongs can grow the queue past what output.c allows. */
static bool is_flooded(const tunnel *checked)
{
    const Settings__Limits *limits = checked->shard->limits;
    return ty_buf_size(&checked->socket.out) > 2 * ((size_t)limits->send_queue_bytes + limits->message_to_client_bytes);
}

static ty_status take_in(tunnel *into, const uint8_t *bytes, size_t size_bytes, ty_error *error)
{
    into->layers.now_ms = ty_loop_now_ms(into->socket.loop);
    ty_status status =
        ty_layers_decode(&into->layers, bytes, size_bytes, &into->plain, ty_socket_queue(&into->socket), error);
    if (into->phase == PHASE_HANDSHAKES && into->is_web && status == TY_OK)
        status = answer_http(into, error);
    else if (into->phase == PHASE_HANDSHAKES && !into->is_web && ty_tls_is_ready(into->layers.tls))
        start_carrying(into);
    if (into->phase == PHASE_CARRYING && ty_buf_size(&into->plain))
        ty_socket_feed(into->carrier.socket, ty_buf_bytes(&into->plain), ty_buf_size(&into->plain));
    if (into->phase != PHASE_HANDSHAKES)
        ty_buf_release(&into->plain);
    return is_flooded(into) ? ty_fail(error, TY_UNAVAILABLE, "it does not read its pongs") : status;
}

static size_t on_received(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    tunnel *from = TY_OWNER(socket, tunnel, socket);
    proxied header = {0};
    if (!from->origin) {
        header = arrivals_read_proxy(from->shard->gateway, socket->fd, bytes, size_bytes);
        from->origin = header.origin;
        from->encryption = header.encryption;
        if (header.problem)
            ty_socket_close(socket, 0);
    }
    if (!from->origin || header.size_bytes == size_bytes)
        return header.size_bytes;
    if (from->phase == PHASE_FIRST_BYTE && !choose_layers(from, bytes[header.size_bytes]))
        return header.size_bytes;
    ty_error error;
    ty_status status = take_in(from, bytes + header.size_bytes, size_bytes - header.size_bytes, &error);
    if (status == TY_UNAVAILABLE) {
        ty_metric_add(&broken_tunnels, 1);
        TY_DEBUG("closed a connection from %s: %s", origin_address(from->origin), error.message);
    }
    if (status != TY_OK)
        finish(from);
    return size_bytes;
}

void tunnels_init(shard *home)
{
    TAILQ_INIT(&home->handshakes.waiting);
    home->handshakes.next_turn.run = start_next_turn;
}

void tunnels_add(shard *home, const tunnel_desc *desc)
{
    static const ty_socket_ops ops = {READ_BYTES, on_received, on_drained, on_closed};
    tunnel *added = TY_NEW(tunnel);
    ty_socket_open(&added->socket, home->loop, desc->fd, &ops);
    added->shard = home;
    added->origin = desc->origin;
    added->certificate = desc->certificate;
    added->is_web = desc->is_web;
    ty_alarm_init(&added->deadline, home->loop, on_late);
    ty_alarm_set(&added->deadline, home->limits->handshake_ms);
    ty_metric_add(&tunnels, 1);
}
