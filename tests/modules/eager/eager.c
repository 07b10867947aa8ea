/* Not a module: a scenario for `tyr bot`. It sends as many requests at once as a bot may, and then a thousand. */
#include "echo.pb-c.h"

#include <tyr/bot.h>

static void act(ty_bot *bot, void *state)
{
    unsigned *bursts = state;
    if (ty_bot_in_flight(bot) || *bursts == 2)
        return;
    for (int left = (*bursts)++ ? 1000 : 8; left; left--)
        ty_bot_send(bot, &((Echo__Echo)ECHO__ECHO__INIT).base, 0);
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    (void)state;
    ty_bot_expect(bot, reply, request->type);
}

TY_SCENARIO(.name = "eager", .state_bytes = sizeof(unsigned), .act = act, .on_reply = on_reply);
