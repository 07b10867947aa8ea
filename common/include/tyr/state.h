/* What is saved with ty_self, where that is a persistent entity: each module's state, and the items. */
#ifndef TYR_STATE_H
#define TYR_STATE_H

#include <tyr/entity.h>

/* The kind and id of that entity, to give to others as an address. The kind is "" if there is none. */
TY_API ty_ref ty_self_ref(const ty_ctx *ctx);

/* The state that a module declares as `.saved`, valid until the running callback returns. NULL if ty_self has none.
 *
 * ty_edit gives the same message for changing, and has it saved. Point its fields at any memory that lasts until the
 * callback returns (ty_alloc, the request, a literal): Tyr then takes a copy, and frees nothing of yours. Fields that
 * this build does not know are kept. If it grows past `limits.state_bytes` the request is refused, and all that
 * the callback changed is undone. */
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

/* How many of an item are held, without its unique ones and those in parcels. 0 outside a persistent entity. */
TY_API uint64_t ty_items_count(const ty_ctx *ctx, uint32_t item);

/* Make and consume items. Each change enters the ledger, with the name of the request, or else of the module, as its
 * reason, and the module as its counterpart. A refusal changes nothing: INVALID_ARGUMENT for item 0,
 * FAILED_PRECONDITION for too few, OUT_OF_RANGE past INT64_MAX. */
TY_API ty_status ty_items_give(ty_ctx *ctx, uint32_t item, uint64_t count);
TY_API ty_status ty_items_take(ty_ctx *ctx, uint32_t item, uint64_t count);

/* A message of the game's, as Tyr stores it. */
typedef struct ty_any {
    const char *type; /* its full name, or "" for no message */
    const uint8_t *bytes;
    size_t size_bytes;
} ty_any;

/* A copy of it in the context's memory, or NULL if it is of another type. */
#define ty_unpack(ctx, any, message) ((TY_TYPE(message) *)ty_unpack_of(ctx, any, &message##__descriptor))
TY_API void *ty_unpack_of(ty_ctx *ctx, const ty_any *any, const ProtobufCMessageDescriptor *type);

/* A unique item has exactly one holder. It is no part of the stack of its `item`. */
typedef struct ty_unique {
    uint64_t id; /* never 0 */
    uint32_t item;
    uint64_t revision; /* rises whenever it changes hands, or its attributes change */
    ty_any attributes;
    uint64_t reserved[2];
} ty_unique;

/* Copies in the context's memory: of all in the order of their coming, or of one, which is NULL unless it is held. */
TY_API const ty_unique *ty_uniques(ty_ctx *ctx, size_t *count);
TY_API const ty_unique *ty_unique_find(ty_ctx *ctx, uint64_t id);

/* How many unique items are held. */
TY_API size_t ty_uniques_count(ty_ctx *ctx);

/* The first makes a unique item and writes its id to `*id`, the second replaces its attributes, and the third ends it.
 * They enter the ledger as counted items do, and an entity's unique items together are bounded like one module's
 * state. `attributes` is copied; it and `id` may be NULL. INVALID_ARGUMENT for item 0, NOT_FOUND unless it is held. */
TY_API ty_status ty_unique_create(ty_ctx *ctx, uint32_t item, const ProtobufCMessage *attributes, uint64_t *id);
TY_API ty_status ty_unique_change(ty_ctx *ctx, uint64_t id, const ProtobufCMessage *attributes);
TY_API ty_status ty_unique_destroy(ty_ctx *ctx, uint64_t id);

enum {
    TY_MAX_GOODS = 256,
};

/* Items that change hands together: up to TY_MAX_GOODS stacks, of which an empty one is ignored, and as many ids. */
typedef struct ty_goods {
    const ty_stack *stacks;
    size_t stack_count;
    const uint64_t *uniques;
    size_t unique_count;
    uint64_t reserved[2];
} ty_goods;

/* Moves goods from ty_self to another persistent entity of this thread, with each as the other's counterpart in the
 * ledger. It refuses as ty_as and the functions above do, or with INVALID_ARGUMENT, and then nothing has moved. */
TY_API ty_status ty_items_move(ty_ctx *ctx, ty_entity to, const ty_goods *goods);

#endif
