/* The demo game's requests, for the scenarios to share. */
#include "tools/bot/demo.h"

#include "bag.pb-c.h"
#include "echo.pb-c.h"
#include "shop.pb-c.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ECHO_FORMAT "%032" PRIu64

enum {
    ECHO_BYTES = 33,
};

bool ty_bot_read_bag(ty_bot *bot, const ty_client_event *event, ty_bot_bag *bag)
{
    const Bag__State *state = ty_bot_expect(bot, event, &bag__state__descriptor);
    if (!state)
        return false;
    *bag = (ty_bot_bag){0};
    for (size_t i = 0; i < state->n_items; i++) {
        if (state->items[i]->item == TY_BOT_GOLD)
            bag->gold += state->items[i]->count;
        else if (state->items[i]->item == TY_BOT_POTION)
            bag->potions += state->items[i]->count;
    }
    return true;
}

void ty_bot_list_bag(ty_bot *bot)
{
    Bag__List list = BAG__LIST__INIT;
    ty_bot_send(bot, &list.base, 0);
}

void ty_bot_buy_potions(ty_bot *bot, int32_t count)
{
    Shop__Buy buy = SHOP__BUY__INIT;
    buy.item = TY_BOT_POTION;
    buy.count = count;
    ty_bot_send(bot, &buy.base, (uint64_t)count);
}

void ty_bot_echo(ty_bot *bot)
{
    uint64_t note = ty_bot_random(bot, UINT32_MAX);
    char text[ECHO_BYTES];
    snprintf(text, sizeof text, ECHO_FORMAT, note);
    Echo__Echo echo = ECHO__ECHO__INIT;
    echo.text = text;
    ty_bot_send(bot, &echo.base, note);
}

void ty_bot_check_echo(ty_bot *bot, const ty_bot_request *request, const ty_client_event *reply)
{
    char text[ECHO_BYTES];
    snprintf(text, sizeof text, ECHO_FORMAT, request->note);
    const Echo__Echo *echo = ty_bot_expect(bot, reply, &echo__echo__descriptor);
    if (echo && strcmp(echo->text, text) != 0)
        ty_bot_wrong(bot, "the echo of \"%s\" is \"%s\"", text, echo->text);
}

void ty_bot_journal_life(ty_bot *bot, const char *scenario, const ty_bot_bag *start)
{
    ty_bot_journal(bot, "life %" PRIu64 " %s", ty_bot_role(bot), scenario);
    ty_bot_journal(bot, "made %d %" PRIu64, TY_BOT_GOLD, start->gold);
    ty_bot_journal(bot, "made %d %" PRIu64, TY_BOT_POTION, start->potions);
}

void ty_bot_journal_purchase(ty_bot *bot, uint32_t item, uint64_t count, uint64_t cost)
{
    ty_bot_journal(bot, "made %d -%" PRIu64, TY_BOT_GOLD, cost);
    ty_bot_journal(bot, "made %u %" PRIu64, item, count);
}
