#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "gateway-svc/certificate.h"
#include "gateway-svc/tunnels.h"
#include "wire/body.h"
#include "wire/proxy.h"

#include <sys/socket.h>
#include <unistd.h>

TY_REFUSALS(too_many, "connections");
TY_REFUSALS(too_many_from_address, "connections_per_address");
TY_REFUSALS(bad_headers, "proxy_header");

static const char address_is_full[] = "this address has limits.connections_per_address";

typedef struct arrival {
    ty_mail mail;
    shard *shard;
    door_kind kind;
    origin *origin;
    int fd;
    SSL_CTX *certificate;
} arrival;

static void arrive(ty_mail *mail)
{
    arrival *came = TY_OWNER(mail, arrival, mail);
    if (came->kind == DOOR_TCP)
        clients_add(came->shard, &(client_desc){.fd = came->fd, .origin = came->origin});
    else
        tunnels_add(came->shard, &(tunnel_desc){came->fd, came->origin, came->kind == DOOR_WEB, came->certificate});
    free(came);
}

/* At once and without lingering, so that a flood holds no descriptors. To say why in a tunnel would take a handshake.
 */
static void turn_away(const door *at, int fd, const char *text)
{
    if (at->kind != DOOR_TCP) {
        close(fd);
        return;
    }
    Session__Kicked kicked = SESSION__KICKED__INIT;
    kicked.reason = SESSION__KICKED__REASON__TOO_MANY_CONNECTIONS;
    kicked.message = (char *)text;
    ty_buf body = {0}, frame = {0};
    ty_body_pack(&body, &kicked.base);
    ty_frame_write(&frame,
                   &(ty_message){.opcode = SESSION__OP__KICKED,
                                 .body = ty_buf_bytes(&body),
                                 .size_bytes = (uint32_t)ty_buf_size(&body)},
                   0);
    send(fd, ty_buf_bytes(&frame), ty_buf_size(&frame), MSG_NOSIGNAL);
    close(fd);
    ty_buf_release(&body);
    ty_buf_release(&frame);
}

static bool is_proxy(const gateway *own, const ty_address *peer)
{
    for (size_t i = 0; i < own->proxy_count; i++)
        if (ty_network_contains(&own->proxies[i], peer))
            return true;
    return false;
}

bool arrivals_have_room(const gateway *own)
{
    size_t total = 0;
    for (unsigned i = 0; i < own->service.self.threads; i++)
        total += ((shard *)own->service.loops[i]->data)->load;
    ty_metric_add(&too_many, total >= own->most_connections);
    return total < own->most_connections;
}

static shard *least_loaded(const gateway *own)
{
    shard *least = own->service.loops[0]->data;
    for (unsigned i = 1; i < own->service.self.threads; i++) {
        shard *each = own->service.loops[i]->data;
        least = each->load < least->load ? each : least;
    }
    return least;
}

static void accept_at(int fd, const ty_address *peer, void *data)
{
    const door *at = data;
    gateway *own = at->gateway;
    if (!arrivals_have_room(own)) {
        turn_away(at, fd, "this gateway has limits.connections");
        return;
    }
    bool by_proxy = is_proxy(own, peer);
    origin *from = by_proxy ? NULL : origins_connect(own->origins, peer);
    if (!by_proxy && !from) {
        ty_metric_add(&too_many_from_address, 1);
        turn_away(at, fd, address_is_full);
        return;
    }
    shard *least = least_loaded(own);
    atomic_fetch_add(&least->load, 1);
    arrival came = {{.deliver = arrive}, least, at->kind, from, fd};
    if (at->kind != DOOR_TCP && own->certificate)
        came.certificate = certificate_share(own->certificate);
    ty_loop_post(least->loop, ty_heap_copy(&came, sizeof came));
}

ty_status arrivals_open(gateway *own, ty_error *error)
{
    const Settings__Gateway *settings = own->service.values->gateway;
    const unsigned numbers[] = {
        [DOOR_TCP] = settings->port, [DOOR_TLS] = settings->tls_port, [DOOR_WEB] = settings->web_port};
    for (door_kind kind = 0; kind < DOOR_KINDS; kind++) {
        if (kind == DOOR_TLS && !own->certificate)
            continue;
        door *each = &own->doors[kind];
        ty_port_desc desc = {settings->host, numbers[kind], accept_at, each};
        *each = (door){own, kind, ty_port_create(own->service.loops[0], &desc, error)};
        if (!each->port)
            return error->status;
    }
    return TY_OK;
}

void arrivals_close(gateway *own)
{
    for (door *each = own->doors; each < own->doors + DOOR_KINDS; each++) {
        if (each->port)
            ty_port_destroy(each->port);
        each->port = NULL;
    }
}

proxied arrivals_read_proxy(gateway *own, int fd, const uint8_t *bytes, size_t size_bytes)
{
    ty_proxy_header header;
    ty_proxy_result result = ty_proxy_read(bytes, size_bytes, &header);
    if (result == TY_PROXY_INCOMPLETE)
        return (proxied){0};
    if (result == TY_PROXY_BROKEN) {
        ty_metric_add(&bad_headers, 1);
        return (proxied){.problem = "this address is in gateway.proxies, and sent no PROXY header",
                         .reason = SESSION__KICKED__REASON__BAD_FRAME};
    }
    ty_address source;
    if (!ty_address_parse(header.source, 0, &source))
        getpeername(fd, &source.any, &(socklen_t){sizeof source});
    origin *from = origins_connect(own->origins, &source);
    if (from)
        return (proxied){from, header.size_bytes, header.tls ? TY_FLAG_TLS : 0};
    ty_metric_add(&too_many_from_address, 1);
    return (proxied){.problem = address_is_full, .reason = SESSION__KICKED__REASON__TOO_MANY_CONNECTIONS};
}
