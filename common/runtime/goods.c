/* Unique items, and goods that change hands. */
#include "runtime/items.h"

#include "runtime/step.h"
#include "wire/body.h"

#include <inttypes.h>
#include <sodium.h>

/* Each thread counts on from a random start. Two runs meet far more rarely than two random numbers would. */
uint64_t ty_goods_new_id(void)
{
    static _Thread_local uint64_t id;
    if (!id)
        randombytes_buf(&id, sizeof id);
    id += id == UINT64_MAX ? 2 : 1;
    return id;
}

bool ty_parcel_is_sound(const Storage__Parcel *parcel)
{
    return parcel->n_items == parcel->n_counts &&
           strlen(parcel->from_kind) + sizeof ":18446744073709551615" <= TY_KEY_BYTES;
}

Storage__Packed *ty_goods_pack(ty_ctx *ctx, const ProtobufCMessage *message)
{
    if (!message)
        return NULL;
    Storage__Packed *packed = ty_new(ctx, storage__packed);
    packed->type = (char *)message->descriptor->name;
    packed->value.data = ty_arena_alloc(&ctx->arena, protobuf_c_message_get_packed_size(message));
    packed->value.len = protobuf_c_message_pack(message, packed->value.data);
    return packed;
}

ty_any ty_goods_view_packed(const Storage__Packed *packed)
{
    return packed ? (ty_any){packed->type, packed->value.data, packed->value.len} : (ty_any){.type = ""};
}

void *ty_unpack_of(ty_ctx *ctx, const ty_any *any, const ProtobufCMessageDescriptor *type)
{
    return strcmp(any->type, type->name) == 0 ? ty_body_unpack(type, any->bytes, any->size_bytes, &ctx->arena) : NULL;
}

const ty_unique *ty_goods_view_uniques(ty_ctx *ctx, Storage__Unique *const *uniques, size_t count)
{
    ty_unique *views = ty_alloc(ctx, count, sizeof *views);
    for (size_t i = 0; i < count; i++)
        views[i] = (ty_unique){uniques[i]->id, uniques[i]->item, uniques[i]->revision,
                               ty_goods_view_packed(uniques[i]->attributes)};
    return views;
}

size_t ty_uniques_count(ty_ctx *ctx)
{
    return ctx->saved ? ((const Storage__Uniques *)ty_saved_open_own(ctx, TY_OWN_UNIQUES, false))->n_uniques : 0;
}

const ty_unique *ty_uniques(ty_ctx *ctx, size_t *count)
{
    const Storage__Uniques *held = ctx->saved ? ty_saved_open_own(ctx, TY_OWN_UNIQUES, false) : NULL;
    *count = held ? held->n_uniques : 0;
    return held ? ty_goods_view_uniques(ctx, held->uniques, held->n_uniques) : NULL;
}

/* A step's first search indexes all that are held, in a tree in which the bits of a hash of the id choose the way. */
typedef struct ty_unique_entry {
    struct ty_unique_entry *children[2];
    uint64_t id;
    Storage__Unique *unique; /* NULL unless it is held */
} ty_unique_entry;

static ty_unique_entry **link_to(ty_ctx *ctx, uint64_t id)
{
    ty_unique_entry **link = ty_saved_unique_entries(ctx);
    for (uint64_t bits = id * 0x9E3779B97F4A7C15; *link && (*link)->id != id; bits <<= 1)
        link = &(*link)->children[bits >> 63];
    return link;
}

static void set_entry(ty_ctx *ctx, uint64_t id, Storage__Unique *unique)
{
    ty_unique_entry **link = link_to(ctx, id);
    if (!*link)
        *link = ty_arena_copy(&ctx->arena, &(ty_unique_entry){.id = id}, sizeof **link);
    (*link)->unique = unique;
}

static Storage__Unique *find(ty_ctx *ctx, uint64_t id)
{
    if (!ctx->saved)
        return NULL;
    if (!*ty_saved_unique_entries(ctx)) {
        const Storage__Uniques *held = ty_saved_open_own(ctx, TY_OWN_UNIQUES, false);
        for (size_t i = 0; i < held->n_uniques; i++)
            set_entry(ctx, held->uniques[i]->id, held->uniques[i]);
    }
    const ty_unique_entry *entry = *link_to(ctx, id);
    return entry ? entry->unique : NULL;
}

const ty_unique *ty_unique_find(ty_ctx *ctx, uint64_t id)
{
    Storage__Unique *unique = find(ctx, id);
    return unique ? ty_goods_view_uniques(ctx, &unique, 1) : NULL;
}

static ty_status refuse_missing(ty_ctx *ctx, uint64_t id)
{
    return ty_refuse(ctx, TY_NOT_FOUND, "the unique item %" PRIu64 " is not held", id);
}

static void add(ty_ctx *ctx, Storage__Unique *unique, const char *from)
{
    Storage__Uniques *held = ty_saved_open_own(ctx, TY_OWN_UNIQUES, true);
    TY_APPEND(ctx, held, uniques) = unique;
    if (*ty_saved_unique_entries(ctx))
        set_entry(ctx, unique->id, unique);
    ty_items_enter_unique(ctx, unique, 1, from);
}

static void remove_held(ty_ctx *ctx, const Storage__Unique *unique, const char *to)
{
    Storage__Uniques *held = ty_saved_open_own(ctx, TY_OWN_UNIQUES, true);
    ty_items_enter_unique(ctx, unique, -1, to);
    set_entry(ctx, unique->id, NULL);
    Storage__Unique **place = held->uniques;
    while (*place != unique)
        place++;
    memmove(place, place + 1, (size_t)(held->uniques + --held->n_uniques - place) * sizeof(Storage__Unique *));
}

