#include "tools/bot/bot.h"

#include "account.pb-c.h"
#include "base/clock.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "session.pb-c.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum {
    RETRY_MS = 100, /* and up to as much again */
    LIMITED_RETRY_MS = 1000,
    COMPLAINTS_SHOWN = 10,
};

typedef enum bot_stage {
    LOGGING_IN,
    CREATING,
    ENTERING,
    PLAYING,
    LEAVING,
    DONE,
} bot_stage;

typedef struct flight {
    ty_bot_request request; /* its type is NULL while the slot is free */
    uint64_t sent_ns;
} flight;

struct ty_bot {
    const ty_bot_plan *plan;
    ty_tally *tally;
    ty_client *client;
    void *state;
    flight flights[TY_BOT_MAX_IN_FLIGHT];
    unsigned in_flight;
    uint32_t index;
    bot_stage stage;
    uint64_t random, role;
    char name[17];
    uint64_t wake_ms;        /* the end of a pause, or 0 */
    uint64_t progress_ms;    /* of the last success, from which patience is counted */
    uint64_t interrupted_ns; /* or 0 */
    bool has_heard, has_played, retiring, finishing;
    bool may_act;
};

static void set_stage(ty_bot *bot, bot_stage stage)
{
    bot->tally->playing -= bot->stage == PLAYING;
    bot->tally->playing += stage == PLAYING;
    bot->stage = stage;
}

static void start_life(ty_bot *bot)
{
    set_stage(bot, LOGGING_IN);
    memset(bot->state, 0, bot->plan->scenario->state_bytes);
    bot->role = 0;
    bot->retiring = bot->finishing;
    bot->may_act = true;
    /* Not from the seed: a second run against the same cluster must find its names free. */
    snprintf(bot->name, sizeof bot->name, "Bot%08x%05x", randombytes_random(), randombytes_uniform(1 << 20));
}

ty_bot *ty_bot_create(const ty_bot_plan *plan, ty_tally *tally, uint32_t index)
{
    char *gateways = ty_gateways_join(&plan->gateways, index);
    ty_bot *bot = TY_NEW(ty_bot);
    *bot =
        (ty_bot){.plan = plan,
                 .tally = tally,
                 .client = ty_client_create(&(ty_client_desc){.gateways = gateways, .ca_file = plan->gateways.ca_file}),
                 .state = ty_heap_zeroed(1, plan->scenario->state_bytes),
                 .index = index,
                 .random = (uint64_t)plan->seed << 32 | index,
                 .progress_ms = ty_clock_ms()};
    free(gateways);
    start_life(bot);
    return bot;
}

void ty_bot_destroy(ty_bot *bot)
{
    ty_client_destroy(bot->client);
    free(bot->state);
    free(bot);
}

/* What scenarios call. */

void ty_bot_send(ty_bot *bot, const ProtobufCMessage *message, uint64_t note)
{
    if (bot->in_flight == TY_BOT_MAX_IN_FLIGHT) {
        ty_bot_wrong(bot, "the scenario sends %s with %d requests in flight already", message->descriptor->name,
                     TY_BOT_MAX_IN_FLIGHT);
        return;
    }
    size_t slot = 0;
    while (bot->flights[slot].request.type)
        slot++;
    /* It fails only for a client that has ended, whose last event is on its way. */
    ty_client_send_message(bot->client, message, slot);
    bot->flights[slot] = (flight){.request = {message->descriptor, note}, .sent_ns = ty_clock_ns()};
    bot->in_flight++;
}

unsigned ty_bot_in_flight(const ty_bot *bot)
{
    return bot->in_flight;
}

void ty_bot_pause(ty_bot *bot, uint32_t duration_ms)
{
    bot->wake_ms = ty_clock_ms() + duration_ms;
}

void ty_bot_retire(ty_bot *bot)
{
    bot->retiring = bot->may_act = true;
}

uint64_t ty_bot_role(const ty_bot *bot)
{
    return bot->role;
}

/* SplitMix64. */
uint32_t ty_bot_random(ty_bot *bot, uint32_t bound)
{
    uint64_t bits = bot->random += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bound ? (uint32_t)((bits ^ bits >> 31) % bound) : 0;
}

uint32_t ty_bot_swarm_size(const ty_bot *bot)
{
    return bot->plan->count;
}

