/* Requests in a world: their order, their waits, their limits and their mistakes. */
#include "tests/integration/clock.h"
#include "tests/integration/game.h"

START_TEST(requests_are_applied_in_the_order_sent_whether_durable_or_not)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");
    size_t first = ann->request_count;
    const char *expected = "0";

    for (int i = 0; i < 300; i++) {
        ty_player_send(ann, i % 7 == 3 ? "notes.Seal" : "notes.Write", "{'text': '%d'}", i);
        expected = i ? ty_test_format("%s %d", expected, i) : expected;
    }

    ck_assert_str_eq(ty_game_lines(ann), expected);
    for (size_t ticket = first; ticket < first + 300; ticket++) {
        TY_EXPECT_OK(ann->replies[ticket]);
        ck_assert_uint_gt(ann->replies[ticket].order, ann->replies[ticket - 1].order);
    }
}
END_TEST

START_TEST(a_purchase_clicked_twenty_times_at_once_adds_up)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t first = ann->request_count;

    for (int click = 0; click < 20; click++)
        ty_player_send(ann, "shop.Buy", "{'item': 2, 'count': 300}");

    for (size_t click = 0; click < 20; click++)
        TY_EXPECT(ty_player_reply(ann, first + click), click < 3 ? TY_OK : TY_FAILED_PRECONDITION);
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': -1}"), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': %d}", INT32_MAX), TY_FAILED_PRECONDITION);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), 100);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 900);
    ty_game_verify_ledger(cluster);
}
END_TEST

static void overtake(const char *name, bool on_a_worker)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t slow = ty_player_send(ann, name, "{'text': 'slow', %s}", ty_game_gate(on_a_worker));

    TY_EXPECT_OK(ty_player_call(ann, "notes.Seal", "{'text': 'quick'}"));
    ck_assert_uint_eq(ty_cluster_logged(cluster, "slow waits"), 1);
    ck_assert(!ty_player_is_answered(ann, slow));
    ty_game_open_gate();

    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_player_reply(ann, slow)), "lines"), "quick slow");
}

START_TEST(a_handler_that_sleeps_starts_in_order_and_may_be_overtaken)
{
    overtake("notes.Write", false);
}
END_TEST

START_TEST(a_durable_handler_that_waits_for_a_worker_holds_nobody_up)
{
    overtake("notes.Seal", true);
}
END_TEST

START_TEST(a_wait_past_request_ms_is_answered_once_and_goes_no_further)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_game_add(cluster, "world-1", TY_LIST("TYR_LIMITS__REQUEST_MS=3000")); /* a job must start in half of it */
    ty_player *ann = ty_player_join(cluster, "Ann");

    uint64_t began_ms = ty_clock_ms();
    size_t sleeper = ty_player_send(ann, "notes.Write", "{'text': 'late', %s}", ty_game_gate(false));
    TY_EXPECT(ty_player_call(ann, "notes.Seal", "{'text': 'late', %s}", ty_game_gate(true)), TY_OUTCOME_UNKNOWN);
    TY_EXPECT(ty_player_reply(ann, sleeper), TY_OUTCOME_UNKNOWN);
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 2900);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "request_ms"), 2);

    ty_game_open_gate();
    /* The one worker takes this job after the late one. */
    TY_EXPECT_OK(ty_player_call(ann, "notes.Write", "{'text': 'next', %s}", ty_game_gate(true)));
    ck_assert_str_eq(ty_game_lines(ann), "next");
}
END_TEST

START_TEST(jobs_past_queued_jobs_are_refused)
{
    ty_player *ann = ty_player_join(TY_GAME(.settings = TY_LIST("TYR_LIMITS__QUEUED_JOBS=1")), "Ann");
    size_t first = ann->request_count;
    for (int i = 0; i < 3; i++)
        ty_player_send(ann, "notes.Write", "{'text': 'job', %s}", ty_game_gate(true));
    ty_game_catch_up(ann);

    ty_game_open_gate();

    TY_EXPECT_OK(ty_player_reply(ann, first));
    ty_answer second = ty_player_reply(ann, first + 1), third = ty_player_reply(ann, first + 2);
    ty_answer refused = second.status != TY_OK ? second : third;
    TY_EXPECT(refused, TY_RESOURCE_EXHAUSTED);
    TY_ASSERT_CONTAINS(refused.text, "limits.queued_jobs");
}
END_TEST

