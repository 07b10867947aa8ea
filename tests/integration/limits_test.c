/* The limits on a connection: what is just within one passes, and what is past it is refused and counted. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"

#include <inttypes.h>

#define WITH_NOTES "TYR_WORLD__MODULES=[echo, bag, shop, chat, notes]"

static int64_t refusals(ty_cluster *cluster, const char *limit)
{
    return ty_cluster_refusals(cluster, "gateway-1", limit);
}

static ty_raw *open_from(ty_cluster *cluster, const char *address)
{
    return ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tcp"), address);
}

static uint32_t queue_ping_of(ty_raw *raw, int size_bytes, unsigned compressions)
{
    const char *body = ty_test_format("{%*s", size_bytes - 1, "}");
    ty_frame_write(&raw->out,
                   &(ty_message){ty_raw_opcode(raw, "session.Ping"), TY_FLAG_NUMBERED | TY_FLAG_JSON, 0, ++raw->number,
                                 size_bytes, (const uint8_t *)body},
                   compressions);
    return raw->number;
}

START_TEST(a_message_may_have_4_kib_before_login_and_256_after_however_it_is_packed)
{
    ty_cluster *cluster = TY_CLUSTER();

    for (int way = 0; way < 4; way++) {
        bool logged_in = way & 1;
        unsigned compressions = way & 2 ? TY_FLAG_LZ4 : 0;
        int limit = logged_in ? 256 << 10 : 4 << 10;
        ty_raw *raw = ty_raw_connect(cluster, NULL);
        if (logged_in)
            ty_raw_guest(raw);

        TY_EXPECT_OK(ty_raw_reply(raw, queue_ping_of(raw, limit, compressions)));
        queue_ping_of(raw, limit + 1, compressions);
        ck_assert_str_eq(ty_raw_await_end(raw), "TOO_LARGE");

        raw = logged_in ? ty_raw_guest(ty_raw_connect(cluster, NULL)) : ty_raw_connect(cluster, NULL);
        queue_ping_of(raw, 8 << 20, compressions);
        ck_assert_str_eq(ty_raw_await_end(raw), "TOO_LARGE");
        ck_assert_int_eq(refusals(cluster, "message_bytes"), 2 * (int64_t)(way + 1));
    }
}
END_TEST

START_TEST(a_message_to_a_client_may_be_larger_than_its_queue_but_not_than_its_limit)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(WITH_NOTES));
    ty_player *ann = ty_player_join(cluster, "Ann");
    int fits = (4 << 20) - (int)strlen("{'text':''}");

    json_t *reply = TY_EXPECT_OK(ty_player_call(ann, "notes.Shout", "{'reply_bytes': %d}", fits));
    ck_assert_uint_eq(strlen(ty_json_text(reply, "text")), fits);
    TY_EXPECT(ty_player_call(ann, "notes.Shout", "{'reply_bytes': %d}", fits + 1), TY_RESOURCE_EXHAUSTED);
    TY_EXPECT(ty_player_call(ann, "notes.Shout", "{'reply_bytes': %d}", 32 << 20), TY_RESOURCE_EXHAUSTED);
    TY_EXPECT(ty_player_call(ann, "notes.Shout", "{'push_bytes': %d}", 4 << 20), TY_RESOURCE_EXHAUSTED);

    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "reply_bytes"), 2);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "message_to_client_bytes"), 1);
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

static ty_answer nest(ty_player *player, size_t levels)
{
    return ty_player_call(player, "notes.Nest", "%s{%s", ty_test_repeat("{'inner':", levels - 1),
                          ty_test_repeat("}", levels));
}

START_TEST(a_body_may_nest_32_deep)
{
    ty_player *ann = ty_player_join(TY_CLUSTER(.settings = TY_LIST(WITH_NOTES)), "Ann");

    TY_EXPECT_OK(nest(ann, 32));
    TY_EXPECT(nest(ann, 33), TY_INVALID_ARGUMENT);
    TY_EXPECT(nest(ann, 20000), TY_INVALID_ARGUMENT);
}
END_TEST

/* Pings, and returns the reason once that is answered with a kick. */
static const char *kick_despite_a_ping(ty_raw *raw)
{
    ty_raw_queue(raw, "session.Ping", "{}");
    ck_assert(ty_raw_read(raw));
    return raw->message.flags & TY_FLAG_NUMBERED ? NULL : ty_json_text(ty_raw_answer(raw).body, "reason");
}

