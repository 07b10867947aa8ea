/* What a cluster has before its players come: zones with NPCs, and a store with other players in it. */
#ifndef TY_BENCH_SCENE_H
#define TY_BENCH_SCENE_H

#include "tests/bench/load.h"

enum {
    TY_SCENE_SIGHT = 20,
    TY_SCENE_STROLL_TILES = 30,
};

typedef struct ty_spot {
    float x, y;
} ty_spot;

/* Open ground, by lrand48, on the map of that `side`. */
ty_spot ty_scene_draw_spot(int side);

/* Starts Tyr with zones 1 to `zones`, each a square with pillars and `npcs` that stroll. Players start in the first. */
ty_server ty_scene_start_zones(uint32_t zones, int side, uint32_t npcs, const char *const *options);

/* Starts a Redis that holds `count` accounts, each with a role and its ledger. */
ty_server ty_scene_start_store(uint32_t count);

#endif
