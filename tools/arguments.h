/* Command-line arguments that several commands share. */
#ifndef TY_TOOLS_ARGUMENTS_H
#define TY_TOOLS_ARGUMENTS_H

#include "base/buf.h"
#include "base/error.h"

#define TY_DEFAULT_GATEWAY "127.0.0.1:7000"

/* For the ':' or '?' that getopt_long has just returned, given an option string that starts with ':'. */
ty_status ty_argument_refuse(int letter, char **argv, ty_error *error);

/* `option` is its name, for the error. Seconds may have a fraction. */
ty_status ty_argument_number(const char *option, const char *text, uint32_t least, uint32_t most, uint32_t *number,
                             ty_error *error);
ty_status ty_argument_seconds(const char *option, const char *text, uint32_t *duration_ms, ty_error *error);

/* What --gateway and --dir have named. Zeroed, it is empty. */
typedef struct ty_gateways {
    char **addresses;
    size_t count;
} ty_gateways;

void ty_gateways_add(ty_gateways *gateways, const char *address);

/* Adds those of the cluster that `tyr up` runs in `dir`. */
ty_status ty_gateways_find(ty_gateways *gateways, const char *dir, ty_error *error);

/* The list for a ty_client_desc, turned to start at `first` modulo their count; TY_DEFAULT_GATEWAY if there are none.
 * Free it. */
char *ty_gateways_join(const ty_gateways *gateways, size_t first);
void ty_gateways_release(ty_gateways *gateways);

#endif