START_TEST(pings_extend_neither_the_time_to_log_in_nor_that_to_choose_a_role)
{
    ty_cluster *cluster =
        TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__LOGIN_MS=1500", "TYR_LIMITS__CHOOSE_ROLE_MS=2000"));
    ty_player *playing = ty_player_join(cluster, "Ann"), *left = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(left, "role.Leave", "{}"));
    uint64_t began_ms = ty_clock_ms();
    ty_raw *stranger = ty_raw_connect(cluster, NULL), *undecided = ty_raw_guest(ty_raw_connect(cluster, NULL));

    const char *reason;
    TY_AWAIT((reason = kick_despite_a_ping(stranger)));
    ck_assert_str_eq(reason, "TIMED_OUT");
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 1500);
    TY_AWAIT((reason = kick_despite_a_ping(undecided)));
    ck_assert_str_eq(reason, "TIMED_OUT");
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 2000);

    TY_AWAIT(left->ended);
    ck_assert_int_eq(refusals(cluster, "login_ms"), 1);
    ck_assert_int_eq(refusals(cluster, "choose_role_ms"), 2);
    TY_EXPECT_OK(ty_player_call(playing, "echo.Echo", "{}"));
}
END_TEST

START_TEST(silence_closes_a_connection_unless_its_account_may_idle)
{
    ty_cluster *cluster =
        TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__SILENCE_MS=1500"), .options = TY_LIST("--threads", "1"));
    ty_player *earlier = ty_player_guest(ty_player_connect(cluster, NULL));
    ty_player_close(earlier);
    ty_operator_await_members(cluster, "gateway-1", 3);
    TY_ADMIN(cluster, "permit", ty_test_format("user=%" PRIu64, earlier->user), "idle=true");
    ty_raw *first = ty_raw_connect(cluster, NULL), *idler = ty_raw_connect(cluster, NULL);
    first->token =
        ty_json_text(TY_EXPECT_OK(ty_raw_call(first, "account.Guest", "{'key': '%s'}", earlier->key)), "token");
    TY_EXPECT_OK(ty_raw_resume(idler, first)); /* the permission goes with the session */
    ty_raw_enter(idler, "Ann");
    ty_player *pinging =
        ty_player_guest(ty_player_create(&(ty_client_desc){ty_cluster_address(cluster, NULL), .ping_ms = 100}));
    uint64_t began_ms = ty_clock_ms();
    ty_raw *silent = ty_raw_join(cluster, "Bob");

    ck_assert_ptr_eq(ty_json_at(ty_raw_push(silent, "session.Interrupted").body, "reconnect"), json_true());
    ck_assert(!ty_raw_read(silent));

    ck_assert_uint_ge(ty_clock_ms() - began_ms, 1500);
    ck_assert_int_eq(refusals(cluster, "silence_ms"), 1);
    TY_EXPECT_OK(ty_raw_call(idler, "echo.Echo", "{}"));
    ck_assert_uint_eq(pinging->interrupted, 0);
}
END_TEST

static void ping_at_once(ty_raw *raw, uint32_t count)
{
    uint32_t first = raw->number + 1;
    for (uint32_t i = 0; i < count; i++)
        ty_raw_queue(raw, "session.Ping", "{}");
    for (uint32_t i = 0; i < count; i++)
        TY_EXPECT_OK(ty_raw_reply(raw, first + i));
}

START_TEST(frames_past_one_turn_wait_for_the_next)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *raw = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp")); /* where one write is one read */

    ping_at_once(raw, 100);
    ck_assert_int_eq(refusals(cluster, "frames_per_turn"), 0);
    ping_at_once(raw, 101);
    ck_assert_int_eq(refusals(cluster, "frames_per_turn"), 1);
}
END_TEST

