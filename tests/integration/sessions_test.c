/* One account has one session, and one connection has that. */
#include "session.pb-c.h"
#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <inttypes.h>

static int64_t gateway_metric(ty_cluster *cluster, const char *series)
{
    return ty_cluster_metric(cluster, "gateway-1", series);
}

static int64_t roles_in_memory(ty_cluster *cluster)
{
    return ty_cluster_metric(cluster, "world-1", "tyr_world_roles");
}

static size_t count_keys(ty_cluster *cluster, const char *pattern)
{
    return ty_test_count(ty_cluster_redis(cluster, "KEYS %s", pattern), "\n");
}

static ty_answer enter(ty_raw *raw, uint64_t role)
{
    return ty_raw_call(raw, "role.Enter", "{'role': '%" PRIu64 "'}", role);
}

START_TEST(a_login_kicks_the_older_session_on_another_gateway_and_ends_its_token)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2);
    ty_player *older = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-1")), "Ann");
    TY_EXPECT_OK(ty_player_call(older, "shop.Buy", "{'item': 2, 'count': 3}"));

    ty_player *newer = ty_player_connect(cluster, "gateway-2");
    TY_EXPECT_OK(ty_player_call(newer, "account.Guest", "{'key': '%s'}", older->key));

    TY_AWAIT(older->ended);
    ck_assert_int_eq(older->kick_reason, SESSION__KICKED__REASON__REPLACED);
    ty_raw *raw = ty_raw_connect(cluster, NULL);
    TY_EXPECT(ty_raw_call(raw, "session.Resume", "{'token': '%s'}", older->token), TY_UNAUTHENTICATED);
    TY_EXPECT(ty_raw_call(raw, "account.Renew", "{'token': '%s'}", older->token), TY_UNAUTHENTICATED);
    ty_player_enter(newer, "Ann");
    ck_assert_uint_eq(ty_json_number(ty_player_push(newer, "bag.State", 0).body, "items.0.count"), 997);
}
END_TEST

START_TEST(of_two_logins_that_race_through_two_gateways_exactly_one_survives)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2, .logins = 2);
    ty_player *first = ty_player_guest(ty_player_connect(cluster, NULL));

    for (int round = 0; round < 30; round++) {
        ty_player *rivals[] = {ty_player_connect(cluster, "gateway-1"), ty_player_connect(cluster, "gateway-2")};
        for (size_t i = 0; i < 2; i++)
            TY_EXPECT_OK(ty_player_call(rivals[i], "session.Ping", "{}"));
        for (size_t i = 0; i < 2; i++)
            ty_player_send(rivals[i], "account.Guest", "{'key': '%s'}", first->key);

        TY_AWAIT(rivals[0]->ended || rivals[1]->ended);
        ty_player *survivor = rivals[rivals[0]->ended];
        TY_EXPECT_OK(ty_player_call(ty_player_enter(survivor, "Ann"), "echo.Echo", "{}"));
        ck_assert_uint_eq(survivor->interrupted, 0);
    }
}
END_TEST

START_TEST(a_login_that_the_gateway_did_not_hear_of_still_ends_the_older_session)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2);
    ty_raw *older = ty_raw_guest(ty_raw_connect(cluster, "gateway-1"));
    ty_raw *newer = ty_raw_connect(cluster, "gateway-2");

    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    ty_cluster_redis(cluster, "CLIENT KILL TYPE pubsub");
    TY_EXPECT_OK(ty_raw_call(newer, "account.Renew", "{'token': '%s'}", older->token));
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);

    ck_assert_str_eq(ty_raw_await_end(older), "REPLACED");
}
END_TEST

