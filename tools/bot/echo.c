#include "tools/bot/demo.h"

static void act(ty_bot *bot, void *state)
{
    (void)state;
    ty_bot_echo(bot);
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    (void)state;
    ty_bot_check_echo(bot, request, reply);
}

const ty_scenario ty_scenario_echo = {
    .name = "echo",
    .summary = "one echo after another, without pause",
    .act = act,
    .on_reply = on_reply,
};