START_TEST(a_client_that_sends_too_fast_is_slowed_and_loses_nothing)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__MESSAGES_PER_SECOND=20"));

    ping_at_once(ty_raw_connect(cluster, NULL), 39); /* with Hello, two seconds' worth */
    ck_assert_int_eq(refusals(cluster, "messages_per_second"), 0);

    uint64_t began_ms = ty_clock_ms();
    ping_at_once(ty_raw_connect(cluster, NULL), 59);
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 1000);
    ck_assert_int_gt(refusals(cluster, "messages_per_second"), 0);

    ty_raw *flooder = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp"));
    uint32_t first = flooder->number + 1;
    for (int i = 0; i < 3000; i++)
        ty_raw_queue(flooder, "session.Ping", "{}");
    for (uint32_t i = 0; i < 41; i++)
        TY_EXPECT_OK(ty_raw_reply(flooder, first + i));
    ck_assert_int_lt(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_messages_total{direction=\"in\"}"), 1500);
    ty_raw_close(flooder);
}
END_TEST

static uint32_t queue_gated(ty_raw *raw, const char *text)
{
    return ty_raw_queue(raw, "notes.Write", "{'text': '%s', 'gate': {'file': '%s'}}", text, ty_test_path("gate"));
}

START_TEST(a_client_with_too_many_unanswered_requests_is_not_read_and_not_silent)
{
    ty_cluster *cluster =
        TY_CLUSTER(.options = TY_LIST("--threads", "1"),
                   .settings = TY_LIST(WITH_NOTES, "TYR_LIMITS__UNANSWERED=4", "TYR_LIMITS__SILENCE_MS=1500",
                                       "TYR_LIMITS__REQUEST_MS=60000"));
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    for (int i = 0; i < 3; i++)
        queue_gated(raw, "waits");
    TY_EXPECT_OK(ty_raw_call(raw, "echo.Echo", "{}"));
    ck_assert_int_eq(refusals(cluster, "unanswered"), 0);

    queue_gated(raw, "waits");
    uint32_t unread = ty_raw_queue(raw, "echo.Echo", "{}");
    ty_raw_flush(raw);
    ty_raw_await_end(ty_raw_connect(cluster, NULL)); /* one that is silent for as long */

    ck_assert_int_gt(refusals(cluster, "unanswered"), 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_requests_total"), 5);
    ty_test_write("gate", "");
    TY_EXPECT_OK(ty_raw_reply(raw, unread));
}
END_TEST

START_TEST(unanswered_requests_may_have_half_of_a_send_queue)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(WITH_NOTES, "TYR_LIMITS__SEND_QUEUE_BYTES=20000"));
    ty_raw *raw = ty_raw_join(cluster, "Ann");

    for (int i = 0; i < 50; i++) /* each is refused in the end, as the notes in a reply would fill the queue */
        ty_raw_queue(raw, "notes.Write", "{'text': '%s', 'refuse': true, %s}", ty_test_repeat("x", i ? 500 : 9500),
                     ty_game_gate(false));
    ty_raw_flush(raw);

    TY_AWAIT(refusals(cluster, "unanswered") && ty_cluster_metric(cluster, "world-1", "tyr_requests_total") == 2);
    ty_game_open_gate();
    TY_EXPECT(ty_raw_reply(raw, raw->number), TY_ABORTED);
}
END_TEST

