#include "tools/ledger/audit.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <uthash.h>

typedef struct account {
    struct {
        uint64_t item, unique;
    } of;
    uint64_t balance, held;
    UT_hash_handle hh;
} account;

typedef struct books {
    account *by_item;
    account *room; /* for every item that can come up */
    size_t count;
} books;

static account *account_of(books *kept, uint32_t item, uint64_t unique)
{
    account *found, wanted;
    memset(&wanted, 0, sizeof wanted); /* it is hashed as bytes */
    wanted.of.item = item;
    wanted.of.unique = unique;
    HASH_FIND(hh, kept->by_item, &wanted.of, sizeof wanted.of, found);
    if (!found) {
        found = &kept->room[kept->count++];
        *found = wanted;
        HASH_ADD(hh, kept->by_item, of, sizeof found->of, found);
    }
    return found;
}

typedef struct name {
    char text[48];
} name;

static name name_of(const account *named)
{
    name made;
    snprintf(made.text, sizeof made.text, "%sitem %" PRIu64, named->of.unique ? "the unique " : "",
             named->of.unique ? named->of.unique : named->of.item);
    return made;
}

static ty_status compare(books *kept, const Storage__Ledger *ledger, const ty_estate *held, ty_error *error)
{
    bool opening = true;
    for (size_t i = 0; i < ledger->n_entries; i++) {
        const Storage__Entry *entry = ledger->entries[i];
        account *of_item = account_of(kept, entry->item, entry->unique);
        opening &= entry->carried != 0;
        if (!opening && (entry->balance > INT64_MAX || of_item->balance + (uint64_t)entry->amount != entry->balance))
            return ty_fail(error, TY_DATA_LOSS,
                           "entry %zu changes %s by %" PRId64 " from %" PRIu64 ", but gives the balance %" PRIu64,
                           i + 1, name_of(of_item).text, entry->amount, of_item->balance, entry->balance);
        of_item->balance = entry->balance;
    }
    for (size_t i = 0; i < held->items->n_items; i++)
        account_of(kept, held->items->items[i], 0)->held = held->items->counts[i];
    for (size_t i = 0; i < held->uniques->n_uniques; i++)
        account_of(kept, held->uniques->uniques[i]->item, held->uniques->uniques[i]->id)->held++;
    for (const account *each = kept->room; each < kept->room + kept->count; each++)
        if (each->held != each->balance)
            return ty_fail(error, TY_DATA_LOSS, "it holds %" PRIu64 " of %s, and its ledger says %" PRIu64, each->held,
                           name_of(each).text, each->balance);
    return TY_OK;
}

ty_status ty_audit(const Storage__Ledger *ledger, const ty_estate *held, ty_error *error)
{
    books kept = {
        .room = ty_heap_zeroed(ledger->n_entries + held->items->n_items + held->uniques->n_uniques, sizeof(account))};
    ty_status status = compare(&kept, ledger, held, error);
    HASH_CLEAR(hh, kept.by_item);
    free(kept.room);
    return status;
}
