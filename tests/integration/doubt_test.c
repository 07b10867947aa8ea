/* Requests whose fate a client cannot know, around a change of role, token or connection. */
#include "tests/integration/game.h"
#include "tests/integration/relay.h"

static void queue_purchase(ty_raw *raw)
{
    ty_raw_queue(raw, "shop.Buy", "{'item': 2, 'count': 7}");
}

static uint32_t queue_enter(ty_raw *raw, uint64_t role)
{
    return ty_raw_queue(raw, "role.Enter", "{'role': '%" PRIu64 "'}", role);
}

static uint64_t create_role(ty_raw *raw, const char *name)
{
    return ty_json_number(TY_EXPECT_OK(ty_raw_call(raw, "role.Create", "{'name': '%s'}", name)), "role");
}

static uint64_t gold_of(ty_raw *raw)
{
    return ty_json_number(TY_EXPECT_OK(ty_raw_call(raw, "bag.List", "{}")), "items.0.count");
}

/* Resumes with no stream on a new connection, where the next request will have `number` again. */
static ty_raw *resume_at(ty_cluster *cluster, ty_raw *old, uint32_t number)
{
    ty_raw_close(old);
    ty_raw *raw = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(ty_raw_call(raw, "session.Resume", "{'token': '%s'}", old->token));
    raw->number = number - 1;
    return raw;
}

START_TEST(a_purchase_that_is_resent_after_a_change_of_role_is_not_made_again)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    uint64_t ann = raw->role, bob = create_role(raw, "Bob");
    queue_purchase(raw);
    uint32_t purchase = raw->number;
    ty_raw_queue(raw, "role.Leave", "{}");
    TY_EXPECT_OK(ty_raw_reply(raw, queue_enter(raw, bob)));

    raw = resume_at(cluster, raw, purchase);
    queue_purchase(raw);
    ty_raw_queue(raw, "role.Leave", "{}");
    queue_enter(raw, bob);

    TY_EXPECT(ty_raw_reply(raw, purchase), TY_REPLY_LOST);
    ck_assert_uint_eq(gold_of(raw), TY_START_GOLD);
    ty_raw_queue(raw, "role.Leave", "{}");
    queue_enter(raw, ann);
    ck_assert_uint_eq(gold_of(raw), TY_START_GOLD - 7);
}

START_TEST(a_refused_enter_that_succeeds_when_resent_does_not_repeat_the_purchase_behind_it)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    uint64_t bob = create_role(raw, "Bob");
    uint32_t first = queue_enter(raw, bob);
    queue_purchase(raw);
    TY_EXPECT_OK(ty_raw_call(raw, "role.Leave", "{}"));

    raw = resume_at(cluster, raw, first);
    queue_enter(raw, bob);
    queue_purchase(raw);

    TY_EXPECT(ty_raw_reply(raw, raw->number), TY_REPLY_LOST);
    raw->number++;
    ck_assert_uint_eq(gold_of(raw), TY_START_GOLD);
}

START_TEST(a_purchase_that_is_resent_after_leaving_is_not_denied)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    queue_purchase(raw);
    uint32_t purchase = raw->number;
    TY_EXPECT_OK(ty_raw_call(raw, "role.Leave", "{}"));

    raw = resume_at(cluster, raw, purchase);
    queue_purchase(raw);

    TY_EXPECT(ty_raw_reply(raw, purchase), TY_REPLY_LOST);
    raw->number += 10;
    TY_EXPECT(ty_raw_call(raw, "bag.List", "{}"), TY_FAILED_PRECONDITION);
}

START_TEST(an_enter_whose_record_in_the_directory_is_in_doubt_is_not_refused)
{
    ty_cluster *cluster = TY_GAME();
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_cluster_add(cluster, "gateway-9", TY_LIST(ty_relay_setting(relay, "REDIS")));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-9"));
    ty_player *ann = ty_player_guest(ty_player_connect(cluster, "gateway-9"));
    ann->role = ty_json_number(TY_EXPECT_OK(ty_player_call(ann, "role.Create", "{'name': 'Ann'}")), "role");

    ty_relay_set_trap(relay, "$5\r\nsince\r\n", TY_RELAY_AFTER);
    size_t entering = ty_player_send(ann, "role.Enter", "{'role': '%" PRIu64 "'}", ann->role);
    TY_AWAIT(ty_relay_has_caught(relay));
    ty_relay_cut(relay);

    TY_EXPECT_OK(ty_player_reply(ann, entering));
    ck_assert_uint_eq(ann->interrupted, 1);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD);
}

