/* The built-in scenarios, and the demo game's requests that they share.
 *
 * Their journal, which tests/chaos/accounts.c reads:
 *
 *     life ROLE SCENARIO
 *     made ITEM AMOUNT                                  by a new role or a purchase; below 0 if used up
 *     sure ROLE REASON ITEM AMOUNT UNIQUE COUNTERPART   an entry that the role's ledger must have
 *     maybe …                                           one that it may have: the reply left that open
 */
#ifndef TY_TOOLS_BOT_DEMO_H
#define TY_TOOLS_BOT_DEMO_H

#include <tyr/bot.h>

enum {
    TY_BOT_GOLD = 1,
    TY_BOT_POTION = 2,
};

extern const ty_scenario ty_scenario_play, ty_scenario_rush, ty_scenario_echo, ty_scenario_books;

typedef struct ty_bot_bag {
    uint64_t gold, potions;
} ty_bot_bag;

/* Reads a `bag.State`, as ty_bot_expect does. */
bool ty_bot_read_bag(ty_bot *bot, const ty_client_event *event, ty_bot_bag *bag);
void ty_bot_list_bag(ty_bot *bot);

/* The request's note is `count`. */
void ty_bot_buy_potions(ty_bot *bot, int32_t count);

/* Each echo has a text of its own, which its reply must repeat. */
void ty_bot_echo(ty_bot *bot);
void ty_bot_check_echo(ty_bot *bot, const ty_bot_request *request, const ty_client_event *reply);

void ty_bot_journal_life(ty_bot *bot, const char *scenario, const ty_bot_bag *start);
void ty_bot_journal_purchase(ty_bot *bot, uint32_t item, uint64_t count, uint64_t cost);

#endif
