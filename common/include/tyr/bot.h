/* Scenarios for `tyr bot`. A bot logs in as a guest, makes a role and enters the world by itself, and recovers as any
 * client does. Its scenario is what it does there. One thread runs all the bots. */
#ifndef TYR_BOT_H
#define TYR_BOT_H

#include <protobuf-c/protobuf-c.h>
#include <tyr/client.h>

enum {
    TY_BOT_MAX_IN_FLIGHT = 8,
};

typedef struct ty_bot ty_bot;

typedef struct ty_bot_request {
    const ProtobufCMessageDescriptor *type;
    uint64_t note; /* the scenario's own */
    uint64_t reserved[2];
} ty_bot_request;

/* Each hook gets the bot's own `state`, which is zeroed before it enters the world. */
typedef struct ty_scenario {
    uint32_t version, size_bytes; /* TY_SCENARIO sets them */
    const char *name, *summary;
    size_t state_bytes;
    /* Makes requests. Called on entering the world, after each reply and at the end of a pause; never during one. */
    void (*act)(ty_bot *bot, void *state);
    /* After UNAVAILABLE, REPLY_LOST or OUTCOME_UNKNOWN, the bot has already begun a short pause. */
    void (*on_reply)(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply);
    void (*on_push)(ty_bot *bot, void *state, const ty_client_event *push); /* optional */
    /* Optional. Takes the place of `act` once the bot retires and nothing is in flight, and returns true when it has
     * no more to check. With an audit, a bot that has to log in again counts as wrong. */
    bool (*audit)(ty_bot *bot, void *state);
    uint64_t reserved[8];
} ty_scenario;

/* Makes a shared object a scenario, for `tyr bot --scenario FILE`. It needs `name`, `act` and `on_reply`. */
#define TY_SCENARIO(...)                                    \
    TY_API extern const ty_scenario ty_scenario_descriptor; \
    const ty_scenario ty_scenario_descriptor = {            \
        .version = TY_API_VERSION, .size_bytes = sizeof(ty_scenario), __VA_ARGS__}

/* Sends a copy of the message. One more than TY_BOT_MAX_IN_FLIGHT is not sent, and counts as wrong. */
TY_API void ty_bot_send(ty_bot *bot, const ProtobufCMessage *message, uint64_t note);

/* How many of its requests have had no reply yet. */
TY_API unsigned ty_bot_in_flight(const ty_bot *bot);

/* Holds `act` back. Replies and pushes still come. Keep it below `--patience`. */
TY_API void ty_bot_pause(ty_bot *bot, uint32_t duration_ms);

/* Ends this role's life as the end of the run would. The bot then starts afresh as a new guest. */
TY_API void ty_bot_retire(ty_bot *bot);

/* The id of the role that it plays. */
TY_API uint64_t ty_bot_role(const ty_bot *bot);

/* From 0 to `bound` - 1, or 0 for a bound of 0, in a sequence that follows from the seed and the bot's index. */
TY_API uint32_t ty_bot_random(ty_bot *bot, uint32_t bound);

/* How many bots the run has. */
TY_API uint32_t ty_bot_swarm_size(const ty_bot *bot);

/* Reports something that the cluster must never do, which fails the run. */
TY_API void ty_bot_wrong(ty_bot *bot, const char *format, ...) TY_PRINTF(2, 3);

/* Adds a line to the file that `--journal` names, if any, for a check after the run. */
TY_API void ty_bot_journal(ty_bot *bot, const char *format, ...) TY_PRINTF(2, 3);

/* The body of an event, which lives until the hook returns, or NULL. That is reported as wrong, unless the status is
 * one that faults may cause: UNAVAILABLE, REPLY_LOST or OUTCOME_UNKNOWN. */
TY_API const void *ty_bot_expect(ty_bot *bot, const ty_client_event *event, const ProtobufCMessageDescriptor *type);

#endif
