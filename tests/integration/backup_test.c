/* A game is backed up, restored and moved, by the commands in docs/stores.md. */
#include "tests/integration/game.h"
#include "tests/integration/stores.h"

#define START(url) TY_CLUSTER(.options = TY_LIST("--unlimited", "--store", url))

static const char *follow(const char *heading, const char *const *variables)
{
    return ty_stores_shell(ty_stores_documented(heading), variables);
}

static ty_player *join_and_buy(ty_cluster *game)
{
    ty_player *ann = ty_player_join(game, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 3}"));
    return ann;
}

static void assert_plays_on(ty_cluster *game, ty_player *before)
{
    ty_game_verify_ledger(game);
    ty_player *ann = ty_game_return(game, before);
    TY_EXPECT_OK(ty_game_enter(ann));
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 4);
    ty_game_verify_ledger(game);
}

static void back_up_under_bots(ty_cluster *game, const char *heading, const char *url)
{
    const char *log = ty_test_path("bots.log");
    int64_t commits = ty_cluster_metric(game, "world-1", "tyr_commits_total");
    ty_process *bots = ty_process_start(&(ty_process_desc){
        TY_LIST(ty_test_built("bin/tyr"), "bot", "--dir", ty_cluster_dir(game), "--scenario", "books", "--count", "4"),
        NULL, log, log});
    TY_AWAIT(ty_cluster_metric(game, "world-1", "tyr_commits_total") > commits + 10);
    follow(heading, TY_LIST(ty_test_format("STORE=%s", url)));
    kill(bots->pid, SIGKILL);
    ty_process_wait(bots);
}

START_TEST(a_backup_of_redis_restores_a_game)
{
    ty_cluster *game = TY_CLUSTER(.options = TY_LIST("--unlimited")), *restored = TY_CLUSTER(.by_hand = true);
    ty_cluster_redis(game, "CONFIG SET repl-diskless-sync-delay 0");
    ty_player *ann = join_and_buy(game);
    back_up_under_bots(game, "### Back up Redis", ty_stores_redis_url(game));
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 10}"));

    follow("### Restore Redis", TY_LIST(ty_test_format("DATA=%s", ty_cluster_dir(restored))));

    ty_cluster_start(restored, &(ty_cluster_desc){0});
    assert_plays_on(restored, ann);
}

START_TEST(a_backup_of_postgres_restores_a_game)
{
    ty_database *database = ty_stores_postgres(NULL), *empty = ty_stores_postgres(NULL);
    ty_cluster *game = START(database->url);
    ty_player *ann = join_and_buy(game);
    back_up_under_bots(game, "### Back up PostgreSQL", database->url);
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 10}"));

    follow("### Restore PostgreSQL", TY_LIST(ty_test_format("STORE=%s", empty->url)));

    assert_plays_on(START(empty->url), ann);
}

static void assert_refused(const char *from, const char *to, const char *why)
{
    ty_outcome refused = TY_RUN("tyr", "store", "copy", "--from", from, "--to", to);
    ck_assert_int_eq(refused.status, 1);
    TY_ASSERT_CONTAINS(refused.err, why);
}

static void move(const char *from, const char *to)
{
    follow("## Moving a game", TY_LIST(ty_test_format("OLD=%s", from), ty_test_format("NEW=%s", to)));
}

START_TEST(a_game_moves_to_postgres_and_back)
{
    ty_cluster *redis = ty_stores_redis();
    ty_database *database = ty_stores_postgres(NULL);
    const char *first = ty_stores_redis_url(redis), *last = ty_test_format("%s?prefix=back", first);
    ty_cluster *game = START(first);
    ty_player *ann = join_and_buy(game);
    assert_refused(first, database->url, "a cluster is running on the source");
    ty_cluster_stop(game);
    ty_cluster_redis(
        redis, "EVAL %s 0",
        "for i = 1, 1500 do redis.call('HSET', 'tyr:record:login:' .. i, 'version', '1:0:' .. i, 0, i) end");
    ty_cluster_redis(redis, "RPUSH tyr:inbox:login:1 first second");
    ty_cluster_redis(redis, "RPUSH tyr:inbox:login:none third");
    ty_cluster_redis(redis, "ZADD tyr:wake 4102444800000 login:1");

    move(first, database->url);
    move(database->url, last);

    ck_assert_str_eq(ty_cluster_redis(redis, "LRANGE back:inbox:login:1 0 -1"), "first\nsecond\n");
    ck_assert_str_eq(ty_cluster_redis(redis, "LRANGE back:inbox:login:none 0 -1"), "third\n");
    ck_assert_str_eq(ty_cluster_redis(redis, "ZSCORE back:wake login:1"), "4102444800000");
    ck_assert_str_eq(ty_cluster_redis(redis, "HGET back:record:login:1500 0"), "1500");
    assert_refused(first, database->url, "the target is not empty");
    assert_refused(ty_test_format("%s?prefix=none", first), database->url, "the source holds no game");
    assert_plays_on(START(database->url), ann);
    assert_refused(database->url, ty_test_format("%s?prefix=other", first), "a cluster is running on the source");
}

START_TEST(a_copy_that_differs_is_no_success)
{
    ty_cluster *redis = ty_stores_redis();
    ty_database *database = ty_stores_postgres(NULL);
    ty_cluster_redis(redis, "HSET tyr:record:role:1 version 1:1:1 16 state");
    move(ty_stores_redis_url(redis), database->url);
    ty_stores_sql(database, "TRUNCATE tyr.records, tyr.parts;"
                            "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS"
                            " 'BEGIN NEW.value = ''other''; RETURN NEW; END';"
                            "CREATE TRIGGER spoil BEFORE INSERT ON tyr.parts FOR EACH ROW EXECUTE FUNCTION spoil()");

    assert_refused(ty_stores_redis_url(redis), database->url, "the copy of role:1 differs in its state");
}

TY_SUITE("backup", &a_backup_of_redis_restores_a_game, &a_backup_of_postgres_restores_a_game,
         &a_game_moves_to_postgres_and_back, &a_copy_that_differs_is_no_success);
