/* Stands in for TCP: under a server's sockets as their carrier, and under the client's as its operating system. A peer
 * that does not read slows nobody. */
#include "tests/sim/sim.h"

#include "client/system.h"
#include "net/port.h"
#include "wire/endian.h"

#include <errno.h>

enum {
    FIRST_FD = 1 << 20, /* far from any real one */
    LONGEST_STALL_MS = 300,
};

typedef struct packet {
    STAILQ_ENTRY(packet) in_inbox;
    uint64_t at_ms;
    size_t size_bytes;
    uint8_t bytes[];
} packet;

typedef struct listener {
    ty_port port;
    ty_loop *loop;
    struct listener *next;
} listener;

static weather sky = {.delay_ms = 1};
static uint64_t cut_until_ms[MOST_HOSTS][MOST_HOSTS];
static listener *listeners; /* the latest first */
static end **ends;
static size_t end_count;

void network_set_weather(weather now)
{
    sky = now;
}

void network_cut(unsigned from, unsigned to, uint64_t until_ms)
{
    cut_until_ms[from][to] = TY_MAX(cut_until_ms[from][to], until_ms);
}

static uint64_t cut_before(const end *to)
{
    return cut_until_ms[host_of(to->peer->loop)->place][host_of(to->loop)->place];
}

static void await_arrival(end *at)
{
    const packet *first = STAILQ_FIRST(&at->inbox);
    if (first && (at->received || at->port))
        ty_alarm_set(&at->arrival, TY_MAX(TY_MAX(first->at_ms, cut_before(at)), ty_clock_ms()) - ty_clock_ms());
}

static void accept_end(end *at)
{
    const ty_port_desc *desc = &at->port->desc;
    ty_address peer;
    ty_address_parse("127.0.0.1", 0, &peer);
    at->port = NULL;
    if (desc->accepted)
        desc->accepted(at->fd, &peer, desc->data);
    else
        end_close(at);
}

static void arrive(ty_alarm *alarm)
{
    end *at = TY_OWNER(alarm, end, arrival);
    packet *first;
    if (at->port)
        accept_end(at);
    while ((first = STAILQ_FIRST(&at->inbox)) && at->received &&
           TY_MAX(first->at_ms, cut_before(at)) <= ty_clock_ms()) {
        STAILQ_REMOVE_HEAD(&at->inbox, in_inbox);
        at->received(at, first->bytes, first->size_bytes);
        free(first);
    }
    await_arrival(at);
}

static bool is_spared(const end *either)
{
    return host_of(either->loop)->is_spared || host_of(either->peer->loop)->is_spared;
}

static void post(end *to, const void *bytes, size_t size_bytes)
{
    if (to->is_closed || to->is_broken)
        return;
    packet *sent = ty_heap_resize(NULL, 1, sizeof *sent + size_bytes);
    bool stalls = !is_spared(to) && chance_one_in(sky.stall_chance);
    sent->at_ms = ty_clock_ms() + chance_below(stalls ? LONGEST_STALL_MS : sky.delay_ms + 1);
    sent->size_bytes = size_bytes;
    memcpy(sent->bytes, bytes, size_bytes);
    STAILQ_INSERT_TAIL(&to->inbox, sent, in_inbox);
    to->is_broken = !size_bytes;
    if (STAILQ_FIRST(&to->inbox) == sent)
        await_arrival(to);
}

static void empty_inbox(end *at)
{
    for (packet *first; (first = STAILQ_FIRST(&at->inbox)); free(first))
        STAILQ_REMOVE_HEAD(&at->inbox, in_inbox);
    ty_alarm_cancel(&at->arrival);
}

static void reset(end *at)
{
    if (!at->is_broken && chance_one_in(2))
        empty_inbox(at);
    at->cause = ECONNRESET;
    post(at, "", 0);
}

static void break_connection(end *either)
{
    TY_DEBUG("a connection breaks between %s and %s", host_of(either->loop)->name, host_of(either->peer->loop)->name);
    reset(either);
    reset(either->peer);
}

void end_send(end *from, const void *bytes, size_t size_bytes)
{
    if (from->is_closed || !size_bytes)
        return;
    trace_add(bytes, size_bytes);
    post(from->peer, bytes, size_bytes);
    if (!is_spared(from) && chance_one_in(sky.break_chance))
        break_connection(from);
}

void end_close(end *closed)
{
    if (closed->is_closed)
        return;
    closed->is_closed = true;
    closed->received = NULL;
    closed->port = NULL;
    empty_inbox(closed);
    ty_buf_release(&closed->unread);
    post(closed->peer, "", 0);
}

void network_break(const sim_host *whose, uint32_t chance)
{
    for (size_t i = 0; i < end_count; i++)
        if (host_of(ends[i]->loop) == whose && !ends[i]->is_closed && !is_spared(ends[i]) && chance_one_in(chance))
            break_connection(ends[i]);
}

void network_close_all(const sim_host *whose)
{
    for (size_t i = 0; i < end_count; i++)
        if (host_of(ends[i]->loop) == whose)
            end_close(ends[i]);
}

static end *create_end(ty_loop *loop)
{
    end *created = TY_NEW(end);
    created->loop = loop;
    created->fd = FIRST_FD + (int)end_count;
    created->cause = EPIPE;
    STAILQ_INIT(&created->inbox);
    ty_alarm_init(&created->arrival, loop, arrive);
    ends = ty_heap_resize(ends, end_count + 1, sizeof(end *));
    return ends[end_count++] = created;
}

end *network_connect(ty_loop *from, ty_loop *to)
{
    end *near = create_end(from), *far = create_end(to);
    near->peer = far;
    far->peer = near;
    return near;
}

/* Ports. Every host has the same address, and ports of its own. */

