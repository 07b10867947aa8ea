#include "net/http_server.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "base/slots.h"
#include "net/socket.h"
#include "wire/body.h"

#include <http_parser.h>
#include <strings.h>
#include <unistd.h>

enum {
    READ_BYTES = 16 << 10,
};

TY_REFUSALS(surplus_connections, "http_connections");
TY_REFUSALS(large_requests, "http_request_bytes");
TY_REFUSALS(slow_requests, "http_read_ms");
TY_REFUSALS(malformed_requests, "http_malformed");

struct ty_http_server {
    ty_http_server_desc desc;
    ty_loop *loop;
    ty_port *port;
    ty_slots connections;
};

typedef struct connection {
    ty_socket socket;
    ty_http_server *server;
    ty_http_exchange handle;
    ty_alarm deadline;
    http_parser parser;
    ty_buf head; /* the URL and then each header, with a NUL behind each */
    ty_buf body;
    size_t header_count, received_bytes;
    bool in_name, has_head, is_whole;
} connection;

/* Responding. */

bool ty_http_is_token(const char *text, size_t size_bytes)
{
    return size_bytes &&
           strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") >= size_bytes;
}

static bool is_named(const char *header, const char *name)
{
    return strncasecmp(header, name, strlen(name)) == 0 && header[strlen(name)] == ':';
}

bool ty_http_headers_are_valid(const char *const *headers)
{
    for (; headers && *headers; headers++) {
        const char *colon = strchr(*headers, ':');
        if (!colon || !ty_http_is_token(*headers, (size_t)(colon - *headers)) || strpbrk(colon, "\r\n") ||
            is_named(*headers, "Content-Length") || is_named(*headers, "Transfer-Encoding") ||
            is_named(*headers, "Connection"))
            return false;
    }
    return true;
}

const char *ty_http_find_header(const char *const *headers, const char *name)
{
    for (; headers && *headers; headers++) {
        if (is_named(*headers, name)) {
            const char *value = *headers + strlen(name) + 1;
            return value + strspn(value, " \t");
        }
    }
    return NULL;
}

void ty_http_server_respond(ty_http_server *server, ty_http_exchange exchange, const ty_http_response *response)
{
    connection *asker = ty_slots_find(&server->connections, exchange);
    if (!asker || asker->socket.state != TY_SOCKET_OPEN)
        return;
    bool has_body = response->code != HTTP_STATUS_NO_CONTENT && response->code != HTTP_STATUS_NOT_MODIFIED;
    ty_buf *out = ty_socket_queue(&asker->socket);
    ty_buf_printf(out, "HTTP/1.1 %u %s\r\nConnection: close\r\n", response->code,
                  http_status_str((enum http_status)response->code));
    if (has_body)
        ty_buf_printf(out, "Content-Length: %zu\r\n", response->size_bytes);
    if (response->size_bytes && !ty_http_find_header(response->headers, "Content-Type"))
        ty_buf_printf(out, "Content-Type: text/plain; charset=utf-8\r\n");
    for (const char *const *header = response->headers; header && *header; header++)
        ty_buf_printf(out, "%s\r\n", *header);
    ty_buf_append(out, "\r\n", 2);
    if (has_body && response->body && asker->parser.method != HTTP_HEAD)
        ty_buf_append(out, response->body, response->size_bytes);
    ty_alarm_cancel(&asker->deadline);
    ty_socket_finish(&asker->socket);
}

void ty_http_server_refuse(ty_http_server *server, ty_http_exchange exchange, unsigned code, const ty_error *error)
{
    ty_buf body = {0};
    ty_body_encode_error(&body, error->status, error->message, true);
    ty_http_server_respond(server, exchange,
                           &(ty_http_response){code, (const char *[]){"Content-Type: application/json", NULL},
                                               (const char *)ty_buf_bytes(&body), ty_buf_size(&body)});
    ty_buf_release(&body);
}

static void refuse(connection *asker, const ty_metric *counter, unsigned code, ty_status status, const char *why)
{
    ty_error error;
    ty_metric_add(counter, 1);
    ty_fail(&error, status, "%s", why);
    ty_http_server_refuse(asker->server, asker->handle, code, &error);
}

/* Reading. The parser hands over each piece in as many parts as it arrived in. */

static int on_url(http_parser *parser, const char *part, size_t size_bytes)
{
    ty_buf_append(&((connection *)parser->data)->head, part, size_bytes);
    return 0;
}

/* Without the blanks that may trail a value. */
static void end_line(ty_buf *head)
{
    size_t size = ty_buf_size(head);
    while (size && (ty_buf_bytes(head)[size - 1] == ' ' || ty_buf_bytes(head)[size - 1] == '\t'))
        size--;
    ty_buf_truncate(head, size);
    ty_buf_append(head, "", 1);
}

static int on_name(http_parser *parser, const char *part, size_t size_bytes)
{
    connection *asker = parser->data;
    if (asker->has_head)
        return 0; /* a trailer, which must not pass for a header */
    if (!asker->in_name) {
        end_line(&asker->head);
        asker->header_count++;
    }
    asker->in_name = true;
    ty_buf_append(&asker->head, part, size_bytes);
    return 0;
}

