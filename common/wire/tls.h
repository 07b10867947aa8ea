/* TLS 1.2 and 1.3 without I/O: bytes go in, and bytes come out. An idle connection holds no buffer. */
#ifndef TY_WIRE_TLS_H
#define TY_WIRE_TLS_H

#include "base/buf.h"
#include "base/error.h"

#include <openssl/types.h>
#include <stdbool.h>

typedef struct ty_tls ty_tls;

/* A context is what connections share, across threads too. Each gives NULL on failure; release it with SSL_CTX_free.
 * A server's has a chain and its key, from PEM files. A client's trusts a PEM file or, for NULL, nothing yet. */
SSL_CTX *ty_tls_server_context(const char *certificate_path, const char *key_path, ty_error *error);
SSL_CTX *ty_tls_client_context(const char *ca_path, ty_error *error);

ty_tls *ty_tls_accept(SSL_CTX *context);

/* Appends the first flight to `out`. The server must prove to be `host`, a name or an IP address. */
ty_tls *ty_tls_connect(SSL_CTX *context, const char *host, ty_buf *out);
void ty_tls_destroy(ty_tls *tls);

/* Whether the handshake is over, so that bytes may be encoded. */
bool ty_tls_is_ready(const ty_tls *tls);

/* Uses all of `bytes`. Appends what they held to `plain`, and what the peer must be sent to `out`. TY_CANCELLED if the
 * peer has said that it is done; TY_UNAVAILABLE if the connection is broken. */
ty_status ty_tls_decode(ty_tls *tls, const uint8_t *bytes, size_t size_bytes, ty_buf *plain, ty_buf *out,
                        ty_error *error);

/* Neither appends anything once the connection is broken or ended. If the first breaks it, the next decode says so. */
void ty_tls_encode(ty_tls *tls, const uint8_t *bytes, size_t size_bytes, ty_buf *out);
void ty_tls_end(ty_tls *tls, ty_buf *out);

#endif
