/* Turns a server's name into one numeric address without blocking, which neither hiredis nor libpq can do. */
#ifndef TY_NET_RESOLVER_H
#define TY_NET_RESOLVER_H

#include "net/loop.h"

/* Embedded in its owner, which sets `loop` and `found` and leaves the rest zeroed. */
typedef struct ty_resolver {
    ty_loop *loop;

    /* Either `address` is set, or `problem`. It may run inside ty_resolver_start. */
    void (*found)(struct ty_resolver *resolver, const char *address, const char *problem);

    struct evdns_base *dns; /* only once a host has been a name */
    unsigned attempt;
} ty_resolver;

/* One at a time. Each `attempt` takes the next of the name's addresses. */
void ty_resolver_start(ty_resolver *resolver, const char *host, unsigned attempt);

/* `found` does not run after it. */
void ty_resolver_release(ty_resolver *resolver);

#endif
