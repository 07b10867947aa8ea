/* The transports that lie in TCP: TLS, WebSocket, and the one in the other. */
#include "client/connection.h"

#include "base/memory.h"
#include "wire/http.h"
#include "wire/layers.h"

typedef struct tunnel {
    ty_layers layers;
    ty_buf wire;     /* encoded, and not yet written */
    ty_buf response; /* to the upgrade, until it is whole */
    bool upgrading, has_asked;
    ty_websocket_key key;
    char *failure; /* for the next read, as the last one may still have brought bytes */
} tunnel;

static ty_status open_tunnel(ty_client_connection *connection, ty_error *error)
{
    const ty_client_endpoint *endpoint = connection->endpoint;
    tunnel *opened = connection->state = TY_NEW(tunnel);
    opened->upgrading = endpoint->transport->is_web;
    if (endpoint->transport->needs_trust)
        opened->layers.tls = ty_tls_connect(endpoint->trust, endpoint->host, &opened->wire);
    return ty_client_tcp.open(connection, error);
}

static void ask_to_upgrade(tunnel *asking, const ty_client_endpoint *endpoint)
{
    asking->has_asked = true;
    asking->key = ty_websocket_make_key();
    ty_buf request = {0};
    ty_buf_printf(&request,
                  "GET %s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Version: 13\r\n\r\n",
                  endpoint->path, endpoint->authority, asking->key.text);
    ty_layers_encode_take(&asking->layers, &request, &asking->wire);
}

static ty_status read_response(tunnel *asking, ty_buf *input, ty_error *error)
{
    ty_http_head head;
    ty_status status =
        ty_http_read(ty_buf_bytes(&asking->response), ty_buf_size(&asking->response), true, &head, error);
    if (status != TY_OK)
        return status == TY_PENDING ? TY_OK : status;
    if (head.status != 101)
        return ty_fail(error, TY_UNAVAILABLE, "the WebSocket was refused with HTTP status %u", head.status);
    const char *accept = ty_http_header(&head, "Sec-WebSocket-Accept");
    if (!head.upgrade || !accept || strcmp(accept, ty_websocket_accept_key(asking->key.text).text) != 0)
        return ty_fail(error, TY_UNAVAILABLE, "the server's answer is not a WebSocket's");
    asking->upgrading = false;
    ty_buf_consume(&asking->response, head.size_bytes);
    status = ty_layers_upgrade(&asking->layers, true, &asking->response, input, &asking->wire, error);
    ty_buf_release(&asking->response);
    return status;
}

static ty_status read_tunnel(ty_client_connection *connection, ty_error *error)
{
    tunnel *through = connection->state;
    if (through->failure)
        return ty_fail(error, TY_UNAVAILABLE, "%s", through->failure);
    uint8_t bytes[TY_CLIENT_READ_BYTES];
    size_t size_bytes;
    TY_TRY(ty_client_socket_read(connection->socket, bytes, &size_bytes, error));
    connection->has_more = size_bytes == sizeof bytes;
    if (!size_bytes)
        return TY_OK;
    through->layers.now_ms = connection->now_ms;
    ty_buf *plain = through->upgrading ? &through->response : &connection->input;
    ty_status status = ty_layers_decode(&through->layers, bytes, size_bytes, plain, &through->wire, error);
    ty_status upgraded =
        TY_HAS_WEBSOCKET && through->upgrading ? read_response(through, &connection->input, error) : TY_OK;
    if (status != TY_OK || upgraded != TY_OK) {
        through->failure = ty_heap_text(error->message);
        connection->has_more = true;
        connection->deadline_ms = 0;
    }
    return TY_OK;
}

static ty_status flush(ty_client_connection *connection, ty_error *error)
{
    tunnel *through = connection->state;
    ty_status status = ty_client_tcp.write(connection, &through->wire, error);
    if (!ty_buf_size(&through->wire))
        ty_buf_release(&through->wire);
    return status;
}

/* Output waits with the session while the socket is backed up, which the session takes as a reason to say less. */
static ty_status write_tunnel(ty_client_connection *connection, ty_buf *output, ty_error *error)
{
    tunnel *through = connection->state;
    TY_TRY(flush(connection, error));
    if (ty_buf_size(&through->wire) || (through->layers.tls && !ty_tls_is_ready(through->layers.tls)))
        return TY_OK;
    if (!through->upgrading)
        ty_layers_encode_take(&through->layers, output, &through->wire);
    else if (TY_HAS_WEBSOCKET && !through->has_asked)
        ask_to_upgrade(through, connection->endpoint);
    return flush(connection, error);
}

static void close_tunnel(ty_client_connection *connection)
{
    tunnel *closing = connection->state;
    ty_layers_end(&closing->layers, TY_WEBSOCKET_NORMAL, &closing->wire);
    if (connection->socket != TY_CLIENT_NO_SOCKET)
        flush(connection, &(ty_error){0});
    ty_layers_release(&closing->layers);
    ty_buf_release(&closing->wire);
    ty_buf_release(&closing->response);
    free(closing->failure);
    free(closing);
}

#define TUNNEL .open = open_tunnel, .read = read_tunnel, .write = write_tunnel, .close = close_tunnel

const ty_client_transport ty_client_tls = {"tls", TUNNEL, .needs_trust = true};
const ty_client_transport ty_client_ws = {"ws", TUNNEL, .is_web = true};
const ty_client_transport ty_client_wss = {"wss", TUNNEL, .needs_trust = true, .is_web = true};
