#include "tools/ledger/audit.h"

#include "base/memory.h"

#include <inttypes.h>
#include <uthash.h>

typedef struct account {
    uint32_t item;
    uint64_t balance, held;
    UT_hash_handle hh;
} account;

typedef struct books {
    account *by_item;
    account *room; /* for every item that can come up */
    size_t count;
} books;

static account *account_of(books *kept, uint32_t item)
{
    account *found;
    HASH_FIND(hh, kept->by_item, &item, sizeof item, found);
    if (!found) {
        found = &kept->room[kept->count++];
        found->item = item;
        HASH_ADD(hh, kept->by_item, item, sizeof item, found);
    }
    return found;
}

static ty_status compare(books *kept, const Storage__Ledger *ledger, const Storage__Items *held, ty_error *error)
{
    bool opening = true;
    for (size_t i = 0; i < ledger->n_entries; i++) {
        const Storage__Entry *entry = ledger->entries[i];
        account *of_item = account_of(kept, entry->item);
        opening &= entry->carried != 0;
        if (!opening && (entry->balance > INT64_MAX || of_item->balance + (uint64_t)entry->amount != entry->balance))
            return ty_fail(error, TY_DATA_LOSS,
                           "entry %zu changes item %u by %" PRId64 " from %" PRIu64 ", but gives the balance %" PRIu64,
                           i + 1, entry->item, entry->amount, of_item->balance, entry->balance);
        of_item->balance = entry->balance;
    }
    for (size_t i = 0; i < held->n_items; i++)
        account_of(kept, held->items[i])->held = held->counts[i];
    for (const account *each = kept->room; each < kept->room + kept->count; each++)
        if (each->held != each->balance)
            return ty_fail(error, TY_DATA_LOSS, "it holds %" PRIu64 " of item %u, and its ledger says %" PRIu64,
                           each->held, each->item, each->balance);
    return TY_OK;
}

ty_status ty_audit(const Storage__Ledger *ledger, const Storage__Items *held, ty_error *error)
{
    if (held->n_items != held->n_counts)
        return ty_fail(error, TY_DATA_LOSS, "it has %zu items and %zu counts", held->n_items, held->n_counts);
    books kept = {.room = ty_heap_zeroed(ledger->n_entries + held->n_items, sizeof(account))};
    ty_status status = compare(&kept, ledger, held, error);
    HASH_CLEAR(hh, kept.by_item);
    free(kept.room);
    return status;
}
