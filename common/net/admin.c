#include "net/admin.h"

#include "base/memory.h"
#include "base/metrics.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/socket.h>

enum {
    HEADER_BYTES = 8192,
    BODY_BYTES = 64 << 10,
    LIFE_MS = 20000, /* of a connection, which carries one request: longer than admin.request_ms can be */
    MOST_VISITS = 128,
    SWEEP_MS = 50,
};

TY_REFUSALS(slow_visits, "admin_slow_request");
TY_REFUSALS(crowded_visits, "admin_connections");

/* evhttp times only silence, bounds no number of connections, and tells of none before its request is whole. So a
 * reference to each one's bufferevent is held here, and dropped once evhttp has let go of its callbacks. */
typedef struct visit {
    struct bufferevent *connection;
    uint64_t began_ms;
    bool cut;
    TAILQ_ENTRY(visit) in_port;
} visit;

struct ty_admin_port {
    ty_admin_port_desc desc;
    ty_port *port;
    struct evhttp *http;
    TAILQ_HEAD(visits, visit) visits; /* the oldest first */
    ty_alarm sweep;
};

void ty_admin_port_reply(struct evhttp_request *request, int code, const char *content_type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Connection", "close");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_send_reply(request, code, NULL, NULL);
}

static void answer(struct evhttp_request *request, const char *problem, const char *otherwise)
{
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", problem ? problem : otherwise);
    ty_admin_port_reply(request, problem ? HTTP_SERVUNAVAIL : HTTP_OK, "text/plain; version=0.0.4");
}

static void on_health(struct evhttp_request *request, void *data)
{
    ty_admin_port *admin = data;
    answer(request, admin->desc.unhealthy(admin->desc.data), "alive");
}

static void on_readiness(struct evhttp_request *request, void *data)
{
    ty_admin_port *admin = data;
    answer(request, admin->desc.unready(admin->desc.data), "ready");
}

static void on_metrics(struct evhttp_request *request, void *data)
{
    (void)data;
    ty_buf report = {0};
    ty_metrics_report(&report);
    answer(request, NULL, (const char *)ty_buf_bytes(&report));
    ty_buf_release(&report);
}

/* Connections. */

static bool is_over(const visit *checked)
{
    bufferevent_event_cb on_event;
    bufferevent_getcb(checked->connection, NULL, NULL, &on_event, NULL);
    return !on_event;
}

/* The oldest make room, so that idle connections cannot keep a probe out. */
static void sweep(ty_alarm *alarm)
{
    ty_admin_port *admin = TY_OWNER(alarm, ty_admin_port, sweep);
    size_t later = 0;
    for (visit *each = TAILQ_LAST(&admin->visits, visits), *older; each; each = older) {
        older = TAILQ_PREV(each, visits, in_port);
        if (is_over(each)) {
            TAILQ_REMOVE(&admin->visits, each, in_port);
            bufferevent_decref(each->connection);
            free(each);
        } else if (!each->cut && (++later > MOST_VISITS || ty_clock_ms() - each->began_ms > LIFE_MS)) {
            ty_metric_add(later > MOST_VISITS ? &crowded_visits : &slow_visits, 1);
            shutdown(bufferevent_getfd(each->connection), SHUT_RDWR);
            each->cut = true;
        }
    }
    if (!TAILQ_EMPTY(&admin->visits))
        ty_alarm_set(alarm, SWEEP_MS);
}

/* Left to itself, evhttp closes a descriptor before it stops watching it, when another thread may have its number. */
static struct bufferevent *create_connection(struct event_base *base, void *data)
{
    ty_admin_port *admin = data;
    visit *begun = TY_NEW(visit);
    begun->connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    begun->began_ms = ty_clock_ms();
    bufferevent_incref(begun->connection);
    bufferevent_setwatermark(begun->connection, EV_READ, 0, HEADER_BYTES + 2 * BODY_BYTES);
    TAILQ_INSERT_TAIL(&admin->visits, begun, in_port);
    ty_alarm_set(&admin->sweep, 0);
    return begun->connection;
}

bool ty_admin_port_is_idle(const ty_admin_port *admin)
{
    const visit *each;
    TAILQ_FOREACH(each, &admin->visits, in_port)
        if (!is_over(each) && evbuffer_get_length(bufferevent_get_output(each->connection)))
            return false;
    return true;
}

ty_admin_port *ty_admin_port_create(ty_loop *loop, const ty_admin_port_desc *desc, ty_error *error)
{
    ty_port *port = ty_port_create(loop, &(ty_port_desc){.host = desc->host, .port = desc->port}, error);
    if (!port)
        return NULL;
    ty_admin_port *admin = TY_NEW(ty_admin_port);
    *admin = (ty_admin_port){.desc = *desc, .port = port, .http = evhttp_new(loop->base)};
    TAILQ_INIT(&admin->visits);
    ty_alarm_init(&admin->sweep, loop, sweep);
    TY_ASSERT(admin->http && evhttp_bind_listener(admin->http, port->socket));
    evhttp_set_bevcb(admin->http, create_connection, admin);
    evhttp_set_allowed_methods(admin->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(admin->http, HEADER_BYTES);
    evhttp_set_max_body_size(admin->http, BODY_BYTES);
    evhttp_set_timeout(admin->http, LIFE_MS / 1000);
    evhttp_set_cb(admin->http, "/healthz", on_health, admin);
    evhttp_set_cb(admin->http, "/readyz", on_readiness, admin);
    evhttp_set_cb(admin->http, "/metrics", on_metrics, admin);
    evhttp_set_gencb(admin->http, desc->requested, desc->data);
    return admin;
}

unsigned ty_admin_port_number(const ty_admin_port *admin)
{
    return admin->port->number;
}
