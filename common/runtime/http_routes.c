#include "runtime/http_routes.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "net/http_server.h"
#include "runtime/request.h"

#include <http_parser.h>

TY_REFUSALS(unrouted_requests, "http_route");

typedef struct route_node {
    const ty_route *route;
    ty_entity entity;
    struct route_node *next;
} route_node;

typedef struct ty_routes {
    route_node *nodes;
    ty_actor *actor;
    ty_http_server *server;
} ty_routes;

/* A request's `origin`. */
typedef struct visit {
    ty_routes *routes;
    const ty_route *route;
    ty_http_exchange exchange;
    ty_http_request request;
    ty_http_response response;
} visit;

/* The first route with that path, and with that method unless it is NULL. */
static const ty_route *find(const ty_registry *registry, const char *method, const char *url, const ty_module **module)
{
    size_t length = strcspn(url, "?");
    TY_EACH(entry, registry->modules) {
        TY_EACH_ITEM(item, entry->module->routes) {
            const ty_route *route = *item;
            *module = entry->module;
            if (strncmp(route->path, url, length) == 0 && !route->path[length] &&
                (!method || strcmp(route->method, method) == 0))
                return route;
        }
    }
    return NULL;
}

static bool is_method(const char *name)
{
    for (enum http_method method = HTTP_DELETE; name && method <= HTTP_SOURCE; method++)
        if (strcmp(http_method_str(method), name) == 0)
            return true;
    return false;
}

ty_status ty_routes_check(const ty_registry *registry, ty_error *error)
{
    TY_EACH(entry, registry->modules) {
        TY_EACH_ITEM(item, entry->module->routes) {
            const ty_route *route = *item;
            const ty_module *first;
            if (!is_method(route->method) || !route->path || *route->path != '/' || strpbrk(route->path, "?# ") ||
                !route->run)
                return ty_fail(
                    error, TY_INVALID_ARGUMENT,
                    "a route of module %s needs a method such as POST, a path such as /orders, and a function",
                    entry->module->name);
            if (find(registry, route->method, route->path, &first) != route)
                return ty_fail(error, TY_ALREADY_EXISTS, "the route %s %s belongs to both module %s and module %s",
                               route->method, route->path, first->name, entry->module->name);
        }
    }
    return TY_OK;
}

/* As gRPC's gateways have it. */
static unsigned code_of(ty_status status)
{
    static const unsigned codes[TY_UPDATE_REQUIRED + 1] = {
        [TY_INVALID_ARGUMENT] = 400,   [TY_FAILED_PRECONDITION] = 400,
        [TY_OUT_OF_RANGE] = 400,       [TY_UNAUTHENTICATED] = 401,
        [TY_PERMISSION_DENIED] = 403,  [TY_NOT_FOUND] = 404,
        [TY_ALREADY_EXISTS] = 409,     [TY_ABORTED] = 409,
        [TY_RESOURCE_EXHAUSTED] = 429, [TY_UNIMPLEMENTED] = 501,
        [TY_UNAVAILABLE] = 503,        [TY_OUTCOME_UNKNOWN] = 504,
        [TY_DEADLINE_EXCEEDED] = 504,
    };
    return codes[status] ? codes[status] : 500;
}

static ty_status check_response(ty_ctx *ctx, ty_http_response *response)
{
    if (!response->code)
        response->code = HTTP_STATUS_OK;
    if (!response->size_bytes && response->body)
        response->size_bytes = strlen(response->body);
    TY_CHECK(ctx, response->code >= 200 && response->code <= 599);
    TY_CHECK(ctx, ty_http_headers_are_valid(response->headers));
    TY_CHECK(ctx, response->size_bytes <= (response->body ? ctx->actor->limits->message_to_client_bytes : 0));
    return TY_OK;
}

static void answer(ty_request *request, const ty_message *reply)
{
    visit *done = request->origin;
    ty_error *error = &request->ctx.error;
    if (!(reply->flags & TY_FLAG_ERROR) && check_response(&request->ctx, &done->response) == TY_OK) {
        ty_http_server_respond(done->routes->server, done->exchange, &done->response);
        return;
    }
    if (error->status == TY_UNAVAILABLE && request->has_written)
        error->status = TY_OUTCOME_UNKNOWN;
    ty_http_server_refuse(done->routes->server, done->exchange, code_of(error->status), error);
}

