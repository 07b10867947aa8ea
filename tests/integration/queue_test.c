/* The login queue, on two gateways that share one capacity. */
#include "tests/integration/operator.h"
#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <inttypes.h>

/* Asks to enter, without waiting for the reply. */
static ty_player *ask_to_enter(ty_player *player, const char *role_name)
{
    TY_EXPECT_OK(ty_player_call(player, "role.Create", "{'name': '%s'}", role_name));
    ty_player_send(player, "role.Enter", "{'role': '%" PRIu64 "'}", player->role);
    return player;
}

static ty_player *arrive(ty_cluster *cluster, const char *gateway, const char *role_name)
{
    return ask_to_enter(ty_player_guest(ty_player_connect(cluster, gateway)), role_name);
}

static ty_answer entry_of(ty_player *player)
{
    return ty_player_reply(player, player->request_count - 1);
}

/* From the next push, so that it is not an old one. */
static json_int_t position_of(ty_player *player)
{
    ty_answer push = ty_player_push(player, "session.Queued", ty_player_seen(player, "session.Queued"));
    return json_integer_value(json_object_get(TY_EXPECT_OK(push), "position"));
}

static ty_player *log_in_again(ty_cluster *cluster, const char *gateway, const ty_player *before)
{
    ty_player *again = ty_player_connect(cluster, gateway);
    TY_EXPECT_OK(ty_player_call(again, "account.Guest", "{'key': '%s'}", before->key));
    return again;
}

START_TEST(players_past_the_capacity_enter_in_order_and_staff_and_those_playing_pass)
{
    ty_cluster *cluster =
        TY_CLUSTER(.gateways = 2, .settings = TY_LIST("TYR_CLUSTER__CAPACITY=1", "TYR_CLUSTER__QUEUE_LENGTH=2"));
    ty_player *ann = arrive(cluster, "gateway-1", "Ann");
    TY_EXPECT_OK(entry_of(ann));
    ty_player *bob = arrive(cluster, "gateway-2", "Bob");
    ck_assert_int_eq(position_of(bob), 1);
    ty_player *cat = arrive(cluster, "gateway-1", "Cat");
    ck_assert_int_eq(position_of(cat), 2);
    ty_player *dan = arrive(cluster, "gateway-2", "Dan");
    TY_EXPECT(entry_of(dan), TY_RESOURCE_EXHAUSTED);
    for (int i = 0; i < 20; i++)
        TY_EXPECT(entry_of(arrive(cluster, "gateway-2", ty_test_format("Late%d", i))), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-2", "queue_length"), 21);
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-2", "tyr_gateway_queued_players"), 1);
    ck_assert_uint_eq(ty_json_number(TY_ADMIN(cluster, "status", "--process", "gateway-2"), "answers.0.reply.queued"),
                      1);

    TY_ADMIN(cluster, "permit", ty_test_format("user=%" PRIu64, dan->user), "staff=true");
    ty_player *staff = ty_player_connect(cluster, "gateway-1");
    TY_EXPECT_OK(ty_player_call(staff, "account.Renew", "{'token': '%s'}", log_in_again(cluster, NULL, dan)->token));
    ty_player_enter(staff, "Dan");
    ann = ty_player_enter(log_in_again(cluster, "gateway-2", ann), "Ann");
    ty_player *old_cat = cat;
    cat = ask_to_enter(log_in_again(cluster, "gateway-2", cat), "Cat");
    TY_AWAIT(old_cat->ended);
    TY_EXPECT_OK(ty_player_call(ann, "role.Leave", "{}"));
    ck_assert_int_eq(position_of(cat), 2);
    ck_assert_int_eq(position_of(bob), 1);

    TY_EXPECT_OK(ty_player_call(staff, "role.Leave", "{}"));
    TY_EXPECT_OK(entry_of(bob));
    TY_AWAIT(position_of(cat) == 1);
    TY_EXPECT_OK(ty_player_call(bob, "role.Leave", "{}"));
    TY_EXPECT_OK(entry_of(cat));
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_queued_players"), 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-2", "tyr_gateway_queued_players"), 0);
}
END_TEST

START_TEST(places_and_turns_outlive_a_gateway_and_redis)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2, .settings = TY_LIST("TYR_CLUSTER__CAPACITY=1"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_player *bob = arrive(cluster, NULL, "Bob");
    ck_assert_int_eq(position_of(bob), 1);
    ty_player *cat = arrive(cluster, "gateway-2", "Cat");
    ck_assert_int_eq(position_of(cat), 2);

    ty_cluster_signal(cluster, "gateway-1", SIGKILL);
    TY_AWAIT(ann->back && bob->back);
    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    ck_assert_int_eq(position_of(bob), 1);
    ck_assert_int_eq(position_of(cat), 2);

    ty_cluster_replace(cluster, "redis", SIGKILL);
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-2"));
    ck_assert_int_eq(position_of(bob), 1);
    ck_assert_int_eq(position_of(cat), 2);
    ck_assert_uint_eq(cat->interrupted, 0);
}
END_TEST

