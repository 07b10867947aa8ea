/* Calls to persistent entities: roles, zones, and the kinds that modules list under `.kinds`. A call finds its entity
 * on any thread of the cluster, and loads it if need be. It runs at most once. For a message that must arrive, or that
 * carries items, send a parcel. */
#ifndef TYR_CALL_H
#define TYR_CALL_H

#include <tyr/module.h>

/* For a module's `callees`: answers calls with `request_message` to entities of one kind, with
 * `ty_status function(ty_ctx *, const Request *, Reply *)`. It is a handler in every other way, and may wait. Options
 * follow: `.durable = true`, `.creates = true`. */
#define TY_CALLEE(kind_name, function, request_message, reply_message, ...) \
    TY_HANDLER(0, function, request_message, reply_message, .kind = (kind_name), __VA_ARGS__)

typedef struct ty_call_desc {
    ty_ref to;
    const ProtobufCMessage *request; /* copied; up to `limits.message_bytes` */
    ProtobufCMessage *reply;         /* from ty_new, or the handler's own: it is overwritten before `next`. Optional */
    ty_step next;                    /* NULL: nobody waits for the outcome, so any callback may call */
    ty_status (*failed)(ty_ctx *ctx, ty_status why, void *data); /* NULL: the request is refused with the same error */
    void *data;
    uint32_t timeout_ms; /* by default half of `limits.request_ms` */
    uint64_t reserved[4];
} ty_call_desc;

/* With `next` it waits, like ty_sleep. The call leaves after any commit that it follows from. It fails with the
 * callee's refusal; NOT_FOUND if there is no such entity; UNIMPLEMENTED if that has no such callee; UNAVAILABLE if it
 * could not be delivered in time; or OUTCOME_UNKNOWN if no answer came. Two calls to one entity may overtake each
 * other.
 *
 * A durable handler that waits for a call is first saved as begun. If its world dies then, the client's repeat gets
 * OUTCOME_UNKNOWN, and the call is not made twice. */
TY_API ty_status ty_call(ty_ctx *ctx, const ty_call_desc *desc);

/* In a callee: the persistent entity whose code made the call. Otherwise, or if there was none, its kind is "". */
TY_API ty_ref ty_caller(const ty_ctx *ctx);

#endif
