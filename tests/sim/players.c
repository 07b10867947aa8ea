/* Each has the real client. There is no login service: the roles and sessions are made here, as it would make them. */
#include "tests/sim/sim.h"

#include "client/session.h"
#include "cluster/sessions.h"
#include "role.pb-c.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TURNS = 8,
    RETRY_MS = 20,
    CLIENT_TIMEOUT_MS = 300,
    LONGEST_WAIT_MS = 30,
};

typedef struct player {
    uint64_t role;
    ty_loop *loop;
    ty_client *client; /* NULL while it logs in */
    char token[TY_TOKEN_BYTES];
    ty_alarm poll, turn, login, enter;
    bool has_entered; /* with this client */
    unsigned turns_left, unanswered;
    uint64_t last_tag; /* of the deed that is to end its play */

    /* Of the stream. */
    bool has_view;
    uint32_t news;
    ty_buf unsaved; /* the ordinary deeds that it has confirmed since the last durable one */
} player;

static player players[PLAYERS];
static uint32_t longest_pause_ms;
static const Settings__Settings *values;
static ty_loop *login_loop;
static ty_redis *directory;

sim_host *player_host(unsigned index)
{
    return host_of(players[index].loop);
}

/* Asking. */

static void ask(player *who, const ProtobufCMessage *request, uint64_t tag)
{
    TY_ASSERT(ty_client_send_message(who->client, request, tag) == TY_OK);
    who->unanswered++;
    ty_alarm_set(&who->poll, 0);
}

static uint32_t do_deed(player *who, const Deeds__Deed *wanted, bool is_durable)
{
    Deeds__Deed *deed = &audit_add(who->role, wanted, is_durable)->deed;
    TY_DEBUG("asks for deed %u: %s %s, count %u, to %" PRIu64 "/%" PRIu64 ", after %u ms%s", deed->tag,
             is_durable ? "durable" : "ordinary", deeds__deed__kind__descriptor.values[deed->kind].name, deed->count,
             deed->to, deed->instance, deed->wait_ms, deed->refuses ? ", refused" : "");
    Deeds__Durable durable = DEEDS__DURABLE__INIT;
    Deeds__Ordinary ordinary = DEEDS__ORDINARY__INIT;
    durable.deed = ordinary.deed = deed;
    ask(who, is_durable ? &durable.base : &ordinary.base, deed->tag);
    return deed->tag;
}

static void do_any_deed(player *who)
{
    static const Deeds__Deed__Kind kinds[] = {
        DEEDS__DEED__KIND__BUY,  DEEDS__DEED__KIND__BUY,  DEEDS__DEED__KIND__GIVE,  DEEDS__DEED__KIND__GIVE,
        DEEDS__DEED__KIND__GIVE, DEEDS__DEED__KIND__MAIL, DEEDS__DEED__KIND__TRAVEL};
    bool is_durable = chance_one_in(2);
    Deeds__Deed deed = DEEDS__DEED__INIT;
    deed.kind = kinds[chance_below(TY_COUNT(kinds))];
    deed.count = 1 + chance_below(30);
    deed.to = 1 + (who->role + chance_below(PLAYERS - 1)) % PLAYERS;
    if (deed.kind == DEEDS__DEED__KIND__TRAVEL) {
        deed.to = chance_one_in(3) ? START_ZONE : 1 + chance_below(INSTANCED_ZONE);
        deed.instance = deed.to == INSTANCED_ZONE;
    }
    deed.wait_ms = chance_one_in(8) ? 1 + chance_below(LONGEST_WAIT_MS) : 0;
    deed.refuses = is_durable && chance_one_in(8);
    do_deed(who, &deed, is_durable);
}

static void enter(ty_alarm *alarm)
{
    player *who = TY_OWNER(alarm, player, enter);
    Role__Enter request = ROLE__ENTER__INIT;
    request.role = who->role;
    ask(who, &request.base, 0);
}

static void log_in_anew(player *who)
{
    TY_DEBUG("logs in anew");
    ty_client_destroy(who->client);
    who->client = NULL;
    who->has_entered = false;
    who->unanswered = 0;
    ty_alarm_cancel(&who->poll);
    ty_alarm_cancel(&who->enter);
    ty_alarm_set(&who->login, 0);
}

