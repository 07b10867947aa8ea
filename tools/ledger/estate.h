/* All that one key of the store says about items, decoded. */
#ifndef TY_TOOLS_LEDGER_ESTATE_H
#define TY_TOOLS_LEDGER_ESTATE_H

#include "base/arena.h"
#include "storage.pb-c.h"
#include "store/store.h"

typedef struct ty_estate {
    const Storage__Items *items;
    const Storage__Uniques *uniques;
    const Storage__Parcels *parcels;
    Storage__Parcels inbox;
} ty_estate;

/* DATA_LOSS names what does not decode. */
ty_status ty_estate_read(const ty_stored *stored, ty_arena *arena, ty_estate *estate, ty_error *error);

#endif
