/* An HTTP/1.1 listener for strangers: its connections, the bytes of a request and the time to send one are all bounded,
 * which evhttp cannot do. A connection carries one request. It lives on the main thread, as long as the process. */
#ifndef TY_NET_HTTP_SERVER_H
#define TY_NET_HTTP_SERVER_H

#include "base/metrics.h"
#include "net/port.h"

#include <tyr/http.h>

typedef struct ty_http_server ty_http_server;

/* Names a connection that awaits its response. A stale one finds nothing. */
typedef uint64_t ty_http_exchange;

/* How a server counts its refusals, and how its responses name its limits. */
typedef struct ty_http_refusals {
    const ty_metric *surplus, *large, *slow, *malformed;
    const char *bytes_limit, *time_limit;
} ty_http_refusals;

typedef struct ty_http_server_desc {
    const char *host;
    unsigned port;
    uint32_t connections, request_bytes;
    uint32_t read_ms; /* to send the request, and again to take the response */
    bool makes_room;  /* past `connections`, the oldest that awaits no response is closed, and not the newcomer */
    const ty_http_refusals *refusals; /* NULL: those of the settings under `http` */

    /* A whole request has come, and is borrowed for the call. It must be answered, now or later. */
    void (*serve)(ty_http_exchange exchange, const ty_http_request *request, void *data);
    void *data;
} ty_http_server_desc;

ty_http_server *ty_http_server_create(ty_loop *loop, const ty_http_server_desc *desc, ty_error *error);

/* The one that was picked, if 0 was asked for. */
unsigned ty_http_server_port(const ty_http_server *server);

/* Only during `serve`. */
ty_address_text ty_http_server_peer(const ty_http_server *server, ty_http_exchange exchange);

/* Whether every response so far has been written. */
bool ty_http_server_is_idle(const ty_http_server *server);

/* `response` has a code from 200 to 599, its true size, and headers that ty_http_headers_are_valid accepts. */
void ty_http_server_respond(ty_http_server *server, ty_http_exchange exchange, const ty_http_response *response);

/* Responds with `{"code", "message"}`. */
void ty_http_server_refuse(ty_http_server *server, ty_http_exchange exchange, unsigned code, const ty_error *error);

/* Whether the first `size_bytes` of `text` may be a method or a header's name. */
bool ty_http_is_token(const char *text, size_t size_bytes);

/* Whether each is one line of "Name: value", and none frames the message, which is for Tyr to do. */
bool ty_http_headers_are_valid(const char *const *headers);

#endif