static void take_turn(ty_alarm *alarm)
{
    player *who = TY_OWNER(alarm, player, turn);
    if (!who->client) {
        ty_alarm_set(alarm, RETRY_MS);
        return;
    }
    if (!who->turns_left) {
        who->last_tag = do_deed(who, &(Deeds__Deed)DEEDS__DEED__INIT, true);
        return;
    }
    if (--who->turns_left)
        ty_alarm_set(alarm, chance_below(longest_pause_ms));
    if (chance_one_in(50)) {
        log_in_anew(who);
    } else if (chance_one_in(25)) {
        TY_DEBUG("leaves and enters");
        ask(who, &((Role__Leave)ROLE__LEAVE__INIT).base, 0);
        enter(&who->enter);
    } else {
        for (unsigned count = 1 + chance_below(2); count; count--)
            do_any_deed(who);
    }
}

/* What they are told. */

static void on_confirmed(player *who, entry *done, const Deeds__Done *reply)
{
    uint32_t tag = done->deed.tag;
    if (!reply || reply->odd_tag != (tag % 2 ? tag : 0) || done->deed.refuses)
        sim_fail("deed %u gets the reply of another", tag);
    if (done->is_durable)
        audit_require(done, "its reply");
    else
        ty_buf_append(&who->unsaved, &done, sizeof(entry *));
}

/* The push marks a deed's place in the stream. Its reply may be a repeat, which comes after deeds that ran later. */
static void on_durable_news(player *who, entry *done)
{
    audit_require(done, "its push");
    for (; ty_buf_size(&who->unsaved); ty_buf_consume(&who->unsaved, sizeof(entry *)))
        audit_require(*(entry **)(void *)ty_buf_bytes(&who->unsaved), "the push of a later durable deed");
}

static void on_deed_answered(player *who, const ty_client_event *reply)
{
    entry *asked = audit_find(reply->tag);
    /* A gateway that has seen no world since its start does not know the deeds. */
    switch (reply->status == TY_UNIMPLEMENTED && !who->has_entered ? TY_UNAVAILABLE : reply->status) {
    case TY_OK:
        on_confirmed(who, asked, ty_client_decode(who->client, reply, &deeds__done__descriptor));
        break;
    case TY_UNAVAILABLE:
    case TY_FAILED_PRECONDITION:
    case TY_NOT_FOUND:
    case TY_ABORTED:
        if (asked->fate == FATE_STORED)
            sim_fail("deed %u is stored, and then refused: %s", asked->deed.tag, reply->text);
        asked->fate = FATE_REFUSED;
        break;
    default:
        if (reply->status == TY_REPLY_LOST ? asked->is_durable
                                           : reply->status != TY_OUTCOME_UNKNOWN || !asked->deed.wait_ms)
            sim_fail("deed %u is answered %s: %s", asked->deed.tag, ty_status_name(reply->status), reply->text);
    }
    if (reply->tag == who->last_tag && reply->status != TY_OK)
        ty_alarm_set(&who->turn, RETRY_MS);
}

static void on_reply(player *who, const ty_client_event *reply)
{
    TY_DEBUG("%s %" PRIu64 " is answered %s %s", reply->name, reply->tag, ty_status_name(reply->status), reply->text);
    who->unanswered--;
    who->has_entered &= reply->opcode != ROLE__OP__LEAVE;
    if (reply->tag)
        on_deed_answered(who, reply);
    else if (reply->status != TY_OK && reply->status != TY_UNAVAILABLE)
        sim_fail("%s is answered %s: %s", reply->name, ty_status_name(reply->status), reply->text);
    else if (reply->status != TY_OK)
        ty_alarm_set(&who->enter, RETRY_MS);
}

static void on_push(player *who, const ty_client_event *push)
{
    if (push->opcode == DEEDS__OP__DIARY) {
        if (who->has_view)
            sim_fail("the stream of role %" PRIu64 " repeats its view", who->role);
        who->has_view = true;
        who->news = ((const Deeds__Diary *)ty_client_decode(who->client, push, &deeds__diary__descriptor))->news;
    } else if (push->opcode == DEEDS__OP__NEWS) {
        const Deeds__News *news = ty_client_decode(who->client, push, &deeds__news__descriptor);
        TY_DEBUG("gets news %u, of deed %u", news->number, news->tag);
        if (!who->has_view || news->number != who->news + 1)
            sim_fail("the stream of role %" PRIu64 " has news %u after %u", who->role, news->number, who->news);
        who->news++;
        if (audit_find(news->tag)->is_durable)
            on_durable_news(who, audit_find(news->tag));
    }
}

