/* How the `tyr` command gets at the admin API. */
#ifndef TY_TOOLS_ADMIN_ACCESS_H
#define TY_TOOLS_ADMIN_ACCESS_H

#include "base/error.h"

#include <jansson.h>

/* In the folder of `tyr up`: the development token, and the file of hashes that the services read. */
#define TY_ADMIN_TOKEN_FILE "admin.token"
#define TY_ADMIN_TOKENS_FILE "admin.tokens"

typedef struct ty_admin_access {
    const char *dir;        /* of `tyr up`, or NULL */
    const char *at;         /* HOST:PORT of an admin port. NULL: the first in `dir` that answers */
    const char *token_file; /* NULL: that in `dir`, or else the variable TYR_ADMIN_TOKEN */
} ty_admin_access;

/* Runs a command, and waits for it. `process` may be NULL. The caller releases the answer, which may be
 * a refusal, or NULL if none came. */
ty_status ty_admin_access_call(const ty_admin_access *access, const char *command, const char *process, json_t *request,
                               json_t **answer, ty_error *error);

#endif
