/* Durable requests whose commit is stopped on its way. */
#include "tests/integration/game.h"
#include "tests/integration/relay.h"

static const char marked[] = "the-marked-line";

/* Ann and Bob play on "world-1", which reaches the store through the relay. */
typedef struct scene {
    ty_cluster *cluster;
    ty_relay *relay;
    ty_player *ann, *bob;
    size_t seal; /* Ann's request, whose commit the relay has stopped */
} scene;

static scene stop_a_commit(ty_relay_point point, const char *world_setting)
{
    scene at = {.cluster = TY_GAME(.worlds = TY_NONE)};
    at.relay = ty_relay_create(ty_cluster_port(at.cluster, "redis", "redis"));
    ty_game_add(at.cluster, "world-1", TY_LIST(ty_relay_setting(at.relay, "STORE"), world_setting));
    at.ann = ty_player_join(at.cluster, "Ann");
    at.bob = ty_player_join(at.cluster, "Bob");
    ty_relay_set_trap(at.relay, marked, point);
    at.seal = ty_player_send(at.ann, "notes.Seal", "{'text': '%s'}", marked);
    TY_AWAIT(ty_relay_has_caught(at.relay));
    return at;
}

static void assert_sealed_once(const scene *at)
{
    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_player_reply(at->ann, at->seal)), "lines"), marked);
    ck_assert_uint_eq(ty_game_count(at->ann, TY_SEAL), 1);
    ty_game_leave(at->ann);
    TY_EXPECT_OK(ty_game_enter(at->ann));
    ck_assert_str_eq(ty_game_lines(at->ann), marked);
    ck_assert_uint_eq(ty_game_count(at->ann, TY_SEAL), 1);
    ck_assert_uint_eq(ty_game_count(at->ann, TY_GOLD), TY_START_GOLD);
    ty_game_verify_ledger(at->cluster);
}

START_TEST(nothing_that_follows_from_a_durable_request_is_seen_before_its_commit)
{
    scene at = stop_a_commit(TY_RELAY_AFTER, NULL);
    size_t shout = ty_player_send(at.ann, "notes.Shout", "{}");

    ty_player_push(at.bob, "notes.Faint", 0);
    TY_EXPECT_OK(ty_player_call(at.bob, "chat.Say", "{'text': 'I play on'}"));
    TY_EXPECT_OK(ty_player_call(at.bob, "notes.Pin", "{'text': 'first'}"));
    ck_assert_str_eq(ty_game_join(ty_player_push(at.ann, "notes.Board", 0).body, "pins"), "first");

    ck_assert(!ty_player_is_answered(at.ann, at.seal) && !ty_player_is_answered(at.ann, shout));
    ck_assert_uint_eq(ty_player_seen(at.ann, "quest.Progress"), 0);
    ck_assert_uint_eq(ty_player_seen(at.bob, "notes.Sealed") + ty_player_seen(at.bob, "notes.Loud"), 0);

    ty_relay_release(at.relay);
    ck_assert_uint_lt(ty_player_reply(at.ann, at.seal).order, ty_player_reply(at.ann, shout).order);
    ck_assert_uint_lt(ty_player_push(at.bob, "notes.Sealed", 0).order, ty_player_push(at.bob, "notes.Loud", 0).order);
    TY_ASSERT_CONTAINS(ty_game_join(ty_player_push(at.bob, "notes.Board", 1).body, "pins"), marked);
}
END_TEST

START_TEST(a_new_connection_sees_nothing_of_a_commit_in_doubt)
{
    scene at = stop_a_commit(TY_RELAY_BEFORE, NULL);
    ty_player *ann = ty_game_return(at.cluster, at.ann);
    size_t enter = ty_player_send(ann, "role.Enter", "{'role': '%" PRIu64 "'}", ann->role);
    const char *session = ty_test_format("tyr:session:%" PRIu64, ann->user);
    TY_AWAIT(*ty_cluster_redis(at.cluster, "HGET %s role", session));
    for (int i = 0; i < 3; i++)
        ty_game_catch_up(at.bob);
    ck_assert_uint_eq(ann->opened, 0);

    ty_cluster_signal(at.cluster, "world-1", SIGKILL);
    ty_game_add(at.cluster, "world-2", NULL);

    TY_EXPECT_OK(ty_player_reply(ann, enter));
    ck_assert_str_eq(ty_game_join(ty_player_push(ann, "notes.State", 0).body, "lines"), "");
}
END_TEST

static void kill_at(ty_relay_point point)
{
    scene at = stop_a_commit(point, NULL);
    ty_game_add(at.cluster, "world-2", NULL);

    ty_cluster_signal(at.cluster, "world-1", SIGKILL);

    assert_sealed_once(&at);
    ck_assert_int_eq(ty_cluster_metric(at.cluster, "world-2", "tyr_repeated_requests_total"), point == TY_RELAY_AFTER);
}

START_TEST(a_world_killed_before_a_commit_applies_the_request_once)
{
    kill_at(TY_RELAY_BEFORE);
}
END_TEST

START_TEST(a_world_killed_inside_a_commit_applies_the_request_once)
{
    kill_at(TY_RELAY_INSIDE);
}
END_TEST

START_TEST(a_world_killed_after_a_commit_applies_the_request_once)
{
    kill_at(TY_RELAY_AFTER);
}
END_TEST

static void cut_at(ty_relay_point point)
{
    scene at = stop_a_commit(point, NULL);

    ty_relay_cut(at.relay);

    assert_sealed_once(&at);
    ty_game_catch_up(at.bob);
    ck_assert_uint_eq(ty_player_seen(at.bob, "notes.Sealed"), 1);
    ck_assert_uint_eq(at.ann->interrupted, 0);
}

