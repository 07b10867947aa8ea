/* The HTTP port of every process: /healthz, /readyz and /metrics for anyone, and all else for its owner. */
#ifndef TY_NET_ADMIN_H
#define TY_NET_ADMIN_H

#include "net/http_server.h"

/* To answer later, copy it: the copy may only be given to ty_admin_port_reply. */
typedef struct ty_admin_request {
    ty_http_server *server;
    ty_http_exchange exchange;
    const ty_http_request *http;
    const char *path, *query; /* as they were sent, without the "?" */
    bool is_post;             /* else it is a GET or a HEAD */
} ty_admin_request;

typedef struct ty_admin_port_desc {
    const char *host;
    unsigned port;
    const char *(*unhealthy)(void *data); /* why the process should be restarted, or NULL */
    const char *(*unready)(void *data);   /* why it should get no work, or NULL */

    /* A whole request of bounded size, borrowed for the call. It must be answered, now or later. */
    void (*requested)(ty_admin_request *request, void *data);
    void *data;
} ty_admin_port_desc;

typedef struct ty_admin_port ty_admin_port;

/* It lasts as long as the process. */
ty_admin_port *ty_admin_port_create(ty_loop *loop, const ty_admin_port_desc *desc, ty_error *error);
unsigned ty_admin_port_number(const ty_admin_port *admin);

typedef struct ty_admin_reply {
    unsigned code;
    const char *content_type;
    const char *header; /* one more, or NULL */
    const ty_buf *body;
} ty_admin_reply;

void ty_admin_port_reply(const ty_admin_request *request, const ty_admin_reply *reply);

/* Whether every reply has been written. */
bool ty_admin_port_is_idle(const ty_admin_port *admin);

#endif
