/* The zones that a game has: the rows of the table `zones`. A game without that table has one zone, `world.start_zone`,
 * with no map and no sight. A row is valid until the running callback returns. */
#ifndef TY_WORLD_ATLAS_H
#define TY_WORLD_ATLAS_H

#include "runtime/backend.h"
#include "view.pb-c.h"

#include <tyr/space.h>
#include <tyr/table.h>

extern const ty_table atlas_table;

/* NULL if there is no such zone. */
const View__Zone *atlas_zone(const ty_actor *actor, uint32_t number);

/* All of them, in the order of the file. There is at least one. */
const View__Zone *const *atlas_zones(const ty_actor *actor, size_t *count);

/* NULL if the zone has no map. It lives as long as the tables do. */
const ty_map *atlas_map(const ty_actor *actor, uint32_t number);

/* Reads the zones' maps, and checks them and `world.start_zone` against the table. */
ty_status atlas_complete(struct ty_tables *tables, const Settings__Settings *values, ty_error *error);

#endif
