/* The options that say where a client connects. */
#ifndef TY_TOOLS_GATEWAYS_H
#define TY_TOOLS_GATEWAYS_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

#define TY_DEFAULT_GATEWAY "127.0.0.1:7000"

/* For a command's usage and its table. ty_gateways_take reads them. */
#define TY_GATEWAYS_USAGE                                                                             \
    "Where to connect:\n"                                                                             \
    "  --gateway ADDRESS  HOST:PORT, perhaps after tls://, ws://, wss:// or udp://; may be repeated " \
    "(default " TY_DEFAULT_GATEWAY ")\n"                                                              \
    "  --dir DIR          the cluster that tyr up runs there, with its development certificate\n"     \
    "  --transport NAME   with --dir: tcp, tls, ws, wss or udp (default: $TYR_TRANSPORT, else tcp)\n" \
    "  --ca-file FILE     the roots to trust, in place of the system's\n"
// clang-format off
#define TY_GATEWAYS_OPTIONS \
    {"gateway", required_argument, NULL, 'g'}, {"dir", required_argument, NULL, 'd'}, \
    {"transport", required_argument, NULL, 'T'}, {"ca-file", required_argument, NULL, 'A'}
// clang-format on

/* What those options have named. Zeroed, it is empty. */
typedef struct ty_gateways {
    char **addresses;
    size_t count;
    const char *dir, *transport;
    char *ca_file;
} ty_gateways;

/* False if the option that ty_argument_next has just returned is none of those. */
bool ty_gateways_take(ty_gateways *gateways, int letter);

void ty_gateways_add(ty_gateways *gateways, const char *address);

/* After the last option: adds those of the cluster that `tyr up` runs in `dir`, if one was given. */
ty_status ty_gateways_find(ty_gateways *gateways, ty_error *error);

/* The list for a ty_client_desc, turned to start at `first` modulo their count; TY_DEFAULT_GATEWAY if there are none.
 * Free it. */
char *ty_gateways_join(const ty_gateways *gateways, size_t first);
void ty_gateways_release(ty_gateways *gateways);

#endif