static void poll_client(ty_alarm *alarm)
{
    player *who = TY_OWNER(alarm, player, poll);
    network_serve_client(who->loop, alarm);
    for (ty_client_event event; ty_client_poll(who->client, &event);) {
        if (event.kind == TY_CLIENT_REPLY) {
            on_reply(who, &event);
        } else if (event.kind == TY_CLIENT_PUSH) {
            on_push(who, &event);
        } else if (event.kind == TY_CLIENT_OPENED) {
            TY_DEBUG("gets a new stream");
            who->has_entered = true;
            who->has_view = false;
            ty_buf_release(&who->unsaved);
        } else if (event.kind == TY_CLIENT_LOGGED_OUT || event.kind == TY_CLIENT_ENDED) {
            sim_fail("role %" PRIu64 " loses its session: %s", who->role, event.text);
        } else {
            TY_DEBUG("is %s%s", event.kind == TY_CLIENT_BACK ? "back" : "interrupted: ", event.text);
        }
    }
    uint64_t deadline_ms = ty_client_get_interest(who->client).deadline_ms;
    if (!ty_alarm_is_set(alarm) && deadline_ms != UINT64_MAX)
        ty_alarm_set(alarm, deadline_ms - TY_MIN(deadline_ms, ty_clock_ms()));
}

/* Logging in. */

static void on_session(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    (void)standing;
    (void)session;
    player *who = data;
    if (error) {
        ty_alarm_set(&who->login, RETRY_MS);
        return;
    }
    char gateways[32];
    snprintf(gateways, sizeof gateways, "a:%u,b:%u", values->gateway->port + PORT_STEP * (unsigned)(who->role % 2),
             values->gateway->port + PORT_STEP * (unsigned)((who->role + 1) % 2));
    who->client = ty_client_create(&(ty_client_desc){.gateways = gateways, .timeout_ms = CLIENT_TIMEOUT_MS});
    ty_client_session *inside = (ty_client_session *)who->client; /* its first member */
    inside->token = ty_heap_text(who->token);
    inside->random = chance_below(UINT32_MAX);
    enter(&who->enter);
}

static void log_in(ty_alarm *alarm)
{
    player *who = TY_OWNER(alarm, player, login);
    ty_directory_call call = {directory, values->cluster->token_ttl_s, .done = on_session, .data = who};
    ty_sessions_open(&call, &(ty_session){.user = who->role}, NULL, who->token);
}

static void on_role_made(const ty_write_result *result, const ty_error *error, void *data)
{
    TY_ASSERT(!error && *result == TY_WRITE_DONE);
    log_in(&((player *)data)->login);
}

static void start_player(player *who, ty_store *store)
{
    char name[16];
    who->role = who - players + 1;
    snprintf(name, sizeof name, "role:%" PRIu64, who->role);
    who->loop = host_add_loop(host_create(name, SERVER_PLACE + who->role), 0);
    ty_alarm_init(&who->poll, who->loop, poll_client);
    ty_alarm_init(&who->turn, who->loop, take_turn);
    ty_alarm_init(&who->enter, who->loop, enter);
    ty_alarm_init(&who->login, login_loop, log_in);

    Storage__Role head = STORAGE__ROLE__INIT;
    head.user = who->role;
    ty_buf packed = {0};
    ty_body_pack(&packed, &head.base);
    ty_write write = {.key = name,
                      .next = ty_version_after((ty_version){0}),
                      .parts = &(ty_part){STORAGE__PART__VALUE, {ty_buf_bytes(&packed), ty_buf_size(&packed)}},
                      .part_count = 1};
    ty_store_commit(store, &write, 1, on_role_made, who);
    ty_buf_release(&packed);
}

void players_start(const Settings__Settings *settings)
{
    values = settings;
    sim_host *login = host_create("login", MOST_HOSTS - 1);
    login->is_spared = true;
    login_loop = host_add_loop(login, 0);
    directory = ty_redis_create(login_loop, &(ty_redis_desc){.timeout_ms = UINT32_MAX});
    ty_store *store = ty_store_create(login_loop, &(ty_store_desc){values->cluster->redis, UINT32_MAX});
    while (!ty_store_is_ready(store) || !ty_redis_is_ready(directory))
        events_step();
    for (player *each = players; each < players + PLAYERS; each++)
        start_player(each, store);
}

void players_play(uint32_t pause_ms)
{
    longest_pause_ms = pause_ms;
    for (player *each = players; each < players + PLAYERS; each++) {
        each->turns_left = TURNS;
        ty_alarm_set(&each->turn, chance_below(pause_ms));
    }
}

bool players_have_played(void)
{
    for (const player *each = players; each < players + PLAYERS; each++)
        if (each->turns_left)
            return false;
    return true;
}

void players_wind_up(void)
{
    for (player *each = players; each < players + PLAYERS; each++)
        ty_alarm_set(&each->turn, 0);
}

bool players_are_at_rest(void)
{
    for (const player *each = players; each < players + PLAYERS; each++)
        if (each->unanswered || ty_alarm_is_set(&each->turn))
            return false;
    return true;
}
