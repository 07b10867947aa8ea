#include "gateway-svc/gateway.h"

#include "base/install.h"
#include "base/memory.h"
#include "gateway-svc/certificate.h"
#include "gateway-svc/packets.h"
#include "gateway-svc/tunnels.h"

#include <stdio.h>
#include <sys/resource.h>

static ty_status configure(ty_service *service, ty_error *error)
{
    gateway *own = TY_OWNER(service, gateway, service);
    const Settings__Gateway *settings = service->values->gateway;
    own->proxies = ty_heap_zeroed(settings->n_proxies, sizeof *own->proxies);
    for (; own->proxy_count < settings->n_proxies; own->proxy_count++) {
        char key[64];
        snprintf(key, sizeof key, "gateway.proxies.%zu", own->proxy_count);
        if (!ty_network_parse(settings->proxies[own->proxy_count], &own->proxies[own->proxy_count]))
            return ty_settings_refuse(service->settings, key, "must be an IP address, or a network such as 10.0.0.0/8",
                                      error);
    }
    service->admin_port = settings->admin_port;
    service->self.threads = settings->threads;
    own->web_folder = *settings->web_folder ? ty_heap_text(settings->web_folder) : ty_install_path("share/tyr/web");
    if (!*settings->certificate_file)
        return TY_OK;
    own->certificate = certificate_load(settings->certificate_file, settings->key_file, error);
    return own->certificate ? TY_OK : error->status;
}

/* Some descriptors are left for links and Redis, so that a full gateway can still serve those it has. */
static size_t most_connections(const Settings__Limits *limits)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t possible = TY_MIN(descriptors.rlim_cur - TY_MIN(descriptors.rlim_cur / 4, 1024), TY_SLOTS_MAX / 2);
    return limits->connections ? TY_MIN(limits->connections, TY_SLOTS_MAX / 2) : possible;
}

static ty_status start(ty_service *service, ty_error *error)
{
    gateway *own = TY_OWNER(service, gateway, service);
    const Settings__Settings *values = service->values;
    TY_TRY(arrivals_open(own, error));
    if (own->certificate)
        certificate_watch(own->certificate, service->loops[0]);
    own->origins = origins_create(service->loops[0], values->limits);
    own->most_connections = most_connections(values->limits);
    service->links.ops = &backends_link_ops;
    for (unsigned i = 0; i < service->self.threads; i++) {
        shard *home = service->loops[i]->data = TY_NEW(shard);
        home->gateway = own;
        home->loop = service->loops[i];
        home->limits = values->limits;
        home->redis = ty_service_redis(service, home->loop, NULL, NULL);
        TAILQ_INIT(&home->backends);
        routes_init(&home->routes, service->self.name);
        clients_init(home);
        intake_init(home);
        tunnels_init(home);
        queue_init(home);
    }
    packets_init(own);
    sessions_listen(own);
    return own->certificate ? udp_listen(own, error) : TY_OK;
}

static const char *unready(ty_loop *loop)
{
    shard *home = loop->data;
    if (!ty_redis_is_ready(home->redis) || (loop->index == 0 && !home->gateway->hears_takeovers))
        return "Redis is away";
    if (home->has_linked)
        return NULL;
    const char *problem = home->has_members ? backends_unready(home) : "looking for the backends";
    home->has_linked = !problem;
    return problem;
}

static void members_changed(ty_service *service, Link__Member *const *members, size_t count)
{
    backends_update(service, members, count);
    packets_learn_types();
}

static void reconnected(ty_loop *loop)
{
    if (loop->index == 0)
        ty_redis_reconnect(((shard *)loop->data)->gateway->takeovers);
}

int main(int argc, char **argv)
{
    static gateway own;
    static const ty_service_desc desc = {
        .name = "gateway",
        .configure = configure,
        .start = start,
        .unready = unready,
        .drain = clients_drain,
        .members_changed = members_changed,
        .measure = backends_measure,
        .reconnected = reconnected,
    };
    return ty_service_main(&own.service, &desc, argc, argv);
}
