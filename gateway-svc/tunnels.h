/* A connection to the tls or the web port. Once its handshakes are over, it carries a client. */
#ifndef TY_GATEWAY_TUNNELS_H
#define TY_GATEWAY_TUNNELS_H

#include "gateway-svc/gateway.h"
#include "wire/tls.h"

typedef struct tunnel_desc {
    int fd;
    origin *origin;       /* NULL if a PROXY header comes first */
    bool is_web;          /* HTTP comes next: inside TLS if the client starts that, and there is a certificate */
    SSL_CTX *certificate; /* may be NULL for the web */
} tunnel_desc;

void tunnels_init(shard *home);

/* Takes over all that is in `desc`, and the 1 that the caller has added to the shard's load. */
void tunnels_add(shard *home, const tunnel_desc *desc);

#endif
