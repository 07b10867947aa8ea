/* A scenario is what a bot does once it is in the world. To add one, write a file like echo.c, declare it here and
 * list it in command.c. */
#ifndef TY_TOOLS_BOT_SCENARIO_H
#define TY_TOOLS_BOT_SCENARIO_H

#include <protobuf-c/protobuf-c.h>
#include <tyr/client.h>

enum {
    TY_BOT_MAX_IN_FLIGHT = 8,
    TY_BOT_GOLD = 1, /* the demo's items */
    TY_BOT_POTION = 2,
};

typedef struct ty_bot ty_bot;

typedef struct ty_bot_request {
    const ProtobufCMessageDescriptor *type;
    uint64_t note; /* the scenario's own */
} ty_bot_request;

/* Each hook gets the bot's own `state`, which is zeroed before it enters the world. */
typedef struct ty_scenario {
    const char *name, *summary;
    size_t state_bytes;
    /* Makes requests. Called on entering the world, after each reply and at the end of a pause; never during one. */
    void (*act)(ty_bot *bot, void *state);
    void (*on_reply)(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply);
    void (*on_push)(ty_bot *bot, void *state, const ty_client_event *push); /* optional */
    /* Optional. Takes the place of `act` once the bot retires and nothing is in flight, and returns true when it has
     * no more to check. With an audit, a bot that has to log in again counts as wrong. */
    bool (*audit)(ty_bot *bot, void *state);
} ty_scenario;

extern const ty_scenario ty_scenario_play, ty_scenario_echo, ty_scenario_books;

void ty_bot_send(ty_bot *bot, const ProtobufCMessage *message, uint64_t note);
unsigned ty_bot_in_flight(const ty_bot *bot);
void ty_bot_pause(ty_bot *bot, uint32_t duration_ms);

/* Ends this role's life as the end of the run would. The bot then starts afresh as a new guest. */
void ty_bot_retire(ty_bot *bot);

/* From 0 to `bound` - 1, in a sequence that follows from the seed and the bot's index. */
uint32_t ty_bot_random(ty_bot *bot, uint32_t bound);
uint32_t ty_bot_swarm_size(const ty_bot *bot);

/* Reports something that the cluster must never do, which fails the run. */
void ty_bot_wrong(ty_bot *bot, const char *format, ...) TY_PRINTF(2, 3);

/* The body of an event, or NULL. That is reported as wrong, unless the status is one that faults may cause. */
const void *ty_bot_expect(ty_bot *bot, const ty_client_event *event, const ProtobufCMessageDescriptor *type);

/* Helpers for the demo's messages, in demo.c. */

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

#endif
