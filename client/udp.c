/* udp://HOST:PORT, where the port is a gateway's TLS port. A TLS connection fetches the ticket, and is closed. If the
 * gateway then does not answer over UDP, the session runs on another TLS connection.
 *
 *   ASKING ──► KNOCKING ──► ON_CIRCUIT
 *      └──────────┴───────► ON_TLS */
#include "base/memory.h"
#include "client/connection.h"
#include "session.pb-c.h"
#include "wire/body.h"
#include "wire/circuit.h"
#include "wire/frame.h"

#include <sodium.h>

enum {
    MAX_REPLY_BYTES = 4096,
    KNOCKING_SHARE = 3, /* of the timeout, which must also leave time for TLS and for Hello */
    MAX_KNOCKING_MS = 1000,
    DATAGRAMS_IN_READ = 64,
    UNANSWERED_TRIES = 2, /* resends before silence counts, as the game may simply not have polled */
};

typedef enum udp_phase {
    ASKING,
    KNOCKING,
    ON_CIRCUIT,
    ON_TLS,
} udp_phase;

typedef struct udp {
    udp_phase phase;
    ty_client_endpoint tls_endpoint;
    ty_client_connection tls;
    ty_buf question;
    intptr_t socket;
    ty_client_address gateway;
    ty_circuit circuit;
    uint64_t knocking_until_ms;
    bool has_knocked, has_heard;
    ty_error failure; /* waits until the bytes before it have been read */
} udp;

static bool uses_circuit(const udp *state)
{
    return state->phase == KNOCKING || state->phase == ON_CIRCUIT;
}

static void close_circuit(udp *state)
{
    uint8_t datagram[TY_DATAGRAM_BYTES];
    for (int i = 0; i < TY_CIRCUIT_CLOSES && state->circuit.open && state->failure.status == TY_OK; i++)
        ty_client_socket_send(state->socket, &state->gateway, datagram, ty_circuit_close(&state->circuit, datagram),
                              &state->failure);
    ty_client_socket_close(state->socket);
    ty_circuit_release(&state->circuit);
}

static ty_status open_tls(ty_client_connection *connection, udp_phase phase, ty_error *error)
{
    udp *state = connection->state;
    state->phase = phase;
    state->failure.status = TY_OK;
    state->tls.now_ms = connection->now_ms;
    connection->generation++;
    return ty_client_connection_open(&state->tls, &state->tls_endpoint, error);
}

static void hand_over(ty_client_connection *connection, ty_buf *bytes)
{
    ((udp *)connection->state)->has_heard |= ty_buf_size(bytes) > 0;
    ty_buf_append(&connection->input, ty_buf_bytes(bytes), ty_buf_size(bytes));
    ty_buf_release(bytes);
}

/* Tells the caller what to wait for. */
static ty_status publish(ty_client_connection *connection, ty_status status)
{
    const udp *state = connection->state;
    connection->socket = uses_circuit(state) ? state->socket : state->tls.socket;
    connection->wants_write = !uses_circuit(state) && state->tls.wants_write;
    connection->deadline_ms = uses_circuit(state) ? ty_circuit_deadline_ms(&state->circuit) : state->tls.deadline_ms;
    if (state->phase == KNOCKING)
        connection->deadline_ms = TY_MIN(connection->deadline_ms, state->knocking_until_ms);
    if (state->failure.status != TY_OK)
        connection->deadline_ms = 0;
    return status;
}

static ty_status open_udp(ty_client_connection *connection, ty_error *error)
{
    udp *state = connection->state = TY_NEW(udp);
    state->tls_endpoint = *connection->endpoint;
    state->tls_endpoint.transport = &ty_client_tls;
    ty_frame_write(&state->question,
                   &(ty_message){.opcode = SESSION__OP__TICKET, .flags = TY_FLAG_NUMBERED, .number = 1}, 0);
    ty_status status = open_tls(connection, connection->avoids_udp || sodium_init() < 0 ? ON_TLS : ASKING, error);
    return publish(connection, status);
}

static void close_udp(ty_client_connection *connection)
{
    udp *state = connection->state;
    /* Else a path that lets only the handshake through, or is too slow for all of this, would be tried for ever. */
    connection->avoids_udp = state->has_knocked && !state->has_heard && state->failure.status == TY_OK;
    if (uses_circuit(state))
        close_circuit(state);
    ty_client_connection_close(&state->tls);
    ty_buf_release(&state->question);
    connection->socket = TY_CLIENT_NO_SOCKET;
    free(state);
}

/* The ticket. */

static bool knock(ty_client_connection *connection, const Session__Circuit *given)
{
    udp *state = connection->state;
    ty_error error;
    if (given->ticket.len != TY_TICKET_BYTES || given->client_key.len != TY_SEAL_KEY_BYTES ||
        given->gateway_key.len != TY_SEAL_KEY_BYTES || given->port > UINT16_MAX)
        return false;
    state->gateway = state->tls_endpoint.address;
    if (!ty_client_address_change(&state->gateway, given->host, (uint16_t)given->port) ||
        ty_client_socket_open_udp(&state->gateway, &state->socket, &error) != TY_OK)
        return false;
    ty_ticket ticket = {.circuit = given->id};
    memcpy(ticket.client_key, given->client_key.data, TY_SEAL_KEY_BYTES);
    memcpy(ticket.gateway_key, given->gateway_key.data, TY_SEAL_KEY_BYTES);
    ty_circuit_init(&state->circuit, &ticket, given->ticket.data);
    state->knocking_until_ms = connection->now_ms + TY_MIN(connection->timeout_ms / KNOCKING_SHARE, MAX_KNOCKING_MS);
    state->phase = KNOCKING;
    state->has_knocked = true;
    connection->generation++;
    ty_client_connection_close(&state->tls);
    return true;
}

