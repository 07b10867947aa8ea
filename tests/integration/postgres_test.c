/* A game in PostgreSQL. store_test.c has what it shares with Redis. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"
#include "tests/integration/stores.h"

#include <stdio.h>

START_TEST(a_game_outlives_a_crash_and_its_ledger_answers_the_documented_queries)
{
    ty_database *database = ty_stores_postgres(NULL);
    ty_cluster *game =
        TY_GAME(.options = TY_LIST("--store", database->url), .settings = TY_LIST("TYR_WORLD__LEDGER_ENTRIES=2"));
    ty_player *ann = ty_player_join(game, "Änn");
    for (int i = 0; i < 4; i++)
        TY_EXPECT_OK(ty_game_buy(ann));

    ty_stores_crash(database);
    TY_AWAIT(!ty_cluster_is_ready(game, "world-1") && !ty_cluster_is_ready(game, "login-1"));
    ty_game_catch_up(ann);
    ty_stores_recover(database, TY_LIST("-c", "fsync=off"));
    ty_game_buy_at_last(ann);

    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 5);
    ck_assert_uint_eq(ann->opened, 1);
    ty_game_await_log(game, "PostgreSQL is set to lose data: with `fsync = off`");
    ck_assert_uint_eq(ty_cluster_logged(game, "`synchronous_commit"), 0);
    TY_ASSERT_CONTAINS(ty_stores_sql(database, ty_stores_documented("### The ledger as a table")), "|shop.Buy|-");
    const char *spent = "SELECT sum(amount) FROM tyr.ledger WHERE item = 1 AND reason = 'shop.Buy'";
    ck_assert_str_eq(ty_stores_sql(database, spent), "-5\n");
    ty_stores_sql(database, "UPDATE tyr.ledger SET at = at - interval '2 years'");
    ty_stores_sql(database, ty_stores_documented("### Pruning the ledger"));
    ck_assert_str_eq(ty_stores_sql(database, spent), "-1\n");
    ty_game_verify_ledger(game);
    ty_stores_sql(database, "UPDATE tyr.ledger SET amount = 2 WHERE item = 2 AND NOT carried");
    ck_assert_int_eq(TY_RUN("tyr", "ledger", "verify", "--dir", ty_cluster_dir(game)).status, 1);
}

START_TEST(a_password_and_a_list_of_hosts_work_and_the_password_is_not_shown)
{
    ty_database *database = ty_stores_postgres(NULL);
    ty_stores_sql(database, "CREATE USER keeper PASSWORD 'another'");
    ty_stores_sql(database, "CREATE DATABASE game OWNER keeper");
    FILE *rules = fopen(ty_test_format("%s/pg_hba.conf", database->dir), "we");
    ck_assert(fputs("host all tyr all trust\nhost all keeper all scram-sha-256\n", rules) >= 0 && fclose(rules) == 0);
    ty_stores_crash(database);
    ty_stores_recover(database, NULL);
    const char *store = ty_test_format(
        "TYR_CLUSTER__STORE=postgres://keeper:hunter2%%40@127.0.0.1:%u,127.0.0.1:%u,127.0.0.1:%u,localhost:%u/game",
        ty_process_reserve_port(), ty_process_reserve_port(), ty_process_reserve_port(), database->port);
    ty_cluster *game = TY_GAME(.logins = TY_NONE, .worlds = TY_NONE, .settings = TY_LIST(store));

    ty_cluster_add(game, "login-1", NULL);
    ty_game_await_log(game, "password authentication failed for user \"keeper\"");
    ty_stores_sql(database, "ALTER USER keeper PASSWORD 'hunter2@'");

    ty_game_await_log(game, "gateway-1: linked to login-1");
    ty_player_guest(ty_player_connect(game, NULL));
    ty_game_verify_ledger(game);
    ck_assert_uint_eq(ty_cluster_logged(game, "hunter2"), 0);
}

START_TEST(a_process_takes_no_work_while_others_have_another_kind_of_store)
{
    ty_database *database = ty_stores_postgres(NULL);
    ty_cluster *game = TY_GAME(.logins = TY_NONE, .worlds = TY_NONE);
    ty_process *first = ty_cluster_add(game, "login-1", NULL);
    TY_AWAIT(ty_cluster_is_ready(game, "login-1"));

    ty_cluster_add(game, "world-1", TY_LIST(ty_test_format("TYR_CLUSTER__STORE=%s", database->url)));

    ty_game_await_log(game, "cluster.store is a PostgreSQL here, and a Redis in login-1");
    TY_ASSERT_CONTAINS(ty_operator_http(game, "world-1", "/readyz", NULL, NULL).text, "another kind of store");
    ty_process *second = ty_cluster_add(game, "login-2", NULL);
    TY_AWAIT(ty_cluster_is_ready(game, "login-2"));
    ck_assert_uint_eq(ty_cluster_logged(game, "world-1: ready"), 0);

    ty_cluster_signal(game, "login-1", SIGTERM);
    ty_cluster_signal(game, "login-2", SIGTERM);
    ck_assert(ty_process_wait(first) == 0 && ty_process_wait(second) == 0);
    TY_AWAIT(ty_cluster_is_ready(game, "world-1"));
}

/* The first is still up, and has turned read-only under its connections. */
START_TEST(a_primary_that_takes_no_more_writes_is_left_for_the_next_host)
{
    ty_database *first = ty_stores_postgres(NULL), *second = ty_stores_postgres(NULL);
    const char *url = ty_test_format("postgres://tyr@127.0.0.1:%u,127.0.0.1:%u/postgres", first->port, second->port);
    ty_cluster *game = TY_GAME(.options = TY_LIST("--store", url));
    ty_player *ann = ty_player_join(game, "Ann");
    TY_EXPECT_OK(ty_game_buy(ann));
    ty_stores_shell(ty_test_format("pg_dump -n tyr %s | psql -q %s", first->url, second->url), NULL);

    ty_stores_sql(first, "ALTER SYSTEM SET default_transaction_read_only = on");
    ty_stores_sql(first, "SELECT pg_reload_conf()");

    const char *bought = "SELECT count(*) FROM tyr.ledger WHERE item = 2";
    for (size_t buys = 1; strcmp(ty_stores_sql(second, bought), "1\n") == 0; buys++) {
        ck_assert_uint_lt(buys, TY_START_GOLD);
        ty_game_buy_at_last(ann);
    }
    ty_game_await_log(game, "read-only transaction");
    ty_game_verify_ledger(game);
}

TY_SUITE("postgres", &a_game_outlives_a_crash_and_its_ledger_answers_the_documented_queries,
         &a_password_and_a_list_of_hosts_work_and_the_password_is_not_shown,
         &a_process_takes_no_work_while_others_have_another_kind_of_store,
         &a_primary_that_takes_no_more_writes_is_left_for_the_next_host);
