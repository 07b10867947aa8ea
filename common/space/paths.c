#include "space/paths.h"

#include "base/memory.h"

#include <string.h>

enum {
    STRAIGHT = 10,
    DIAGONAL = 14,
    TILE_BITS = 20,
    LOOK_AHEAD = 8, /* corners that one straight leg may skip */
};
_Static_assert(1 << TILE_BITS >= TY_MAP_MAX_SIDE * TY_MAP_MAX_SIDE, "a tile's number fits its bits");

typedef struct ty_tile_visit {
    uint32_t search; /* the rest is left over from another unless this is the current one */
    uint32_t cost : 28, direction : 3, closed : 1;
} visit;

typedef struct tile {
    int column, row;
} tile;

static const tile directions[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};

static uint32_t number_of(const ty_map *map, tile at)
{
    return (uint32_t)at.row * map->width + (uint32_t)at.column;
}

static ty_point centre_of(tile at)
{
    return (ty_point){(float)at.column + 0.5F, (float)at.row + 0.5F};
}

static uint32_t estimate(tile from, tile to)
{
    int across = abs(from.column - to.column), down = abs(from.row - to.row);
    return (uint32_t)(STRAIGHT * TY_MAX(across, down) + (DIAGONAL - STRAIGHT) * TY_MIN(across, down));
}

/* The frontier is a binary heap. */

static void push(ty_pathfinder *finder, uint64_t key)
{
    if (finder->frontier_count == finder->frontier_capacity) {
        finder->frontier_capacity = 2 * finder->frontier_capacity + 64;
        finder->frontier = ty_heap_resize(finder->frontier, finder->frontier_capacity, sizeof key);
    }
    size_t at = finder->frontier_count++;
    for (; at && finder->frontier[(at - 1) / 2] > key; at = (at - 1) / 2)
        finder->frontier[at] = finder->frontier[(at - 1) / 2];
    finder->frontier[at] = key;
}

static uint64_t pop(ty_pathfinder *finder)
{
    uint64_t *heap = finder->frontier, least = heap[0], last = heap[--finder->frontier_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < finder->frontier_count; at = child) {
        child += child + 1 < finder->frontier_count && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return least;
}

/* Of tiles that promise the same, the one nearest the goal comes first, so open ground is crossed and not flooded. */
static void reach(ty_pathfinder *finder, const ty_map *map, tile at, tile goal, uint32_t cost, unsigned direction)
{
    visit *known = &finder->visits[number_of(map, at)];
    if (known->search == finder->search && known->cost <= cost)
        return;
    *known = (visit){.search = finder->search, .cost = cost & 0xFFFFFFF, .direction = direction & 7};
    uint64_t left = estimate(at, goal);
    push(finder, (cost + left) << 2 * TILE_BITS | left << TILE_BITS | number_of(map, at));
}

/* Returns the tile that came nearest. */
static tile search(ty_pathfinder *finder, const ty_map *map, tile start, tile goal, uint32_t most_tiles, ty_path *path)
{
    tile best = start;
    reach(finder, map, start, goal, 0, 0);
    while (finder->frontier_count && estimate(best, goal) && path->searched_tiles < most_tiles) {
        uint32_t number = pop(finder) & ((1U << TILE_BITS) - 1);
        visit *here = &finder->visits[number];
        if (here->closed)
            continue;
        here->closed = true;
        path->searched_tiles++;
        tile at = {(int)(number % map->width), (int)(number / map->width)};
        if (estimate(at, goal) < estimate(best, goal))
            best = at;
        for (unsigned i = 0; i < TY_COUNT(directions); i++) {
            tile next = {at.column + directions[i].column, at.row + directions[i].row};
            if (ty_tile_is_open(map, next.column, next.row) && ty_tile_is_open(map, at.column, next.row) &&
                ty_tile_is_open(map, next.column, at.row))
                reach(finder, map, next, goal, (uint32_t)here->cost + (i < 4 ? STRAIGHT : DIAGONAL), i);
        }
    }
    path->cut_short = finder->frontier_count && estimate(best, goal);
    return best;
}

static void append(ty_path *path, ty_point point)
{
    if ((path->count & (path->count - 1)) == 0) /* the array doubles */
        path->points = ty_heap_resize(path->points, TY_MAX(2 * path->count, 1), sizeof point);
    path->points[path->count++] = point;
}

/* The centres of the last tile, of those where the way turns, and of the first. */
static void trace(const ty_pathfinder *finder, const ty_map *map, tile at, ty_path *path)
{
    for (unsigned heading = TY_COUNT(directions);;) {
        const visit *here = &finder->visits[number_of(map, at)];
        if (here->direction != heading || !here->cost)
            append(path, centre_of(at));
        if (!here->cost)
            return;
        heading = here->direction;
        at = (tile){at.column - directions[heading].column, at.row - directions[heading].row};
    }
}

static void straighten(const ty_map *map, ty_point from, ty_path *path)
{
    ty_point *points = path->points;
    uint32_t kept = path->count;
    for (uint32_t left = path->count; left;) {
        uint32_t next = left - TY_MIN(left, LOOK_AHEAD);
        while (next < left - 1 && !ty_line_is_walkable(map, from, points[next]))
            next++;
        from = points[--kept] = points[next];
        left = next;
    }
    path->count -= kept;
    memmove(points, points + kept, path->count * sizeof *points);
}

ty_path ty_path_find(ty_pathfinder *finder, const ty_map *map, ty_point from, ty_point to, uint32_t most_tiles)
{
    if (!finder->visits || finder->search == UINT32_MAX) {
        free(finder->visits);
        finder->search = 0;
        finder->visits = ty_heap_zeroed((size_t)map->width * map->height, sizeof *finder->visits);
    }
    finder->search++;
    finder->frontier_count = 0;
    ty_path path = {0};
    tile start = {(int)from.x, (int)from.y}, goal = {(int)to.x, (int)to.y};
    tile end = search(finder, map, start, goal, most_tiles, &path);
    if (!estimate(end, goal))
        append(&path, to);
    else if (!estimate(end, start))
        return path;
    trace(finder, map, end, &path);
    straighten(map, from, &path);
    return path;
}

void ty_pathfinder_release(ty_pathfinder *finder)
{
    free(finder->visits);
    free(finder->frontier);
    *finder = (ty_pathfinder){0};
}
