/* The gateways that a game has named: for each, a transport, an address, and whom to trust. */
#ifndef TY_CLIENT_ENDPOINTS_H
#define TY_CLIENT_ENDPOINTS_H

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

#endif