START_TEST(a_client_that_does_not_read_is_dropped_only_once_its_send_queue_is_full)
{
    enum {
        QUEUE_BYTES = 8 << 20,
        PUSH_BYTES = 256 << 10,
        /* Each shout is two pushes in the queue's first half, and only the counted one in the second. */
        SHOUTS = QUEUE_BYTES / 2 / (2 * PUSH_BYTES) + QUEUE_BYTES / 2 / PUSH_BYTES,
    };
    ty_cluster *cluster =
        TY_CLUSTER(.settings = TY_LIST(WITH_NOTES, ty_test_format("TYR_LIMITS__SEND_QUEUE_BYTES=%d", QUEUE_BYTES)));
    ty_raw_join(cluster, "Ann");
    ty_raw *bob = ty_raw_join(cluster, "Bob");

    int shouts = 0;
    for (; !refusals(cluster, "send_queue_bytes"); shouts++) {
        ck_assert_int_lt(shouts, 10 * (int64_t)SHOUTS); /* the kernel holds some more */
        TY_EXPECT_OK(ty_raw_call(bob, "notes.Shout", "{'push_bytes': %d}", PUSH_BYTES));
    }

    ck_assert_int_ge(shouts, SHOUTS);
    ck_assert_int_gt(refusals(cluster, "volatile_push"), 0);
}
END_TEST

START_TEST(a_flood_of_requests_far_past_a_turn_and_a_window_is_answered_in_order)
{
    enum {
        REQUESTS = 10000
    };
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__MESSAGES_PER_SECOND=0"));
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    uint32_t first = raw->number + 1;

    for (int i = 0; i < REQUESTS; i++)
        ty_raw_queue(raw, "echo.Echo", "{}");

    for (uint32_t i = 0; i < REQUESTS; i++)
        TY_EXPECT_OK(ty_raw_reply(raw, first + i));
    ck_assert_int_gt(refusals(cluster, "frames_per_turn"), 0);
}
END_TEST

START_TEST(repeats_of_an_open_request_do_not_stay_unanswered)
{
    ty_cluster *cluster =
        TY_CLUSTER(.settings = TY_LIST(WITH_NOTES, "TYR_LIMITS__UNANSWERED=4", "TYR_LIMITS__REQUEST_MS=60000"));
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    uint32_t open = queue_gated(raw, "once");

    for (int i = 0; i < 10; i++) {
        raw->number--;
        queue_gated(raw, "again");
    }

    TY_EXPECT_OK(ty_raw_call(raw, "echo.Echo", "{}"));
    ty_test_write("gate", "");
    TY_EXPECT_OK(ty_raw_reply(raw, open));
}
END_TEST

START_TEST(a_full_gateway_turns_clients_away_until_one_leaves)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__CONNECTIONS=3"));
    ty_raw *first = ty_raw_hello(open_from(cluster, "127.0.0.2"));
    ty_raw_hello(open_from(cluster, "127.0.0.3"));
    ty_raw_hello(open_from(cluster, "127.0.0.4"));

    ck_assert_str_eq(ty_raw_await_end(open_from(cluster, "127.0.0.5")), "TOO_MANY_CONNECTIONS");
    ck_assert_int_eq(refusals(cluster, "connections"), 1);

    ty_raw_close(first);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections") == 2);
    ty_raw_hello(open_from(cluster, "127.0.0.5"));
}
END_TEST

START_TEST(an_address_with_too_many_connections_is_turned_away_and_others_are_not)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__CONNECTIONS_PER_ADDRESS=2"));
    ty_raw *first = ty_raw_hello(open_from(cluster, "127.0.0.2"));
    ty_raw_hello(open_from(cluster, "127.0.0.2"));

    for (int i = 0; i < 100; i++)
        ck_assert_str_eq(ty_raw_await_end(open_from(cluster, "127.0.0.2")), "TOO_MANY_CONNECTIONS");
    ck_assert_int_eq(refusals(cluster, "connections_per_address"), 100);
    ty_raw_hello(open_from(cluster, "127.0.0.3"));

    ty_raw_close(first);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections") == 2);
    ty_raw_hello(open_from(cluster, "127.0.0.2"));
}
END_TEST

