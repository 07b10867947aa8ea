/* A game with several zones, and the test modules notes and vault. As in game.h, nothing happens for the passing of
 * time unless a test says so. */
#ifndef TY_TESTS_REALM_H
#define TY_TESTS_REALM_H

#include "tests/integration/game.h"

enum {
    TY_LOBBY = 4,
    TY_DUNGEON = 5,
};

extern const char ty_realm_yaml[];

#define TY_REALM(...) TY_CLUSTER(.yaml = ty_realm_yaml, __VA_ARGS__)

void ty_realm_travel(ty_player *player, uint32_t zone, uint64_t instance);
uint64_t ty_realm_zone(ty_player *player);

/* Travels on until the player is in another process than `world`, and returns that zone. */
uint32_t ty_realm_travel_away(ty_player *player, const char *world);

#endif
