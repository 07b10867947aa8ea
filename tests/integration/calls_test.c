/* Calls between entities, a game's own kinds, and channels. */
#include "tests/integration/realm.h"

static ty_answer call(ty_player *player, const char *kind, uint64_t id, const char *more)
{
    return ty_player_call(player, "vault.Call", "{'kind': '%s', 'id': %" PRIu64 "%s}", kind, id, more);
}

static uint64_t sum_of(ty_player *player, uint64_t vault)
{
    return ty_json_number(TY_EXPECT_OK(call(player, "vault", vault, "")), "sum");
}

/* Makes vaults until one is in another process than the player. */
static uint64_t distant_vault(ty_player *player, const char **world)
{
    for (uint64_t id = 1;; id++) {
        *world = ty_json_text(TY_EXPECT_OK(call(player, "vault", id, ", 'add': 1")), "world");
        if (strcmp(*world, ty_game_world(player)) != 0)
            return id;
        ck_assert_uint_lt(id, 8);
    }
}

START_TEST(a_call_makes_its_entity_once_and_brings_back_its_reply_or_its_refusal)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_realm_travel_away(bob, ty_game_world(ann));
    TY_EXPECT(call(ann, "vault", 1, ""), TY_NOT_FOUND);

    size_t anns = 0, bobs = 0;
    for (int i = 0; i < 50; i++) {
        anns = ty_player_send(ann, "vault.Call", "{'kind': 'vault', 'id': 1, 'add': 1}");
        bobs = ty_player_send(bob, "vault.Call", "{'kind': 'vault', 'id': 1, 'add': 100}");
    }

    for (size_t i = 0; i < 50; i++) {
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(ann, anns - i)), "caller"), ann->role);
        TY_EXPECT_OK(ty_player_reply(bob, bobs - i));
    }
    ty_answer refused = call(ann, "vault", 1, ", 'add': 13");
    TY_EXPECT(refused, TY_OUT_OF_RANGE);
    ck_assert_str_eq(refused.text, "an unlucky amount");
    ck_assert_uint_eq(sum_of(bob, 1), 5050);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(call(ann, "vault", 2, ", 'catches': true")), "failure"),
                      TY_NOT_FOUND);
    TY_EXPECT(call(ann, "role", ann->role, ", 'add': 1"), TY_UNIMPLEMENTED);
    TY_EXPECT(call(ann, "zone", 99, ""), TY_NOT_FOUND);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(call(ann, "zone", 3, "")), "zone"), 3);
    TY_EXPECT_OK(call(ann, "vault", 1, ", 'add': 1, 'unawaited': true"));
    TY_AWAIT(sum_of(bob, 1) == 5051);
}
END_TEST

START_TEST(a_call_that_gets_no_answer_ends_and_says_whether_it_may_have_run)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *world;
    uint64_t vault = distant_vault(ann, &world);

    ty_answer unheard; /* one whose time ends while Redis still looks for the callee cannot know */
    TY_AWAIT((unheard = call(ann, "nobody", 1, ", 'timeoutMs': 200")).status != TY_OUTCOME_UNKNOWN);
    TY_EXPECT(unheard, TY_UNAVAILABLE);
    ty_cluster_signal(cluster, world, SIGSTOP);
    TY_EXPECT(call(ann, "vault", vault, ", 'timeoutMs': 50"), TY_OUTCOME_UNKNOWN);

    ty_cluster_replace(cluster, world, SIGKILL);
    ck_assert_uint_eq(sum_of(ann, vault), 1);
}
END_TEST

START_TEST(a_call_finds_a_role_that_travels_and_loads_one_that_is_away_for_a_while)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2, .settings = TY_LIST("TYR_WORLD__IDLE_MS=50"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");

    size_t last = 0;
    for (int i = 1; i <= 20; i++)
        last = ty_player_send(bob, "zone.Travel", "{'zone': %d}", i % 3 + 2);
    while (!ty_player_is_answered(bob, last))
        ck_assert(json_is_true(ty_json_at(TY_EXPECT_OK(call(ann, "role", bob->role, "")), "playing")));
    ty_game_leave(bob);
    json_t *away = TY_EXPECT_OK(call(ann, "role", bob->role, ""));

    ck_assert_str_eq(ty_json_text(away, "name"), "Bob");
    ck_assert(!json_is_true(ty_json_at(away, "playing")));
    TY_EXPECT(call(ann, "role", 12345, ""), TY_NOT_FOUND);
    TY_AWAIT(ty_test_count(ty_cluster_redis(cluster, "HKEYS tyr:owners"), "role:") == 1);
    ck_assert_uint_eq(bob->opened, 1);
}
END_TEST

START_TEST(a_role_that_is_leaving_takes_the_call_that_its_own_request_waits_for)
{
    ty_cluster *cluster = TY_REALM();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint64_t role = ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "role.List", "{}")), "roles.0.role");

    uint32_t asked = ty_raw_queue(ann, "vault.Call", "{'kind': 'role', 'id': %" PRIu64 "}", role);
    ty_raw_queue(ann, "zone.Travel", "{'zone': 2}");

    TY_EXPECT_OK(ty_raw_reply(ann, asked));
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "echo.Where", "{}")), "zone"), 2);
}
END_TEST

