#include "net/port.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <errno.h>
#include <event2/listener.h>
#include <netinet/tcp.h>

enum {
    BACKLOG = 65535, /* the kernel lowers it to net.core.somaxconn */
    RETRY_MS = 100,
};

TY_REFUSALS(accept_failures, "descriptors");

static void on_accepted(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *from, int size, void *data)
{
    (void)socket;
    ty_port *port = data;
    ty_address peer = {0};
    memcpy(&peer, from, TY_MIN((size_t)size, sizeof peer));
    port->desc.accepted(fd, &peer, port->desc.data);
}

/* Out of descriptors, the port stays readable, and the loop would spin. */
static void on_accept_failed(struct evconnlistener *socket, void *data)
{
    static uint64_t warned_ms;
    ty_port *port = data;
    if (!warned_ms || ty_clock_ms() - warned_ms > 10000) {
        TY_WARN("cannot accept on port %u: %s", port->number, strerror(errno));
        warned_ms = ty_clock_ms();
    }
    ty_metric_add(&accept_failures, 1);
    evconnlistener_disable(socket);
    ty_alarm_set(&port->retry, RETRY_MS);
}

static void accept_again(ty_alarm *alarm)
{
    evconnlistener_enable(TY_OWNER(alarm, ty_port, retry)->socket);
}

ty_port *ty_port_create(ty_loop *loop, const ty_port_desc *desc, ty_error *error)
{
    ty_address address;
    if (!ty_address_parse(desc->host, desc->port, &address)) {
        ty_fail(error, TY_INVALID_ARGUMENT, "cannot listen on %s: it is not an IP address", desc->host);
        return NULL;
    }
    ty_port *port = TY_NEW(ty_port);
    port->desc = *desc;
    socklen_t size = ty_address_size(&address);
    port->socket = evconnlistener_new_bind(loop->base, on_accepted, port,
                                           LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
                                           &address.any, (int)size);
    if (!port->socket) {
        ty_fail(error, TY_UNAVAILABLE, "cannot listen on %s port %u: %s", desc->host, desc->port, strerror(errno));
        free(port);
        return NULL;
    }
    int fd = evconnlistener_get_fd(port->socket);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* accepted sockets inherit it */
    getsockname(fd, &address.any, &size);
    port->number = ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
    evconnlistener_set_error_cb(port->socket, on_accept_failed);
    ty_alarm_init(&port->retry, loop, accept_again);
    return port;
}

void ty_port_destroy(ty_port *port)
{
    ty_alarm_cancel(&port->retry);
    evconnlistener_free(port->socket);
    free(port);
}
