#include "runtime/saved.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/step.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>

TY_REFUSALS(crowded_holdings, "items");

/* What one change replaced. */
typedef struct ty_item_change {
    struct ty_item_change *older;
    ty_stack stack;
    size_t ledger_bytes;
} ty_item_change;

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
    Storage__Ledger page = STORAGE__LEDGER__INIT;
    entry->at_ms = ty_clock_wall_ms();
    page.n_entries = 1;
    page.entries = &entry;
    ty_body_pack(ledger, &page.base);
}

static ty_status change(ty_ctx *ctx, uint32_t item, uint64_t count, bool gives)
{
    bool is_a_role_or_a_zone = ctx->saved != NULL;
    TY_CHECK(ctx, is_a_role_or_a_zone);
    ty_holdings *holdings = &ctx->saved->holdings;
    uint64_t held = count_of(holdings, item);
    size_t limit = ctx->actor->limits->state_bytes;
    if (!item)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "there is no item 0");
    if (!gives && count > held)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "that takes %" PRIu64 " of item %u, and there are %" PRIu64,
                         count, item, held);
    if (gives && count > INT64_MAX - held)
        return ty_refuse(ctx, TY_OUT_OF_RANGE, "the count of item %u would pass %" PRId64, item, INT64_MAX);
    if (!count)
        return TY_OK;
    if (ty_buf_size(&holdings->ledger) > limit || (!held && holdings->count >= limit / sizeof(ty_stack))) {
        ty_metric_add(&crowded_holdings, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED,
                         "the items, or their unsaved changes, are past limits.state_bytes");
    }
    ty_item_change *before = ty_arena_alloc(&ctx->arena, sizeof *before);
    *before = (ty_item_change){ctx->item_changes, {item, held}, ty_buf_size(&holdings->ledger)};
    ctx->item_changes = before;

    Storage__Entry entry = STORAGE__ENTRY__INIT;
    entry.item = item;
    entry.amount = gives ? (int64_t)count : -(int64_t)count;
    entry.balance = gives ? held + count : held - count;
    entry.reason = (char *)(ctx->blame.request ? ctx->blame.request : ctx->blame.module);
    entry.counterpart = (char *)ctx->blame.module;
    append_entry(&holdings->ledger, &entry);
    holdings->ledger_entries++;
    set(holdings, (ty_stack){item, entry.balance});
    ty_commits_save_soon(ctx->actor, ctx->saved);
    return TY_OK;
}

ty_status ty_items_give(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    return change(ctx, item, count, true);
}

ty_status ty_items_take(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    return change(ctx, item, count, false);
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

void ty_items_undo(ty_ctx *ctx)
{
    for (const ty_item_change *before = ctx->item_changes; before; before = before->older) {
        ty_holdings *holdings = &ctx->saved->holdings;
        set(holdings, before->stack);
        ty_buf_truncate(&holdings->ledger, before->ledger_bytes);
        holdings->ledger_entries--;
    }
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

static void carry_forward(ty_holdings *holdings, ty_draft *draft)
{
    ty_buf carried = {0};
    for (uint32_t i = 0; i < holdings->count; i++) {
        Storage__Entry entry = STORAGE__ENTRY__INIT;
        entry.item = holdings->stacks[i].item;
        entry.balance = holdings->stacks[i].count;
        entry.carried = true;
        append_entry(&carried, &entry);
    }
    draft->write->carries = true;
    draft->write->carried = move_to_arena(&carried, draft->arena);
    holdings->ledger_entries = 0;
}

void ty_items_collect(ty_holdings *holdings, ty_draft *draft, uint32_t ledger_entries)
{
    if (!ty_buf_size(&holdings->ledger))
        return;
    draft->write->ledger = move_to_arena(&holdings->ledger, draft->arena);
    if (ledger_entries && holdings->ledger_entries >= ledger_entries)
        carry_forward(holdings, draft);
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
