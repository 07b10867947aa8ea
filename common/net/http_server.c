#include "net/http_server.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "base/slots.h"
#include "net/socket.h"
#include "wire/body.h"
#include "wire/http.h"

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

static const ty_http_refusals of_routes = {.surplus = &surplus_connections,
                                           .large = &large_requests,
                                           .slow = &slow_requests,
                                           .malformed = &malformed_requests,
                                           .bytes_limit = "http.request_bytes",
                                           .time_limit = "http.read_ms"};

typedef enum phase {
    READING,
    SERVED, /* its response is awaited */
    WRITING,
} phase;

struct ty_http_server {
    ty_http_server_desc desc;
    ty_loop *loop;
    ty_port *port;
    ty_slots connections;
    TAILQ_HEAD(, connection) by_age; /* the oldest first, less those that were closed to make room */
};

typedef struct connection {
    ty_socket socket;
    ty_http_server *server;
    ty_http_exchange handle;
    ty_address peer;
    phase phase;
    ty_alarm deadline;
    http_parser parser;
    ty_buf head; /* as it came, perhaps with the start of the body */
    ty_buf body;
    size_t received_bytes;
    bool has_head, is_whole, is_ousted;
    TAILQ_ENTRY(connection) in_age;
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
    if (!asker || asker->socket.state != TY_SOCKET_OPEN || asker->phase == WRITING)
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
    asker->phase = WRITING;
    ty_alarm_set(&asker->deadline, server->desc.read_ms);
}

static void on_drained(ty_socket *socket)
{
    connection *asker = TY_OWNER(socket, connection, socket);
    if (asker->phase != WRITING)
        return;
    ty_alarm_cancel(&asker->deadline);
    ty_socket_finish(socket);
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

TY_PRINTF(3, 4) static void refuse(connection *asker, enum http_status code, const char *format, ...)
{
    const ty_http_refusals *refusals = asker->server->desc.refusals;
    bool is_malformed = code == HTTP_STATUS_BAD_REQUEST, is_slow = code == HTTP_STATUS_REQUEST_TIMEOUT;
    ty_metric_add(is_malformed ? refusals->malformed : is_slow ? refusals->slow : refusals->large, 1);
    ty_error error;
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&error,
               is_malformed ? TY_INVALID_ARGUMENT
               : is_slow    ? TY_DEADLINE_EXCEEDED
                            : TY_RESOURCE_EXHAUSTED,
               format, arguments);
    va_end(arguments);
    ty_http_server_refuse(asker->server, asker->handle, code, &error);
}

/* Reading. The parser here only finds the end of the head, and the body. wire/http.c takes the head apart. */

