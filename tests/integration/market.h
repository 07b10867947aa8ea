/* The demo's trade and mail with the test module till, saved as seldom as in game.h. A bag holds 1,500 of an
 * item and 3 unique items. */
#ifndef TY_TESTS_MARKET_H
#define TY_TESTS_MARKET_H

#include "tests/integration/game.h"
#include "tests/integration/relay.h"

enum {
    TY_RECEIPT = 8,
    TY_SWORD = 101,
    TY_SWORD_PRICE = 50,
};

extern const char ty_market_yaml[];

#define TY_MARKET(...) TY_CLUSTER(.yaml = ty_market_yaml, __VA_ARGS__)

/* For a role's or a unique item's id in a body. */
#define TY_ID "'%" PRIu64 "'"

/* Starts a world that reaches the store through a new relay. */
ty_relay *ty_market_add_relayed(ty_cluster *cluster, const char *world);

/* Buys one, and returns its id. */
uint64_t ty_market_buy_sword(ty_player *player);

/* The unique item as the bag shows it, or NULL. */
json_t *ty_market_unique(ty_player *player, uint64_t id);

/* From `tyr ledger total`: "total", "held", "parcels" or "inboxes" of an item, in the store. */
uint64_t ty_market_total(ty_cluster *cluster, uint32_t item, const char *where);

#endif