START_TEST(a_session_that_ended_unheard_while_its_login_was_on_the_way_is_kicked)
{
    ty_cluster *cluster = TY_CLUSTER(.options = TY_LIST("--debug"));
    ty_raw *raw = ty_raw_guest(ty_raw_connect(cluster, NULL));
    const char *session = ty_test_format("tyr:session:%" PRIu64, raw->user);
    const char *before = ty_cluster_redis(cluster, "HGET %s session", session);
    ty_cluster_signal(cluster, "redis", SIGSTOP);
    ty_raw_queue(raw, "account.Renew", "{'token': '%s'}", raw->token);
    ty_raw_flush(raw);
    TY_AWAIT(ty_cluster_metric(cluster, "login-1", "tyr_requests_total") == 2);
    ck_assert(ty_cluster_is_ready(cluster, "login-1")); /* a turn later, so its command has left */
    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    ty_cluster_signal(cluster, "redis", SIGCONT);
    TY_AWAIT(strcmp(ty_cluster_redis(cluster, "HGET %s session", session), before) != 0);

    ty_cluster_redis(cluster, "CLIENT KILL TYPE pubsub");
    ty_cluster_redis(cluster, "DEL %s", session);
    TY_AWAIT(*ty_cluster_redis(cluster, "PUBSUB CHANNELS tyr:gateway:*"));
    ty_raw_connect(cluster, NULL); /* by its reply, the gateway knows that it hears again */
    ty_cluster_signal(cluster, "login-1", SIGCONT);

    ck_assert_str_eq(ty_raw_await_end(raw), "REPLACED");
}
END_TEST

START_TEST(an_old_connection_that_times_out_leaves_the_new_session_alone)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_cluster_add(cluster, "gateway-9", TY_LIST("TYR_LIMITS__SILENCE_MS=1500"));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-9"));
    ty_raw *old = ty_raw_enter(ty_raw_guest(ty_raw_connect(cluster, "gateway-9")), "Ann");
    ty_cluster_redis(cluster, "HSET tyr:session:%s gateway 0", ty_test_format("%" PRIu64, old->user)); /* untold */
    ty_raw *new = ty_raw_connect(cluster, "gateway-1");
    TY_EXPECT_OK(ty_raw_resume(new, old));

    ty_raw_await_end(old);
    ty_raw_close(old);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-9", "tyr_gateway_connections") == 0);

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-9", "silence_ms"), 1);
    TY_EXPECT_OK(ty_raw_call(new, "echo.Echo", "{}"));
    TY_EXPECT_OK(ty_raw_resume(ty_raw_connect(cluster, "gateway-1"), new));
    ck_assert_uint_eq(new->stream, old->stream);
}
END_TEST

START_TEST(a_resume_closes_the_old_connection_without_a_kick)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2);
    ty_raw *old = ty_raw_join(cluster, "Ann"), *new = ty_raw_connect(cluster, "gateway-2");

    TY_EXPECT_OK(ty_raw_resume(new, old));

    ck_assert_str_eq(ty_raw_await_end(old), "");
    TY_EXPECT_OK(ty_raw_call(new, "echo.Echo", "{}"));
}
END_TEST

START_TEST(a_connection_that_closes_during_its_login_leaves_nothing_behind)
{
    ty_cluster *cluster = TY_CLUSTER(.options = TY_LIST("--threads", "1"));
    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    for (int i = 0; i < 10; i++) {
        ty_raw *raw = ty_raw_connect(cluster, NULL);
        ty_raw_queue(raw, "account.Guest", "{}");
        ty_raw_flush(raw);
        ty_raw_close(raw);
    }
    TY_AWAIT(gateway_metric(cluster, "tyr_gateway_connections") == 0);

    ty_cluster_signal(cluster, "login-1", SIGCONT);
    ty_player_guest(ty_player_connect(cluster, NULL)); /* behind the others, on the one link */

    ck_assert_int_eq(ty_cluster_metric(cluster, "login-1", "tyr_requests_total"), 11);
    TY_AWAIT(count_keys(cluster, "tyr:session:*") == 1 && count_keys(cluster, "tyr:record:*") == 2);
    ck_assert_int_eq(gateway_metric(cluster, "tyr_gateway_sessions"), 1);
}
END_TEST

START_TEST(a_connection_that_closes_during_its_enter_leaves_no_entity_behind)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__RESUME_MS=100"));
    ty_raw *raw = ty_raw_guest(ty_raw_connect(cluster, NULL));
    uint64_t role = ty_json_number(TY_EXPECT_OK(ty_raw_call(raw, "role.Create", "{'name': 'Ann'}")), "role");
    const char *session = ty_test_format("tyr:session:%" PRIu64, raw->user);
    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    ty_raw_queue(raw, "role.Enter", "{'role': '%" PRIu64 "'}", role);
    ty_raw_flush(raw);
    TY_AWAIT(*ty_cluster_redis(cluster, "HGET %s role", session));
    ty_raw_guest(ty_raw_connect(cluster, NULL)); /* Redis has answered the gateway before it answers this */

    ty_raw_close(raw);
    TY_AWAIT(gateway_metric(cluster, "tyr_gateway_sessions") == 1);
    ty_cluster_signal(cluster, "world-1", SIGCONT);
    ty_player_join(cluster, "Bob");

    TY_AWAIT(roles_in_memory(cluster) == 1);
}
END_TEST

