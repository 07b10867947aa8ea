/* One connection to a gateway. A transport only moves the bytes of frames; the session is the same over all. */
#ifndef TY_CLIENT_CONNECTION_H
#define TY_CLIENT_CONNECTION_H

#include "base/arena.h"
#include "client/system.h"

#include <openssl/types.h>

typedef struct ty_client_transport ty_client_transport;

typedef struct ty_client_endpoint {
    const ty_client_transport *transport;
    const char *label;     /* as the game wrote it */
    const char *authority; /* its HOST:PORT */
    const char *host;      /* without brackets */
    const char *path;
    SSL_CTX *trust; /* the roots, if the transport needs them */
    ty_client_address address;
} ty_client_endpoint;

/* Zeroed, it is empty. */
typedef struct ty_client_endpoints {
    ty_client_endpoint *all;
    size_t count;
    SSL_CTX *trust;
    ty_arena text;
} ty_client_endpoints;

/* Adds every address of every [SCHEME://]HOST:PORT in a list with commas. A name that does not resolve is passed over,
 * as long as another does. Without a `ca_file`, the system's roots are trusted. */
ty_status ty_client_endpoints_resolve(ty_client_endpoints *endpoints, const char *list, const char *ca_file,
                                      ty_error *error);
void ty_client_endpoints_release(ty_client_endpoints *endpoints);

/* Zeroed, it is closed. It may be opened again after each close. */
typedef struct ty_client_connection {
    const ty_client_endpoint *endpoint; /* NULL while it is closed */
    uint64_t now_ms;                    /* the caller keeps it current */
    uint32_t timeout_ms;                /* the caller sets it: as in ty_client_desc */
    bool avoids_udp;                    /* outlasts a close: the next connection is to stay on TLS */
    void *state;                        /* the transport's */

    /* The transport keeps these current. */
    intptr_t socket;
    uint32_t generation;  /* raised for each new socket */
    uint64_t deadline_ms; /* when `read` and `write` are due even if nothing happens; UINT64_MAX: never */
    bool wants_write;     /* they are due once the socket is writable */
    bool has_more;        /* the last `read` may have left bytes in the socket */

    ty_buf input; /* it appends, and the caller consumes */
} ty_client_connection;

/* No call blocks. After a failure the caller closes the connection; TY_UNAVAILABLE is worth another attempt. */
struct ty_client_transport {
    const char *scheme;

    /* Starts to connect. `close` follows even if this fails. */
    ty_status (*open)(ty_client_connection *connection, ty_error *error);

    /* Takes in what has arrived, if anything. The end of the stream is a failure, of a call that appends nothing. */
    ty_status (*read)(ty_client_connection *connection, ty_error *error);

    /* Consumes what it can of `output`, which may be empty: it is called at the end of every round of polls. */
    ty_status (*write)(ty_client_connection *connection, ty_buf *output, ty_error *error);

    /* Frees `state`. The socket is closed after it. Optional. */
    void (*close)(ty_client_connection *connection);

    bool needs_trust;
    bool is_web; /* so its address may have a path, and leave out the port */
};

extern const ty_client_transport ty_client_tcp, ty_client_tls, ty_client_ws, ty_client_wss, ty_client_udp;

/* `endpoint` is borrowed until the close, which must follow a failure too. */
ty_status ty_client_connection_open(ty_client_connection *connection, const ty_client_endpoint *endpoint,
                                    ty_error *error);
void ty_client_connection_close(ty_client_connection *connection);

#endif