START_TEST(an_idle_entity_is_unloaded_and_comes_back_as_it_was)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__IDLE_MS=10"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    for (uint64_t round = 1; round <= 5; round++) {
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(call(ann, "vault", 1, ", 'add': 1")), "sum"), round);
        TY_AWAIT(!strstr(ty_cluster_redis(cluster, "HKEYS tyr:owners"), "vault"));
    }
}
END_TEST

START_TEST(no_call_is_refused_or_doubled_while_its_callee_drains)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *world;
    uint64_t vault = distant_vault(ann, &world), sum = 1;

    ty_cluster_signal(cluster, world, SIGTERM);

    while (!ty_cluster_logged(cluster, ty_test_format("%s: stopped", world))) {
        size_t last = 0;
        for (int i = 0; i < 10; i++, sum++)
            last = ty_player_send(ann, "vault.Call", "{'kind': 'vault', 'id': %" PRIu64 ", 'add': 1}", vault);
        for (size_t i = 0; i < 10; i++)
            TY_EXPECT_OK(ty_player_reply(ann, last - i));
    }
    ck_assert_uint_eq(sum_of(ann, vault), sum);
}
END_TEST

START_TEST(a_durable_request_whose_world_dies_after_its_call_does_not_call_again)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *home = ty_game_world(ann);
    size_t pay = ty_player_send(ann, "vault.Pay", "{'call': {'kind': 'vault', 'id': 1, 'add': 5}, 'stall': true}");
    ty_game_await_log(cluster, "stalls after its call");

    ty_cluster_replace(cluster, home, SIGKILL);

    TY_EXPECT(ty_player_reply(ann, pay), TY_OUTCOME_UNKNOWN);
    ck_assert_uint_eq(sum_of(ann, 1), 5);
}
END_TEST

START_TEST(the_repeat_of_a_durable_request_that_made_a_call_gets_its_last_outcome)
{
    ty_raw *ann = ty_raw_join(TY_REALM(), "Ann");
    TY_EXPECT_OK(ty_raw_call(ann, "vault.Pay", "{'call': {'kind': 'vault', 'id': 1, 'add': 5}}"));

    ann->number--;
    ty_answer again = ty_raw_call(ann, "vault.Pay", "{'call': {'kind': 'vault', 'id': 1, 'add': 5}}");

    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(again), "sum"), 5);
}
END_TEST

/* In the tests below a call would time out only after 50 s, which is longer than they wait. */

START_TEST(a_call_ends_as_soon_as_the_process_that_has_it_is_gone)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *world;
    uint64_t vault = distant_vault(ann, &world);
    ty_cluster_signal(cluster, world, SIGSTOP);
    size_t lost = ty_player_send(ann, "vault.Call", "{'kind': 'vault', 'id': %" PRIu64 "}", vault);
    TY_EXPECT(call(ann, "vault", vault, ", 'timeoutMs': 50"), TY_OUTCOME_UNKNOWN); /* so the first is out too */

    ty_cluster_replace(cluster, world, SIGKILL);

    TY_EXPECT(ty_player_reply(ann, lost), TY_OUTCOME_UNKNOWN);
}
END_TEST

/* The request is open from now on, and calls once the file `go` exists. */
static size_t call_later(ty_player *player, const char *kind, uint64_t id)
{
    size_t request = ty_player_send(player, "vault.Call", "{'kind': '%s', 'id': %" PRIu64 ", 'after': '%s'}", kind, id,
                                    ty_test_path("go"));
    ty_game_world(player);
    return request;
}

START_TEST(a_draining_world_loads_the_absent_role_that_its_last_request_calls)
{
    ty_cluster *cluster = TY_REALM();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_game_leave(bob);
    ty_game_add(cluster, "world-9", NULL);
    size_t request = call_later(ann, "role", bob->role);
    ty_cluster_signal(cluster, "world-1", SIGTERM);
    ty_game_await_log(cluster, "world-1: draining");

    ty_test_write("go", "");

    TY_EXPECT_OK(ty_player_reply(ann, request));
}
END_TEST

START_TEST(travellers_who_call_each_other_do_not_wait_for_each_other)
{
    ty_cluster *cluster = TY_REALM();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    size_t anns = call_later(ann, "role", bob->role), bobs = call_later(bob, "role", ann->role);
    TY_EXPECT_OK(ty_player_call(ann, "zone.Travel", "{'zone': 2}"));
    TY_EXPECT_OK(ty_player_call(bob, "zone.Travel", "{'zone': 3}"));

    ty_test_write("go", "");

    TY_EXPECT_OK(ty_player_reply(ann, anns));
    TY_EXPECT_OK(ty_player_reply(bob, bobs));
    ck_assert_uint_eq(ty_realm_zone(ann), 2);
}
END_TEST

