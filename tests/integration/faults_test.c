/* A module that crashes or hangs takes down one world, and not the next. */
#include "tests/integration/game.h"
#include "tests/integration/relay.h"

#include "echo.pb-c.h"

#define SHORT_HANG "TYR_LIMITS__HANG_MS=1000"
#define ONE_FAULT "TYR_LIMITS__FAULTS=1"

enum {
    CRASH_ITEM = 9,
    QUARANTINE_MS = 200000,
};

static size_t faults(const ty_cluster *cluster)
{
    return ty_cluster_logged(cluster, ": fault: ");
}

static ty_answer crash(ty_player *player, const char *fault)
{
    return ty_player_call(player, "faulty.Crash", "{'fault': '%s'}", fault);
}

static void assert_blamed(const ty_cluster *cluster, const ty_player *player, const char *cause, const char *where,
                          const char *function)
{
    const char *line =
        ty_test_format("user=%" PRIu64 " role=%" PRIu64 " module=faulty %s", player->user, player->role, where);
    ty_game_assert_log_order(
        cluster, TY_LIST(line, ty_test_format(": fault: %s\n", cause), ty_test_format(" %s (", function), "faulty.c:"));
}

/* The zone runs on the thread of that number. */
static void crash_a_request(const char *body, const char *cause, const char *function, int thread, const char *setting)
{
    ty_cluster *cluster = TY_GAME(.crashes = true, .settings = TY_LIST(setting));
    ty_cluster_redis(cluster, "HSET tyr:cluster turn %d", thread);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(ann, "notes.Seal", "{'text': 'safe'}"));

    uint64_t began_ms = ty_clock_ms();
    size_t ticket = ty_player_send(ann, "faulty.Crash", "%s", body);
    TY_AWAIT(faults(cluster));
    ck_assert(!strstr(cause, "limits.hang_ms") || ty_clock_ms() - began_ms >= 1000);
    ty_answer answer = ty_player_reply(ann, ticket);

    TY_EXPECT(answer, TY_INTERNAL);
    TY_ASSERT_CONTAINS(answer.text, "is not run again");
    assert_blamed(cluster, ann, cause, "opcode=61300 (faulty.Crash)", function);
    ck_assert_uint_eq(ty_game_count(ann, CRASH_ITEM), 0);
    ck_assert_str_eq(ty_game_lines(ann), "safe");
    TY_EXPECT_OK(crash(bob, "HARMLESS"));
    ck_assert_uint_eq(faults(cluster), 1);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "Assertion"), 0);
}

START_TEST(a_bad_pointer_in_a_handler_is_logged_and_not_run_again)
{
    crash_a_request("{'fault': 'BAD_POINTER'}", "SIGSEGV", "misbehave", 0, NULL);
}
END_TEST

START_TEST(an_abort_in_a_handler_is_logged_and_not_run_again)
{
    crash_a_request("{'fault': 'ABORT'}", "SIGABRT", "misbehave", 1, NULL);
}
END_TEST

START_TEST(a_stack_overflow_in_a_handler_is_logged_and_not_run_again)
{
    crash_a_request("{'fault': 'STACK_OVERFLOW'}", "SIGSEGV", "recurse", 1, NULL);
}
END_TEST

START_TEST(a_stack_overflow_on_a_worker_is_logged_and_not_run_again)
{
    crash_a_request("{'fault': 'STACK_OVERFLOW', 'onAWorker': true}", "SIGSEGV", "recurse", 0, NULL);
}
END_TEST

START_TEST(an_endless_loop_in_a_handler_is_logged_and_not_run_again)
{
    crash_a_request("{'fault': 'ENDLESS_LOOP'}", "no return within limits.hang_ms (1000)", "misbehave", 1, SHORT_HANG);
}
END_TEST

