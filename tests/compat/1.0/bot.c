/* A scenario that asks for its role's gold. */
#include "heirloom.pb-c.h"

#include <inttypes.h>
#include <tyr/bot.h>

static void act(ty_bot *bot, void *state)
{
    ty_bot_send(bot, &((Heirloom__Tell)HEIRLOOM__TELL__INIT).base, 7);
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    const Heirloom__Told *told = ty_bot_expect(bot, reply, &heirloom__told__descriptor);
    if (told && (told->gold != 1000 || request->note != 7))
        ty_bot_wrong(bot, "it has %" PRIu64 " gold, under the note %" PRIu64, told->gold, request->note);
    ty_bot_pause(bot, 20);
}

TY_SCENARIO(.name = "teller", .summary = "asks for its gold", .act = act, .on_reply = on_reply);
