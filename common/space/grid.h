/* A spatial index: points, named by small numbers, in square cells. A query reads only the cells round its centre. */
#ifndef TY_SPACE_GRID_H
#define TY_SPACE_GRID_H

#include "space/map.h"

typedef struct ty_grid {
    struct ty_cell *cells;
    int columns, rows;
    float cell_size;
    struct ty_berth *berths; /* by id */
    uint32_t berth_count;
} ty_grid;

typedef struct ty_hit {
    uint32_t id;
    float rank; /* from a query, the square of its distance */
} ty_hit;

/* Zeroed, it is empty. Free `at`. */
typedef struct ty_hits {
    ty_hit *at;
    size_t count, capacity;
} ty_hits;

typedef struct ty_grid_query {
    ty_point centre;
    float radius;
    bool only_flagged;
    size_t wanted; /* it may leave out what is further than this many others */

    /* Bounds the work in a crowd: takes at most `sample` points of one cell, and others at the next `turn`. 0: all. */
    uint32_t sample, turn;
} ty_grid_query;

void ty_grid_init(ty_grid *grid, uint32_t width, uint32_t height, float cell_size);
void ty_grid_release(ty_grid *grid);

/* A point lies within the width and the height. */
void ty_grid_add(ty_grid *grid, uint32_t id, ty_point at, bool flagged);
void ty_grid_move(ty_grid *grid, uint32_t id, ty_point to);
void ty_grid_remove(ty_grid *grid, uint32_t id);

/* Appends the points within the radius, in no order. Returns how many turns it takes to sample them all. */
uint32_t ty_grid_find(const ty_grid *grid, const ty_grid_query *query, ty_hits *hits);

/* Makes room for `more` behind `count`. */
void ty_hits_reserve(ty_hits *hits, size_t more);

/* Reorders them so that the first `count` are those of least rank. */
void ty_hits_select(ty_hits *hits, size_t count);

#endif
