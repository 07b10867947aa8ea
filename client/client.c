/* The public functions, which move bytes between a connection and the session. */
#include <tyr/client.h>

#include "base/memory.h"
#include "client/connection.h"
#include "client/session.h"
#include "wire/body.h"
#include "wire/frame.h"

enum {
    READS_PER_ROUND = 32, /* so that a server that sends without pause cannot hold up the game's frame */
};

struct ty_client {
    ty_client_session session;
    ty_client_endpoints gateways;
    uint32_t attempts; /* connections tried so far */
    ty_client_connection connection;
    ty_frame_reader reader;
    /* A round is the polls up to one that returns false. It reads, hands out events, and then writes. */
    bool in_round;
    unsigned reads_left;
    bool has_new_requests;
};

static uint64_t system_clock_ms(void)
{
    return ty_client_system_clock_us() / 1000;
}

ty_client *ty_client_create(const ty_client_desc *desc)
{
    ty_client *client = TY_NEW(ty_client);
    ty_client_session_init(&client->session, desc, ty_client_system_clock_us() ^ (uintptr_t)client);
    client->connection.timeout_ms = client->session.desc.timeout_ms;
    if (!desc->clock_ms)
        client->session.desc.clock_ms = system_clock_ms;
    ty_error error;
    if (ty_client_endpoints_resolve(&client->gateways, desc->gateways, desc->ca_file, &error) != TY_OK)
        ty_client_session_end(&client->session, error.status, error.message);
    return client;
}

static void disconnect(ty_client *client)
{
    ty_client_connection_close(&client->connection);
    client->reads_left = 0;
    ty_frame_reader_release(&client->reader);
    ty_client_held_release(&client->session.held);
}

void ty_client_destroy(ty_client *client)
{
    if (!client)
        return;
    disconnect(client);
    ty_client_endpoints_release(&client->gateways);
    ty_client_session_release(&client->session);
    free(client);
}

ty_status ty_client_send(ty_client *client, const ty_client_request *request)
{
    if (client->session.phase == TY_CLIENT_PHASE_ENDED)
        return TY_FAILED_PRECONDITION;
    client->has_new_requests = true;
    return ty_client_queue_add(&client->session.queue, request);
}

ty_status ty_client_send_message(ty_client *client, const ProtobufCMessage *message, uint64_t tag)
{
    ty_buf body = {0};
    ty_body_pack(&body, message);
    ty_client_request request = {
        .name = message->descriptor->name, .body = ty_buf_bytes(&body), .size_bytes = ty_buf_size(&body), .tag = tag};
    ty_status status = ty_client_send(client, &request);
    ty_buf_release(&body);
    return status;
}

static void lose(ty_client *client, ty_error *error)
{
    ty_fail(error, error->status, "%s: %s", client->connection.endpoint->label, error->message);
    ty_client_session_lose(&client->session, error->message);
}

static void connect_to_next(ty_client *client)
{
    ty_error error;
    const ty_client_endpoint *next = &client->gateways.all[client->attempts++ % client->gateways.count];
    if (ty_client_connection_open(&client->connection, next, &error) == TY_OK) {
        ty_client_session_greet(&client->session);
    } else {
        lose(client, &error);
        disconnect(client);
    }
}

static void read_connection(ty_client *client)
{
    ty_error error;
    ty_client_connection *connection = &client->connection;
    size_t before_bytes = ty_buf_size(&connection->input);
    /* What is held may end with a kick, so it comes first. A later read fails again. */
    if (connection->endpoint->transport->read(connection, &error) != TY_OK &&
        !ty_client_held_let_go(&client->session.held))
        lose(client, &error);
    if (ty_buf_size(&connection->input) > before_bytes)
        ty_client_session_hear(&client->session);
    client->reads_left = connection->has_more ? client->reads_left - 1 : 0;
}

static ty_frame_result read_frame(ty_client *client, ty_message *message)
{
    ty_buf *bytes = &client->connection.input;
    size_t size_bytes = ty_buf_size(bytes);
    if (!size_bytes)
        return TY_FRAME_INCOMPLETE;
    ty_error error;
    ty_frame_input input = {ty_buf_bytes(bytes), size_bytes, client->session.desc.message_bytes};
    ty_frame_result result = ty_frame_read(&client->reader, &input, message, &error);
    ty_buf_consume(bytes, size_bytes - input.size_bytes);
    /* A resume would only bring a message that is too large once more. */
    if (result == TY_FRAME_BROKEN && error.status == TY_RESOURCE_EXHAUSTED)
        ty_client_session_end(&client->session, error.status, error.message);
    else if (result == TY_FRAME_BROKEN)
        lose(client, &error);
    return result;
}

