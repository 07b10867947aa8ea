/* One connection to a gateway. A transport only moves the bytes of frames; the session is the same over all. */
#ifndef TY_CLIENT_CONNECTION_H
#define TY_CLIENT_CONNECTION_H

#include "client/endpoints.h"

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