static void complain(const ty_bot *bot, const char *text)
{
    uint64_t complaints = bot->tally->wrong + bot->tally->failed;
    if (complaints <= COMPLAINTS_SHOWN)
        fprintf(stderr, "tyr bot: bot %u (role %" PRIu64 "): %s\n", bot->index, bot->role, text);
    else if (complaints == COMPLAINTS_SHOWN + 1)
        fputs("tyr bot: further failures are only counted\n", stderr);
}

void ty_bot_wrong(ty_bot *bot, const char *format, ...)
{
    ty_error error;
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&error, TY_INTERNAL, format, arguments);
    va_end(arguments);
    bot->tally->wrong++;
    complain(bot, error.message);
}

void ty_bot_journal(ty_bot *bot, const char *format, ...)
{
    if (!bot->plan->journal)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(bot->plan->journal, format, arguments);
    va_end(arguments);
    fputc('\n', bot->plan->journal);
}

static bool is_passing(ty_status status)
{
    return status == TY_UNAVAILABLE || status == TY_REPLY_LOST || status == TY_OUTCOME_UNKNOWN;
}

const void *ty_bot_expect(ty_bot *bot, const ty_client_event *event, const ProtobufCMessageDescriptor *type)
{
    const void *body = ty_client_decode(bot->client, event, type);
    if (!body && event->status == TY_OK)
        ty_bot_wrong(bot, "%s: the body is not a %s", event->name, type->name);
    else if (!body && !is_passing(event->status))
        ty_bot_wrong(bot, "%s: %s: %s", event->name, ty_status_name(event->status), event->text);
    return body;
}

/* Its life. */

static void end_interruption(ty_bot *bot)
{
    bot->tally->interrupted -= bot->interrupted_ns != 0;
    bot->interrupted_ns = 0;
}

static void fail(ty_bot *bot, const char *what, const char *why)
{
    ty_error error;
    ty_fail(&error, TY_UNAVAILABLE, "%s: %s", what, why);
    bot->tally->failed++;
    complain(bot, error.message);
    set_stage(bot, DONE);
}

static void wind_up(ty_bot *bot)
{
    const ty_scenario *scenario = bot->plan->scenario;
    if (bot->in_flight || (scenario->audit && !scenario->audit(bot, bot->state)))
        return;
    bot->tally->audits += scenario->audit != NULL;
    set_stage(bot, LEAVING);
    bot->may_act = true;
}

static void ask_for_next_stage(ty_bot *bot)
{
    Account__Guest guest = ACCOUNT__GUEST__INIT;
    Role__Create create = ROLE__CREATE__INIT;
    Role__Enter enter = ROLE__ENTER__INIT;
    Role__Leave leave = ROLE__LEAVE__INIT;
    create.name = bot->name;
    enter.role = bot->role;
    const ProtobufCMessage *const requests[DONE] = {
        [LOGGING_IN] = &guest.base, [CREATING] = &create.base, [ENTERING] = &enter.base, [LEAVING] = &leave.base};
    ty_bot_send(bot, requests[bot->stage], 0);
}

static void act(ty_bot *bot)
{
    while (bot->may_act && !bot->wake_ms && bot->stage != DONE) {
        bot->may_act = false;
        if (bot->stage == PLAYING && bot->retiring)
            wind_up(bot);
        else if (bot->stage == PLAYING)
            bot->plan->scenario->act(bot, bot->state);
        else if (!bot->in_flight)
            ask_for_next_stage(bot);
    }
}

static void advance(ty_bot *bot, const ty_client_event *reply)
{
    if (bot->stage == CREATING) {
        const Role__Created *created = ty_bot_expect(bot, reply, &role__created__descriptor);
        bot->role = created ? created->role : 0;
    } else if (bot->stage == ENTERING) {
        bot->tally->played += !bot->has_played;
        bot->has_played = true;
    }
    if (bot->stage == LEAVING && !bot->finishing)
        start_life(bot);
    else
        set_stage(bot, bot->stage + 1);
}

static void on_reply(ty_bot *bot, const ty_client_event *reply)
{
    flight landed = bot->flights[reply->tag];
    bot->flights[reply->tag].request.type = NULL;
    bot->in_flight--;
    bot->may_act = true;
    if (reply->abandoned)
        return;
    bot->has_heard = true;
    uint64_t now_ns = ty_clock_ns();
    ty_tally_reply(bot->tally, landed.request.type, reply->status, (now_ns - landed.sent_ns) / 1000);
    bool limited = reply->status == TY_RESOURCE_EXHAUSTED && bot->stage != PLAYING;
    if (reply->status == TY_OK) {
        bot->progress_ms = now_ns / 1000000;
    } else if (limited || is_passing(reply->status)) {
        uint32_t retry_ms = limited ? LIMITED_RETRY_MS : RETRY_MS;
        ty_bot_pause(bot, retry_ms + ty_bot_random(bot, retry_ms));
        ty_fail(&bot->tally->trouble, reply->status, "%s: %s: %s", reply->name, ty_status_name(reply->status),
                reply->text);
    } else if (bot->stage != PLAYING) {
        fail(bot, reply->name, reply->text);
    }
    if (bot->stage == PLAYING)
        bot->plan->scenario->on_reply(bot, bot->state, &landed.request, reply);
    else if (reply->status == TY_OK)
        advance(bot, reply);
}