START_TEST(a_phone_that_slept_resumes_and_hears_what_it_missed)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__SILENCE_MS=1500"));
    ty_client_desc desc = {.gateways = ty_cluster_address(cluster, NULL), .ping_ms = 100};
    ty_player *phone = ty_player_enter(ty_player_guest(ty_player_create(&desc)), "Ann");
    ty_player *bob = ty_player_enter(ty_player_guest(ty_player_create(&desc)), "Bob");

    phone->asleep = true;
    TY_AWAIT(gateway_metric(cluster, "tyr_gateway_connections") == 1);
    TY_EXPECT_OK(ty_player_call(bob, "chat.Say", "{'text': 'wake up'}"));
    phone->asleep = false;

    ck_assert_str_eq(ty_json_text(ty_player_push(phone, "chat.Said", 0).body, "text"), "wake up");
    TY_EXPECT_OK(ty_player_call(phone, "echo.Echo", "{}"));
    ck_assert_uint_eq(phone->back, 1);
    ck_assert_uint_eq(phone->opened, 1);
}
END_TEST

START_TEST(a_relaunched_phone_renews_from_its_token_alone)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *killed = ty_player_join(cluster, "Ann");
    for (int i = 0; i < 5; i++)
        TY_EXPECT_OK(ty_player_call(killed, "shop.Buy", "{'item': 2, 'count': 1}"));
    ty_player_close(killed);

    ty_player *relaunched = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(relaunched, "account.Renew", "{'token': '%s'}", killed->token));
    ty_player_enter(relaunched, "Ann");
    for (int i = 0; i < 5; i++) /* under the numbers that the first five had */
        TY_EXPECT_OK(ty_player_call(relaunched, "shop.Buy", "{'item': 2, 'count': 1}"));

    ck_assert_uint_eq(relaunched->user, killed->user);
    ck_assert_str_ne(relaunched->token, killed->token);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_call(relaunched, "bag.List", "{}")), "items.1.count"), 10);
}
END_TEST

START_TEST(a_forged_token_opens_nothing_and_disturbs_nobody)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *forged[] = {"",
                            ".",
                            ty_test_format("%" PRIu64 ".", ann->user),
                            ty_test_format("%sx", ann->token),
                            ty_test_format("0%s", ann->token),
                            ty_test_repeat("9", 1000)};
    ty_raw *raw = ty_raw_connect(cluster, NULL);

    for (size_t i = 0; i < TY_COUNT(forged); i++) {
        TY_EXPECT(ty_raw_call(raw, "session.Resume", "{'token': '%s'}", forged[i]), TY_UNAUTHENTICATED);
        TY_EXPECT(ty_raw_call(raw, "account.Renew", "{'token': '%s'}", forged[i]), TY_UNAUTHENTICATED);
    }

    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    ck_assert_uint_eq(ann->interrupted, 0);
    ck_assert_uint_eq(count_keys(cluster, "tyr:session:*"), 1);
}
END_TEST

START_TEST(a_token_lives_while_its_session_is_connected_and_then_runs_out)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_CLUSTER__TOKEN_TTL_S=3"));
    ty_raw *staying = ty_raw_guest(ty_raw_connect(cluster, NULL)), *gone = ty_raw_guest(ty_raw_connect(cluster, NULL));

    ty_raw_close(gone);
    TY_AWAIT(count_keys(cluster, "tyr:session:*") < 2);

    TY_EXPECT(ty_raw_resume(ty_raw_connect(cluster, NULL), gone), TY_UNAUTHENTICATED);
    TY_EXPECT_OK(ty_raw_resume(ty_raw_connect(cluster, NULL), staying));
}
END_TEST

START_TEST(a_role_that_leaves_is_gone_at_once_and_enters_again_as_it_was)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 3}"));

    TY_EXPECT_OK(ty_player_call(ann, "role.Leave", "{}"));

    TY_AWAIT(roles_in_memory(cluster) == 0);
    TY_EXPECT(ty_player_call(ann, "echo.Echo", "{}"), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(ty_player_call(ann, "role.Leave", "{}"));
    ty_player_enter(ann, "Ann");
    ck_assert_uint_eq(ann->opened, 2);
    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "bag.State", 1).body, "items.1.count"), 3);
}
END_TEST

