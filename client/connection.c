#include "client/connection.h"

#include "base/memory.h"

#include <ctype.h>

static ty_status open_tcp(ty_client_connection *connection, ty_error *error)
{
    connection->generation++;
    return ty_client_socket_open(&connection->endpoint->address, &connection->socket, error);
}

static ty_status read_tcp(ty_client_connection *connection, ty_error *error)
{
    size_t before_bytes = ty_buf_size(&connection->input);
    ty_status status = ty_client_socket_read(connection->socket, &connection->input, error);
    connection->has_more = ty_buf_size(&connection->input) - before_bytes == TY_CLIENT_READ_BYTES;
    return status;
}

static ty_status write_tcp(ty_client_connection *connection, ty_buf *output, ty_error *error)
{
    ty_status status = ty_buf_size(output) ? ty_client_socket_write(connection->socket, output, error) : TY_OK;
    connection->wants_write = ty_buf_size(output) > 0;
    return status;
}

const ty_client_transport ty_client_tcp = {"tcp", open_tcp, read_tcp, write_tcp};

static const ty_client_transport *const transports[] = {&ty_client_tcp};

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
    ty_buf_release(&connection->loose);
    connection->endpoint = NULL;
    connection->state = NULL;
}

/* Endpoints. */

static bool is_port(const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && port >= 1 && port <= UINT16_MAX;
}

/* Moves `*label` past its scheme. NULL if that is unknown. */
static const ty_client_transport *take_scheme(const char **label)
{
    const char *scheme = *label, *end = strstr(scheme, "://");
    if (!end)
        return &ty_client_tcp;
    *label = end + strlen("://");
    for (size_t i = 0; i < TY_COUNT(transports); i++)
        if (strlen(transports[i]->scheme) == (size_t)(end - scheme) &&
            memcmp(transports[i]->scheme, scheme, (size_t)(end - scheme)) == 0)
            return transports[i];
    return NULL;
}

static ty_status resolve_one(ty_client_endpoints *endpoints, const char *label, ty_error *error)
{
    const char *start = label;
    const ty_client_transport *transport = take_scheme(&start);
    if (!transport)
        return ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" has an unknown scheme", label);
    const char *colon = strrchr(start, ':');
    if (!colon || colon == start || !is_port(colon + 1))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" is not HOST:PORT, with a port from 1 to 65535",
                       label);
    int bracket = start[0] == '[' && colon[-1] == ']';
    char *host = ty_heap_format("%.*s", (int)(colon - start) - 2 * bracket, start + bracket);
    size_t count = 0;
    ty_client_address *found = ty_client_socket_resolve(host, colon + 1, &count, error);
    for (size_t i = 0; i < count; i++) {
        endpoints->all = ty_heap_resize(endpoints->all, endpoints->count + 1, sizeof *endpoints->all);
        endpoints->all[endpoints->count++] =
            (ty_client_endpoint){transport, ty_heap_text(label), ty_heap_text(host), found[i]};
    }
    free(found);
    free(host);
    return count ? TY_OK : ty_fail(error, TY_UNAVAILABLE, "cannot resolve %s: %s", label, error->message);
}

ty_status ty_client_endpoints_resolve(ty_client_endpoints *endpoints, const char *list, ty_error *error)
{
    ty_fail(error, TY_INVALID_ARGUMENT, "no gateway is given");
    char *labels = ty_heap_text(list ? list : ""), *rest;
    bool malformed = false;
    for (char *label = strtok_r(labels, ", ", &rest); label && !malformed; label = strtok_r(NULL, ", ", &rest))
        malformed = resolve_one(endpoints, label, error) == TY_INVALID_ARGUMENT;
    free(labels);
    return malformed || !endpoints->count ? error->status : TY_OK;
}

void ty_client_endpoints_release(ty_client_endpoints *endpoints)
{
    for (size_t i = 0; i < endpoints->count; i++) {
        free(endpoints->all[i].label);
        free(endpoints->all[i].host);
    }
    free(endpoints->all);
    *endpoints = (ty_client_endpoints){0};
}
