#include "space/grid.h"

#include "base/memory.h"

#include <math.h>

enum {
    FETCHED_RINGS = 3, /* a search this small asks for all its cells at once, and so waits for memory only once */
};

typedef struct member {
    ty_point at;
    uint32_t id;
    bool flagged;
} member;

typedef struct ty_cell {
    member *members;
    uint32_t count, capacity;
} cell;

typedef struct ty_berth {
    uint32_t cell, position;
} berth;

void ty_grid_init(ty_grid *grid, uint32_t width, uint32_t height, float cell_size)
{
    *grid = (ty_grid){.columns = (int)ceilf((float)width / cell_size),
                      .rows = (int)ceilf((float)height / cell_size),
                      .cell_size = cell_size};
    grid->cells = ty_heap_zeroed((size_t)grid->columns * (size_t)grid->rows, sizeof(cell));
}

void ty_grid_release(ty_grid *grid)
{
    for (int i = 0; i < grid->columns * grid->rows; i++)
        free(grid->cells[i].members);
    free(grid->cells);
    free(grid->berths);
}

/* The nearest of `count` columns or rows, whatever the coordinate. */
static int line_at(const ty_grid *grid, float coordinate, int count)
{
    float line = coordinate / grid->cell_size;
    return line >= (float)count ? count - 1 : line > 0 ? (int)line : 0;
}

static uint32_t cell_at(const ty_grid *grid, ty_point at)
{
    return (uint32_t)(line_at(grid, at.y, grid->rows) * grid->columns + line_at(grid, at.x, grid->columns));
}

void ty_grid_add(ty_grid *grid, uint32_t id, ty_point at, bool flagged)
{
    if (id >= grid->berth_count) {
        grid->berth_count = 2 * id + 1;
        grid->berths = ty_heap_resize(grid->berths, grid->berth_count, sizeof(berth));
    }
    cell *into = &grid->cells[cell_at(grid, at)];
    if (into->count == into->capacity) {
        into->capacity = 2 * into->capacity + 4;
        into->members = ty_heap_resize(into->members, into->capacity, sizeof(member));
    }
    grid->berths[id] = (berth){(uint32_t)(into - grid->cells), into->count};
    into->members[into->count++] = (member){at, id, flagged};
}

/* A cell gives memory back, or a crowd that crosses a map would leave its size in every cell. */
void ty_grid_remove(ty_grid *grid, uint32_t id)
{
    berth left = grid->berths[id];
    cell *from = &grid->cells[left.cell];
    from->members[left.position] = from->members[--from->count];
    grid->berths[from->members[left.position].id].position = left.position;
    if (from->capacity > 4 * from->count + 16) {
        from->capacity /= 2;
        from->members = ty_heap_resize(from->members, from->capacity, sizeof(member));
    }
}

void ty_grid_move(ty_grid *grid, uint32_t id, ty_point to)
{
    member *moved = &grid->cells[grid->berths[id].cell].members[grid->berths[id].position];
    if (cell_at(grid, to) == grid->berths[id].cell) {
        moved->at = to;
        return;
    }
    bool flagged = moved->flagged;
    ty_grid_remove(grid, id);
    ty_grid_add(grid, id, to, flagged);
}

void ty_hits_reserve(ty_hits *hits, size_t more)
{
    if (hits->capacity - hits->count >= more)
        return;
    hits->capacity = 2 * (hits->count + more);
    hits->at = ty_heap_resize(hits->at, hits->capacity, sizeof *hits->at);
}

/* Returns how many turns the cell takes. */
static uint32_t read_cell(const cell *read, const ty_grid_query *query, ty_hits *hits)
{
    bool is_crowded = query->sample && read->count > query->sample;
    uint32_t most = is_crowded ? query->sample : read->count, found = 0;
    uint32_t position = is_crowded ? (uint32_t)((uint64_t)query->turn * most % read->count) : 0;
    float reach = query->radius * query->radius;
    ty_hits_reserve(hits, most);
    /* Copies, or each store of a hit would have them read again. */
    const cell own = *read;
    const ty_point centre = query->centre;
    const bool takes_all = !query->only_flagged;
    ty_hit *out = hits->at + hits->count;
    for (uint32_t i = 0; i < own.count && found < most; i++) {
        const member *each = &own.members[position];
        float distance = ty_distance_squared(each->at, centre);
        out[found] = (ty_hit){each->id, distance}; /* kept or not without a branch */
        found += (distance <= reach) & (each->flagged | takes_all);
        position = position + 1 == own.count ? 0 : position + 1;
    }
    hits->count += found;
    return is_crowded && found == most ? (read->count + most - 1) / most : 1;
}

static size_t count_within(const ty_hits *hits, size_t first, float distance)
{
    size_t count = 0;
    for (size_t i = first; i < hits->count; i++)
        count += hits->at[i].rank <= distance * distance;
    return count;
}

/* Ring by ring of cells, outwards, until enough lie nearer than the next ring can. */
uint32_t ty_grid_find(const ty_grid *grid, const ty_grid_query *query, ty_hits *hits)
{
    ty_point centre = query->centre;
    int column = line_at(grid, centre.x, grid->columns), row = line_at(grid, centre.y, grid->rows);
    int west = line_at(grid, centre.x - query->radius, grid->columns);
    int east = line_at(grid, centre.x + query->radius, grid->columns);
    int north = line_at(grid, centre.y - query->radius, grid->rows);
    int south = line_at(grid, centre.y + query->radius, grid->rows);
    int rings = TY_MAX(TY_MAX(column - west, east - column), TY_MAX(row - north, south - row));
    size_t first = hits->count;
    uint32_t turns = 1;
    for (int y = north; y <= south && rings <= FETCHED_RINGS; y++)
        for (int x = west; x <= east; x++)
            __builtin_prefetch(grid->cells[y * grid->columns + x].members);
    for (int ring = 0; ring <= rings; ring++) {
        for (int y = TY_MAX(row - ring, north); y <= TY_MIN(row + ring, south); y++) {
            for (int x = column - ring; x <= column + ring; x += abs(y - row) == ring ? 1 : 2 * ring) {
                uint32_t needed =
                    x >= west && x <= east ? read_cell(&grid->cells[y * grid->columns + x], query, hits) : 1;
                turns = TY_MAX(turns, needed);
            }
        }
        if (hits->count - first >= query->wanted &&
            count_within(hits, first, (float)ring * grid->cell_size) >= query->wanted)
            break;
    }
    return turns;
}

/* Hoare's selection, which splits equal ranks evenly: a crowd on one spot has little else. */
void ty_hits_select(ty_hits *hits, size_t count)
{
    ty_hit *at = hits->at;
    ptrdiff_t low = 0, high = (ptrdiff_t)hits->count - 1, wanted = (ptrdiff_t)count;
    while (low < high && wanted <= high) {
        float pivot = at[wanted].rank;
        ptrdiff_t up = low, down = high;
        while (up <= down) {
            while (at[up].rank < pivot)
                up++;
            while (at[down].rank > pivot)
                down--;
            if (up <= down) {
                ty_hit swapped = at[up];
                at[up++] = at[down];
                at[down--] = swapped;
            }
        }
        low = down < wanted ? up : low;
        high = wanted < up ? down : high;
    }
}
