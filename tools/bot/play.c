#include "tools/bot/scenario.h"

#include "bag.pb-c.h"
#include "base/memory.h"
#include "chat.pb-c.h"
#include "echo.pb-c.h"
#include "shop.pb-c.h"

#include <string.h>

enum {
    SHORTEST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 1500,
    /* Every line goes to every bot, so the swarm as a whole says about two a second, however large it is. */
    SWARM_LINES_PER_TURN = 2,
    TURNS_PER_LINE = 10,
};

typedef struct player {
    ty_bot_bag bag;
    bool has_paused;
} player;

static void say_something(ty_bot *bot)
{
    static char *const lines[] = {"Hail!", "Anyone for a raid?", "Potions are cheap today.", "Nice weather up here.",
                                  "Which way to the shop?"};
    Chat__Say say = CHAT__SAY__INIT;
    say.text = lines[ty_bot_random(bot, TY_COUNT(lines))];
    ty_bot_send(bot, &say.base, 0);
}

static void act(ty_bot *bot, void *state)
{
    player *self = state;
    self->has_paused = !self->has_paused;
    if (self->has_paused) {
        ty_bot_pause(bot, SHORTEST_PAUSE_MS + ty_bot_random(bot, LONGEST_PAUSE_MS - SHORTEST_PAUSE_MS));
        return;
    }
    uint32_t turns_per_line = TY_MAX(ty_bot_swarm_size(bot) / SWARM_LINES_PER_TURN, TURNS_PER_LINE);
    uint32_t choice = ty_bot_random(bot, 4);
    if (ty_bot_random(bot, turns_per_line) == 0)
        say_something(bot);
    else if (choice == 0 && self->bag.gold > 0)
        ty_bot_buy_potions(bot, 1);
    else if (choice == 1)
        ty_bot_list_bag(bot);
    else
        ty_bot_echo(bot);
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    player *self = state;
    if (request->type == &echo__echo__descriptor) {
        ty_bot_check_echo(bot, request, reply);
    } else if (request->type == &bag__list__descriptor) {
        ty_bot_read_bag(bot, reply, &self->bag);
    } else if (request->type == &chat__say__descriptor) {
        ty_bot_expect(bot, reply, &chat__sent__descriptor);
    } else {
        ty_bot_expect(bot, reply, &shop__bought__descriptor);
        /* Whatever the outcome: guessing low can only make it buy less. */
        self->bag.gold -= self->bag.gold > 0;
    }
}

static void on_push(ty_bot *bot, void *state, const ty_client_event *push)
{
    player *self = state;
    if (push->opcode == BAG__OP__STATE)
        ty_bot_read_bag(bot, push, &self->bag);
    else if (push->opcode == CHAT__OP__SAID)
        ty_bot_expect(bot, push, &chat__said__descriptor);
}

const ty_scenario ty_scenario_play = {
    .name = "play",
    .summary = "echoes, chats, looks into its bag and buys, about once a second",
    .state_bytes = sizeof(player),
    .act = act,
    .on_reply = on_reply,
    .on_push = on_push,
};