static ty_status run(ty_ctx *ctx, const void *nothing, void *no_reply)
{
    (void)nothing;
    (void)no_reply;
    visit *begun = ctx->request->origin;
    return begun->route->run(ctx, &begun->request, &begun->response);
}

static const ty_handler handler = {
    .request = &link__signal__descriptor, .reply = &link__signal__descriptor, .run = run};

static ty_http_request copy_request(ty_ctx *ctx, const ty_http_request *from)
{
    size_t count = 0;
    while (from->headers[count])
        count++;
    const char **headers = ty_alloc(ctx, count + 1, sizeof *headers);
    for (size_t i = 0; i < count; i++)
        headers[i] = ty_format(ctx, "%s", from->headers[i]);
    return (ty_http_request){from->method, ty_format(ctx, "%s", from->url), headers,
                             ty_arena_copy(&ctx->arena, from->body, from->size_bytes), from->size_bytes};
}

/* A route runs on an entity that is labelled with its path, so one that keeps faulting is quarantined by itself. A
 * reload ends all of them at once. */
static ty_node *node_of(ty_routes *routes, const ty_route *route)
{
    for (route_node *ended; (ended = routes->nodes) && !ty_node_find(routes->actor, ended->entity); free(ended))
        routes->nodes = ended->next;
    for (const route_node *known = routes->nodes; known; known = known->next)
        if (known->route == route)
            return ty_node_find(routes->actor, known->entity);
    ty_node *node = ty_node_create(routes->actor, routes->actor->entities.root);
    node->label = route->path;
    node->pinned = true;
    routes->nodes = ty_heap_copy(&(route_node){route, node->handle, routes->nodes}, sizeof(route_node));
    return node;
}

/* Returns the HTTP code of a refusal, or 0. */
static unsigned admit(const ty_routes *routes, const ty_route *route, const char *url, ty_error *error)
{
    const ty_actor *actor = routes->actor;
    const ty_module *module;
    if (!route) {
        bool has_path = find(actor->registry, NULL, url, &module);
        ty_metric_add(&unrouted_requests, 1);
        ty_fail(error, TY_UNIMPLEMENTED, has_path ? "that path does not take that method" : "no route has that path");
        return has_path ? HTTP_STATUS_METHOD_NOT_ALLOWED : HTTP_STATUS_NOT_FOUND;
    }
    if (!actor->draining)
        return 0;
    ty_fail(error, TY_UNAVAILABLE, "this process is draining");
    return HTTP_STATUS_SERVICE_UNAVAILABLE;
}

static void serve(ty_http_exchange exchange, const ty_http_request *asked, void *data)
{
    ty_routes *routes = data;
    ty_entry entry = {.handler = &handler};
    const ty_route *route = find(routes->actor->registry, asked->method, asked->url, &entry.module);
    ty_error error;
    unsigned refusal = admit(routes, route, asked->url, &error);
    if (refusal) {
        ty_http_server_refuse(routes->server, exchange, refusal, &error);
        return;
    }
    ty_request *request = ty_request_create(routes->actor, &entry, &(ty_message){0});
    ty_ctx *ctx = &request->ctx;
    ctx->blame.request = route->path;
    visit *begun = request->origin = ty_alloc(ctx, 1, sizeof *begun);
    *begun = (visit){.routes = routes, .route = route, .exchange = exchange, .request = copy_request(ctx, asked)};
    request->answer = answer;
    ty_request_run_take(request, node_of(routes, route), &(ty_message){0});
}

ty_status ty_routes_start(ty_backend *backend, ty_error *error)
{
    const Settings__Settings *values = backend->service.values;
    const Settings__Http *http = values->http;
    if (!backend->game.settings.http_port) {
        TY_EACH(entry, backend->game.registry.modules)
            if (entry->module->routes)
                TY_WARN("the routes of module %s are off: %s.http_port is not set", entry->module->name,
                        backend->desc->name);
        return TY_OK;
    }
    ty_routes *routes = backend->routes = TY_NEW(ty_routes);
    routes->actor = backend->service.loops[0]->data;
    routes->server =
        ty_http_server_create(routes->actor->loop,
                              &(ty_http_server_desc){.host = *http->host ? http->host : values->process->host,
                                                     .port = backend->game.settings.http_port,
                                                     .connections = http->connections,
                                                     .request_bytes = http->request_bytes,
                                                     .read_ms = http->read_ms,
                                                     .serve = serve,
                                                     .data = routes},
                              error);
    return routes->server ? TY_OK : error->status;
}
