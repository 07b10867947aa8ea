#include "net/admin.h"

#include "base/memory.h"
#include "base/metrics.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>

enum {
    REQUEST_BYTES = 8192,
    SILENCE_S = 10,
};

struct ty_admin {
    ty_admin_desc desc;
    ty_port *port;
    struct evhttp *http;
};

static void answer(struct evhttp_request *request, int code, const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain; version=0.0.4");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    evhttp_send_reply(request, code, NULL, NULL);
}

static void on_health(struct evhttp_request *request, void *data)
{
    (void)data;
    answer(request, HTTP_OK, "alive");
}

static void on_readiness(struct evhttp_request *request, void *data)
{
    ty_admin *admin = data;
    const char *problem = admin->desc.unready(admin->desc.data);
    answer(request, problem ? HTTP_SERVUNAVAIL : HTTP_OK, problem ? problem : "ready");
}

static void on_metrics(struct evhttp_request *request, void *data)
{
    (void)data;
    ty_buf report = {0};
    ty_metrics_report(&report);
    answer(request, HTTP_OK, (const char *)ty_buf_bytes(&report));
    ty_buf_release(&report);
}

/* Left to itself, evhttp closes a descriptor before it stops watching it, when another thread may have its number. */
static struct bufferevent *create_connection(struct event_base *base, void *data)
{
    (void)data;
    return bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
}

ty_admin *ty_admin_create(ty_loop *loop, const ty_admin_desc *desc, ty_error *error)
{
    ty_port *port = ty_port_create(loop, &(ty_port_desc){.host = desc->host, .port = desc->port}, error);
    if (!port)
        return NULL;
    ty_admin *admin = TY_NEW(ty_admin);
    *admin = (ty_admin){.desc = *desc, .port = port, .http = evhttp_new(loop->base)};
    TY_ASSERT(admin->http && evhttp_bind_listener(admin->http, port->socket));
    evhttp_set_bevcb(admin->http, create_connection, NULL);
    evhttp_set_allowed_methods(admin->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(admin->http, REQUEST_BYTES);
    evhttp_set_max_body_size(admin->http, REQUEST_BYTES);
    evhttp_set_timeout(admin->http, SILENCE_S);
    evhttp_set_cb(admin->http, "/healthz", on_health, admin);
    evhttp_set_cb(admin->http, "/readyz", on_readiness, admin);
    evhttp_set_cb(admin->http, "/metrics", on_metrics, admin);
    return admin;
}

unsigned ty_admin_port(const ty_admin *admin)
{
    return admin->port->number;
}