START_TEST(an_enter_is_not_refused_before_the_directory_has_forgotten_it)
{
    ty_cluster *cluster = TY_GAME();
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_cluster_add(cluster, "gateway-9", TY_LIST(ty_relay_setting(relay, "REDIS")));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-9"));
    ty_player *ann = ty_player_guest(ty_player_connect(cluster, "gateway-9"));

    ty_relay_set_trap(relay, "$4\r\nrole\r\n$1\r\n0\r\n", TY_RELAY_BEFORE);
    size_t entering = ty_player_send(ann, "role.Enter", "{'role': '5'}");
    TY_AWAIT(ty_relay_has_caught(relay));
    ty_relay_cut(relay);

    TY_EXPECT(ty_player_reply(ann, entering), TY_NOT_FOUND);
    ck_assert_uint_eq(ann->interrupted, 1);
}

START_TEST(after_a_resume_with_a_bad_token_a_connection_is_logged_out_and_not_deaf)
{
    ty_raw *raw = ty_raw_join(TY_GAME(), "Ann");

    TY_EXPECT(ty_raw_call(raw, "session.Resume", "{'token': '1.wrong'}"), TY_UNAUTHENTICATED);

    ty_raw_queue(raw, "echo.Echo", "{}");
    ck_assert_str_eq(ty_raw_await_end(raw), "NOT_LOGGED_IN");
}

START_TEST(a_renew_that_reached_nobody_may_be_made_again_with_the_same_token)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *first = ty_raw_guest(ty_raw_connect(cluster, NULL)), *gone = ty_raw_connect(cluster, NULL);
    ty_raw_close(first);
    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    ty_raw_queue(gone, "account.Renew", "{'token': '%s'}", first->token);
    ty_raw_flush(gone);
    ty_raw_close(gone);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections") == 0);
    ty_cluster_signal(cluster, "login-1", SIGCONT);
    TY_AWAIT(!*ty_cluster_redis(cluster, "HGET %s token", ty_test_format("tyr:session:%" PRIu64, first->user)));

    ty_raw *back = ty_raw_connect(cluster, NULL);
    TY_EXPECT(ty_raw_call(back, "session.Resume", "{'token': '%s'}", first->token), TY_UNAUTHENTICATED);
    TY_EXPECT_OK(ty_raw_call(back, "account.Renew", "{'token': '%s'}", first->token));
    TY_EXPECT(ty_raw_call(back, "account.Renew", "{'token': '%s'}", first->token), TY_UNAUTHENTICATED);
}

START_TEST(a_job_that_waited_too_long_for_a_worker_is_not_run)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__REQUEST_MS=2000"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t running = ty_player_send(ann, "notes.Write", "{'text': 'first', %s}", ty_game_gate(true));
    ty_player_send(ann, "notes.Write", "{'text': 'second', %s}", ty_game_gate(true));
    TY_EXPECT(ty_player_reply(ann, running), TY_OUTCOME_UNKNOWN);

    ty_game_open_gate();

    TY_AWAIT(ty_cluster_refusals(cluster, "world-1", "queued_jobs") == 1);
    TY_EXPECT_OK(ty_player_call(ann, "notes.Write", "{'text': 'third', %s}", ty_game_gate(true)));
    ck_assert_str_eq(ty_game_lines(ann), "third");
}

TY_SUITE("doubt", &a_purchase_that_is_resent_after_a_change_of_role_is_not_made_again,
         &a_refused_enter_that_succeeds_when_resent_does_not_repeat_the_purchase_behind_it,
         &an_enter_is_not_refused_before_the_directory_has_forgotten_it,
         &a_purchase_that_is_resent_after_leaving_is_not_denied,
         &an_enter_whose_record_in_the_directory_is_in_doubt_is_not_refused,
         &after_a_resume_with_a_bad_token_a_connection_is_logged_out_and_not_deaf,
         &a_renew_that_reached_nobody_may_be_made_again_with_the_same_token,
         &a_job_that_waited_too_long_for_a_worker_is_not_run);
