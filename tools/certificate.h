/* A self-signed certificate for development, which only those who are given it trust. */
#ifndef TY_TOOLS_CERTIFICATE_H
#define TY_TOOLS_CERTIFICATE_H

#include "base/error.h"

#define TY_DEVELOPMENT_CERTIFICATE "development.crt"
#define TY_DEVELOPMENT_KEY "development.key"

/* Makes both files in `dir`, for this machine's loopback names and for `hosts`, which ends with NULL. A pair that is
 * there is kept if it names them all and lasts another month. Only the owner can read the key. Processes that call
 * this together end up with one pair. */
ty_status ty_certificate_ensure(const char *dir, char *const *hosts, ty_error *error);

#endif
