/* Which fields are never shown to people. */
#ifndef TY_WIRE_SECRETS_H
#define TY_WIRE_SECRETS_H

#include <stdbool.h>

#define TY_MASK "***"

enum {
    TY_FIELD_FLAG_SECRET = 1 << 16, /* beside protobuf-c's own flags of a field: JSON has TY_MASK for its value */
};

/* Whether a field's name holds "password", "passphrase", "token", "ticket", "secret" or "key", in any letter case. */
bool ty_secrets_include(const char *field_name);

#endif