START_TEST(an_opcode_that_keeps_faulting_is_quarantined_for_everyone)
{
    ty_cluster *cluster = TY_GAME(.crashes = true, .worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");

    for (int i = 0; i < 5; i++)
        TY_EXPECT(crash(ann, "BAD_POINTER"), TY_INTERNAL);

    ty_answer refused = crash(bob, "HARMLESS");
    TY_EXPECT(refused, TY_INTERNAL);
    ck_assert_str_eq(refused.text, "faulty.Crash is quarantined after 2 faults");
    ck_assert_uint_eq(faults(cluster), 2);
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
}
END_TEST

/* From her next load on, Ann faults. Her Enter is under way when this returns. */
static void curse(ty_player *ann, const char *fault, const char *place)
{
    TY_EXPECT_OK(ty_player_call(ann, "faulty.Curse", "{'fault': '%s', 'place': '%s'}", fault, place));
    ty_game_leave(ann);
    ty_player_send(ann, "role.Enter", "{'role': '%" PRIu64 "'}", ann->role);
}

static void crash_a_role(const char *fault, const char *place, const char *cause, const char *function, size_t limit,
                         const char *setting)
{
    ty_cluster *cluster = TY_GAME(.crashes = true, .worlds = 2,
                                  .settings = TY_LIST(ty_test_format("TYR_LIMITS__FAULTS=%zu", limit), setting));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    const char *key = ty_test_format("role:%" PRIu64, ann->role);

    curse(ann, fault, place);

    ty_game_await_log(cluster, ty_test_format("%s is quarantined after %zu faults", key, limit));
    assert_blamed(cluster, ann, cause, ty_test_format("entity=%s", key), function);
    TY_EXPECT(ty_game_enter(ty_game_return(cluster, ann)), TY_INTERNAL);
    TY_EXPECT_OK(ty_player_call(bob, "shop.Buy", "{'item': 2, 'count': 1}"));
    ck_assert_uint_eq(faults(cluster), limit);
}

START_TEST(a_role_that_keeps_crashing_in_load_is_quarantined)
{
    crash_a_role("BAD_POINTER", "LOAD", "SIGSEGV", "misbehave", 2, NULL);
}
END_TEST

START_TEST(a_role_that_aborts_in_update_is_quarantined)
{
    crash_a_role("ABORT", "UPDATE", "SIGABRT", "misbehave", 1, NULL);
}
END_TEST

START_TEST(a_role_that_overflows_the_stack_in_a_timer_is_quarantined)
{
    crash_a_role("STACK_OVERFLOW", "TIMER", "SIGSEGV", "recurse", 1, NULL);
}
END_TEST

START_TEST(a_role_that_hangs_in_update_is_quarantined)
{
    crash_a_role("ENDLESS_LOOP", "UPDATE", "no return within limits.hang_ms (1000)", "misbehave", 1, SHORT_HANG);
}
END_TEST

START_TEST(a_spawned_entity_that_faults_is_quarantined_by_its_component)
{
    static const char spawn[] = "{'component': 'faulty.Stray', 'names': ['']}";
    ty_cluster *cluster = TY_GAME(.crashes = true, .settings = TY_LIST(ONE_FAULT));
    ty_player *ann = ty_player_join(cluster, "Ann");

    ty_player_send(ann, "crowd.Spawn", spawn);
    TY_AWAIT(ann->back);

    ty_answer refused = ty_player_call(ann, "crowd.Spawn", spawn);
    TY_EXPECT(refused, TY_INTERNAL);
    TY_ASSERT_CONTAINS(refused.text, "faulty.Stray is quarantined");
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "module=faulty entity=faulty.Stray");
}
END_TEST

/* The one fault is on record for limits.quarantine_ms, which this cuts short. */
static void let_the_quarantine_run_out(ty_cluster *cluster, uint64_t began_ms)
{
    ck_assert_str_eq(ty_cluster_redis(cluster, "ZCOUNT tyr:faults %" PRIu64 " %" PRIu64, began_ms + QUARANTINE_MS,
                                      ty_clock_wall_ms() + QUARANTINE_MS),
                     "1");
    ty_cluster_redis(cluster, "ZUNIONSTORE tyr:faults 1 tyr:faults WEIGHTS 0");
}

static ty_cluster *start_with_a_quarantine(void)
{
    const char *quarantine = ty_test_format("TYR_LIMITS__QUARANTINE_MS=%d", QUARANTINE_MS);
    return TY_GAME(.crashes = true, .worlds = 2, .settings = TY_LIST(ONE_FAULT, quarantine));
}

START_TEST(the_quarantine_of_an_opcode_ends)
{
    ty_cluster *cluster = start_with_a_quarantine();
    uint64_t began_ms = ty_clock_wall_ms();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT(crash(ann, "ABORT"), TY_INTERNAL);
    TY_EXPECT(crash(ann, "HARMLESS"), TY_INTERNAL);

    let_the_quarantine_run_out(cluster, began_ms);

    TY_AWAIT(crash(ann, "HARMLESS").status == TY_OK);
}
END_TEST

START_TEST(the_quarantine_of_a_role_ends)
{
    ty_cluster *cluster = start_with_a_quarantine();
    uint64_t began_ms = ty_clock_wall_ms();
    ty_player *ann = ty_player_join(cluster, "Ann");
    curse(ann, "ABORT", "LOAD");
    TY_EXPECT(ty_player_reply(ann, ann->request_count - 1), TY_INTERNAL);
    size_t before = faults(cluster);

    let_the_quarantine_run_out(cluster, began_ms);

    TY_AWAIT(ty_game_enter(ann).status == TY_INTERNAL && faults(cluster) > before);
}
END_TEST