/* Whatever else comes first, such as a kick, is left for the session. */
static void read_ticket(ty_client_connection *connection)
{
    udp *state = connection->state;
    ty_buf *bytes = &state->tls.input;
    ty_frame_input input = {ty_buf_bytes(bytes), ty_buf_size(bytes), MAX_REPLY_BYTES};
    ty_frame_reader reader = {0};
    ty_arena arena = {0};
    ty_message reply;
    ty_error error;
    ty_frame_result result = input.size_bytes ? ty_frame_read(&reader, &input, &reply, &error) : TY_FRAME_INCOMPLETE;
    const Session__Circuit *given = NULL;
    if (result == TY_FRAME_MESSAGE && reply.opcode == SESSION__OP__TICKET) {
        if (!(reply.flags & TY_FLAG_ERROR))
            given = ty_body_decode(&session__circuit__descriptor, &reply, 1, &arena, &error);
        ty_buf_consume(bytes, ty_buf_size(bytes) - input.size_bytes);
    }
    if (result != TY_FRAME_INCOMPLETE && !(given && knock(connection, given)))
        state->phase = ON_TLS;
    ty_arena_release(&arena);
    ty_frame_reader_release(&reader);
}

/* Reading and writing. */

static void read_datagrams(ty_client_connection *connection)
{
    udp *state = connection->state;
    uint8_t datagram[TY_DATAGRAM_BYTES + 1];
    size_t size = 1;
    for (int i = 0; i < DATAGRAMS_IN_READ && size && state->failure.status == TY_OK; i++) {
        ty_circuit_marks marks;
        size = sizeof datagram;
        ty_client_socket_receive(state->socket, datagram, &size, &state->failure);
        if (ty_circuit_receive(&state->circuit, datagram, size, connection->now_ms, &marks) == TY_CIRCUIT_CLOSED)
            ty_fail(&state->failure, TY_UNAVAILABLE, "the gateway closed the connection");
    }
    connection->has_more = size > 0;
    if (state->circuit.open)
        state->phase = ON_CIRCUIT;
}

static ty_status read_circuit(ty_client_connection *connection, ty_error *error)
{
    udp *state = connection->state;
    ty_circuit *circuit = &state->circuit;
    if (state->failure.status == TY_OK && circuit->out.timeouts >= UNANSWERED_TRIES &&
        connection->now_ms - circuit->heard_ms >= TY_CIRCUIT_KEEPALIVE_MS + (uint64_t)connection->timeout_ms)
        ty_fail(&state->failure, TY_UNAVAILABLE, "the gateway does not answer");
    if (state->failure.status != TY_OK && !ty_buf_size(&circuit->in.bytes))
        return ty_fail(error, TY_UNAVAILABLE, "%s", state->failure.message);
    hand_over(connection, &circuit->in.bytes);
    return TY_OK;
}

static ty_status read_udp(ty_client_connection *connection, ty_error *error)
{
    udp *state = connection->state;
    state->tls.now_ms = connection->now_ms;
    if (uses_circuit(state))
        read_datagrams(connection);
    if (state->phase == ON_CIRCUIT)
        return publish(connection, read_circuit(connection, error));
    if (state->phase == KNOCKING && state->failure.status == TY_OK && connection->now_ms < state->knocking_until_ms)
        return publish(connection, TY_OK);
    if (state->phase == KNOCKING) {
        close_circuit(state);
        return publish(connection, open_tls(connection, ON_TLS, error));
    }
    ty_status status = ty_client_tls.read(&state->tls, error);
    connection->has_more = state->tls.has_more;
    if (state->phase == ASKING)
        read_ticket(connection);
    if (state->phase == ON_TLS)
        hand_over(connection, &state->tls.input);
    return publish(connection, status);
}

static ty_status write_udp(ty_client_connection *connection, ty_buf *output, ty_error *error)
{
    udp *state = connection->state;
    ty_circuit *circuit = &state->circuit;
    state->tls.now_ms = connection->now_ms;
    if (!uses_circuit(state))
        return publish(connection,
                       ty_client_tls.write(&state->tls, state->phase == ASKING ? &state->question : output, error));
    /* What stays in `output` tells the session that the gateway is not reading. */
    if (state->phase == ON_CIRCUIT && ty_circuit_out_backlog_bytes(&circuit->out) < TY_CIRCUIT_WINDOW_BYTES) {
        ty_circuit_out_write(&circuit->out, ty_buf_bytes(output), ty_buf_size(output));
        ty_buf_truncate(output, 0);
    }
    uint8_t datagram[TY_DATAGRAM_BYTES];
    ty_circuit_marks marks;
    for (size_t size;
         state->failure.status == TY_OK && (size = ty_circuit_send(circuit, connection->now_ms, datagram, &marks));)
        ty_client_socket_send(state->socket, &state->gateway, datagram, size, &state->failure);
    return publish(connection, TY_OK);
}

const ty_client_transport ty_client_udp = {"udp", open_udp, read_udp, write_udp, close_udp, .needs_trust = true};