static long long clock_of(ty_cluster *cluster)
{
    return strtoll(ty_cluster_redis(cluster, "HGET tyr:queue clock"), NULL, 10);
}

/* The thread that renews the leases is the only one that moves their clock, so no stall can end them. */
START_TEST(places_and_turns_end_only_after_their_players_have_gone)
{
    setenv("TYR_TRANSPORT", "tcp", true); /* over UDP, it takes seconds to notice that a player has gone */
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_CLUSTER__CAPACITY=1", "TYR_LIMITS__RESUME_MS=600",
                                                         "TYR_GATEWAY__THREADS=1"));
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    ty_player *bob = arrive(cluster, NULL, "Bob");
    ck_assert_int_eq(position_of(bob), 1);
    ty_player *cat = arrive(cluster, NULL, "Cat");
    ck_assert_int_eq(position_of(cat), 2);

    long long began_ms = clock_of(cluster);
    ty_cluster_redis(cluster, "HSET tyr:queue pulse 1"); /* as if Redis had been away for years */
    TY_AWAIT(clock_of(cluster) > began_ms + 1000);
    ck_assert_int_lt(clock_of(cluster), began_ms + 2LL * TY_PATIENCE_MS);
    ck_assert_int_eq(position_of(bob), 1);
    ck_assert_int_eq(position_of(cat), 2);

    ty_player_close(bob);
    ty_raw_close(ann);
    TY_EXPECT_OK(entry_of(cat));

    ty_raw *returned = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(ty_raw_resume(returned, ann));
    TY_EXPECT_OK(ty_player_call(cat, "role.Leave", "{}"));
    ty_player *dan = arrive(cluster, NULL, "Dan");
    ck_assert_int_eq(position_of(dan), 1);
    TY_EXPECT_OK(ty_raw_call(returned, "role.Leave", "{}"));
    TY_EXPECT_OK(entry_of(dan));
}
END_TEST

START_TEST(a_refused_entry_gives_its_place_back)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_CLUSTER__CAPACITY=1", "TYR_CLUSTER__QUEUE_LENGTH=0"));
    ty_player *ann = ty_player_guest(ty_player_connect(cluster, NULL));

    TY_EXPECT(ty_player_call(ann, "role.Enter", "{'role': '7'}"), TY_NOT_FOUND);

    ty_player_join(cluster, "Bob");
    TY_EXPECT(entry_of(ask_to_enter(ann, "Ann")), TY_RESOURCE_EXHAUSTED);
}
END_TEST

/* A gateway touches each session when that is due, and also when it may have missed a takeover. */
START_TEST(a_waiting_player_keeps_a_living_token_and_loses_one_that_has_ended)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_CLUSTER__CAPACITY=1"));
    ty_player_join(cluster, "Ann");
    ty_player *bob = arrive(cluster, NULL, "Bob");
    ck_assert_int_eq(position_of(bob), 1);
    ty_player *cat = arrive(cluster, NULL, "Cat");
    ck_assert_int_eq(position_of(cat), 2);
    const char *session = ty_test_format("tyr:session:%" PRIu64, bob->user);
    ty_cluster_redis(cluster, "EXPIRE %s 1000", session);
    ty_cluster_redis(cluster, "DEL %s", ty_test_format("tyr:session:%" PRIu64, cat->user));

    ty_cluster_redis(cluster, "CLIENT KILL TYPE pubsub");

    TY_AWAIT(strtol(ty_cluster_redis(cluster, "TTL %s", session), NULL, 10) > 1000);
    TY_AWAIT(cat->ended);
    ck_assert_int_eq(position_of(bob), 1);
}
END_TEST

START_TEST(bots_and_calls_say_that_they_wait)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_CLUSTER__CAPACITY=1"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *log = ty_test_path("call.log"), *dir = ty_cluster_dir(cluster);

    ty_process *call = ty_process_start(&(ty_process_desc){
        TY_LIST(ty_test_built("bin/tyr"), "call", "--dir", dir, "--timeout", "60", "--enter", "bag.List"), NULL, log,
        log});
    TY_AWAIT(strstr(ty_test_read(log), "number 1 in the login queue"));
    ty_outcome bots = TY_RUN("tyr", "bot", "--dir", dir, "--count", "1", "--duration", "0.1");

    ck_assert_int_eq(bots.status, 1);
    TY_ASSERT_CONTAINS(bots.err, "no bot could play: the game is full, so bots wait in the login queue");
    TY_EXPECT_OK(ty_player_call(ann, "role.Leave", "{}"));
    ck_assert_int_eq(ty_process_wait(call), 0);
}
END_TEST

TY_SUITE("queue", &players_past_the_capacity_enter_in_order_and_staff_and_those_playing_pass,
         &places_and_turns_outlive_a_gateway_and_redis, &places_and_turns_end_only_after_their_players_have_gone,
         &a_refused_entry_gives_its_place_back, &a_waiting_player_keeps_a_living_token_and_loses_one_that_has_ended,
         &bots_and_calls_say_that_they_wait);