START_TEST(an_address_that_logs_in_too_often_is_refused_even_after_reconnecting)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__LOGINS_PER_ADDRESS_PER_MINUTE=2"));
    ty_raw *first = ty_raw_guest(ty_raw_hello(open_from(cluster, "127.0.0.2")));
    ty_raw_close(ty_raw_guest(first));
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections") == 0);

    ty_raw *again = ty_raw_hello(open_from(cluster, "127.0.0.2"));
    ty_answer refused = ty_raw_call(again, "account.Guest", "{}");

    TY_EXPECT(refused, TY_RESOURCE_EXHAUSTED);
    TY_ASSERT_CONTAINS(refused.text, "logins_per_address_per_minute");
    for (int i = 0; i < 200; i++)
        TY_EXPECT(ty_raw_call(again, "account.Guest", "{}"), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(refusals(cluster, "logins_per_address_per_minute"), 201);
    ty_raw_guest(ty_raw_hello(open_from(cluster, "127.0.0.3")));
    TY_EXPECT_OK(ty_raw_resume(again, first));
    ty_raw_enter(again, "Ann");
}
END_TEST

START_TEST(passwords_past_the_queue_of_hashes_are_refused_and_may_come_again)
{
    enum {
        CLIENTS = 12
    };
    ty_cluster *cluster = TY_CLUSTER(.options = TY_LIST("--threads", "1"),
                                     .settings = TY_LIST("TYR_LIMITS__QUEUED_JOBS=2", "TYR_LOGIN__WORKERS=1",
                                                         "TYR_MODULES__ACCOUNT__HASH_KIB=65536"));
    ty_raw *clients[CLIENTS], *refused = NULL;
    ty_cluster_signal(cluster, "login-1", SIGSTOP); /* so that it gets them all at once */
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = ty_raw_connect(cluster, NULL);
        ty_raw_queue(clients[i], "account.Register", "{'name': 'User%zu', 'password': 'a password'}", i);
        ty_raw_flush(clients[i]);
    }
    ty_cluster_signal(cluster, "login-1", SIGCONT);

    int64_t registered = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        ty_answer answer = ty_raw_reply(clients[i], clients[i]->number);
        registered += answer.status == TY_OK;
        refused = answer.status == TY_RESOURCE_EXHAUSTED ? clients[i] : refused;
    }
    ck_assert_int_ge(registered, 2);
    ck_assert_ptr_nonnull(refused);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "login-1", "queued_jobs"), CLIENTS - registered);
    TY_EXPECT_OK(ty_raw_call(refused, "account.Register", "{'name': 'Later', 'password': 'a password'}"));
}
END_TEST

START_TEST(a_request_waits_only_so_long_for_its_service)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .settings = TY_LIST("TYR_LIMITS__REQUEST_MS=200"));
    ty_process *login = ty_cluster_add(cluster, "login-9", NULL);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_links") == 6);
    ty_cluster_signal(cluster, "login-9", SIGTERM);
    ck_assert_int_eq(ty_process_wait(login), 0);

    uint64_t began_ms = ty_clock_ms();
    TY_EXPECT(ty_raw_call(ty_raw_connect(cluster, NULL), "account.Guest", "{}"), TY_UNAVAILABLE);
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 190);

    ck_assert_int_eq(refusals(cluster, "service_away"), 1);
}
END_TEST

START_TEST(a_drain_that_cannot_end_is_given_up)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE, .settings = TY_LIST(WITH_NOTES));
    ty_process *world = ty_game_add(cluster, "world-9", TY_LIST("TYR_CLUSTER__DRAIN_MS=100", "TYR_WORLD__THREADS=1"));
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    queue_gated(raw, "for ever");
    uint64_t began_ms = ty_clock_ms();
    TY_EXPECT_OK(ty_raw_call(raw, "echo.Echo", "{}"));

    ty_cluster_signal(cluster, "world-9", SIGTERM);

    ck_assert_int_eq(ty_process_wait(world), 1);
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 90);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "within cluster.drain_ms"), 1);
}
END_TEST

