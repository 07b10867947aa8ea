/* Commands in Redis's own encoding, and the parts of its replies. No I/O. */
#ifndef TY_CLUSTER_RESP_H
#define TY_CLUSTER_RESP_H

#include "base/buf.h"

#include <hiredis/hiredis.h>

/* The arguments of a command. Zeroed, there are none. */
typedef struct ty_args {
    ty_buf encoded;
    size_t count;
} ty_args;

void ty_args_bytes(ty_args *args, const void *bytes, size_t size_bytes);
void ty_args_text(ty_args *args, const char *text);
void ty_args_number(ty_args *args, uint64_t number);

/* Writes up to 20 decimal digits, the last just before `end`, and returns how many. */
size_t ty_digits_write_before(uint64_t number, char *end);

/* A head is a value's first line: its kind, such as '*' for an array, and a number. */
void ty_resp_write_head(ty_buf *out, char kind, uint64_t number);
void ty_resp_write_string(ty_buf *out, const void *bytes, size_t size_bytes);

/* The command that starts with `words`, and goes on with `args`. */
void ty_resp_write_command(ty_buf *out, const char *const *words, size_t count, const ty_args *args);

/* Element `index` of an array, or a nil reply if there is no such thing. */
const redisReply *ty_reply_at(const redisReply *array, size_t index);

/* An integer, or the number in a string. Else 0. */
uint64_t ty_reply_number(const redisReply *reply);

#endif