/* Records, laid out as ty_fault_record, that expire at `until_ms`. */
static void make_up_faults(ty_cluster *cluster, int count, int opcode, uint64_t until_ms)
{
    static const char script[] = "for i = 1, ARGV[1] do redis.call('ZADD', 'tyr:faults', ARGV[3], "
                                 "struct.pack('<I8I8I4I4', i, 0, 0, ARGV[2]) .. string.rep(' ', 40)) end";
    ty_cluster_redis(cluster, "EVAL %s 0 %d %d %" PRIu64, script, count, opcode, until_ms);
}

START_TEST(a_cluster_remembers_the_256_faults_that_expire_last)
{
    ty_cluster *cluster =
        TY_GAME(.crashes = true, .settings = TY_LIST(ty_test_format("TYR_LIMITS__QUARANTINE_MS=%d", QUARANTINE_MS)));
    uint64_t soon_ms = ty_clock_wall_ms() + QUARANTINE_MS / 2;
    ty_player *ann = ty_player_join(cluster, "Ann");
    make_up_faults(cluster, 2, ECHO__OP__ECHO, soon_ms);
    make_up_faults(cluster, 253, UINT16_MAX, soon_ms + 1);

    TY_EXPECT(crash(ann, "ABORT"), TY_INTERNAL);
    TY_ASSERT_CONTAINS(ty_player_call(ann, "echo.Echo", "{}").text, "is quarantined");

    make_up_faults(cluster, 10000, UINT16_MAX, soon_ms + 1);
    TY_EXPECT(crash(ann, "ABORT"), TY_INTERNAL);

    ck_assert_str_eq(ty_cluster_redis(cluster, "ZCARD tyr:faults"), "256");
    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    TY_ASSERT_CONTAINS(crash(ann, "HARMLESS").text, "is quarantined after 2 faults");
}
END_TEST

/* The relay keeps the world waiting for Redis to confirm the record of its fault. */
START_TEST(after_a_fault_the_other_threads_save_nothing)
{
    ty_cluster *cluster = TY_GAME(.crashes = true, .worlds = TY_NONE);
    uint16_t redis = ty_cluster_port(cluster, "redis", "redis");
    ty_relay *relay = ty_relay_create(redis);
    ty_game_add(
        cluster, "world-1",
        TY_LIST(ty_relay_setting(relay, "REDIS"), ty_test_format("TYR_CLUSTER__STORE=redis://127.0.0.1:%u", redis)));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_game_add(cluster, "world-2", NULL);
    ty_relay_set_trap(relay, "role:", TY_RELAY_AFTER);

    ty_player_send(ann, "faulty.Crash", "{'fault': 'BAD_POINTER', 'onAWorker': true}");
    TY_AWAIT(ty_relay_has_caught(relay) || faults(cluster));
    TY_EXPECT_OK(ty_player_call(bob, "shop.Buy", "{'item': 2, 'count': 1}"));

    ck_assert_uint_eq(bob->opened, 2);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-2", "tyr_repeated_requests_total"), 0);
}
END_TEST

static size_t greeted_connections(ty_cluster *cluster)
{
    const char *list = ty_cluster_redis(cluster, "CLIENT LIST");
    return ty_test_count(list, " cmd=") - ty_test_count(list, " cmd=NULL");
}

START_TEST(a_fault_is_still_recorded_after_redis_has_restarted)
{
    ty_cluster *cluster = TY_GAME(.crashes = true);
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t connections = greeted_connections(cluster);
    ty_cluster_replace(cluster, "redis", SIGKILL);
    TY_AWAIT(ty_cluster_is_ready(cluster, "world-1") && greeted_connections(cluster) >= connections);
    TY_AWAIT(ty_player_call(ann, "notes.Seal", "{}").status == TY_OK);

    TY_EXPECT(crash(ann, "BAD_POINTER"), TY_INTERNAL);

    ck_assert_uint_eq(faults(cluster), 1);
}
END_TEST

TY_SUITE("faults", &a_bad_pointer_in_a_handler_is_logged_and_not_run_again,
         &an_abort_in_a_handler_is_logged_and_not_run_again, &a_stack_overflow_in_a_handler_is_logged_and_not_run_again,
         &a_stack_overflow_on_a_worker_is_logged_and_not_run_again,
         &an_endless_loop_in_a_handler_is_logged_and_not_run_again,
         &an_opcode_that_keeps_faulting_is_quarantined_for_everyone, &a_role_that_keeps_crashing_in_load_is_quarantined,
         &a_role_that_aborts_in_update_is_quarantined, &a_role_that_overflows_the_stack_in_a_timer_is_quarantined,
         &a_role_that_hangs_in_update_is_quarantined, &a_spawned_entity_that_faults_is_quarantined_by_its_component,
         &the_quarantine_of_an_opcode_ends, &the_quarantine_of_a_role_ends,
         &after_a_fault_the_other_threads_save_nothing, &a_fault_is_still_recorded_after_redis_has_restarted,
         &a_cluster_remembers_the_256_faults_that_expire_last);
