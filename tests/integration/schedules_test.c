/* Stored timers. Each gives one of the item that is its key. */
#include "tests/integration/clock.h"
#include "tests/integration/market.h"

#include <unistd.h>

static const uint64_t day_ms = 86400000;

static uint64_t set(ty_player *player, int key, const char *fields)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "till.Set", "{'key': %d, %s}", key, fields)), "atMs");
}

static uint64_t set_at(ty_player *player, int key, uint64_t at_ms)
{
    return set(player, key, ty_test_format("'atMs': '%" PRIu64 "'", at_ms));
}

static void shift_clock(uint64_t ahead_ms)
{
    ty_shift_clock(ahead_ms / 1000);
}

static void add_world_with_a_clock(ty_cluster *cluster, const char *setting)
{
    ty_game_add(cluster, "world-1", TY_LIST(TY_WITH_CLOCK("SHIFTED_CLOCK"), setting));
}

/* Timers fire in order, so once one that is set for `now_ms` has fired, so have all that were due. */
static void await_due_timers(ty_player *player, uint64_t now_ms)
{
    uint64_t before = ty_game_count(player, 99);
    set_at(player, 99, now_ms);
    TY_AWAIT(ty_game_count(player, 99) > before);
}

START_TEST(a_timer_is_set_moved_and_cancelled_with_its_step_and_fires_once)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *ann = ty_player_join(cluster, "Ann");
    uint64_t now_ms = ty_clock_wall_ms();
    set_at(ann, 21, now_ms + day_ms);
    set_at(ann, 22, now_ms + day_ms);
    TY_EXPECT(ty_player_call(ann, "till.Set", "{'key': 21, 'cancels': true, 'refuses': true}"), TY_ABORTED);
    TY_EXPECT(ty_player_call(ann, "till.Set", "{'key': 23, 'atMs': 1, 'refuses': true}"), TY_ABORTED);
    TY_EXPECT(ty_player_call(ann, "till.Set", "{'key': 23, 'timeZone': 'Mars/Olympus'}"), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_call(ann, "till.Set", "{'key': 23, 'atMs': '18446744073709551615'}"), TY_OUT_OF_RANGE);
    ck_assert_uint_eq(set(ann, 21, "'hour': 0"), now_ms + day_ms);
    ck_assert_uint_eq(set(ann, 22, "'cancels': true"), 0);

    set_at(ann, 13, 1);
    uint64_t at_ms = set_at(ann, 21, ty_clock_wall_ms() + 100);
    TY_AWAIT(ty_game_count(ann, 21));

    ck_assert_uint_ge(ty_clock_wall_ms(), at_ms);
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    await_due_timers(ann, ty_clock_wall_ms());
    ck_assert_uint_eq(ty_game_count(ann, 21), 1);
    ck_assert_uint_eq(ty_game_count(ann, 22) + ty_game_count(ann, 23) + ty_game_count(ann, 13), 0);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "an unlucky timer"), 1);
    ck_assert_str_eq(ty_cluster_redis(cluster, "ZCARD tyr:wake"), "0");
}

START_TEST(timers_that_are_days_ahead_fire_once_however_the_clock_jumps)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    add_world_with_a_clock(cluster, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    uint64_t now_ms = ty_clock_wall_ms();
    const char *daily = ty_test_format("'timeZone': 'Asia/Tokyo', 'hour': %d", (int)((now_ms / 3600000 + 9 + 12) % 24));
    uint64_t first_ms = set(ann, 31, daily);
    ck_assert_uint_eq(first_ms, (now_ms / 3600000 + 12) * 3600000);
    set_at(ann, 32, now_ms + 60 * day_ms);
    set_at(bob, 33, now_ms + 60 * day_ms);
    ty_game_leave(bob);

    shift_clock(59 * day_ms);
    TY_AWAIT(ty_game_count(ann, 31));
    await_due_timers(ann, now_ms + 59 * day_ms);
    ck_assert_uint_eq(ty_game_count(ann, 32), 0);
    ck_assert_uint_eq(set(ann, 31, daily), first_ms + 59 * day_ms);

    shift_clock(60 * day_ms);
    TY_AWAIT(ty_game_count(ann, 32));
    TY_AWAIT(ty_market_total(cluster, 33, "held"));

    shift_clock(0);
    await_due_timers(ann, now_ms);
    ck_assert_uint_eq(set(ann, 31, daily), first_ms + 60 * day_ms);
    ty_cluster_signal(cluster, "world-1", SIGKILL);
    add_world_with_a_clock(cluster, NULL);
    shift_clock(60 * day_ms);
    await_due_timers(ann, now_ms + 60 * day_ms);
    ck_assert_uint_eq(ty_game_count(ann, 31), 2);
    ck_assert_uint_eq(ty_game_count(ann, 32), 1);
    ck_assert_uint_eq(ty_market_total(cluster, 33, "held"), 1);
}

START_TEST(a_timer_fires_once_if_its_world_dies_around_the_commit)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *relay = ty_market_add_relayed(cluster, "world-1");
    ty_player *ann = ty_player_join(cluster, "Ann");
    for (int point = TY_RELAY_BEFORE; point <= TY_RELAY_AFTER; point++) {
        ty_relay_set_trap(relay, "\x2a\x04till", point); /* the reason of a ledger entry */
        ty_player_send(ann, "till.Set", "{'key': 41, 'atMs': 1}");
        TY_AWAIT(ty_relay_has_caught(relay));

        ty_cluster_signal(cluster, "world-1", SIGKILL);
        relay = ty_market_add_relayed(cluster, "world-1");

        await_due_timers(ann, ty_clock_wall_ms());
        ck_assert_uint_eq(ty_game_count(ann, 41), point + 1);
    }
    ty_game_verify_ledger(cluster);
}

START_TEST(a_timer_waits_for_its_module)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    add_world_with_a_clock(cluster, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    set_at(ann, 51, ty_clock_wall_ms() + day_ms);
    ty_game_leave(ann);
    ty_cluster_signal(cluster, "world-1", SIGKILL);
    shift_clock(2 * day_ms);

    add_world_with_a_clock(cluster, "TYR_WORLD__MODULES=[echo, bag, shop]");
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_commits_total") > 0);
    ty_cluster_signal(cluster, "world-1", SIGKILL);
    add_world_with_a_clock(cluster, NULL);
    TY_EXPECT_OK(ty_game_enter(ann));

    TY_AWAIT(ty_game_count(ann, 51) == 1);
}

TY_SUITE("schedules", &a_timer_is_set_moved_and_cancelled_with_its_step_and_fires_once,
         &timers_that_are_days_ahead_fire_once_however_the_clock_jumps,
         &a_timer_fires_once_if_its_world_dies_around_the_commit, &a_timer_waits_for_its_module);
