/* A listening TCP port. All ports belong to the main thread. */
#ifndef TY_NET_PORT_H
#define TY_NET_PORT_H

#include "base/error.h"
#include "net/address.h"
#include "net/loop.h"

typedef struct ty_port_desc {
    const char *host;
    unsigned port;
    void (*accepted)(int fd, const ty_address *peer, void *data); /* takes a non-blocking descriptor */
    void *data;
} ty_port_desc;

typedef struct ty_port {
    struct evconnlistener *socket;
    unsigned number; /* the one that was picked, if 0 was asked for */
    ty_port_desc desc;
    ty_alarm retry;
} ty_port;

ty_port *ty_port_create(ty_loop *loop, const ty_port_desc *desc, ty_error *error);
void ty_port_destroy(ty_port *port);

#endif
