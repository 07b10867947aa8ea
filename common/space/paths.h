/* Paths round the walls of a map: A* over its tiles, in eight directions and cutting no corner, then pulled straight.
 */
#ifndef TY_SPACE_PATHS_H
#define TY_SPACE_PATHS_H

#include "space/map.h"

/* What the searches on one map reuse. Zeroed, it is ready. */
typedef struct ty_pathfinder {
    struct ty_tile_visit *visits; /* by tile */
    uint32_t search;
    uint64_t *frontier;
    size_t frontier_count, frontier_capacity;
} ty_pathfinder;

typedef struct ty_path {
    ty_point *points; /* the ends of its straight legs, last leg first. Free it */
    uint32_t count;
    uint32_t searched_tiles;
    bool cut_short; /* the search ran out, so another from its end may get further */
} ty_path;

/* From an open point to a point on the map. If no way is found within `most_tiles`, the path leads to the tile that
 * came nearest, and is empty if that is the first. */
ty_path ty_path_find(ty_pathfinder *finder, const ty_map *map, ty_point from, ty_point to, uint32_t most_tiles);

void ty_pathfinder_release(ty_pathfinder *finder);

#endif