START_TEST(a_connection_cut_before_a_commit_applies_the_request_once)
{
    cut_at(TY_RELAY_BEFORE);
}
END_TEST

START_TEST(a_connection_cut_inside_a_commit_applies_the_request_once)
{
    cut_at(TY_RELAY_INSIDE);
}
END_TEST

START_TEST(a_connection_cut_after_a_commit_applies_the_request_once)
{
    cut_at(TY_RELAY_AFTER);
}
END_TEST

START_TEST(a_commit_that_is_never_answered_times_out_and_is_sent_again)
{
    scene at = stop_a_commit(TY_RELAY_AFTER, "TYR_CLUSTER__TIMEOUT_MS=1000");

    assert_sealed_once(&at);

    TY_ASSERT_CONTAINS(ty_cluster_log(at.cluster), "it does not answer");
}
END_TEST

START_TEST(the_commit_of_a_world_that_froze_and_was_replaced_changes_nothing)
{
    scene at = stop_a_commit(TY_RELAY_BEFORE, "TYR_CLUSTER__LEASE_MS=1500");
    ty_game_add(at.cluster, "world-2", NULL);
    ty_cluster_signal(at.cluster, "world-1", SIGSTOP);
    TY_EXPECT_OK(ty_player_reply(at.ann, at.seal));
    TY_EXPECT_OK(ty_player_call(at.ann, "shop.Buy", "{'item': 2, 'count': 5}"));

    ty_relay_release(at.relay);
    ty_cluster_signal(at.cluster, "world-1", SIGCONT);

    TY_AWAIT(ty_cluster_metric(at.cluster, "world-1", "tyr_commits_total") == 1);
    TY_AWAIT(ty_cluster_metric(at.cluster, "world-1", "tyr_world_roles") == 0);
    TY_AWAIT(ty_cluster_is_ready(at.cluster, "world-1"));
    ck_assert_str_eq(ty_game_world(at.bob), "world-2");
    ty_cluster_signal(at.cluster, "world-2", SIGKILL);
    ck_assert_str_eq(ty_game_world(at.ann), "world-1");
    ck_assert_uint_eq(ty_game_count(at.ann, TY_SEAL), 1);
    ck_assert_uint_eq(ty_game_count(at.ann, TY_POTION), 5);
    ty_game_verify_ledger(at.cluster);
}
END_TEST

START_TEST(a_role_that_cannot_be_saved_does_not_sink_its_group_commit)
{
    scene at = stop_a_commit(TY_RELAY_BEFORE, NULL);
    int64_t requests = ty_cluster_metric(at.cluster, "world-1", "tyr_requests_total");
    size_t doomed = ty_player_send(at.bob, "notes.Seal", "{'text': 'doomed'}");
    TY_AWAIT(ty_cluster_metric(at.cluster, "world-1", "tyr_requests_total") == requests + 1);
    size_t sound = ty_player_send(at.ann, "notes.Seal", "{'text': 'sound'}");
    TY_AWAIT(ty_cluster_metric(at.cluster, "world-1", "tyr_requests_total") == requests + 2);

    ty_cluster_redis(at.cluster, "RPUSH tyr:ledger:role:%s not-a-ledger", ty_test_format("%" PRIu64, at.bob->role));
    ty_relay_release(at.relay);

    TY_EXPECT_OK(ty_player_reply(at.ann, sound));
    ck_assert_int_ne(ty_player_reply(at.bob, doomed).status, TY_OK);
    TY_AWAIT(at.bob->ended);
    ck_assert_int_eq(at.bob->end_status, TY_DATA_LOSS);
    ck_assert_int_eq(ty_cluster_metric(at.cluster, "world-1", "tyr_commits_total"), 2);
    ck_assert_int_eq(ty_cluster_metric(at.cluster, "world-1", "tyr_refused_saves_total"), 1);
    ck_assert_uint_eq(ty_player_seen(at.ann, "notes.Sealed"), 2);
    ck_assert_uint_eq(at.ann->interrupted, 0);
}
END_TEST

START_TEST(a_drain_delivers_the_messages_that_waited_for_a_commit)
{
    scene at = stop_a_commit(TY_RELAY_AFTER, NULL);
    ty_cluster_signal(at.cluster, "world-1", SIGTERM);
    ty_game_add(at.cluster, "world-2", NULL);

    ty_relay_release(at.relay);

    assert_sealed_once(&at);
    TY_EXPECT_OK(ty_player_call(at.bob, "notes.Pin", "{'text': 'next'}"));
    ck_assert_str_eq(ty_game_join(ty_player_push(at.bob, "notes.Board", 0).body, "pins"), marked);
    ck_assert_str_eq(ty_game_join(ty_player_push(at.bob, "notes.Board", 1).body, "pins"),
                     ty_test_format("%s next", marked));
}
END_TEST

TY_SUITE("commits", &nothing_that_follows_from_a_durable_request_is_seen_before_its_commit,
         &a_new_connection_sees_nothing_of_a_commit_in_doubt, &a_world_killed_before_a_commit_applies_the_request_once,
         &a_world_killed_inside_a_commit_applies_the_request_once,
         &a_world_killed_after_a_commit_applies_the_request_once,
         &a_connection_cut_before_a_commit_applies_the_request_once,
         &a_connection_cut_inside_a_commit_applies_the_request_once,
         &a_connection_cut_after_a_commit_applies_the_request_once,
         &a_commit_that_is_never_answered_times_out_and_is_sent_again,
         &the_commit_of_a_world_that_froze_and_was_replaced_changes_nothing,
         &a_role_that_cannot_be_saved_does_not_sink_its_group_commit,
         &a_drain_delivers_the_messages_that_waited_for_a_commit);