static int on_head(http_parser *parser)
{
    ((connection *)parser->data)->has_head = true;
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

static void hand_over(connection *asker, const ty_http_head *head)
{
    const ty_http_server_desc *desc = &asker->server->desc;
    asker->phase = SERVED;
    ty_alarm_cancel(&asker->deadline);
    /* A caller may end its half once it has asked. One that hangs up keeps its place, which bounds what runs. */
    ty_socket_pause(&asker->socket, true);
    ty_buf_append(&asker->body, "", 1);
    char *lines[TY_HTTP_HEADERS + 1] = {0};
    for (size_t i = 0; i < head->header_count; i++)
        lines[i] = ty_heap_format("%s: %s", head->headers[i].name, head->headers[i].value);
    desc->serve(asker->handle,
                &(ty_http_request){.method = head->method,
                                   .url = head->target,
                                   .headers = (const char *const *)lines,
                                   .body = (const char *)ty_buf_bytes(&asker->body),
                                   .size_bytes = ty_buf_size(&asker->body) - 1},
                desc->data);
    for (size_t i = 0; i < head->header_count; i++)
        free(lines[i]);
}

/* Once the head has come, and again when a body has followed it. */
static void read_head(connection *asker)
{
    ty_http_head head;
    ty_error error;
    ty_status status = ty_http_read(ty_buf_bytes(&asker->head), ty_buf_size(&asker->head), false, &head, &error);
    const char *expectation = status == TY_OK ? ty_http_header(&head, "Expect") : NULL;
    if (status == TY_RESOURCE_EXHAUSTED)
        refuse(asker, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, "%s", error.message);
    else if (status != TY_OK)
        refuse(asker, HTTP_STATUS_BAD_REQUEST, "the head is not HTTP");
    else if (asker->is_whole)
        hand_over(asker, &head);
    else if (expectation && strcasecmp(expectation, "100-continue") == 0)
        ty_buf_printf(ty_socket_queue(&asker->socket), "HTTP/1.1 100 Continue\r\n\r\n");
}

static size_t on_received(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    static const http_parser_settings parsing = {
        .on_headers_complete = on_head, .on_body = on_body, .on_message_complete = on_whole};
    connection *asker = TY_OWNER(socket, connection, socket);
    if (asker->phase != READING)
        return size_bytes;
    size_t allowed = TY_MIN(size_bytes, asker->server->desc.request_bytes - asker->received_bytes);
    asker->received_bytes += allowed;
    bool had_head = asker->has_head;
    if (!had_head)
        ty_buf_append(&asker->head, bytes, allowed);
    if (allowed)
        http_parser_execute(&asker->parser, &parsing, (const char *)bytes, allowed);
    enum http_errno problem = HTTP_PARSER_ERRNO(&asker->parser);
    if (!asker->is_whole && problem != HPE_OK)
        refuse(asker, HTTP_STATUS_BAD_REQUEST, "%s", http_errno_description(problem));
    else if (!asker->is_whole && allowed < size_bytes)
        refuse(asker, HTTP_STATUS_PAYLOAD_TOO_LARGE, "the request is past %s",
               asker->server->desc.refusals->bytes_limit);
    else if (asker->is_whole || asker->has_head != had_head)
        read_head(asker);
    return size_bytes;
}

/* Connections. */

static void on_late(ty_alarm *alarm)
{
    connection *asker = TY_OWNER(alarm, connection, deadline);
    const ty_http_refusals *refusals = asker->server->desc.refusals;
    if (asker->phase == READING) {
        refuse(asker, HTTP_STATUS_REQUEST_TIMEOUT, "the request did not arrive within %s", refusals->time_limit);
    } else {
        ty_metric_add(refusals->slow, 1);
        ty_socket_close(&asker->socket, 0);
    }
}

static void on_closed(ty_socket *socket)
{
    connection *asker = TY_OWNER(socket, connection, socket);
    ty_slots_remove(&asker->server->connections, asker->handle);
    if (!asker->is_ousted)
        TAILQ_REMOVE(&asker->server->by_age, asker, in_age);
    ty_alarm_cancel(&asker->deadline);
    ty_buf_release(&asker->head);
    ty_buf_release(&asker->body);
    free(asker);
}

static bool oust_oldest(ty_http_server *server)
{
    connection *oldest = TAILQ_FIRST(&server->by_age);
    while (oldest && oldest->phase == SERVED)
        oldest = TAILQ_NEXT(oldest, in_age);
    if (!oldest)
        return false;
    oldest->is_ousted = true;
    TAILQ_REMOVE(&server->by_age, oldest, in_age);
    ty_socket_close(&oldest->socket, 0);
    return true;
}

static void on_accepted(int fd, const ty_address *peer, void *data)
{
    static const ty_socket_ops socket_ops = {READ_BYTES, on_received, on_drained, on_closed};
    ty_http_server *server = data;
    bool is_full = server->connections.count >= server->desc.connections;
    ty_metric_add(server->desc.refusals->surplus, is_full);
    if (is_full && !(server->desc.makes_room && oust_oldest(server))) {
        close(fd);
        return;
    }
    connection *asker = TY_NEW(connection);
    asker->server = server;
    asker->handle = ty_slots_add(&server->connections, asker);
    asker->peer = *peer;
    TAILQ_INSERT_TAIL(&server->by_age, asker, in_age);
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
    server->desc.refusals = desc->refusals ? desc->refusals : &of_routes;
    TAILQ_INIT(&server->by_age);
    server->port = ty_port_create(loop, &(ty_port_desc){desc->host, desc->port, on_accepted, server}, error);
    if (server->port)
        return server;
    free(server);
    return NULL;
}

unsigned ty_http_server_port(const ty_http_server *server)
{
    return server->port->number;
}

ty_address_text ty_http_server_peer(const ty_http_server *server, ty_http_exchange exchange)
{
    const connection *asker = ty_slots_find(&server->connections, exchange);
    return ty_address_format(&asker->peer);
}

bool ty_http_server_is_idle(const ty_http_server *server)
{
    const connection *each;
    TAILQ_FOREACH(each, &server->by_age, in_age)
        if (ty_socket_queued_bytes(&each->socket))
            return false;
    return true;
}
