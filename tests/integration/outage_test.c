/* Redis is away, full, or set to lose data. */
#include "tests/integration/game.h"
#include "tests/integration/stores.h"

#include <sys/resource.h>
#include <sys/stat.h>

enum {
    LEASE_MS = 1500,
    TORN_BYTES = 20,
};

static ty_status say(ty_player *player)
{
    return ty_player_call(player, "chat.Say", "{'text': 'still here'}").status;
}

/* The event of these tests is an outage that lasts longer than a lease. */
static void chat_for_a_lease(ty_player *player)
{
    uint64_t until_ms = ty_clock_ms() + LEASE_MS;
    TY_AWAIT(say(player) == TY_OK && ty_clock_ms() > until_ms);
}

START_TEST(services_that_start_before_redis_find_it_and_ride_out_its_restart)
{
    ty_cluster *cluster =
        TY_GAME(.by_hand = true,
                .settings = TY_LIST(ty_test_format("TYR_CLUSTER__LEASE_MS=%d", LEASE_MS), "TYR_WORLD__THREADS=1"));
    ty_cluster_add(cluster, "gateway-1", NULL);
    ty_cluster_add(cluster, "login-1", NULL);
    ty_cluster_add(cluster, "world-1", NULL);
    TY_AWAIT(ty_cluster_logged(cluster, "world-1: Redis at") == 2);
    ty_cluster_add(cluster, "redis", NULL);
    ty_game_await_log(cluster, "linked to login-1");
    ty_game_await_log(cluster, "linked to world-1");
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-1"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_add(cluster, "world-2", NULL);
    TY_EXPECT_OK(ty_game_buy(ann));
    TY_EXPECT_OK(ty_player_call(ann, "notes.Write", "{'text': 'unsaved'}"));

    ty_cluster_signal(cluster, "redis", SIGKILL);
    chat_for_a_lease(ann);
    TY_EXPECT(ty_game_buy(ann), TY_UNAVAILABLE);
    ck_assert(!ty_cluster_is_ready(cluster, "login-1"));
    ty_cluster_add(cluster, "redis", NULL);

    ty_game_buy_at_last(ann);
    for (const char *const *name = TY_LIST("gateway-1", "login-1", "world-1", "world-2"); *name; name++)
        TY_AWAIT(ty_cluster_is_ready(cluster, *name));
    ck_assert_str_eq(ty_game_world(ty_player_join(cluster, "Bob")), "world-1");
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 2);
    ck_assert_str_eq(ty_game_lines(ann), "unsaved");
    ck_assert_uint_eq(ann->opened, 1);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "its lease had ended"), 0);
}
END_TEST

START_TEST(a_gateway_that_has_not_seen_the_cluster_gives_no_list_of_messages)
{
    ty_cluster *cluster = TY_GAME(.by_hand = true);
    ty_cluster_add(cluster, "gateway-1", NULL);
    ty_game_await_log(cluster, "gateway-1: Redis at");
    ty_raw *early = ty_raw_open_over(cluster, NULL, "tcp");

    TY_EXPECT(ty_raw_call(early, "session.Hello", "{'version': 1}"), TY_UNAVAILABLE);
}
END_TEST

START_TEST(while_redis_is_frozen_only_a_role_with_a_commit_in_doubt_waits)
{
    ty_cluster *cluster = TY_GAME(.worlds = 2, .settings = TY_LIST(ty_test_format("TYR_CLUSTER__LEASE_MS=%d", LEASE_MS),
                                                                   "TYR_CLUSTER__TIMEOUT_MS=1000"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    const char *world = ty_game_world(ann);

    ty_cluster_signal(cluster, "redis", SIGSTOP);
    size_t in_doubt = ty_player_send(ann, "shop.Buy", "{'item': 2, 'count': 1}");
    chat_for_a_lease(bob);
    ty_game_await_log(cluster, "cannot save, so durable requests are refused");
    TY_EXPECT(ty_game_buy(bob), TY_UNAVAILABLE);
    ck_assert(!ty_player_is_answered(ann, in_doubt));
    ty_cluster_signal(cluster, "redis", SIGCONT);

    TY_EXPECT_OK(ty_player_reply(ann, in_doubt));
    ty_game_buy_at_last(bob);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
    ck_assert_uint_eq(ty_game_count(bob, TY_POTION), 1);
    ck_assert_str_eq(ty_game_world(ann), world);
    ck_assert_uint_eq(ann->opened + bob->opened, 2);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(an_idle_process_notices_a_store_that_has_fallen_silent)
{
    ty_cluster *store = ty_stores_redis();
    ty_cluster *cluster = TY_GAME(.options = TY_LIST("--store", ty_stores_redis_url(store)),
                                  .settings = TY_LIST("TYR_CLUSTER__TIMEOUT_MS=1000"));

    ty_cluster_signal(store, "redis", SIGSTOP);

    TY_AWAIT(!ty_cluster_is_ready(cluster, "world-1"));
    TY_AWAIT(!ty_cluster_is_ready(cluster, "login-1"));
    ty_cluster_signal(store, "redis", SIGCONT);
    TY_AWAIT(ty_cluster_is_ready(cluster, "world-1") && ty_cluster_is_ready(cluster, "login-1"));
}
END_TEST

START_TEST(while_the_store_is_away_a_resume_is_refused_and_loses_nothing)
{
    ty_cluster *store = ty_stores_redis();
    ty_cluster *cluster = TY_GAME(.options = TY_LIST("--store", ty_stores_redis_url(store)),
                                  .settings = TY_LIST("TYR_CLUSTER__TIMEOUT_MS=1000", "TYR_LIMITS__REQUEST_MS=2000",
                                                      "TYR_WORLD__THREADS=1"));
    ty_raw *old = ty_raw_join(cluster, "Ann");
    TY_EXPECT_OK(ty_raw_call(old, "notes.Write", "{'text': 'unsaved'}"));
    ty_cluster_signal(store, "redis", SIGSTOP);
    TY_AWAIT(!ty_cluster_is_ready(cluster, "world-1"));

    ty_raw *ann = ty_raw_connect(cluster, NULL);
    ann->number = old->number;
    TY_EXPECT(ty_raw_resume(ann, old), TY_UNAVAILABLE);

    ty_cluster_signal(store, "redis", SIGCONT);
    TY_AWAIT(ty_raw_resume(ann, old).status == TY_OK);
    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_raw_call(ann, "notes.Read", "{}")), "lines"), "unsaved");
}
END_TEST

