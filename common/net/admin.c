#include "net/admin.h"

#include "base/memory.h"

#include <http_parser.h>

enum {
    MOST_CONNECTIONS = 128,
    REQUEST_BYTES = 64 << 10,
    READ_MS = 20000,
};

TY_REFUSALS(surplus_connections, "admin_connections");
TY_REFUSALS(large_requests, "admin_request_bytes");
TY_REFUSALS(slow_requests, "admin_slow_request");
TY_REFUSALS(malformed_requests, "admin_malformed");

struct ty_admin_port {
    ty_admin_port_desc desc;
    ty_http_server *server;
};

void ty_admin_port_reply(const ty_admin_request *request, const ty_admin_reply *reply)
{
    char *type = ty_heap_format("Content-Type: %s", reply->content_type);
    const char *headers[] = {type, "Cache-Control: no-store", "X-Content-Type-Options: nosniff", reply->header, NULL};
    ty_http_server_respond(
        request->server, request->exchange,
        &(ty_http_response){reply->code, headers, (const char *)ty_buf_bytes(reply->body), ty_buf_size(reply->body)});
    free(type);
}

static void answer_probe(const ty_admin_request *request, const char *problem, const char *otherwise)
{
    ty_buf text = {0};
    ty_buf_printf(&text, "%s\n", problem ? problem : otherwise);
    ty_admin_port_reply(request, &(ty_admin_reply){.code = problem ? HTTP_STATUS_SERVICE_UNAVAILABLE : HTTP_STATUS_OK,
                                                   .content_type = "text/plain",
                                                   .body = &text});
    ty_buf_release(&text);
}

static void answer_metrics(const ty_admin_request *request)
{
    ty_buf report = {0};
    ty_metrics_report(&report);
    ty_admin_port_reply(
        request,
        &(ty_admin_reply){.code = HTTP_STATUS_OK, .content_type = "text/plain; version=0.0.4", .body = &report});
    ty_buf_release(&report);
}

static void refuse_method(const ty_admin_request *request)
{
    ty_metric_add(&malformed_requests, 1);
    ty_admin_port_reply(request, &(ty_admin_reply){HTTP_STATUS_METHOD_NOT_ALLOWED, "text/plain",
                                                   "Allow: GET, HEAD, POST", &(ty_buf){0}});
}

static void serve(ty_http_exchange exchange, const ty_http_request *http, void *data)
{
    const ty_admin_port *admin = data;
    const ty_admin_port_desc *desc = &admin->desc;
    char *query = ty_heap_text(http->url), *path = strsep(&query, "?");
    ty_admin_request request = {admin->server, exchange,           http,
                                path,          query ? query : "", strcmp(http->method, "POST") == 0};
    if (!request.is_post && strcmp(http->method, "GET") != 0 && strcmp(http->method, "HEAD") != 0)
        refuse_method(&request);
    else if (strcmp(path, "/healthz") == 0)
        answer_probe(&request, desc->unhealthy(desc->data), "alive");
    else if (strcmp(path, "/readyz") == 0)
        answer_probe(&request, desc->unready(desc->data), "ready");
    else if (strcmp(path, "/metrics") == 0)
        answer_metrics(&request);
    else
        desc->requested(&request, desc->data);
    free(path);
}

ty_admin_port *ty_admin_port_create(ty_loop *loop, const ty_admin_port_desc *desc, ty_error *error)
{
    static const ty_http_refusals refusals = {.surplus = &surplus_connections,
                                              .large = &large_requests,
                                              .slow = &slow_requests,
                                              .malformed = &malformed_requests,
                                              .bytes_limit = "64 KiB",
                                              .time_limit = "20 s"};
    ty_admin_port *admin = TY_NEW(ty_admin_port);
    admin->desc = *desc;
    ty_http_server_desc server = {.host = desc->host,
                                  .port = desc->port,
                                  .connections = MOST_CONNECTIONS,
                                  .request_bytes = REQUEST_BYTES,
                                  .read_ms = READ_MS,
                                  .makes_room = true, /* so that idle connections cannot keep a probe out */
                                  .refusals = &refusals,
                                  .serve = serve,
                                  .data = admin};
    admin->server = ty_http_server_create(loop, &server, error);
    if (admin->server)
        return admin;
    free(admin);
    return NULL;
}

unsigned ty_admin_port_number(const ty_admin_port *admin)
{
    return ty_http_server_port(admin->server);
}

bool ty_admin_port_is_idle(const ty_admin_port *admin)
{
    return ty_http_server_is_idle(admin->server);
}