ty_port *ty_port_create(ty_loop *loop, const ty_port_desc *desc, ty_error *error)
{
    (void)error;
    listener *created = TY_NEW(listener);
    *created = (listener){{.number = desc->port + PORT_STEP * host_of(loop)->place, .desc = *desc}, loop, listeners};
    listeners = created;
    return &created->port;
}

void ty_port_destroy(ty_port *port)
{
    port->desc.accepted = NULL;
}

static end *dial(ty_loop *from, unsigned number)
{
    listener *found = listeners;
    while (found->port.number != number)
        found = found->next;
    ty_port *port = &found->port;
    end *near = network_connect(from, found->loop);
    near->peer->port = port;
    if (!port->desc.accepted || host_of(near->peer->loop)->is_dead) {
        near->cause = ECONNREFUSED;
        end_close(near->peer);
    }
    return near;
}

/* A write may arrive in two pieces, of which the second may be lost. */
static void send_stream(end *from, ty_buf *out)
{
    size_t size_bytes = ty_buf_size(out), first_bytes = chance_one_in(16) ? chance_below(size_bytes) : 0;
    end_send(from, ty_buf_bytes(out), first_bytes);
    end_send(from, ty_buf_bytes(out) + first_bytes, size_bytes - first_bytes);
    ty_buf_consume(out, size_bytes);
}

/* A server's sockets. */

static void carry_out(ty_carrier *carrier, ty_buf *out)
{
    send_stream(TY_OWNER(carrier, end, carrier), out);
}

static size_t count_queued(const ty_carrier *carrier)
{
    (void)carrier;
    return 0;
}

static void read_on(ty_carrier *carrier, bool reading)
{
    (void)carrier;
    (void)reading;
}

static void finish(ty_carrier *carrier)
{
    ty_socket_close(carrier->socket, 0);
}

static void on_socket_closed(ty_carrier *carrier)
{
    end_close(TY_OWNER(carrier, end, carrier));
}

static void carry_in(end *at, const uint8_t *bytes, size_t size_bytes)
{
    ty_socket *socket = at->carrier.socket;
    socket->connecting = false;
    if (size_bytes)
        ty_socket_feed(socket, bytes, size_bytes);
    else if (at->cause == EPIPE)
        ty_socket_end(socket);
    else
        ty_socket_close(socket, at->cause);
}

void ty_socket_open(ty_socket *socket, ty_loop *loop, int fd, const ty_socket_ops *ops)
{
    static const ty_carrier_ops carrier_ops = {carry_out, NULL, count_queued, read_on, finish, on_socket_closed};
    end *own = ends[fd - FIRST_FD];
    own->carrier.ops = &carrier_ops;
    own->loop = loop;
    own->received = carry_in;
    ty_alarm_cancel(&own->arrival);
    ty_alarm_init(&own->arrival, loop, arrive);
    await_arrival(own);
    ty_socket_carry(socket, loop, &own->carrier, ops);
}

void ty_socket_connect(ty_socket *connection, ty_loop *loop, const ty_address *address, const ty_socket_ops *ops)
{
    const end *near = dial(loop, ntohs(address->v4.sin_port));
    ty_socket_open(connection, loop, near->fd, ops);
    connection->connecting = cut_before(near) > ty_clock_ms();
}

int ty_socket_detach(ty_socket *socket)
{
    end *own = TY_OWNER(socket->carrier, end, carrier);
    ty_socket_close(socket, 0);
    socket->carrier = NULL;
    own->received = NULL;
    return own->fd;
}

/* A client's sockets. */

static ty_alarm *polled;
static ty_loop *polling_loop;

void network_serve_client(ty_loop *loop, ty_alarm *poll)
{
    polling_loop = loop;
    polled = poll;
}

uint64_t ty_client_system_clock_us(void)
{
    return ty_clock_ms() * 1000;
}

ty_client_address *ty_client_socket_resolve(const char *host, const char *port, size_t *count, ty_error *error)
{
    (void)host;
    (void)error;
    ty_client_address *address = TY_NEW(ty_client_address);
    ty_be32_write(address->raw, strtoul(port, NULL, 10));
    *count = 1;
    return address;
}

static void keep_for_client(end *at, const uint8_t *bytes, size_t size_bytes)
{
    ty_buf_append(&at->unread, bytes, size_bytes);
    at->has_ended = !size_bytes;
    ty_alarm_set(at->data, 0);
}

ty_status ty_client_socket_open(const ty_client_address *address, intptr_t *handle, ty_error *error)
{
    (void)error;
    end *near = dial(polling_loop, ty_be32_read(address->raw));
    near->received = keep_for_client;
    near->data = polled;
    await_arrival(near);
    *handle = (intptr_t)near;
    return TY_OK;
}

void ty_client_socket_close(intptr_t handle)
{
    end_close((end *)handle);
}

ty_status ty_client_socket_read(intptr_t handle, uint8_t *bytes, size_t *size_bytes, ty_error *error)
{
    end *own = (end *)handle;
    *size_bytes = ty_buf_size(&own->unread);
    if (!*size_bytes)
        return own->has_ended ? ty_fail(error, TY_UNAVAILABLE, "the connection has ended") : TY_OK;
    TY_ASSERT(*size_bytes < TY_CLIENT_READ_BYTES);
    memcpy(bytes, ty_buf_bytes(&own->unread), *size_bytes);
    ty_buf_release(&own->unread);
    if (own->has_ended)
        ty_alarm_set(own->data, 0);
    return TY_OK;
}

ty_status ty_client_socket_write(intptr_t handle, ty_buf *output, ty_error *error)
{
    (void)error;
    send_stream((end *)handle, output);
    return TY_OK;
}
