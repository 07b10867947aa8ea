/* What is saved with ty_self, where that is a role or a zone: each module's state, and the items. */
#ifndef TYR_STATE_H
#define TYR_STATE_H

#include <tyr/context.h>

/* The state that a module declares as `.saved`, valid until the running callback returns. NULL if ty_self has none.
 *
 * ty_edit gives the same message for changing, and has it saved. Point its fields at any memory that lasts until the
 * callback returns (ty_alloc, the request, a literal): Tyr then takes a copy, and frees nothing of yours. Fields that
 * this build does not know are kept. Past `limits.state_bytes` the request is refused, and all that the callback
 * changed is undone. */
#define ty_read(ctx, message) ((const TY_TYPE(message) *)ty_read_of(ctx, &message##__descriptor))
#define ty_edit(ctx, message) ((TY_TYPE(message) *)ty_edit_of(ctx, &message##__descriptor))
TY_API const void *ty_read_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);
TY_API void *ty_edit_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type);

/* Has the `save` hooks run within `world.save_ms`. Call it when state that lives in a component has changed. */
TY_API void ty_save_soon(ty_ctx *ctx);

typedef struct ty_stack {
    uint32_t item;
    uint64_t count; /* from 1 to INT64_MAX */
} ty_stack;

/* The stacks in order of item, valid until the items change. */
TY_API const ty_stack *ty_items(const ty_ctx *ctx, size_t *count);
TY_API uint64_t ty_items_count(const ty_ctx *ctx, uint32_t item);

/* Each change enters the ledger, with the name of the request, or else of the module, as its reason, and the
 * module as its counterpart. A refusal changes
 * nothing: INVALID_ARGUMENT for item 0, FAILED_PRECONDITION for too few, OUT_OF_RANGE past INT64_MAX. */
TY_API ty_status ty_items_give(ty_ctx *ctx, uint32_t item, uint64_t count);
TY_API ty_status ty_items_take(ty_ctx *ctx, uint32_t item, uint64_t count);

#endif