static void release_if_empty(ty_buf *buf)
{
    if (buf->block && !ty_buf_size(buf))
        ty_buf_release(buf);
}

static void finish_round(ty_client *client)
{
    ty_client_session *session = &client->session;
    ty_client_connection *connection = &client->connection;
    ty_client_session_update(session);
    if (!ty_client_session_connected(session))
        disconnect(client);
    if (ty_client_session_wants_connection(session))
        connect_to_next(client);
    /* A failed write is left for the next read to find, which first gets what the gateway said last, such as a kick.
     * Before Hello is answered there may be nothing to find: a refused connect is reported only once. */
    ty_error error;
    if (connection->endpoint && connection->endpoint->transport->write(connection, &session->output, &error) != TY_OK &&
        session->phase == TY_CLIENT_PHASE_GREETING) {
        lose(client, &error);
        disconnect(client);
    }
    release_if_empty(&session->output);
    release_if_empty(&session->held.bytes);
    release_if_empty(&connection->input);
    ty_frame_reader_settle(&client->reader);
    client->has_new_requests = false;
}

bool ty_client_poll(ty_client *client, ty_client_event *event)
{
    ty_client_session *session = &client->session;
    client->connection.now_ms = session->now_ms = session->desc.clock_ms();
    if (!client->in_round) {
        client->in_round = true;
        client->reads_left = client->connection.endpoint ? READS_PER_ROUND : 0;
    }
    for (;;) {
        ty_arena_release(&session->arena);
        if (!ty_client_session_connected(session))
            disconnect(client);
        if (ty_client_session_next_notice(session, event))
            return true;
        ty_message message;
        bool was_held = ty_client_held_take(&session->held, &message);
        ty_frame_result result = was_held ? TY_FRAME_MESSAGE : read_frame(client, &message);
        if (result == TY_FRAME_MESSAGE && !was_held && ty_client_session_hold(session, &message))
            continue;
        if (result == TY_FRAME_MESSAGE && ty_client_session_receive(session, &message, event))
            return true;
        if (result != TY_FRAME_INCOMPLETE)
            continue;
        if (!client->reads_left)
            break;
        read_connection(client);
    }
    finish_round(client);
    client->in_round = ty_client_session_next_notice(session, event);
    return client->in_round;
}

const void *ty_client_decode(ty_client *client, const ty_client_event *event, const ProtobufCMessageDescriptor *type)
{
    ty_message message = {
        .flags = event->json ? TY_FLAG_JSON : 0, .size_bytes = (uint32_t)event->size_bytes, .body = event->body};
    return event->status == TY_OK ? ty_client_session_decode(&client->session, &message, type) : NULL;
}

const char *ty_client_opcode_name(const ty_client *client, uint16_t opcode)
{
    return ty_client_names_name(&client->session.names, opcode);
}

ty_client_interest ty_client_get_interest(const ty_client *client)
{
    const ty_client_connection *connection = &client->connection;
    bool at_once = client->in_round || client->has_new_requests;
    ty_client_interest interest = {.socket = TY_CLIENT_NO_SOCKET,
                                   .generation = connection->generation,
                                   .deadline_ms = at_once ? 0 : ty_client_session_deadline_ms(&client->session)};
    if (connection->endpoint) {
        interest.socket = connection->socket;
        interest.write = connection->wants_write;
        interest.deadline_ms = TY_MIN(interest.deadline_ms, connection->deadline_ms);
    }
    return interest;
}

void ty_client_wait(const ty_client *client, uint32_t timeout_ms)
{
    ty_client_interest interest = ty_client_get_interest(client);
    uint64_t now_ms = client->session.desc.clock_ms();
    if (interest.deadline_ms > now_ms)
        ty_client_socket_wait(interest.socket, interest.write,
                              (uint32_t)TY_MIN(interest.deadline_ms - now_ms, timeout_ms));
}
