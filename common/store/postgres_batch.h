/* Sets of writes, gathered as the arguments of one call of tyr.commit in schema.sql. It does no I/O. */
#ifndef TY_STORE_POSTGRES_BATCH_H
#define TY_STORE_POSTGRES_BATCH_H

#include "store/postgres.h"
#include "store/store.h"

typedef struct ty_batch ty_batch;

ty_batch *ty_batch_create(void);
void ty_batch_destroy(ty_batch *batch);

/* Whether PostgreSQL's text and indexes can hold it. */
bool ty_batch_key_is_sound(const char *key);

/* False once it is full, and for a set whose outcome depends on one that is in it. */
bool ty_batch_has_room(const ty_batch *batch, const ty_write *set, size_t count);

/* Whether it writes the key, or posts to it. */
bool ty_batch_touches(const ty_batch *batch, const char *key);

/* Copies the set, and gives the place of its result among the function's digits. False, and nothing is added, if the
 * tables cannot hold it: the error would fail the other sets too. */
bool ty_batch_add(ty_batch *batch, const ty_write *set, size_t count, size_t *place);

/* They point into the batch. */
void ty_batch_parameters(ty_batch *batch, ty_parameters *parameters);

#endif
