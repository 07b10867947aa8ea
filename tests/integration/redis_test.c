/* Redis as it is run in production: with users, shared by games, and behind Sentinels. */
#include "tests/integration/game.h"
#include "tests/integration/stores.h"

enum {
    SENTINELS = 3,
};

#define PASSWORD "hunter2/@"

static uint16_t port_of(ty_cluster *redis)
{
    return ty_cluster_port(redis, "redis", "redis");
}

static ty_cluster *start_game(const char *url)
{
    ty_cluster *game = TY_GAME(.by_hand = true, .crashes = true);
    const char *const *settings = TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", url));
    ty_cluster_add(game, "gateway-1", settings);
    ty_game_add(game, "login-1", settings);
    ty_game_add(game, "world-1", settings);
    return game;
}

static ty_outcome verify(const char *url)
{
    return ty_process_run(TY_LIST("tyr", "ledger", "verify"), TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", url)));
}

static void add_documented_user(ty_cluster *redis, const char *name)
{
    ty_stores_shell("sed \"s/tyr/$NAME/g; s|PASSWORD|" PASSWORD "|\" <<<\"$ACL\" | redis-cli -p $PORT | grep -x OK",
                    TY_LIST(ty_test_format("ACL=%s", ty_stores_documented("### A user for Tyr")),
                            ty_test_format("NAME=%s", name), ty_test_format("PORT=%u", port_of(redis))));
}

static void assert_a_fault_is_recorded(ty_cluster *game, ty_player *player, const char *url)
{
    size_t crash = ty_player_send(player, "faulty.Crash", "{'fault': 'ABORT'}");
    ty_game_await_log(game, "fault: SIGABRT");
    ty_game_add(game, "world-2", TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", url)));
    TY_ASSERT_CONTAINS(ty_player_reply(player, crash).text, "is not run again");
}

START_TEST(two_games_share_a_redis_each_as_the_documented_user)
{
    ty_cluster *redis = ty_stores_redis();
    add_documented_user(redis, "red");
    add_documented_user(redis, "blue");
    ty_cluster_redis(redis, "ACL SETUSER default resetkeys resetchannels");
    ty_cluster_redis(redis, "CONFIG SET bind %s", "127.0.0.1 -::1");
    bool has_ipv6 = strstr(ty_test_read("/proc/net/if_inet6"), " lo\n");
    const char *red_url = ty_test_format("redis://red:hunter2%%2F@@localhost:%u?prefix=red", port_of(redis));
    const char *blue_url =
        ty_test_format("redis://blue@%s:%u/?password_file=%s&prefix=blue", has_ipv6 ? "[::1]" : "127.0.0.1",
                       port_of(redis), ty_test_write("password", PASSWORD "\n"));
    ty_cluster *red = start_game(red_url), *blue = start_game(blue_url);

    ty_player *red_ann = ty_player_join(red, "Ann"), *blue_ann = ty_player_join(blue, "Ann");
    TY_EXPECT_OK(ty_game_buy(red_ann));
    TY_EXPECT_OK(
        ty_player_call(ty_player_connect(red, NULL), "account.Register", "{'name': 'Bob', 'password': 'long enough'}"));
    TY_EXPECT(
        ty_player_call(ty_player_connect(blue, NULL), "account.Login", "{'name': 'Bob', 'password': 'long enough'}"),
        TY_UNAUTHENTICATED);
    assert_a_fault_is_recorded(blue, blue_ann, blue_url);
    TY_EXPECT_OK(ty_player_call(red_ann, "faulty.Crash", "{'fault': 'HARMLESS'}"));
    TY_EXPECT_OK(ty_player_call(ty_player_connect(red, NULL), "account.Guest", "{'key': '%s'}", red_ann->key));
    TY_AWAIT(red_ann->ended); /* the kick came through a channel */

    ck_assert_uint_eq(ty_game_count(blue_ann, TY_POTION), 0);
    ck_assert_int_eq(verify(red_url).status, 0);
    const char *denied = ty_cluster_redis(redis, "ACL LOG");
    ck_assert_msg(ty_test_count(denied, "object\n") == ty_test_count(denied, "object\nconfig|get\n"), "%s", denied);
    ck_assert(!ty_cluster_logged(red, "hunter2") && !ty_cluster_logged(blue, "hunter2"));
}

START_TEST(a_wrong_password_is_named_but_not_shown_and_its_file_can_be_mended)
{
    ty_cluster *redis = ty_stores_redis(), *game = TY_GAME(.by_hand = true);
    add_documented_user(redis, "tyr");
    const char *url = ty_test_format("redis://tyr@127.0.0.1:%u?password_file=%s", port_of(redis),
                                     ty_test_write("password", "hunter3"));

    ty_cluster_add(game, "login-1", TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", url)));

    ty_game_await_log(game, "refuses the user or the password (WRONGPASS)");
    ck_assert(!ty_cluster_is_ready(game, "login-1"));
    ty_test_write("password", PASSWORD);
    TY_AWAIT(ty_cluster_is_ready(game, "login-1"));
    ck_assert_uint_eq(ty_cluster_logged(game, "hunter"), 0);
}

START_TEST(tyr_up_keeps_the_password_of_its_store_private)
{
    ty_cluster *redis = ty_stores_redis();
    ty_cluster_redis(redis, "CONFIG SET requirepass hunter2");
    const char *store = ty_test_format("TYR_CLUSTER__STORE=redis://:hunter2@127.0.0.1:%u", port_of(redis));

    ty_cluster *game = TY_GAME(.settings = TY_LIST(store));

    TY_EXPECT_OK(ty_game_buy(ty_player_join(game, "Ann")));
    ty_game_verify_ledger(game);
    const char *holders =
        ty_stores_shell("cd $DIR; grep -rl hunter2 . ../*.log /proc/$WORLD/cmdline | xargs stat -c '%a %n'",
                        TY_LIST(ty_test_format("DIR=%s", ty_cluster_dir(game)),
                                ty_test_format("WORLD=%d", ty_cluster_pid(game, "world-1"))));
    ck_assert_str_eq(holders, "600 ./store.url\n");
}

typedef struct replicated {
    ty_cluster *master, *replica, *sentinels[SENTINELS];
    ty_process *last_sentinel;
    const char *url;
} replicated;

static void start_sentinel(replicated *set, size_t index)
{
    ty_cluster *sentinel = set->sentinels[index] = TY_CLUSTER(.by_hand = true);
    const char *log = ty_test_format("%s.log", ty_cluster_dir(sentinel));
    const char *file =
        ty_test_write(ty_test_format("sentinel-%zu.conf", index),
                      ty_test_format("bind 127.0.0.1\nport %u\nuser asker on >hunter2 +ping +sentinel|master "
                                     "+sentinel|get-master-addr-by-name\n",
                                     port_of(sentinel)));
    set->last_sentinel =
        ty_process_start(&(ty_process_desc){TY_LIST("redis-server", file, "--sentinel"), NULL, log, log});
    ty_game_await_log(sentinel, "Sentinel ID is");
    ty_cluster_redis(sentinel, "SENTINEL DEBUG publish-period 100 ask-period 100 tilt-trigger 100000");
    ty_cluster_redis(sentinel, "SENTINEL MONITOR game 127.0.0.1 %d 2", port_of(set->master));
    set->url = ty_test_format("%s%s127.0.0.1:%u", set->url, index ? "," : "", port_of(sentinel));
}

static bool knows_all(ty_cluster *sentinel)
{
    return strstr(ty_cluster_redis(sentinel, "SENTINEL MASTER game"), "num-other-sentinels\n2\n") &&
           strstr(ty_cluster_redis(sentinel, "SENTINEL REPLICAS game"), "master-link-status\nok\n");
}

static void await_replica(const replicated *set, const char *mark)
{
    ty_cluster_redis(set->master, "HSET marks %s 1", mark);
    TY_AWAIT(strstr(ty_cluster_redis(set->replica, "INFO replication"), "master_link_status:up") &&
             *ty_cluster_redis(set->replica, "HGET marks %s", mark));
}

static replicated start_replicated(void)
{
    replicated set = {ty_stores_redis(), ty_stores_redis(), .url = "redis+sentinel://"};
    ty_cluster_redis(set.master, "CONFIG SET repl-diskless-sync no");
    ty_cluster_redis(set.replica, "REPLICAOF 127.0.0.1 %d", port_of(set.master));
    await_replica(&set, "linked");
    for (size_t i = 0; i < SENTINELS; i++)
        start_sentinel(&set, i);
    for (size_t i = 0; i < SENTINELS; i++)
        TY_AWAIT(knows_all(set.sentinels[i]));
    set.url = ty_test_format("%s/game?sentinel_user=asker&sentinel_password_file=%s", set.url,
                             ty_test_write("password", "hunter2"));
    return set;
}

static const char *version_in(ty_cluster *redis, const ty_player *player)
{
    return ty_cluster_redis(redis, "HGET %s version", ty_test_format("tyr:record:role:%" PRIu64, player->role));
}

/* Those that have been greeted, the one for the record of a fault among them. */
static size_t connections_of_tyr(ty_cluster *redis)
{
    size_t count = 0;
    for (char *list = (char *)ty_cluster_redis(redis, "CLIENT LIST"), *line; (line = strsep(&list, "\n"));)
        count += strstr(line, " name= ") && !strstr(line, " flags=S") && !strstr(line, " cmd=NULL") &&
                 !strstr(line, " cmd=client") && !strstr(line, " cmd=hset");
    return count;
}

START_TEST(players_play_on_and_faults_are_recorded_after_the_master_has_died)
{
    replicated set = start_replicated();
    ty_cluster *game = start_game(set.url);
    ty_player *ann = ty_player_join(game, "Ann");
    TY_EXPECT_OK(ty_game_buy(ann));
    await_replica(&set, "bought");
    size_t connections = connections_of_tyr(set.master);

    ty_cluster_signal(set.master, "redis", SIGKILL);
    for (size_t i = 0; i < SENTINELS; i++) /* only now, so that a busy machine sets off no failover */
        ty_cluster_redis(set.sentinels[i], "SENTINEL SET game down-after-milliseconds 1000 failover-timeout 2000");

    ty_game_buy_at_last(ann);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 2);
    ck_assert_uint_eq(ann->opened, 1);
    TY_AWAIT(ty_cluster_is_ready(game, "login-1") && ty_cluster_is_ready(game, "world-1") &&
             connections_of_tyr(set.replica) >= connections);
    TY_EXPECT_OK(ty_game_buy(ty_player_join(game, "Bob")));
    assert_a_fault_is_recorded(game, ann, set.url);
    ck_assert_int_eq(verify(set.url).status, 0);
}

/* The worst case: the old master is never demoted, one Sentinel goes on naming it, another is dead, and the replica has
 * missed purchases, an account, and a change of the zone's owner. */
START_TEST(a_master_that_was_replaced_is_left_and_what_only_it_had_is_undone)
{
    replicated set = start_replicated();
    ty_cluster *game = start_game(set.url);
    ty_player *ann = ty_player_join(game, "Ann");
    TY_EXPECT_OK(ty_game_buy(ann));
    await_replica(&set, "bought");
    ty_cluster_redis(set.replica, "CONFIG SET masterauth wrong");
    ty_cluster_redis(set.master, "CLIENT KILL TYPE replica");
    ty_cluster_redis(set.master, "ACL SETUSER default -replicaof -slaveof -info resetchannels &tyr:*");
    ty_cluster_redis(set.sentinels[0], "ACL SETUSER default -publish");
    ty_cluster_redis(set.sentinels[0], "SENTINEL REMOVE game");
    ty_cluster_redis(set.sentinels[0], "SENTINEL MONITOR game 127.0.0.1 %d 2", port_of(set.master));
    kill(set.last_sentinel->pid, SIGKILL);
    ty_game_add(game, "world-2", TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", set.url)));
    ty_cluster_signal(game, "world-1", SIGKILL);
    TY_EXPECT_OK(ty_game_buy(ann));
    ty_player *bob = ty_player_join(game, "Bob");
    const char *left_at = version_in(set.master, ann);

    ty_cluster_redis(set.sentinels[1], "SENTINEL FAILOVER game");

    TY_AWAIT(!*ty_cluster_redis(set.master, "PUBSUB CHANNELS tyr:*") &&
             !strstr(ty_cluster_redis(set.master, "CLIENT LIST"), " cmd=eval"));
    /* The replica still lists the world that died. Its successor spares the wait for a lease. */
    ty_game_add(game, "world-1", TY_LIST(ty_test_format("TYR_CLUSTER__REDIS=%s", set.url)));
    ty_game_buy_at_last(ann);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 2);
    TY_AWAIT(bob->logged_out || bob->ended);
    TY_AWAIT(ty_cluster_is_ready(game, "login-1"));
    TY_EXPECT_OK(ty_game_buy(ty_player_join(game, "Bob")));
    ck_assert_str_eq(version_in(set.master, ann), left_at);
    TY_ASSERT_CONTAINS(ty_cluster_redis(set.master, "ROLE"), "master\n");
    TY_ASSERT_CONTAINS(ty_cluster_redis(set.sentinels[0], "SENTINEL GET-MASTER-ADDR-BY-NAME game"),
                       ty_test_format("\n%u\n", port_of(set.master)));
    ck_assert_int_eq(verify(set.url).status, 0);
}

TY_SUITE("redis", &two_games_share_a_redis_each_as_the_documented_user,
         &a_wrong_password_is_named_but_not_shown_and_its_file_can_be_mended,
         &tyr_up_keeps_the_password_of_its_store_private,
         &players_play_on_and_faults_are_recorded_after_the_master_has_died,
         &a_master_that_was_replaced_is_left_and_what_only_it_had_is_undone);
