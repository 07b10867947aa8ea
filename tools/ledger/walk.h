/* Reads entities with their ledgers from the store of a cluster that may be running. */
#ifndef TY_TOOLS_LEDGER_WALK_H
#define TY_TOOLS_LEDGER_WALK_H

#include "store/store.h"

typedef struct ty_walk_desc {
    ty_store_desc store;
    const char *only; /* the key of one entity, or NULL for all */

    /* Once for each entity, in no order. Either `stored` is set, or `damage`. */
    void (*visit)(const char *key, const ty_stored *stored, const ty_error *damage, void *data);
    void *data;
} ty_walk_desc;

/* Blocks until all have been visited, or the store has failed. NOT_FOUND if `only` does not exist. */
ty_status ty_walk(const ty_walk_desc *desc, ty_error *error);

#endif
