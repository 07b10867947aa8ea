#include "tools/ledger/census.h"

#include <inttypes.h>
#include <stdio.h>
#include <uthash.h>

typedef enum place {
    HELD,
    IN_PARCELS,
    IN_INBOXES,
    PLACES,
} place;

typedef struct ty_item_total {
    uint32_t item;
    uint64_t in[PLACES], all;
    UT_hash_handle hh;
} item_total;

typedef struct ty_sighting {
    struct {
        uint64_t id, revision;
    } of;
    const char *holder;
    UT_hash_handle hh;
} sighting;

void ty_census_release(ty_census *census)
{
    HASH_CLEAR(hh, census->totals);
    HASH_CLEAR(hh, census->sightings);
    ty_arena_release(&census->arena);
}

static ty_status count(ty_census *census, place where, uint32_t item, uint64_t amount, ty_error *error)
{
    item_total *total;
    HASH_FIND(hh, census->totals, &item, sizeof item, total);
    if (!total) {
        total = ty_arena_zeroed(&census->arena, 1, sizeof *total);
        total->item = item;
        HASH_ADD(hh, census->totals, item, sizeof item, total);
    }
    total->in[where] += amount;
    if (__builtin_add_overflow(total->all, amount, &total->all) && census->at_rest)
        return ty_fail(error, TY_DATA_LOSS, "the total of item %u passes 2^64", item);
    return TY_OK;
}

static ty_status sight(ty_census *census, place where, const char *key, const Storage__Unique *unique, ty_error *error)
{
    sighting *seen = ty_arena_zeroed(&census->arena, 1, sizeof *seen), *before;
    seen->of.id = unique->id;
    seen->of.revision = census->at_rest ? 0 : unique->revision;
    seen->holder = ty_arena_copy(&census->arena, key, strlen(key));
    HASH_FIND(hh, census->sightings, &seen->of, sizeof seen->of, before);
    if (before)
        return ty_fail(error, TY_DATA_LOSS, "it has the unique item %" PRIu64 ", and so has %s", unique->id,
                       before->holder);
    HASH_ADD(hh, census->sightings, of, sizeof seen->of, seen);
    return count(census, where, unique->item, 1, error);
}

static ty_status add_parcels(ty_census *census, place where, const char *key, const Storage__Parcels *parcels,
                             ty_error *error)
{
    for (size_t at = 0; at < parcels->n_parcels; at++) {
        const Storage__Parcel *parcel = parcels->parcels[at];
        for (size_t i = 0; i < parcel->n_items; i++)
            TY_TRY(count(census, where, parcel->items[i], parcel->counts[i], error));
        for (size_t i = 0; i < parcel->n_uniques; i++)
            TY_TRY(sight(census, where, key, parcel->uniques[i], error));
    }
    return TY_OK;
}

ty_status ty_census_add(ty_census *census, const char *key, const ty_estate *estate, ty_error *error)
{
    for (size_t i = 0; i < estate->items->n_items; i++)
        TY_TRY(count(census, HELD, estate->items->items[i], estate->items->counts[i], error));
    for (size_t i = 0; i < estate->uniques->n_uniques; i++)
        TY_TRY(sight(census, HELD, key, estate->uniques->uniques[i], error));
    TY_TRY(add_parcels(census, IN_PARCELS, key, estate->parcels, error));
    return add_parcels(census, IN_INBOXES, key, &estate->inbox, error);
}

static int by_item(const item_total *one, const item_total *other)
{
    return (one->item > other->item) - (one->item < other->item);
}

void ty_census_print(ty_census *census, uint32_t item, bool json)
{
    HASH_SORT(census->totals, by_item);
    for (const item_total *each = census->totals; each; each = each->hh.next)
        if (!item || each->item == item)
            printf(json ? "{\"item\": %u, \"total\": \"%" PRIu64 "\", \"held\": \"%" PRIu64
                          "\", \"parcels\": \"%" PRIu64 "\", \"inboxes\": \"%" PRIu64 "\"}\n"
                        : "item %-6u %12" PRIu64 " = %" PRIu64 " held + %" PRIu64 " in parcels + %" PRIu64
                          " in inboxes\n",
                   each->item, each->all, each->in[HELD], each->in[IN_PARCELS], each->in[IN_INBOXES]);
}