START_TEST(a_job_waits_for_a_worker_for_half_of_request_ms)
{
    static const unsigned queued_at_s[] = {0, 440, 501};
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE, .settings = TY_LIST(TY_LONG_LEASES));
    ty_game_add(
        cluster, "world-1",
        TY_LIST(TY_WITH_CLOCK("SHIFTED_STEADY_CLOCK"), "TYR_LIMITS__REQUEST_MS=1000000", "TYR_WORLD__THREADS=1"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_player_send(ann, "notes.Write", "{'text': 'first', %s}", ty_game_gate(true));
    ty_game_catch_up(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_queued_jobs") == 0);
    size_t jobs[TY_COUNT(queued_at_s)];
    for (size_t i = 0; i < TY_COUNT(jobs); i++) {
        ty_shift_clock_of(cluster, "world-1", queued_at_s[i]);
        jobs[i] = ty_player_send(ann, "notes.Write", "{'text': '%u', %s}", queued_at_s[i], ty_game_gate(true));
        ty_game_catch_up(ann);
    }

    ty_shift_clock_of(cluster, "world-1", 941);
    ty_game_open_gate();

    for (size_t i = 0; i < TY_COUNT(jobs); i++)
        TY_EXPECT(ty_player_reply(ann, jobs[i]), i < 2 ? TY_RESOURCE_EXHAUSTED : TY_OK);
    ck_assert_str_eq(ty_game_lines(ann), "first 501");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "queued_jobs"), 2);
}
END_TEST

START_TEST(a_role_that_leaves_waits_for_its_deferred_request_and_saves_it)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint32_t slow = ty_raw_queue(ann, "notes.Write", "{'text': 'slow', %s}", ty_game_gate(false));
    uint32_t leave = ty_raw_queue(ann, "role.Leave", "{}");
    ty_raw_flush(ann);
    ty_game_await_log(cluster, ": save\n");

    ty_game_open_gate();

    TY_EXPECT_OK(ty_raw_reply(ann, slow));
    TY_EXPECT_OK(ty_raw_reply(ann, leave));
    ty_raw_enter(ann, "Ann");
    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_raw_call(ann, "notes.Read", "{}")), "lines"), "slow");
}
END_TEST

START_TEST(a_volatile_push_is_not_counted)
{
    ty_raw *ann = ty_raw_join(TY_GAME(), "Ann");

    ty_raw_queue(ann, "notes.Shout", "{'pushBytes': 1}");

    ty_raw_push(ann, "notes.Faint");
    ck_assert(!(ann->message.flags & TY_FLAG_COUNTED));
    ty_raw_push(ann, "notes.Loud");
    ck_assert(ann->message.flags & TY_FLAG_COUNTED);
}
END_TEST

START_TEST(a_reply_or_a_push_past_message_to_client_bytes_is_refused)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__MESSAGE_TO_CLIENT_BYTES=100000"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    ty_answer push = ty_player_call(ann, "notes.Shout", "{'pushBytes': 100000}");
    ck_assert_uint_eq(ty_player_seen(ann, "notes.Loud"), 0);
    ty_answer reply = ty_player_call(ann, "notes.Shout", "{'replyBytes': 100000}");

    TY_EXPECT(push, TY_RESOURCE_EXHAUSTED);
    TY_EXPECT(reply, TY_RESOURCE_EXHAUSTED);
    TY_ASSERT_CONTAINS(push.text, "limits.message_to_client_bytes");
    TY_ASSERT_CONTAINS(reply.text, "limits.message_to_client_bytes");
    json_t *large = TY_EXPECT_OK(ty_player_call(ann, "notes.Shout", "{'pushBytes': 99900, 'replyBytes': 99900}"));
    ck_assert_uint_eq(strlen(ty_json_text(large, "text")), 99900);
    ck_assert_uint_eq(strlen(ty_json_text(ty_player_push(ann, "notes.Loud", 1).body, "text")), 99900);
}
END_TEST

