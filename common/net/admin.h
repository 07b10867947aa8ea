/* The HTTP port of every process: /healthz, /readyz and /metrics for anyone, and all else for its owner. */
#ifndef TY_NET_ADMIN_H
#define TY_NET_ADMIN_H

#include "net/port.h"

#include <event2/http.h>

typedef struct evhttp_request ty_admin_request;

typedef struct ty_admin_port_desc {
    const char *host;
    unsigned port;
    const char *(*unhealthy)(void *data); /* why the process should be restarted, or NULL */
    const char *(*unready)(void *data);   /* why it should get no work, or NULL */

    /* A whole request of bounded size. It must be answered, now or later, and lasts until then. */
    void (*requested)(ty_admin_request *request, void *data);
    void *data;
} ty_admin_port_desc;

typedef struct ty_admin_port ty_admin_port;

/* It lasts as long as the process. */
ty_admin_port *ty_admin_port_create(ty_loop *loop, const ty_admin_port_desc *desc, ty_error *error);
unsigned ty_admin_port_number(const ty_admin_port *admin);

/* Sends the request's output buffer, and ends its connection. */
void ty_admin_port_reply(struct evhttp_request *request, int code, const char *content_type);

/* Whether every reply has been written. */
bool ty_admin_port_is_idle(const ty_admin_port *admin);

#endif
