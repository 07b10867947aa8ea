/* The demo game with the test modules notes, quest, crowd and faulty, and ways to look at it.
 *
 * Unless a test says otherwise, a background save takes longer than any test waits, and no zone moves for
 * balance. Roles see each other: a few ticks after one has entered, the others get a counted view.Update. */
#ifndef TY_TESTS_GAME_H
#define TY_TESTS_GAME_H

#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <inttypes.h>

enum {
    TY_GOLD = 1,
    TY_POTION = 2,
    TY_SEAL = 7, /* one for each notes.Seal */
    TY_START_GOLD = 1000,
};

extern const char ty_game_yaml[];

#define TY_GAME(...) TY_CLUSTER(.yaml = ty_game_yaml, __VA_ARGS__)

/* Starts a login or a world that nothing restarts, and waits until "gateway-1" has a link to it. */
ty_process *ty_game_add(ty_cluster *cluster, const char *name, const char *const *settings);

/* Stops the cluster, and starts it on the same data with these settings. */
void ty_game_restart(ty_cluster *cluster, const char *const *settings);

void ty_game_await_log(const ty_cluster *cluster, const char *text);

/* Asserts that the log has each text, in this order. */
void ty_game_assert_log_order(const ty_cluster *cluster, const char *const *texts);

/* Asserts that `tyr ledger verify` passes. */
void ty_game_verify_ledger(ty_cluster *cluster);

/* The same guest on a new connection, logged in. The old one is closed. */
ty_player *ty_game_return(ty_cluster *cluster, ty_player *before);

ty_answer ty_game_enter(ty_player *player);
void ty_game_leave(ty_player *player);

/* One potion. The second asks again for as long as the store is away, and must succeed. */
ty_answer ty_game_buy(ty_player *player);
void ty_game_buy_at_last(ty_player *player);

/* Asks the world: for the count of an item, the lines of notes with spaces between, and the name of its process. */
uint64_t ty_game_count(ty_player *player, uint32_t item);
const char *ty_game_lines(ty_player *player);
const char *ty_game_world(ty_player *player);

/* Returns once the player has all that its world sent it before. */
void ty_game_catch_up(ty_player *player);

/* The strings of an array, with spaces between. */
const char *ty_game_join(json_t *value, const char *path);

/* A `gate` field for notes.Write and notes.Seal, which holds them back until it is opened. */
const char *ty_game_gate(bool on_a_worker);
void ty_game_open_gate(void);

#endif