START_TEST(a_durable_reply_too_large_to_keep_undoes_its_request)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");

    TY_EXPECT(ty_player_call(ann, "notes.Seal", "{'text': '%s'}", ty_test_repeat("x", 5000)), TY_RESOURCE_EXHAUSTED);

    ck_assert_str_eq(ty_game_lines(ann), "");
    ck_assert_uint_eq(ty_game_count(ann, TY_SEAL), 0);
}
END_TEST

static ty_answer nest(ty_player *player, size_t levels)
{
    return ty_player_call(player, "notes.Nest", "%s{}%s", ty_test_repeat("{'inner': ", levels - 1),
                          ty_test_repeat("}", levels - 1));
}

START_TEST(a_body_nested_past_the_limit_never_reaches_its_handler)
{
    ty_player *ann = ty_player_join(TY_GAME(.settings = TY_LIST("TYR_LIMITS__NESTING=4")), "Ann");

    TY_EXPECT(nest(ann, 5), TY_INVALID_ARGUMENT);
    TY_EXPECT(nest(ann, 10000), TY_INVALID_ARGUMENT);

    ck_assert_ptr_nonnull(ty_json_at(TY_EXPECT_OK(nest(ann, 4)), "inner.inner.inner"));
}
END_TEST

START_TEST(a_failed_check_ends_only_its_request_and_is_logged_with_the_culprit)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");

    TY_EXPECT(ty_player_call(ann, "notes.Blunder", "{'kind': 'FAILED_CHECK'}"), TY_INTERNAL);

    ty_game_assert_log_order(cluster, TY_LIST(ty_test_format("ERROR world-1: user=%" PRIu64 " role=%" PRIu64
                                                             " module=notes opcode=61007 (notes.Blunder)",
                                                             ann->user, ann->role),
                                              "check failed at ", "notes.c:", "blunder->kind != "));
    ck_assert_str_eq(ty_game_lines(ann), "");
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_handler_that_breaks_a_rule_fails_a_check)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");

    const char *const *kinds =
        TY_LIST("WAIT_AFTER_A_CHANGE", "PENDING_WITHOUT_A_WAIT", "UNDECLARED_PUSH", "NOT_A_STATUS");
    for (; *kinds; kinds++)
        TY_EXPECT(ty_player_call(ann, "notes.Blunder", "{'kind': '%s'}", *kinds), TY_INTERNAL);

    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_failed_checks_total"), 4);
    ck_assert_str_eq(ty_game_lines(ann), "");
}
END_TEST

TY_SUITE("handlers", &requests_are_applied_in_the_order_sent_whether_durable_or_not,
         &a_purchase_clicked_twenty_times_at_once_adds_up, &a_handler_that_sleeps_starts_in_order_and_may_be_overtaken,
         &a_durable_handler_that_waits_for_a_worker_holds_nobody_up,
         &a_wait_past_request_ms_is_answered_once_and_goes_no_further, &jobs_past_queued_jobs_are_refused,
         &a_job_waits_for_a_worker_for_half_of_request_ms,
         &a_role_that_leaves_waits_for_its_deferred_request_and_saves_it, &a_volatile_push_is_not_counted,
         &a_reply_or_a_push_past_message_to_client_bytes_is_refused,
         &a_durable_reply_too_large_to_keep_undoes_its_request, &a_body_nested_past_the_limit_never_reaches_its_handler,
         &a_failed_check_ends_only_its_request_and_is_logged_with_the_culprit,
         &a_handler_that_breaks_a_rule_fails_a_check);