START_TEST(a_redis_that_is_set_to_lose_data_is_named_at_start_up)
{
    ty_cluster *cluster = TY_GAME();
    ty_player_join(cluster, "Ann");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "set to lose data"), 0);

    ty_cluster_redis(cluster, "CONFIG SET appendonly no maxmemory-policy allkeys-lru");
    ty_game_add(cluster, "world-9", NULL);

    ty_game_await_log(cluster, "world-9: Redis is set to lose data: with `appendonly no`");
    ty_game_await_log(cluster, "world-9: Redis is set to lose data: with `maxmemory-policy allkeys-lru`");
}
END_TEST

START_TEST(a_full_redis_refuses_cleanly_and_recovers)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");

    ty_cluster_redis(cluster, "CONFIG SET maxmemory 1");
    TY_EXPECT_OK(ty_game_buy(ann)); /* the one that finds it full has been applied, and so is saved */
    ty_game_await_log(cluster, "the store is full");

    TY_EXPECT(ty_game_buy(bob), TY_UNAVAILABLE);
    TY_EXPECT(ty_player_call(ty_player_connect(cluster, NULL), "account.Guest", "{}"), TY_UNAVAILABLE);
    ty_cluster_replace(cluster, "gateway-1", SIGKILL);
    ck_assert_int_eq(say(bob), TY_OK);
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
    TY_EXPECT(ty_game_buy(ann), TY_UNAVAILABLE);

    ty_cluster_redis(cluster, "CONFIG SET maxmemory 0");
    ty_game_buy_at_last(bob);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
    ck_assert_uint_eq(ty_game_count(bob, TY_POTION), 1);
    ty_game_verify_ledger(cluster);
}
END_TEST

/* Redis ends when it cannot write its file, and its successor has room again. */
START_TEST(a_disk_that_fills_up_in_the_middle_of_a_write_confirms_nothing_that_is_lost)
{
    ty_cluster *cluster = TY_GAME(.crashes = true);
    ty_player *ann = ty_player_join(cluster, "Ann");
    struct stat file;
    ck_assert_int_eq(stat(ty_test_format("%s/appendonlydir/appendonly.aof.1.incr.aof", ty_cluster_dir(cluster)), &file),
                     0);
    pid_t redis = ty_cluster_pid(cluster, "redis");
    rlim_t room = (rlim_t)file.st_size + TORN_BYTES;

    ck_assert_int_eq(prlimit(redis, RLIMIT_FSIZE, &(struct rlimit){room, room}, NULL), 0);
    ty_game_buy_at_last(ann);

    ty_cluster_await_successor(cluster, "redis", redis);
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
    ty_game_verify_ledger(cluster);
}
END_TEST

TY_SUITE("outage", &services_that_start_before_redis_find_it_and_ride_out_its_restart,
         &a_gateway_that_has_not_seen_the_cluster_gives_no_list_of_messages,
         &while_redis_is_frozen_only_a_role_with_a_commit_in_doubt_waits,
         &an_idle_process_notices_a_store_that_has_fallen_silent,
         &while_the_store_is_away_a_resume_is_refused_and_loses_nothing,
         &a_redis_that_is_set_to_lose_data_is_named_at_start_up, &a_full_redis_refuses_cleanly_and_recovers,
         &a_disk_that_fills_up_in_the_middle_of_a_write_confirms_nothing_that_is_lost);
