/* The named tokens of the admin API. Their file has a line "NAME read|full HASH" for each, and never a token. */
#ifndef TY_ADMIN_TOKENS_H
#define TY_ADMIN_TOKENS_H

#include "base/error.h"

#include <stdbool.h>

typedef struct ty_operator {
    char name[64];
    bool full; /* else it may only read */
} ty_operator;

typedef struct ty_admin_token {
    char text[80];
} ty_admin_token;

/* Reads the file anew, so that a change holds at once. TY_UNAUTHENTICATED if `token` is not in it, and
 * TY_FAILED_PRECONDITION, naming the line, if it is damaged. A file that does not exist has no tokens. */
ty_status ty_tokens_find(const char *path, const char *token, ty_operator *found, ty_error *error);

/* Makes a token, and appends its line. A new file is only its owner's. TY_ALREADY_EXISTS if the name is taken. */
ty_status ty_tokens_add(const char *path, const char *name, bool full, ty_admin_token *token, ty_error *error);

#endif
