#include "runtime/items.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/step.h"
#include "wire/body.h"

#include <inttypes.h>

TY_REFUSALS(crowded_holdings, "items");

/* What one change replaced. */
struct ty_item_change {
    ty_item_change *older;
    ty_saved *saved;
    ty_stack stack;    /* of item 0, if only the ledger changed */
    size_t size_bytes; /* of the ledger, or of the outbox */
    bool posts;
};

/* The index of the first stack that is not below `item`. */
static uint32_t position(const ty_holdings *holdings, uint32_t item)
{
    uint32_t low = 0, high = holdings->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (holdings->stacks[middle].item < item)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t count_of(const ty_holdings *holdings, uint32_t item)
{
    uint32_t at = position(holdings, item);
    return at < holdings->count && holdings->stacks[at].item == item ? holdings->stacks[at].count : 0;
}

static void set(ty_holdings *holdings, ty_stack stack)
{
    uint32_t at = position(holdings, stack.item);
    if (at == holdings->count || holdings->stacks[at].item != stack.item) {
        if (holdings->count == holdings->capacity) {
            holdings->capacity = TY_MAX(4, 2 * holdings->capacity);
            holdings->stacks = ty_heap_resize(holdings->stacks, holdings->capacity, sizeof stack);
        }
        memmove(holdings->stacks + at + 1, holdings->stacks + at, (holdings->count++ - at) * sizeof stack);
    }
    holdings->stacks[at] = stack;
    if (!stack.count)
        memmove(holdings->stacks + at, holdings->stacks + at + 1, (--holdings->count - at) * sizeof stack);
}

static void append_entry(ty_buf *ledger, Storage__Entry *entry)
{
    entry->at_ms = ty_clock_wall_ms();
    ty_body_pack_field(ledger, storage__ledger__descriptor.fields->id, &entry->base);
}

static void enter(ty_ctx *ctx, ty_stack replaced, Storage__Entry *entry)
{
    ty_holdings *holdings = &ctx->saved->holdings;
    ty_item_change *before = ty_arena_alloc(&ctx->arena, sizeof *before);
    *before = (ty_item_change){ctx->item_changes, ctx->saved, replaced, ty_buf_size(&holdings->ledger)};
    ctx->item_changes = before;
    entry->reason = (char *)(ctx->blame.request ? ctx->blame.request : ctx->blame.module);
    append_entry(&holdings->ledger, entry);
    holdings->ledger_entries++;
    ty_commits_save_soon(ctx->actor, ctx->saved);
}

void ty_items_note_posting(ty_ctx *ctx)
{
    ty_item_change before = {ctx->item_changes, ctx->saved, .size_bytes = ty_buf_size(&ctx->saved->extras->outbox),
                             .posts = true};
    ctx->item_changes = ty_arena_copy(&ctx->arena, &before, sizeof before);
}

static ty_status refuse_for_room(ty_ctx *ctx)
{
    ty_metric_add(&crowded_holdings, 1);
    return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the items, or their unsaved changes, are past limits.state_bytes");
}

ty_status ty_items_check_room(ty_ctx *ctx)
{
    bool is_persistent = ctx->saved != NULL;
    TY_CHECK(ctx, is_persistent);
    return ty_buf_size(&ctx->saved->holdings.ledger) > ctx->actor->limits->state_bytes ? refuse_for_room(ctx) : TY_OK;
}

ty_status ty_items_change(ty_ctx *ctx, ty_stack stack, bool gives, const char *counterpart)
{
    TY_TRY(ty_items_check_room(ctx));
    ty_holdings *holdings = &ctx->saved->holdings;
    uint64_t held = count_of(holdings, stack.item), count = stack.count;
    if (!stack.item)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "there is no item 0");
    if (!gives && count > held)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "that takes %" PRIu64 " of item %u, and there are %" PRIu64,
                         count, stack.item, held);
    if (gives && count > INT64_MAX - held)
        return ty_refuse(ctx, TY_OUT_OF_RANGE, "the count of item %u would pass %" PRId64, stack.item, INT64_MAX);
    if (!count)
        return TY_OK;
    if (!held && holdings->count >= ctx->actor->limits->state_bytes / sizeof(ty_stack))
        return refuse_for_room(ctx);

    Storage__Entry entry = STORAGE__ENTRY__INIT;
    entry.item = stack.item;
    entry.amount = gives ? (int64_t)count : -(int64_t)count;
    entry.balance = gives ? held + count : held - count;
    entry.counterpart = (char *)counterpart;
    enter(ctx, (ty_stack){stack.item, held}, &entry);
    set(holdings, (ty_stack){stack.item, entry.balance});
    return TY_OK;
}

void ty_items_enter_unique(ty_ctx *ctx, const Storage__Unique *unique, int amount, const char *counterpart)
{
    Storage__Entry entry = STORAGE__ENTRY__INIT;
    entry.item = unique->item;
    entry.unique = unique->id;
    entry.revision = unique->revision + (amount < 0);
    entry.amount = amount;
    entry.balance = amount >= 0;
    entry.counterpart = (char *)counterpart;
    enter(ctx, (ty_stack){0}, &entry);
}

