/* tyr ledger. */
#include "tests/integration/game.h"

#include <time.h>

#define LEDGER(cluster, ...) TY_RUN("tyr", "ledger", __VA_ARGS__, "--dir", ty_cluster_dir(cluster))

static void buy(ty_player *player, int count)
{
    TY_EXPECT_OK(ty_player_call(player, "shop.Buy", "{'item': 2, 'count': %d}", count));
}

static const char *role_of(const ty_player *player)
{
    return ty_test_format("%" PRIu64, player->role);
}

START_TEST(every_change_is_found_by_role_item_and_time)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    uint64_t before_ms = ty_clock_wall_ms();
    buy(ann, 7);
    buy(bob, 1);
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 5000}"), TY_FAILED_PRECONDITION);

    ty_outcome potions = LEDGER(cluster, "show", "--role", role_of(ann), "--item", "2", "--json");

    json_t *entry = ty_json_parse(potions.out, strlen(potions.out));
    ck_assert_str_eq(ty_json_text(entry, "entity"), ty_test_format("role:%s", role_of(ann)));
    ck_assert_str_eq(ty_json_text(entry, "amount"), "7");
    ck_assert_str_eq(ty_json_text(entry, "balance"), "7");
    ck_assert_str_eq(ty_json_text(entry, "reason"), "shop.Buy");
    ck_assert_str_eq(ty_json_text(entry, "counterpart"), "shop");
    struct tm when = {0};
    ck_assert_ptr_nonnull(strptime(ty_json_text(entry, "time"), "%Y-%m-%dT%H:%M:%S", &when));
    ck_assert_uint_ge(timegm(&when), before_ms / 1000);
    ck_assert_uint_le(timegm(&when), ty_clock_wall_ms() / 1000);

    ck_assert_uint_eq(ty_test_count(LEDGER(cluster, "show", "--since", "2001-01-01T00:00:00Z").out, "\n"), 6);
    ck_assert_uint_eq(ty_test_count(LEDGER(cluster, "show", "--item", "1").out, "\n"), 4);
    ck_assert_str_eq(LEDGER(cluster, "show", "--until", "2001-01-01").out, "");
    ck_assert_str_eq(LEDGER(cluster, "show", "--since", "2999-01-01").out, "");
    TY_ASSERT_CONTAINS(LEDGER(cluster, "show", "--since", "2030-02-30").err, "--since needs a time");
    TY_ASSERT_CONTAINS(LEDGER(cluster, "show", "--role", "5").err, "no role:5");
}

START_TEST(verify_names_each_role_whose_items_or_entries_were_tampered_with)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *players[] = {ty_player_join(cluster, "Ann"), ty_player_join(cluster, "Bob"),
                            ty_player_join(cluster, "Cyd"), ty_player_join(cluster, "Dee")};
    const char *ledgers[4];
    for (size_t i = 0; i < 4; i++) {
        buy(players[i], 3);
        ledgers[i] = ty_test_format("tyr:ledger:role:%s", role_of(players[i]));
    }
    ck_assert_int_eq(LEDGER(cluster, "verify").status, 0);

    ty_cluster_redis(cluster, "DEL %s", ledgers[0]);
    ty_cluster_redis(cluster, "EVAL %s 1 %s", "redis.call('APPEND', KEYS[1], redis.call('GET', KEYS[1]))", ledgers[1]);
    ty_cluster_redis(cluster, "APPEND %s %s", ledgers[2], "\x0a\x7f");
    ty_outcome verified = LEDGER(cluster, "verify");

    ck_assert_int_eq(verified.status, 1);
    TY_ASSERT_CONTAINS(verified.err,
                       ty_test_format("%s: it holds 997 of item 1, and its ledger says 0", role_of(players[0])));
    TY_ASSERT_CONTAINS(verified.err,
                       ty_test_format("%s: entry 4 changes item 1 by 1000 from 997", role_of(players[1])));
    TY_ASSERT_CONTAINS(verified.err, ty_test_format("%s: its ledger does not decode", role_of(players[2])));
    ck_assert_uint_eq(ty_test_count(verified.err, role_of(players[3])), 0);
}

START_TEST(a_ledger_stops_growing_and_still_verifies)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__LEDGER_ENTRIES=10"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    for (int i = 0; i < 100; i++) {
        buy(ann, 1);
        if (i % 3 == 0 && i < 15) {
            ty_game_leave(ann);
            TY_EXPECT_OK(ty_game_enter(ann));
        }
    }

    ty_game_verify_ledger(cluster);
    size_t kept = ty_test_count(LEDGER(cluster, "show").out, "shop.Buy");
    ck_assert_uint_ge(kept, 10);
    ck_assert_uint_le(kept, 20);
}

START_TEST(a_store_that_does_not_answer_is_no_clean_ledger)
{
    const char *store = ty_test_format("TYR_CLUSTER__STORE=redis://127.0.0.1:%u", ty_process_reserve_port());
    ty_outcome verified =
        ty_process_run(TY_LIST("tyr", "ledger", "verify"), TY_LIST(store, "TYR_CLUSTER__TIMEOUT_MS=50"));
    ck_assert_int_eq(verified.status, 1);
    TY_ASSERT_CONTAINS(verified.err, "does not answer");
}

START_TEST(it_reads_the_settings_that_a_world_beside_it_would)
{
    const char *store =
        ty_test_format("TYR_CLUSTER__STORE=redis://127.0.0.1:%u", ty_cluster_port(TY_CLUSTER(), "redis", "redis"));

    ty_outcome run = ty_process_run(TY_LIST("tyr", "ledger", "verify"), TY_LIST(store, "TYR_MODULES__BAG__CAPACITY=5"));

    ck_assert_msg(run.status == 0, "%s", run.err);
}
END_TEST

TY_SUITE("ledger", &it_reads_the_settings_that_a_world_beside_it_would, &every_change_is_found_by_role_item_and_time,
         &verify_names_each_role_whose_items_or_entries_were_tampered_with, &a_ledger_stops_growing_and_still_verifies,
         &a_store_that_does_not_answer_is_no_clean_ledger);
