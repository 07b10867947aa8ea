#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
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
    origin *origin;
    int fd;
} arrival;

static void arrive(ty_mail *mail)
{
    arrival *came = TY_OWNER(mail, arrival, mail);
    clients_add(came->shard, &(client_desc){.fd = came->fd, .origin = came->origin});
    free(came);
}

/* At once and without lingering, so that a flood holds no descriptors. */
static void turn_away(int fd, const char *text)
{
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

void arrivals_accept(int fd, const ty_address *peer, void *data)
{
    gateway *own = data;
    if (!arrivals_have_room(own)) {
        turn_away(fd, "this gateway has limits.connections");
        return;
    }
    bool proxied = is_proxy(own, peer);
    origin *from = proxied ? NULL : origins_connect(own->origins, peer);
    if (!proxied && !from) {
        ty_metric_add(&too_many_from_address, 1);
        turn_away(fd, address_is_full);
        return;
    }
    shard *least = least_loaded(own);
    atomic_fetch_add(&least->load, 1);
    ty_loop_post(least->loop, ty_heap_copy(&(arrival){{.deliver = arrive}, least, from, fd}, sizeof(arrival)));
}

size_t arrivals_read_proxy(client *from, const uint8_t *bytes, size_t size_bytes)
{
    ty_proxy_header header;
    ty_proxy_result result = ty_proxy_read(bytes, size_bytes, &header);
    if (result == TY_PROXY_BROKEN) {
        ty_metric_add(&bad_headers, 1);
        client_kick(from, SESSION__KICKED__REASON__BAD_FRAME,
                    "this address is in gateway.proxies, and sent no PROXY header");
    }
    if (result != TY_PROXY_WHOLE)
        return 0;
    ty_address source;
    if (!ty_address_parse(header.source, 0, &source))
        getpeername(from->socket.fd, &source.any, &(socklen_t){sizeof source});
    from->origin = origins_connect(from->shard->gateway->origins, &source);
    if (!from->origin) {
        ty_metric_add(&too_many_from_address, 1);
        client_kick(from, SESSION__KICKED__REASON__TOO_MANY_CONNECTIONS, address_is_full);
    }
    return header.size_bytes;
}
