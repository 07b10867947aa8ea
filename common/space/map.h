/* Tile maps: their text, and their geometry. All that lies off a map counts as a wall. */
#ifndef TY_SPACE_MAP_H
#define TY_SPACE_MAP_H

#include "base/arena.h"
#include "base/error.h"

#include <tyr/space.h>

enum {
    TY_MAP_MAX_SIDE = 1024,
};

/* Sets the size and the rows, which live in `arena`, from text with '\n' for line ends. An error names the line. */
ty_status ty_map_parse(ty_map *map, const char *text, ty_arena *arena, ty_error *error);

static inline bool ty_tile_is_open(const ty_map *map, int column, int row)
{
    return (uint32_t)column < map->width && (uint32_t)row < map->height && map->rows[row][column] == '.';
}

/* False for what is not a number, too. */
static inline bool ty_point_is_open(const ty_map *map, ty_point point)
{
    return point.x >= 0 && point.y >= 0 && point.x < (float)map->width && point.y < (float)map->height &&
           ty_tile_is_open(map, (int)point.x, (int)point.y);
}

static inline float ty_distance_squared(ty_point a, ty_point b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/* As ty_line_is_open, with so much room to spare that rounding never puts a point of the line into a wall. */
bool ty_line_is_walkable(const ty_map *map, ty_point from, ty_point to);

/* For a finite point: itself if it is open, else the nearest open point within a few tiles of the nearest point on the
 * map, else that point in its wall. */
ty_point ty_map_approach(const ty_map *map, ty_point point);

#endif