ty_status ty_unique_create(ty_ctx *ctx, uint32_t item, const ProtobufCMessage *attributes, uint64_t *id)
{
    TY_TRY(ty_items_check_room(ctx));
    TY_CHECK(ctx, !attributes || protobuf_c_message_check(attributes));
    if (!item)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "there is no item 0");
    Storage__Unique *unique = ty_new(ctx, storage__unique);
    unique->id = ty_goods_new_id();
    unique->item = item;
    unique->attributes = ty_goods_pack(ctx, attributes);
    add(ctx, unique, ctx->blame.module);
    if (id)
        *id = unique->id;
    return TY_OK;
}

ty_status ty_unique_change(ty_ctx *ctx, uint64_t id, const ProtobufCMessage *attributes)
{
    TY_TRY(ty_items_check_room(ctx));
    TY_CHECK(ctx, !attributes || protobuf_c_message_check(attributes));
    Storage__Unique *unique = find(ctx, id);
    if (!unique)
        return refuse_missing(ctx, id);
    ty_saved_open_own(ctx, TY_OWN_UNIQUES, true);
    unique->attributes = ty_goods_pack(ctx, attributes);
    unique->revision++;
    ty_items_enter_unique(ctx, unique, 0, ctx->blame.module);
    return TY_OK;
}

ty_status ty_unique_destroy(ty_ctx *ctx, uint64_t id)
{
    TY_TRY(ty_items_check_room(ctx));
    Storage__Unique *unique = find(ctx, id);
    if (!unique)
        return refuse_missing(ctx, id);
    remove_held(ctx, unique, ctx->blame.module);
    return TY_OK;
}

/* Changing hands. Only counted items can be put back, so unique ones go last, once nothing can refuse. */

ty_status ty_goods_describe(ty_ctx *ctx, const ty_goods *goods, Storage__Parcel *parcel)
{
    TY_TRY(ty_items_check_room(ctx));
    if (goods->stack_count > TY_MAX_GOODS || goods->unique_count > TY_MAX_GOODS)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "at most %d stacks and %d unique items change hands at once",
                         TY_MAX_GOODS, TY_MAX_GOODS);
    for (size_t i = 0; i < goods->stack_count; i++) {
        if (!goods->stacks[i].count)
            continue;
        TY_APPEND(ctx, parcel, items) = goods->stacks[i].item;
        TY_APPEND(ctx, parcel, counts) = goods->stacks[i].count;
    }
    for (size_t i = 0; i < goods->unique_count; i++) {
        uint64_t id = goods->uniques[i];
        Storage__Unique *unique = find(ctx, id);
        if (!unique)
            return refuse_missing(ctx, id);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (goods->uniques[earlier] == id)
                return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the unique item %" PRIu64 " is named twice", id);
        Storage__Unique *moved = ty_arena_copy(&ctx->arena, unique, sizeof *unique);
        moved->revision++;
        TY_APPEND(ctx, parcel, uniques) = moved;
    }
    return TY_OK;
}

static ty_status change_stacks(ty_ctx *ctx, const Storage__Parcel *parcel, bool gives, const char *counterpart)
{
    ty_item_change *mark = ctx->item_changes;
    ty_status status = ty_items_check_room(ctx);
    for (size_t i = 0; status == TY_OK && i < parcel->n_items; i++)
        status = ty_items_change(ctx, (ty_stack){parcel->items[i], parcel->counts[i]}, gives, counterpart);
    if (status != TY_OK)
        ty_items_undo(ctx, mark);
    return status;
}

static void take_uniques(ty_ctx *ctx, const Storage__Parcel *parcel, const char *to)
{
    for (size_t i = 0; i < parcel->n_uniques; i++)
        remove_held(ctx, find(ctx, parcel->uniques[i]->id), to);
}

ty_status ty_goods_take(ty_ctx *ctx, const Storage__Parcel *parcel, const char *to)
{
    TY_TRY(change_stacks(ctx, parcel, false, to));
    take_uniques(ctx, parcel, to);
    return TY_OK;
}

ty_status ty_goods_give(ty_ctx *ctx, const Storage__Parcel *parcel, const char *from)
{
    TY_TRY(change_stacks(ctx, parcel, true, from));
    for (size_t i = 0; i < parcel->n_uniques; i++)
        add(ctx, parcel->uniques[i], from);
    return TY_OK;
}

typedef struct handing {
    Storage__Parcel parcel;
    const char *from;
} handing;

static ty_status receive(ty_ctx *ctx, void *data)
{
    const handing *handed = data;
    return ty_goods_give(ctx, &handed->parcel, handed->from);
}

ty_status ty_items_move(ty_ctx *ctx, ty_entity to, const ty_goods *goods)
{
    const ty_saved *receiver = ty_saved_find(ctx->actor, to);
    if (!receiver)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is nobody to move the items to");
    if (receiver == ctx->saved)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "%s cannot move items to itself", receiver->key);
    handing handed = {.parcel = STORAGE__PARCEL__INIT};
    TY_TRY(ty_goods_describe(ctx, goods, &handed.parcel));
    handed.from = ctx->saved->key;
    ty_item_change *mark = ctx->item_changes;
    TY_TRY(change_stacks(ctx, &handed.parcel, false, receiver->key));
    ty_status status = ty_as(ctx, to, receive, &handed);
    if (status == TY_OK)
        take_uniques(ctx, &handed.parcel, receiver->key);
    else
        ty_items_undo(ctx, mark);
    return status;
}
