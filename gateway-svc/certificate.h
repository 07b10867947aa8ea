/* The gateway's certificate and key, which follow their files. Only the main thread may call. */
#ifndef TY_GATEWAY_CERTIFICATE_H
#define TY_GATEWAY_CERTIFICATE_H

#include "net/loop.h"
#include "wire/tls.h"

typedef struct certificate certificate;

/* The paths are borrowed for good. NULL on failure. */
certificate *certificate_load(const char *chain_path, const char *key_path, ty_error *error);

/* From now on, files that have changed are loaded again. Bad ones are logged, and leave the last good ones in use. */
void certificate_watch(certificate *watched, ty_loop *loop);

/* The current one, for any thread to use and then release with SSL_CTX_free. */
SSL_CTX *certificate_share(const certificate *shared);

#endif
