#include "client/connection.h"

static ty_status open_tcp(ty_client_connection *connection, ty_error *error)
{
    connection->generation++;
    return ty_client_socket_open(&connection->endpoint->address, &connection->socket, error);
}

static ty_status read_tcp(ty_client_connection *connection, ty_error *error)
{
    /* Through the stack, so that each of thousands of clients holds only the bytes that it received. */
    uint8_t bytes[TY_CLIENT_READ_BYTES];
    size_t size_bytes;
    ty_status status = ty_client_socket_read(connection->socket, bytes, &size_bytes, error);
    ty_buf_append(&connection->input, bytes, size_bytes);
    connection->has_more = size_bytes == sizeof bytes;
    return status;
}

static ty_status write_tcp(ty_client_connection *connection, ty_buf *output, ty_error *error)
{
    ty_status status = ty_buf_size(output) ? ty_client_socket_write(connection->socket, output, error) : TY_OK;
    connection->wants_write = ty_buf_size(output) > 0;
    return status;
}

const ty_client_transport ty_client_tcp = {"tcp", open_tcp, read_tcp, write_tcp};

ty_status ty_client_connection_open(ty_client_connection *connection, const ty_client_endpoint *endpoint,
                                    ty_error *error)
{
    connection->endpoint = endpoint;
    connection->socket = TY_CLIENT_NO_SOCKET;
    connection->deadline_ms = UINT64_MAX;
    connection->wants_write = connection->has_more = false;
    return endpoint->transport->open(connection, error);
}

void ty_client_connection_close(ty_client_connection *connection)
{
    if (!connection->endpoint)
        return;
    if (connection->endpoint->transport->close)
        connection->endpoint->transport->close(connection);
    if (connection->socket != TY_CLIENT_NO_SOCKET)
        ty_client_socket_close(connection->socket);
    ty_buf_release(&connection->input);
    connection->endpoint = NULL;
    connection->state = NULL;
}