START_TEST(a_zone_that_changes_hands_serves_the_calls_that_it_waits_for)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__BALANCE_MS=20"));
    ty_player *players[2];
    size_t requests[2][2];
    for (uint32_t i = 0; i < 2; i++) {
        ty_player *absent = ty_player_join(cluster, ty_test_format("Absent%u", i));
        players[i] = ty_player_join(cluster, ty_test_format("Player%u", i));
        ty_realm_travel(absent, i + 1, 0);
        ty_realm_travel(players[i], i + 1, 0);
        ty_game_leave(absent);
        requests[i][0] = call_later(players[i], "zone", i + 1);
        requests[i][1] = call_later(players[i], "role", absent->role);
    }
    ty_game_add(cluster, "world-9", NULL);
    ty_game_await_log(cluster, "hands over zone");

    ty_test_write("go", "");

    for (size_t i = 0; i < 4; i++)
        TY_EXPECT_OK(ty_player_reply(players[i / 2], requests[i / 2][i % 2]));
    TY_AWAIT(ty_cluster_metric(cluster, "world-9", "tyr_world_roles") >= 1);
}
END_TEST

START_TEST(a_reload_does_not_wait_for_the_call_of_a_role_that_was_dropped)
{
    ty_cluster *cluster = TY_REALM();
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t pay = ty_player_send(ann, "vault.Pay", "{'call': {'kind': 'nobody', 'id': 1}}");
    ty_game_world(ann); /* its reply follows the commit that says that the request has begun */
    ty_cluster_redis(cluster, "HSET tyr:record:role:%" PRIu64 " version 1:99:1", ann->role);
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
    TY_EXPECT(ty_player_reply(ann, pay), TY_OUTCOME_UNKNOWN);

    ck_assert_int_eq(TY_RUN("tyr", "reload", "--dir", ty_cluster_dir(cluster)).status, 0);
}
END_TEST

static void await_subscribers(ty_cluster *cluster, int count)
{
    TY_AWAIT(strstr(ty_cluster_redis(cluster, "PUBSUB NUMSUB tyr:channel:news"), ty_test_format("\n%d", count)));
}

START_TEST(a_channel_reaches_its_members_on_every_world_once_and_outlasts_redis)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2, .gateways = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *eve = ty_player_join(cluster, "Eve");
    ty_player *bob = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-2")), "Bob");
    ty_realm_travel_away(bob, ty_game_world(ann));
    for (int round = 0; round < 21; round++)
        ty_player_send(bob, "vault.Tune", "{'channel': 'news', 'off': %s}", round % 2 ? "true" : "false");
    TY_EXPECT_OK(ty_player_call(ann, "vault.Tune", "{'channel': 'news'}"));
    ty_game_catch_up(bob);
    await_subscribers(cluster, 2);

    TY_EXPECT_OK(ty_player_call(eve, "vault.Cry", "{'channel': 'news', 'text': 'one'}"));
    ty_player_push(bob, "vault.Heard", 0);
    ty_cluster_replace(cluster, "redis", SIGKILL);
    await_subscribers(cluster, 2);
    do
        TY_EXPECT_OK(ty_player_call(bob, "vault.Cry", "{'channel': 'news', 'text': 'two'}"));
    while (ty_player_seen(ann, "vault.Heard") < 2);

    ck_assert_str_eq(ty_json_text(ty_player_push(ann, "vault.Heard", 0).body, "text"), "one");
    ck_assert_str_eq(ty_json_text(ty_player_push(ann, "vault.Heard", 1).body, "text"), "two");
    ck_assert_str_eq(ty_json_text(ty_player_push(bob, "vault.Heard", 1).body, "text"), "two");
    ck_assert_uint_eq(ty_player_seen(eve, "vault.Heard"), 0);
    ty_game_leave(bob);
    await_subscribers(cluster, 1);
    for (int i = 1; i < 64; i++)
        ty_player_send(ann, "vault.Tune", "{'channel': '%d'}", i);
    TY_EXPECT(ty_player_call(ann, "vault.Tune", "{'channel': 'one more'}"), TY_RESOURCE_EXHAUSTED);
}
END_TEST

TY_SUITE("calls", &a_call_makes_its_entity_once_and_brings_back_its_reply_or_its_refusal,
         &a_call_that_gets_no_answer_ends_and_says_whether_it_may_have_run,
         &a_call_finds_a_role_that_travels_and_loads_one_that_is_away_for_a_while,
         &a_role_that_is_leaving_takes_the_call_that_its_own_request_waits_for,
         &an_idle_entity_is_unloaded_and_comes_back_as_it_was, &no_call_is_refused_or_doubled_while_its_callee_drains,
         &a_durable_request_whose_world_dies_after_its_call_does_not_call_again,
         &the_repeat_of_a_durable_request_that_made_a_call_gets_its_last_outcome,
         &a_call_ends_as_soon_as_the_process_that_has_it_is_gone,
         &a_draining_world_loads_the_absent_role_that_its_last_request_calls,
         &travellers_who_call_each_other_do_not_wait_for_each_other,
         &a_zone_that_changes_hands_serves_the_calls_that_it_waits_for,
         &a_reload_does_not_wait_for_the_call_of_a_role_that_was_dropped,
         &a_channel_reaches_its_members_on_every_world_once_and_outlasts_redis);
