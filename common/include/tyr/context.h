/* The context: what Tyr passes to every function of a module. It stands for one request, or one call of a hook, timer
 * or component, on the thread that owns the entity. Nothing here blocks or locks. */
#ifndef TYR_CONTEXT_H
#define TYR_CONTEXT_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tyr/log.h>
#include <tyr/status.h>

typedef struct ty_ctx ty_ctx;

/* Macros name a protobuf message by the lower-case prefix of its generated functions: `shop__buy` for Shop__Buy.
 * A message that is nested in another has no such functions; pass its descriptor to the macro's `_of` function. */
#define TY_TYPE(message) __typeof__(*message##__unpack(NULL, 0, NULL))

/* A list for a descriptor's field: `.handlers = TY_LIST(TY_HANDLER(…), TY_HANDLER(…))`. */
#define TY_LIST(...) ((const void *const[]){__VA_ARGS__, NULL})
typedef const void *const *ty_list;

/* The account and the role on whose behalf this runs, or 0. */
TY_API uint64_t ty_user(const ty_ctx *ctx);
TY_API uint64_t ty_role(const ty_ctx *ctx);

typedef enum ty_encryption {
    TY_ENCRYPTION_NONE = 0,
    TY_ENCRYPTION_TLS = 1,
    TY_ENCRYPTION_SEALED = 2, /* a datagram of a UDP circuit */
} ty_encryption;

/* How this request reached the gateway, which a client cannot forge. TY_ENCRYPTION_NONE outside a client's request. */
TY_API ty_encryption ty_request_encryption(const ty_ctx *ctx);

/* The name of this process, and the number of this thread in it, from 0. */
TY_API const char *ty_process_name(const ty_ctx *ctx);
TY_API unsigned ty_thread(const ty_ctx *ctx);

/* A module's own settings, which live as long as any entity or request does. NULL unless a module has that type as its
 * `.settings`. */
#define ty_module_settings(ctx, message) ((const TY_TYPE(message) *)ty_module_settings_of(ctx, &message##__descriptor))
TY_API const void *ty_module_settings_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type);

/* Memory that lives until the request is answered, or the hook returns. It is zeroed, and never NULL. */
TY_API void *ty_alloc(ty_ctx *ctx, size_t count, size_t size_bytes);

/* Formats as printf does, into that same memory. Never NULL. */
TY_API char *ty_format(ty_ctx *ctx, const char *format, ...) TY_PRINTF(2, 3);

/* A message with every field at its default, in that same memory. */
#define ty_new(ctx, message) ((TY_TYPE(message) *)ty_new_of(ctx, &message##__descriptor))
TY_API void *ty_new_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);

/* Adds one element to a repeated field of a message that lives in that same memory, and evaluates to it:
 *     TY_APPEND(ctx, reply, items) = ty_new(ctx, bag__stack); */
#define TY_APPEND(ctx, owner, field)                                                                           \
    (*((owner)->field = ty_grow(ctx, (owner)->field, (owner)->n_##field, sizeof(__typeof__(*(owner)->field))), \
       &(owner)->field[(owner)->n_##field++]))

/* For TY_APPEND: the `count` elements with room for one more, in place or as a copy, in amortised constant time. */
TY_API void *ty_grow(ty_ctx *ctx, void *elements, size_t count, size_t size_bytes);

/* From 1 to 2^53, which JavaScript's numbers hold, and not to be guessed: for a new user, role or instance. Whether it
 * is free is the caller's to find out. */
TY_API uint64_t ty_random_id(void);

/* Notes the text that the client gets with `status`, and returns `status`: `return ty_refuse(ctx, …);`. */
TY_API ty_status ty_refuse(ty_ctx *ctx, ty_status status, const char *format, ...) TY_PRINTF(3, 4);

/* For a module's own bugs: unless `condition` holds, logs it with user, role, module and opcode, and returns
 * TY_INTERNAL from the calling function. Only this request ends. */
#define TY_CHECK(ctx, condition)                                         \
    do {                                                                 \
        if (!(condition))                                                \
            return ty_check_failed(ctx, #condition, __FILE__, __LINE__); \
    } while (0)

/* For TY_CHECK: writes its line to the log, and returns TY_INTERNAL. */
TY_API ty_status ty_check_failed(ty_ctx *ctx, const char *condition, const char *file, int line);

/* Writes one line, with user, role, module and opcode. */
TY_API void ty_log(const ty_ctx *ctx, ty_log_level level, const char *format, ...) TY_PRINTF(3, 4);

/* Runs every module's listeners for this type of message, now, inside this request and in the order of the YAML's list.
 * Stops at the first one that refuses, and returns its status. */
TY_API ty_status ty_emit(ty_ctx *ctx, const ProtobufCMessage *event);

/* The table that a loaded module offers under `name`, or NULL. Look it up at each use, and do not keep it. */
TY_API const void *ty_interface(const ty_ctx *ctx, const char *name);

/* Waiting. A handler that must wait returns the result of one of the functions that take a `next` step:
 *
 *     return ty_sleep(ctx, 500, finish, reply);
 *
 * The step runs later on the same thread, and may wait again. What the last one returns answers the request. The
 * request, the reply and all from ty_alloc stay valid meanwhile; saved state and components must be looked up again.
 * No step runs after a wait has failed (the request is refused), after the entity is gone, or after
 * `limits.request_ms` (it is answered with OUTCOME_UNKNOWN). Only handlers may wait, and a durable one may change
 * state only in its last step. */
typedef ty_status (*ty_step)(ty_ctx *ctx, void *data);

/* A last step with nothing left to do: it returns TY_OK. */
TY_API ty_status ty_done(ty_ctx *ctx, void *data);

/* Waits for `duration_ms`, and at least 1, on the monotonic clock. The entity runs other code meanwhile. */
TY_API ty_status ty_sleep(ty_ctx *ctx, uint32_t duration_ms, ty_step next, void *data);

/* Runs `job` on a worker thread, where it may be slow, but may call nothing of Tyr's and touch only `data`. Refuses
 * with RESOURCE_EXHAUSTED when `limits.queued_jobs` are waiting, or when it has waited half of `limits.request_ms`. */
TY_API ty_status ty_work(ty_ctx *ctx, void (*job)(void *data), ty_step next, void *data);

#endif