ty_status ty_items_give(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    return ty_items_change(ctx, (ty_stack){item, count}, true, ctx->blame.module);
}

ty_status ty_items_take(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    return ty_items_change(ctx, (ty_stack){item, count}, false, ctx->blame.module);
}

const ty_stack *ty_items(const ty_ctx *ctx, size_t *count)
{
    *count = ctx->saved ? ctx->saved->holdings.count : 0;
    return ctx->saved ? ctx->saved->holdings.stacks : NULL;
}

uint64_t ty_items_count(const ty_ctx *ctx, uint32_t item)
{
    return ctx->saved ? count_of(&ctx->saved->holdings, item) : 0;
}

void ty_items_undo(ty_ctx *ctx, ty_item_change *mark)
{
    for (const ty_item_change *before = ctx->item_changes; before != mark; before = before->older) {
        ty_holdings *holdings = &before->saved->holdings;
        if (before->posts) {
            ty_buf_truncate(&before->saved->extras->outbox, before->size_bytes);
            continue;
        }
        if (before->stack.item)
            set(holdings, before->stack);
        ty_buf_truncate(&holdings->ledger, before->size_bytes);
        holdings->ledger_entries--;
    }
    ctx->item_changes = mark;
}

void ty_items_note_changes(const ty_ctx *ctx)
{
    for (const ty_item_change *change = ctx->item_changes; change; change = change->older)
        ty_step_note_change(change->saved);
}

ty_status ty_items_load(ty_holdings *holdings, const ty_bytes *part)
{
    holdings->count = holdings->ledger_entries = 0;
    if (!part)
        return TY_OK;
    ty_arena arena = {0};
    const Storage__Items *stored = ty_body_unpack(&storage__items__descriptor, part->bytes, part->size_bytes, &arena);
    bool sound = stored && stored->n_items == stored->n_counts;
    for (size_t i = 0; sound && i < stored->n_items; i++) {
        sound = stored->items[i] > (i ? stored->items[i - 1] : 0) && stored->counts[i] <= INT64_MAX;
        set(holdings, (ty_stack){stored->items[i], stored->counts[i]});
    }
    holdings->ledger_entries = sound ? stored->ledger_entries : 0;
    ty_arena_release(&arena);
    return sound ? TY_OK : TY_DATA_LOSS;
}

static ty_bytes move_to_arena(ty_buf *buf, ty_arena *arena)
{
    ty_bytes moved = {ty_arena_copy(arena, ty_buf_bytes(buf), ty_buf_size(buf)), ty_buf_size(buf)};
    ty_buf_release(buf);
    return moved;
}

static void carry(ty_buf *carried, ty_stack stack, const Storage__Unique *unique)
{
    Storage__Entry entry = STORAGE__ENTRY__INIT;
    entry.item = stack.item;
    entry.balance = stack.count;
    entry.unique = unique ? unique->id : 0;
    entry.revision = unique ? unique->revision : 0;
    entry.carried = true;
    append_entry(carried, &entry);
}

static void carry_forward(ty_saved *saved, ty_draft *draft)
{
    ty_holdings *holdings = &saved->holdings;
    ty_buf carried = {0};
    for (uint32_t i = 0; i < holdings->count; i++)
        carry(&carried, holdings->stacks[i], NULL);
    const Storage__Uniques *held = ty_saved_peek_own(saved, TY_OWN_UNIQUES, draft->arena);
    for (size_t i = 0; i < held->n_uniques; i++)
        carry(&carried, (ty_stack){held->uniques[i]->item, 1}, held->uniques[i]);
    draft->write->carries = true;
    draft->write->carried = move_to_arena(&carried, draft->arena);
    holdings->ledger_entries = 0;
}

void ty_items_collect(ty_saved *saved, ty_draft *draft, uint32_t ledger_entries)
{
    ty_holdings *holdings = &saved->holdings;
    if (!ty_buf_size(&holdings->ledger))
        return;
    draft->write->ledger = move_to_arena(&holdings->ledger, draft->arena);
    if (ledger_entries && holdings->ledger_entries >= ledger_entries)
        carry_forward(saved, draft);
    Storage__Items stored = STORAGE__ITEMS__INIT;
    stored.n_items = stored.n_counts = holdings->count;
    stored.items = ty_arena_alloc(draft->arena, holdings->count * sizeof *stored.items);
    stored.counts = ty_arena_alloc(draft->arena, holdings->count * sizeof *stored.counts);
    for (uint32_t i = 0; i < holdings->count; i++) {
        stored.items[i] = holdings->stacks[i].item;
        stored.counts[i] = holdings->stacks[i].count;
    }
    stored.ledger_entries = holdings->ledger_entries;
    ty_draft_add(draft, STORAGE__PART__ITEMS, &stored.base);
}
