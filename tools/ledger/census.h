/* Counts items over all entities, and sees that no unique one is in two places. */
#ifndef TY_TOOLS_LEDGER_CENSUS_H
#define TY_TOOLS_LEDGER_CENSUS_H

#include "tools/ledger/estate.h"

/* Zeroed, it is empty. */
typedef struct ty_census {
    /* Otherwise an item may have moved between two reads, and only the same revision in two places is a double. */
    bool at_rest;
    struct ty_item_total *totals;
    struct ty_sighting *sightings;
    ty_arena arena;
} ty_census;

void ty_census_release(ty_census *census);

/* DATA_LOSS names a unique item that is somewhere else too, or a total past 2^64. */
ty_status ty_census_add(ty_census *census, const char *key, const ty_estate *estate, ty_error *error);

/* A line for each item, or only for `item` if that is not 0. */
void ty_census_print(ty_census *census, uint32_t item, bool json);

#endif