START_TEST(a_build_below_the_minimum_gets_nowhere)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_GATEWAY__MIN_BUILD=7"));
    const char *address = ty_cluster_address(cluster, NULL);
    ty_player *current = ty_player_guest(ty_player_create(&(ty_client_desc){address, .build = 7}));

    ty_player *old = ty_player_create(&(ty_client_desc){address, .build = 6});
    TY_AWAIT(old->ended);
    ck_assert_int_eq(old->end_status, TY_UPDATE_REQUIRED);

    ty_raw *greeted = open_from(cluster, NULL), *ungreeted = open_from(cluster, NULL);
    json_t *welcome = TY_EXPECT_OK(ty_raw_call(greeted, "session.Hello", "{'version': 1, 'build': 8}"));
    ungreeted->opcodes = ty_json_at(welcome, "opcodes");
    TY_EXPECT(ty_raw_call(ungreeted, "account.Guest", "{}"), TY_UPDATE_REQUIRED);
    TY_EXPECT(ty_raw_call(ungreeted, "session.Resume", "{'token': '%s'}", current->token), TY_UPDATE_REQUIRED);
    ck_assert_int_eq(refusals(cluster, "min_build"), 3);
}
END_TEST

static void await_latest_replies(ty_player **players, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TY_EXPECT_OK(ty_player_reply(players[i], players[i]->request_count - 1));
}

START_TEST(the_defaults_suit_a_hundred_players_behind_one_address)
{
    enum {
        PLAYERS = 100
    };
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *players[PLAYERS];

    for (size_t i = 0; i < PLAYERS; i++) {
        players[i] = ty_player_connect(cluster, NULL);
        ty_player_send(players[i], "account.Register", "{'name': 'User%zu', 'password': 'a password'}", i);
        ty_player_send(players[i], "account.Login", "{'name': 'User%zu', 'password': 'a mistake'}", i);
        ty_player_send(players[i], "account.Login", "{'name': 'User%zu', 'password': 'a password'}", i);
        ty_player_send(players[i], "role.Create", "{'name': 'Role%zu'}", i);
    }
    await_latest_replies(players, PLAYERS);
    for (size_t i = 0; i < PLAYERS; i++) {
        ty_player_send(players[i], "role.Enter", "{'role': '%" PRIu64 "'}", players[i]->role);
        ty_player_send(players[i], "shop.Buy", "{'item': 2, 'count': 1}");
    }
    await_latest_replies(players, PLAYERS);
    for (size_t i = 0; i < PLAYERS; i++)
        ty_player_send(players[i], "chat.Say", "{'text': 'hello'}");

    for (size_t i = 0; i < PLAYERS; i++) {
        ty_player_push(players[i], "chat.Said", PLAYERS - 1);
        TY_EXPECT_OK(players[i]->replies[2]);
    }
    ck_assert_int_eq(refusals(cluster, "connections_per_address"), 0);
    ck_assert_int_eq(refusals(cluster, "logins_per_address_per_minute"), 0);
    ck_assert_int_eq(refusals(cluster, "messages_per_second"), 0);
}
END_TEST

TY_SUITE("limits", &a_message_may_have_4_kib_before_login_and_256_after_however_it_is_packed,
         &a_message_to_a_client_may_be_larger_than_its_queue_but_not_than_its_limit, &a_body_may_nest_32_deep,
         &pings_extend_neither_the_time_to_log_in_nor_that_to_choose_a_role,
         &silence_closes_a_connection_unless_its_account_may_idle, &frames_past_one_turn_wait_for_the_next,
         &a_client_that_sends_too_fast_is_slowed_and_loses_nothing,
         &a_client_with_too_many_unanswered_requests_is_not_read_and_not_silent,
         &unanswered_requests_may_have_half_of_a_send_queue,
         &a_client_that_does_not_read_is_dropped_only_once_its_send_queue_is_full,
         &a_flood_of_requests_far_past_a_turn_and_a_window_is_answered_in_order,
         &repeats_of_an_open_request_do_not_stay_unanswered, &a_full_gateway_turns_clients_away_until_one_leaves,
         &an_address_with_too_many_connections_is_turned_away_and_others_are_not,
         &an_address_that_logs_in_too_often_is_refused_even_after_reconnecting,
         &passwords_past_the_queue_of_hashes_are_refused_and_may_come_again,
         &a_request_waits_only_so_long_for_its_service, &a_drain_that_cannot_end_is_given_up,
         &a_build_below_the_minimum_gets_nowhere, &the_defaults_suit_a_hundred_players_behind_one_address);
