/* The HTTP port of every process: /healthz, /readyz and /metrics. */
#ifndef TY_NET_ADMIN_H
#define TY_NET_ADMIN_H

#include "net/port.h"

typedef struct ty_admin_desc {
    const char *host;
    unsigned port;
    const char *(*unready)(void *data); /* why the process should get no work, or NULL */
    void *data;
} ty_admin_desc;

typedef struct ty_admin ty_admin;

/* It lasts as long as the process. */
ty_admin *ty_admin_create(ty_loop *loop, const ty_admin_desc *desc, ty_error *error);
unsigned ty_admin_port(const ty_admin *admin);

#endif
