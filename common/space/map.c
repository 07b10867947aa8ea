#include "space/map.h"

#include "base/memory.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#define BLANKS " \t"

enum {
    APPROACH_TILES = 4,
    RANDOM_DRAWS = 48,
};

static const float walking_margin = 0.01F, standing_margin = 0.25F;

/* The text. */

/* Copies the tiles of one line to `row`, and leaves it empty for a line that has none. */
static ty_status read_row(const char *line, size_t number, char *row, ty_error *error)
{
    size_t width = 0;
    for (const char *at = line; *(at += strspn(at, BLANKS)) && *at != '\n' && strncmp(at, "//", 2) != 0; at++) {
        if (*at != '.' && *at != '#')
            return ty_fail(error, TY_INVALID_ARGUMENT,
                           "line %zu, column %td: expected \".\" for open ground, \"#\" for a wall, or \"//\" before a "
                           "comment",
                           number, at - line + 1);
        if (width == TY_MAP_MAX_SIDE)
            return ty_fail(error, TY_INVALID_ARGUMENT, "line %zu is past the limit of %d tiles", number,
                           TY_MAP_MAX_SIDE);
        row[width++] = *at;
    }
    row[width] = '\0';
    return TY_OK;
}

ty_status ty_map_parse(ty_map *map, const char *text, ty_arena *arena, ty_error *error)
{
    const char *rows[TY_MAP_MAX_SIDE];
    char row[TY_MAP_MAX_SIDE + 1];
    map->width = map->height = 0;
    for (size_t number = 1; *text; number++) {
        TY_TRY(read_row(text, number, row, error));
        text += strcspn(text, "\n");
        text += *text == '\n';
        uint32_t width = (uint32_t)strlen(row);
        if (!width)
            continue;
        if (map->height && width != map->width)
            return ty_fail(error, TY_INVALID_ARGUMENT, "line %zu has %u tiles, and the rows above it have %u", number,
                           width, map->width);
        if (map->height == TY_MAP_MAX_SIDE)
            return ty_fail(error, TY_INVALID_ARGUMENT, "line %zu is past the limit of %d rows", number,
                           TY_MAP_MAX_SIDE);
        map->width = width;
        rows[map->height++] = ty_arena_copy(arena, row, width);
    }
    if (!map->height)
        return ty_fail(error, TY_INVALID_ARGUMENT, "it has no tiles; draw it with \".\" and \"#\"");
    map->rows = ty_arena_copy(arena, rows, map->height * sizeof *rows);
    return TY_OK;
}

/* Geometry. */

static float clamp(float value, float low, float high)
{
    return value < low ? low : value > high ? high : value;
}

/* Column by column: every tile that comes within `margin` of the line's part in that column. */
static bool is_clear(const ty_map *map, ty_point from, ty_point to, float margin)
{
    if (!ty_point_is_open(map, from) || !ty_point_is_open(map, to))
        return false;
    ty_point left = from.x < to.x ? from : to, right = from.x < to.x ? to : from;
    float width = right.x - left.x, top = TY_MIN(from.y, to.y), bottom = TY_MAX(from.y, to.y);
    for (int column = (int)floorf(left.x - margin); column <= (int)(right.x + margin); column++) {
        float in = width > 0 ? clamp(((float)column - margin - left.x) / width, 0, 1) : 0;
        float out = width > 0 ? clamp(((float)column + 1 + margin - left.x) / width, 0, 1) : 1;
        float y_in = clamp(left.y + in * (right.y - left.y), top, bottom);
        float y_out = clamp(left.y + out * (right.y - left.y), top, bottom);
        for (int row = (int)floorf(TY_MIN(y_in, y_out) - margin); row <= (int)(TY_MAX(y_in, y_out) + margin); row++)
            if (!ty_tile_is_open(map, column, row))
                return false;
    }
    return true;
}

bool ty_line_is_open(const ty_map *map, ty_point from, ty_point to)
{
    return is_clear(map, from, to, 0);
}

bool ty_line_is_walkable(const ty_map *map, ty_point from, ty_point to)
{
    return is_clear(map, from, to, walking_margin);
}

static ty_point nearest_inside(ty_point point, int column, int row, uint32_t width, uint32_t height)
{
    return (ty_point){clamp(point.x, (float)column + standing_margin, (float)column + (float)width - standing_margin),
                      clamp(point.y, (float)row + standing_margin, (float)row + (float)height - standing_margin)};
}

ty_point ty_map_approach(const ty_map *map, ty_point point)
{
    if (ty_point_is_open(map, point))
        return point;
    ty_point on_map = nearest_inside(point, 0, 0, map->width, map->height), best = on_map;
    float least = INFINITY;
    for (int row = (int)on_map.y - APPROACH_TILES; row <= (int)on_map.y + APPROACH_TILES; row++) {
        for (int column = (int)on_map.x - APPROACH_TILES; column <= (int)on_map.x + APPROACH_TILES; column++) {
            ty_point candidate = nearest_inside(on_map, column, row, 1, 1);
            if (ty_tile_is_open(map, column, row) && ty_distance_squared(on_map, candidate) < least) {
                least = ty_distance_squared(on_map, candidate);
                best = candidate;
            }
        }
    }
    return best;
}

/* libsodium asks the kernel at every call, so it only seeds this. */
static float draw(float low, float high)
{
    static _Thread_local unsigned short state[3];
    static _Thread_local bool seeded;
    if (!seeded)
        randombytes_buf(state, sizeof state);
    seeded = true;
    return low + (float)erand48(state) * (high - low);
}

bool ty_random_point(const ty_map *map, ty_point centre, float radius, ty_point *point)
{
    for (int i = 0; i < RANDOM_DRAWS; i++) {
        ty_point drawn = {draw(fmaxf(centre.x - radius, 0), fminf(centre.x + radius, (float)map->width)),
                          draw(fmaxf(centre.y - radius, 0), fminf(centre.y + radius, (float)map->height))};
        if (ty_point_is_open(map, drawn) && ty_is_within(drawn, centre, radius)) {
            *point = drawn;
            return true;
        }
    }
    return false;
}