static int on_value(http_parser *parser, const char *part, size_t size_bytes)
{
    connection *asker = parser->data;
    if (memchr(part, '\0', size_bytes))
        return -1;
    if (asker->has_head)
        return 0;
    if (asker->in_name)
        ty_buf_append(&asker->head, ": ", 2);
    asker->in_name = false;
    ty_buf_append(&asker->head, part, size_bytes);
    return 0;
}

/* Free it. */
static const char **list_headers(const connection *asker)
{
    const char **headers = ty_heap_zeroed(asker->header_count + 1, sizeof *headers);
    const char *line = (const char *)ty_buf_bytes(&asker->head);
    for (size_t i = 0; i < asker->header_count; i++)
        headers[i] = line += strlen(line) + 1;
    return headers;
}

static int on_head(http_parser *parser)
{
    connection *asker = parser->data;
    end_line(&asker->head);
    asker->has_head = true;
    const char **headers = list_headers(asker);
    const char *expectation = ty_http_find_header(headers, "Expect");
    if (expectation && strcasecmp(expectation, "100-continue") == 0)
        ty_buf_printf(ty_socket_queue(&asker->socket), "HTTP/1.1 100 Continue\r\n\r\n");
    free(headers);
    return 0;
}

static int on_body(http_parser *parser, const char *part, size_t size_bytes)
{
    ty_buf_append(&((connection *)parser->data)->body, part, size_bytes);
    return 0;
}

static int on_whole(http_parser *parser)
{
    ((connection *)parser->data)->is_whole = true;
    http_parser_pause(parser, true);
    return 0;
}

static const http_parser_settings parsing = {.on_url = on_url,
                                             .on_header_field = on_name,
                                             .on_header_value = on_value,
                                             .on_headers_complete = on_head,
                                             .on_body = on_body,
                                             .on_message_complete = on_whole};

static void hand_over(connection *asker)
{
    const ty_http_server_desc *desc = &asker->server->desc;
    ty_alarm_cancel(&asker->deadline);
    ty_buf_append(&asker->body, "", 1);
    const char **headers = list_headers(asker);
    desc->serve(asker->handle,
                &(ty_http_request){.method = http_method_str((enum http_method)asker->parser.method),
                                   .url = (const char *)ty_buf_bytes(&asker->head),
                                   .headers = headers,
                                   .body = (const char *)ty_buf_bytes(&asker->body),
                                   .size_bytes = ty_buf_size(&asker->body) - 1},
                desc->data);
    free(headers);
}

static size_t on_received(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    connection *asker = TY_OWNER(socket, connection, socket);
    if (asker->is_whole)
        return size_bytes;
    size_t allowed = TY_MIN(size_bytes, asker->server->desc.request_bytes - asker->received_bytes);
    asker->received_bytes += allowed;
    if (allowed)
        http_parser_execute(&asker->parser, &parsing, (const char *)bytes, allowed);
    enum http_errno problem = HTTP_PARSER_ERRNO(&asker->parser);
    if (asker->is_whole)
        hand_over(asker);
    else if (problem != HPE_OK)
        refuse(asker, &malformed_requests, HTTP_STATUS_BAD_REQUEST, TY_INVALID_ARGUMENT,
               http_errno_description(problem));
    else if (allowed < size_bytes)
        refuse(asker, &large_requests, HTTP_STATUS_PAYLOAD_TOO_LARGE, TY_RESOURCE_EXHAUSTED,
               "the request is past http.request_bytes");
    return size_bytes;
}

static void on_late(ty_alarm *alarm)
{
    refuse(TY_OWNER(alarm, connection, deadline), &slow_requests, HTTP_STATUS_REQUEST_TIMEOUT, TY_DEADLINE_EXCEEDED,
           "the request did not arrive within http.read_ms");
}

static void on_closed(ty_socket *socket)
{
    connection *asker = TY_OWNER(socket, connection, socket);
    ty_slots_remove(&asker->server->connections, asker->handle);
    ty_alarm_cancel(&asker->deadline);
    ty_buf_release(&asker->head);
    ty_buf_release(&asker->body);
    free(asker);
}

static const ty_socket_ops socket_ops = {.read_bytes = READ_BYTES, .received = on_received, .closed = on_closed};

static void on_accepted(int fd, const ty_address *peer, void *data)
{
    (void)peer;
    ty_http_server *server = data;
    if (server->connections.count >= server->desc.connections) {
        ty_metric_add(&surplus_connections, 1);
        close(fd);
        return;
    }
    connection *asker = TY_NEW(connection);
    asker->server = server;
    asker->handle = ty_slots_add(&server->connections, asker);
    http_parser_init(&asker->parser, HTTP_REQUEST);
    asker->parser.data = asker;
    ty_alarm_init(&asker->deadline, server->loop, on_late);
    ty_alarm_set(&asker->deadline, server->desc.read_ms);
    ty_socket_open(&asker->socket, server->loop, fd, &socket_ops);
}

ty_http_server *ty_http_server_create(ty_loop *loop, const ty_http_server_desc *desc, ty_error *error)
{
    ty_http_server *server = TY_NEW(ty_http_server);
    *server = (ty_http_server){.desc = *desc, .loop = loop};
    server->port = ty_port_create(loop, &(ty_port_desc){desc->host, desc->port, on_accepted, server}, error);
    if (server->port)
        return server;
    free(server);
    return NULL;
}
