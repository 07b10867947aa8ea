/* HTTP for modules: requests to other servers, and routes on the service's own listener. docs/http.md is the guide. */
#ifndef TYR_HTTP_H
#define TYR_HTTP_H

#include <tyr/module.h>

/* Headers are a list of "Name: value" that ends with NULL, or NULL for none. A body that Tyr hands over has a NUL
 * behind it, outside its size. All that Tyr fills in lives until the request is answered. */

typedef struct ty_http_request {
    const char *method; /* of a fetch, by default GET, or POST if it has a body */
    const char *url;    /* of a route, the path and any query, as they were sent */
    const char *const *headers;
    const char *body;
    size_t size_bytes; /* of a body that a module gives, 0 means up to its NUL */
    uint64_t reserved[4];
} ty_http_request;

typedef struct ty_http_response {
    unsigned code; /* of a route, 200 by default */
    const char *const *headers;
    const char *body;
    size_t size_bytes; /* as above */
    uint64_t reserved[4];
} ty_http_response;

typedef struct ty_fetch_desc {
    ty_http_request request;    /* copied. Its URL must be http or https */
    ty_http_response *response; /* from ty_alloc; filled before `next` */
    ty_step next;               /* a whole response has come, of any code. A redirect is not followed */
    ty_status (*failed)(ty_ctx *ctx, ty_status why, void *data); /* NULL: the request is refused with that error */
    void *data;
    uint32_t timeout_ms; /* for all of it; by default `http.fetch_ms` */
    uint64_t reserved[4];
} ty_fetch_desc;

/* Waits, like ty_sleep. The request leaves after any commit that it follows from, and a server's certificate is always
 * verified. It is refused at once with INVALID_ARGUMENT for a bad URL, method or header, or with RESOURCE_EXHAUSTED if
 * `http.fetches` are under way. It fails with RESOURCE_EXHAUSTED for a response past `http.fetch_bytes`; otherwise with
 * UNAVAILABLE if it was a GET or a HEAD or was never sent, and with OUTCOME_UNKNOWN if the server may have acted. The
 * log gets the cause and the host, and never the rest of the URL. */
TY_API ty_status ty_fetch(ty_ctx *ctx, const ty_fetch_desc *desc);

typedef struct ty_route {
    const char *method, *path;
    ty_status (*run)(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response);
    uint64_t reserved[4];
} ty_route;

/* For a module's `routes`: answers requests with exactly that method and path. The function is a handler that has no
 * user and no saved state, and may wait. The response is sent if it ends with TY_OK; a refusal becomes the nearest HTTP
 * code, with `{"code", "message"}` in JSON. Anyone who reaches the port can call it, so it checks who they are. */
#define TY_ROUTE(method_name, route_path, function) \
    (&(const ty_route){.method = (method_name), .path = (route_path), .run = (function)})

/* The value of the first header of that name, in any letter case, or NULL. */
TY_API const char *ty_http_find_header(const char *const *headers, const char *name);

/* `text` with all but letters, digits and "-._~" percent-encoded, for a URL or a form. */
TY_API char *ty_http_escape(ty_ctx *ctx, const char *text);

/* The decoded value of the first `name=value` in a form or a query, which may start with its "?". NULL if `fields` is
 * NULL or has no such name, or the value is not UTF-8 text. */
TY_API char *ty_http_field(ty_ctx *ctx, const char *fields, const char *name);

/* Fills `message`, from ty_new, with proto3 JSON, and skips keys that it does not have. Refuses with INVALID_ARGUMENT,
 * saying where. */
TY_API ty_status ty_from_json(ty_ctx *ctx, ProtobufCMessage *message, const char *json, size_t size_bytes);

/* `message` as proto3 JSON. NULL if one of its strings is not UTF-8. */
TY_API char *ty_to_json(ty_ctx *ctx, const ProtobufCMessage *message);

#endif