START_TEST(enter_may_be_repeated_but_not_for_another_role)
{
    ty_player *ann = ty_player_join(TY_CLUSTER(), "Ann");
    uint32_t entity = ann->entity;

    ty_player_enter(ann, "Ann");
    ck_assert_uint_eq(ann->entity, entity);
    ck_assert_uint_eq(ann->opened, 1);

    TY_EXPECT_OK(ty_player_call(ann, "role.Create", "{'name': 'Alt'}"));
    TY_EXPECT(ty_player_call(ann, "role.Enter", "{'role': '%" PRIu64 "'}", ann->role), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(ty_player_call(ann, "role.Leave", "{}"));
    ck_assert_uint_ne(ty_player_enter(ann, "Alt")->entity, entity);
}
END_TEST

START_TEST(a_client_that_missed_the_reply_to_leave_gets_its_outcomes_and_leaves_again)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *old = ty_raw_join(cluster, "Ann");
    ty_raw as_it_knows = *old;
    uint32_t buy = ty_raw_queue(old, "shop.Buy", "{'item': 2, 'count': 3}");
    TY_EXPECT_OK(ty_raw_call(old, "role.Leave", "{}"));
    ty_raw_close(old);

    ty_raw *new = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(ty_raw_resume(new, &as_it_knows));
    new->number = buy - 1;
    TY_EXPECT_OK(ty_raw_call(new, "shop.Buy", "{'item': 2, 'count': 3}"));
    TY_EXPECT_OK(ty_raw_call(new, "role.Leave", "{}"));

    TY_AWAIT(roles_in_memory(cluster) == 0);
    TY_EXPECT_OK(enter(new, old->role));
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(new, "bag.List", "{}")), "items.1.count"), 3);
}
END_TEST

START_TEST(a_client_that_saw_the_reply_to_leave_resumes_without_a_role)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *old = ty_raw_join(cluster, "Ann"), *new = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(ty_raw_call(old, "role.Leave", "{}"));

    TY_EXPECT_OK(ty_raw_resume(new, old));

    TY_EXPECT(ty_raw_call(new, "echo.Echo", "{}"), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(enter(new, old->role));
}
END_TEST

START_TEST(a_login_as_another_account_takes_the_role_out_of_the_world)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *raw = ty_raw_join(cluster, "Ann");

    ty_raw_guest(raw);

    TY_AWAIT(roles_in_memory(cluster) == 0);
    TY_EXPECT(ty_raw_call(raw, "echo.Echo", "{}"), TY_FAILED_PRECONDITION);
    TY_EXPECT(enter(raw, raw->role), TY_NOT_FOUND);
    ck_assert_int_eq(gateway_metric(cluster, "tyr_gateway_sessions"), 1);
}
END_TEST

TY_SUITE("sessions", &a_login_kicks_the_older_session_on_another_gateway_and_ends_its_token,
         &of_two_logins_that_race_through_two_gateways_exactly_one_survives,
         &a_login_that_the_gateway_did_not_hear_of_still_ends_the_older_session,
         &a_session_that_ended_unheard_while_its_login_was_on_the_way_is_kicked,
         &an_old_connection_that_times_out_leaves_the_new_session_alone,
         &a_resume_closes_the_old_connection_without_a_kick,
         &a_connection_that_closes_during_its_login_leaves_nothing_behind,
         &a_connection_that_closes_during_its_enter_leaves_no_entity_behind,
         &a_phone_that_slept_resumes_and_hears_what_it_missed, &a_relaunched_phone_renews_from_its_token_alone,
         &a_forged_token_opens_nothing_and_disturbs_nobody,
         &a_token_lives_while_its_session_is_connected_and_then_runs_out,
         &a_role_that_leaves_is_gone_at_once_and_enters_again_as_it_was,
         &enter_may_be_repeated_but_not_for_another_role,
         &a_client_that_missed_the_reply_to_leave_gets_its_outcomes_and_leaves_again,
         &a_client_that_saw_the_reply_to_leave_resumes_without_a_role,
         &a_login_as_another_account_takes_the_role_out_of_the_world);
