/* An entity's items and their ledger. Counted items and the ledger change in place, and a step keeps a list of what it
 * replaced; unique items are an own part, which a step edits as it does a module's state. */
#ifndef TY_RUNTIME_ITEMS_H
#define TY_RUNTIME_ITEMS_H

#include "runtime/saved.h"
#include "storage.pb-c.h"

typedef struct ty_item_change ty_item_change;

/* items.c */
ty_status ty_items_load(ty_holdings *holdings, const ty_bytes *part);
void ty_items_collect(ty_saved *saved, ty_draft *draft, uint32_t ledger_entries);

/* Undoes the step's changes since `ctx->item_changes` was `mark`. */
void ty_items_undo(ty_ctx *ctx, ty_item_change *mark);
void ty_items_note_changes(const ty_ctx *ctx);

/* A parcel is about to be added to the outbox of ty_self, which is undone with the items. */
void ty_items_note_posting(ty_ctx *ctx);

/* Refuses unless ty_self is persistent, and its ledger has room. */
ty_status ty_items_check_room(ty_ctx *ctx);

/* Gives or takes counted items, or enters a unique one in the ledger. */
ty_status ty_items_change(ty_ctx *ctx, ty_stack stack, bool gives, const char *counterpart);
void ty_items_enter_unique(ty_ctx *ctx, const Storage__Unique *unique, int amount, const char *counterpart);

/* goods.c: what changes hands is a parcel on the way, even between two entities of one step. */

/* Fills in a parcel's items from those of ty_self, and changes nothing. */
ty_status ty_goods_describe(ty_ctx *ctx, const ty_goods *goods, Storage__Parcel *parcel);

/* Each either does all, or refuses and changes nothing. The first takes a parcel that has just been described. */
ty_status ty_goods_take(ty_ctx *ctx, const Storage__Parcel *parcel, const char *to);
ty_status ty_goods_give(ty_ctx *ctx, const Storage__Parcel *parcel, const char *from);

/* For one from the store: whether it can be opened and returned. */
bool ty_parcel_is_sound(const Storage__Parcel *parcel);

/* An id for a unique item or a parcel. */
uint64_t ty_goods_new_id(void);

/* To and from the public forms, in the context's memory. A NULL message is NULL. */
Storage__Packed *ty_goods_pack(ty_ctx *ctx, const ProtobufCMessage *message);
ty_any ty_goods_view_packed(const Storage__Packed *packed);
const ty_unique *ty_goods_view_uniques(ty_ctx *ctx, Storage__Unique *const *uniques, size_t count);

#endif
