/* What a player sees, by the view.Update pushes so far, and a small world to see it in. */
#ifndef TY_TESTS_VIEW_H
#define TY_TESTS_VIEW_H

#include "tests/integration/game.h"

typedef struct ty_sighting {
    bool present;
    double x, y;
} ty_sighting;

ty_sighting ty_view_of(const ty_player *viewer, uint32_t entity);
bool ty_view_has_at(const ty_player *viewer, uint32_t entity, double x, double y);

/* The last message of that type that was shown on an entity in sight, or NULL. */
json_t *ty_view_shown(const ty_player *viewer, uint32_t entity, const char *type);

/* The latest entity to have entered with that `move.Name`, if it is still in sight. Else 0. */
uint32_t ty_view_named(const ty_player *viewer, const char *name);

/* Writes the table `zones` and its map into the test's folder: 40 by 12 tiles, open but for a wall in column 20 from
 * row 0 to row 8. All zones have it, with the entry point 3, 3. Zones 1 and 2 have a sight of 10, zone 3 has no map,
 * zone 4 no sight, and zone 5 is instanced. */
void ty_view_write_zones(void);

/* Through the test module `stage`. */
void ty_view_place(ty_player *player, double x, double y);

#endif