static void on_logged_out(ty_bot *bot, const ty_client_event *event)
{
    /* A login that was applied but not answered ends the old token, which is no fault of the cluster's. */
    if (bot->stage != LOGGING_IN) {
        bot->tally->logouts++;
        if (bot->plan->scenario->audit)
            ty_bot_wrong(bot, "had to log in again: %s", event->text);
    }
    start_life(bot);
}

/* Waiting is no fault of the cluster's, and at the end of the run there is nothing left to wait for. */
static void on_queued(ty_bot *bot)
{
    bot->progress_ms = ty_clock_ms();
    ty_fail(&bot->tally->trouble, TY_RESOURCE_EXHAUSTED, "the game is full, so bots wait in the login queue");
    if (bot->finishing)
        set_stage(bot, DONE);
}

static void on_event(ty_bot *bot, const ty_client_event *event)
{
    ty_tally *tally = bot->tally;
    switch (event->kind) {
    case TY_CLIENT_REPLY:
        on_reply(bot, event);
        break;
    case TY_CLIENT_PUSH:
        tally->pushes++;
        if (event->opcode == SESSION__OP__QUEUED)
            on_queued(bot);
        else if (bot->plan->scenario->on_push)
            bot->plan->scenario->on_push(bot, bot->state, event);
        break;
    case TY_CLIENT_OPENED:
        tally->new_streams += bot->stage == PLAYING;
        break;
    case TY_CLIENT_INTERRUPTED:
        tally->interrupted++;
        tally->interruptions++;
        bot->interrupted_ns = ty_clock_ns();
        ty_fail(&tally->trouble, event->status, "%s", event->text);
        break;
    case TY_CLIENT_BACK:
        ty_histogram_add(&tally->recovery_us, (ty_clock_ns() - bot->interrupted_ns) / 1000);
        end_interruption(bot);
        break;
    case TY_CLIENT_LOGGED_OUT:
        on_logged_out(bot, event);
        break;
    case TY_CLIENT_ENDED:
        fail(bot, "cannot go on", event->text);
        break;
    }
}

static void handle_events(ty_bot *bot)
{
    act(bot);
    for (ty_client_event event; bot->stage != DONE && ty_client_poll(bot->client, &event);) {
        on_event(bot, &event);
        act(bot);
    }
}

ty_client_interest ty_bot_step(ty_bot *bot)
{
    uint64_t now_ms = ty_clock_ms();
    if (bot->wake_ms && now_ms >= bot->wake_ms) {
        bot->wake_ms = 0;
        bot->may_act = true;
    }
    handle_events(bot);
    uint64_t give_up_ms = bot->progress_ms + bot->plan->patience_ms;
    const ty_error *trouble = &bot->tally->trouble;
    if (bot->stage != DONE && now_ms >= give_up_ms)
        fail(bot, "nothing succeeded within --patience", trouble->status ? trouble->message : "no reply came");
    else if (bot->stage != DONE && bot->finishing && !bot->has_heard && bot->interrupted_ns && !bot->tally->played)
        fail(bot, "never reached a gateway", trouble->message);
    if (bot->stage == DONE) {
        end_interruption(bot);
        ty_client_destroy(bot->client);
        bot->client = NULL;
        return (ty_client_interest){.socket = -1, .deadline_ms = UINT64_MAX};
    }
    ty_client_interest interest = ty_client_get_interest(bot->client);
    interest.deadline_ms = TY_MIN(interest.deadline_ms, give_up_ms);
    if (bot->wake_ms)
        interest.deadline_ms = TY_MIN(interest.deadline_ms, bot->wake_ms);
    return interest;
}

void ty_bot_finish(ty_bot *bot)
{
    bot->finishing = true;
    bot->wake_ms = 0;
    ty_bot_retire(bot);
}

bool ty_bot_is_done(const ty_bot *bot)
{
    return bot->stage == DONE;
}
