/* For modules of the login service, and of a game's own services. It keeps nothing between requests: what lasts is in
 * records. A function that takes a `next` step waits, as context.h describes. */
#ifndef TYR_LOGIN_H
#define TYR_LOGIN_H

#include <tyr/context.h>

/* The client's IPv4 address, or its IPv6 /64, as text. "" outside a client's request. */
TY_API const char *ty_client_address(const ty_ctx *ctx);

/* A protobuf message in the store, under a key of a module's choosing. It lives in the request's memory. */
typedef struct ty_record {
    void *value; /* NULL while the store has none, or nothing was read */
} ty_record;

/* A record for that key, which is copied. It does not reach the store. All modules share the keys, so start yours with
 * the module's id. Never NULL. */
#define ty_record_at(ctx, key, message) ty_record_at_of(ctx, key, &message##__descriptor)
TY_API ty_record *ty_record_at_of(ty_ctx *ctx, const char *key, const ProtobufCMessageDescriptor *type);

/* Fills `value`. Refuses with DATA_LOSS if what is stored does not decode, or is of a newer format. */
TY_API ty_status ty_record_read(ty_ctx *ctx, ty_record *record, ty_step next, void *data);

typedef struct ty_write_desc {
    ty_record *const *records;
    size_t count;
    ty_step next;     /* all are on disk */
    ty_step conflict; /* none was written: one has changed since it was read, or exists though it was not read */
    void *data;
    bool only_with_session; /* they are erased again if the client is gone before this request's token reaches it */
    uint64_t reserved[2];
} ty_write_desc;

/* Writes the `value` of each record, all or none; a NULL value erases it. INVALID_ARGUMENT for a key of more than
 * 1,024 bytes, RESOURCE_EXHAUSTED for a value past `limits.state_bytes`. */
TY_API ty_status ty_records_write(ty_ctx *ctx, const ty_write_desc *desc);

/* The record of a new role of ty_user, to be written. A world fills it when the role first enters. */
TY_API ty_record *ty_role_record(ty_ctx *ctx, uint64_t role, const char *name);

/* Call it before making an account: it refuses with FAILED_PRECONDITION while the door is closed. A client's request
 * that has passed is not stopped by a door that closes behind it. */
TY_API ty_status ty_door_pass(ty_ctx *ctx, ty_step next, void *data);

typedef struct ty_session_desc {
    uint64_t *user;     /* the account; with `renews`, set to the token's */
    char **token;       /* set to the new token */
    const char *renews; /* a token that must be alive, else UNAUTHENTICATED. Its permissions carry over */
    uint64_t reserved[4];
} ty_session_desc;

/* Logs the client in, ends the account's older session, and answers the request. It is a handler's last step.
 * Unless it renews, it refuses a banned account with PERMISSION_DENIED, and any but staff with FAILED_PRECONDITION
 * while the door is closed. `user` and `token` must last until the answer. */
TY_API ty_status ty_session_open(ty_ctx *ctx, const ty_session_desc *desc);

/* Slows down repeated attempts at one thing, across all login processes. */
typedef struct ty_throttle {
    const char *key;
    uint32_t free_attempts; /* after these, each attempt must wait twice as long as the last, from one second */
    uint32_t longest_wait_s;
    uint64_t reserved[2];
} ty_throttle;

/* Counts an attempt on each throttle, or counts none and refuses with RESOURCE_EXHAUSTED, saying how long to wait.
 * It is taken back if the request then fails because the server is busy or away. The keys must last until then. */
TY_API ty_status ty_throttle_attempt(ty_ctx *ctx, const ty_throttle *throttles, size_t count, ty_step next, void *data);

/* Forgets the attempts, after one has succeeded. Does not wait. */
TY_API void ty_throttle_clear(ty_ctx *ctx, const ty_throttle *throttles, size_t count);

#endif
