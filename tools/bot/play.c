/* The whole demo game: `play` at a person's pace, and `rush` with all its dealings packed into short lives. */
#include "tools/bot/player.h"

#include "base/memory.h"
#include "chat.pb-c.h"
#include "move.pb-c.h"
#include "view.pb-c.h"
#include "zone.pb-c.h"

typedef enum pace {
    PLAY,
    RUSH,
    PACES,
} pace;

enum {
    MOST_IN_FLIGHT = 4, /* before a turn */
    PER_MILLE = 1000,
    /* A line goes to the whole zone, so a larger swarm says no more than one of this size. */
    TALKERS = 40,
    ONE_RETURN_IN = 40,
    RUSH_TURNS = 300, /* few enough that a role's whole ledger is kept */
};

static const uint32_t shortest_turn_ms[PACES] = {600, 30};

static void say_something(ty_player *self)
{
    static char *const lines[] = {"Hail!",
                                  "Anyone for the Crypt?",
                                  "Potions are cheap today.",
                                  "The rats are back, out west.",
                                  "Mind the wolves in the north-east.",
                                  "Selling a sword, hardly used."};
    Chat__Say say = CHAT__SAY__INIT;
    say.text = lines[ty_bot_random(self->bot, TY_COUNT(lines))];
    if (ty_bot_random(self->bot, ty_bot_swarm_size(self->bot)) < TALKERS)
        ty_bot_send(self->bot, &say.base, 0);
}

/* In the other turns it roams. */
static const struct {
    ty_move *make;
    uint32_t per_mille[PACES];
} moves[] = {
    {say_something, {20, 10}},       {ty_player_whisper, {10, 50}}, {ty_player_shop, {20, 50}},
    {ty_player_check_bag, {30, 40}}, {ty_player_equip, {15, 10}},   {ty_player_claim, {15, 20}},
    {ty_player_give, {10, 80}},      {ty_player_offer, {10, 60}},   {ty_player_mail, {10, 80}},
    {ty_player_collect, {15, 30}},   {ty_player_bank, {10, 80}},    {ty_player_change_guild, {5, 20}},
    {ty_player_travel, {3, 25}},
};

static ty_move *choose_move(ty_player *self, pace speed)
{
    if (self->offered.partner)
        return ty_player_accept;
    if (self->zone > TY_PLAYER_HOME && ty_bot_random(self->bot, ONE_RETURN_IN) == 0)
        return ty_player_travel;
    uint32_t left = ty_bot_random(self->bot, PER_MILLE);
    for (size_t i = 0; i < TY_COUNT(moves); i++) {
        if (left < moves[i].per_mille[speed])
            return moves[i].make;
        left -= moves[i].per_mille[speed];
    }
    return ty_player_roam;
}

static void take_turn(ty_bot *bot, ty_player *self, pace speed)
{
    self->bot = bot;
    if (ty_bot_in_flight(bot) > MOST_IN_FLIGHT)
        return;
    if (!self->turns++) {
        ty_bot_journal_life(bot, speed == RUSH ? "rush" : "play", &self->start);
        ty_player_introduce(self);
    }
    choose_move(self, speed)(self);
    ty_bot_pause(bot, shortest_turn_ms[speed] + ty_bot_random(bot, shortest_turn_ms[speed] / 2));
}

static void play(ty_bot *bot, void *state)
{
    take_turn(bot, state, PLAY);
}

static void rush(ty_bot *bot, void *state)
{
    const ty_player *self = state;
    take_turn(bot, state, RUSH);
    if (self->turns >= RUSH_TURNS)
        ty_bot_retire(bot);
}

/* What the rules may say to a player who acts on what it saw a moment ago, or in a game that lacks a module. */
static bool is_fair_refusal(ty_status status)
{
    return status == TY_FAILED_PRECONDITION || status == TY_NOT_FOUND || status == TY_OUT_OF_RANGE ||
           status == TY_RESOURCE_EXHAUSTED || status == TY_ALREADY_EXISTS || status == TY_UNIMPLEMENTED;
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    ty_player *self = state;
    ty_player_settle(self, request, reply);
    if (is_fair_refusal(reply->status))
        return;
    if (request->type == &move__look__descriptor)
        ty_player_read_map(self, reply);
    else if (reply->status != TY_OK)
        ty_bot_expect(bot, reply, request->type); /* it has no body, so this only judges the status */
    else if (request->type == &zone__travel__descriptor)
        self->zone = (uint32_t)request->note;
}

static void on_push(ty_bot *bot, void *state, const ty_client_event *push)
{
    ty_player *self = state;
    self->bot = bot;
    if (push->opcode == VIEW__OP__UPDATE)
        ty_player_see(self, push);
    else
        ty_player_hear(self, push);
}

/* Every request has its reply by now, and so the journal is whole. A role that never had a turn still has a bag. */
static bool audit(ty_bot *bot, void *state)
{
    const ty_player *self = state;
    if (!self->turns)
        ty_bot_journal_life(bot, "rush", &self->start);
    return true;
}

const ty_scenario ty_scenario_play = {
    .name = "play",
    .summary = "walks, fights, chats, trades, mails, banks and travels, at a person's pace",
    .state_bytes = sizeof(ty_player),
    .act = play,
    .on_reply = on_reply,
    .on_push = on_push,
};

const ty_scenario ty_scenario_rush = {
    .name = "rush",
    .summary = "the same twenty times as fast, with far more dealings, and a new role every ten seconds or so",
    .state_bytes = sizeof(ty_player),
    .act = rush,
    .on_reply = on_reply,
    .on_push = on_push,
    .audit = audit,
};
