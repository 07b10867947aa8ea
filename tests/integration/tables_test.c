#include "tests/integration/game.h"

#define GAME "login: {modules: [account, role]}\nworld: {modules: [bag, shop]}\n"

static void expect_failure(ty_outcome outcome, int status, const char *message)
{
    ck_assert_int_eq(outcome.status, status);
    ck_assert_str_eq(outcome.out, "");
    TY_ASSERT_CONTAINS(outcome.err, message);
}

START_TEST(dump_prints_a_file_or_the_demo_as_json_lines)
{
    ty_test_write("new.txt", "Price\tName\tID\n15\t\xb3\xa4\t7\n");
    ty_outcome dumped = TY_RUN("tyr", "tables", "dump", "--table", "items", "--encoding", "GBK", "new.txt");
    ck_assert_str_eq(dumped.out, "{\"id\":7,\"name\":\"长\",\"price\":15}\n");
    ck_assert_int_eq(dumped.status, 0);
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "tables", "dump", "--table", "items").out, "{\"id\":1,\"name\":\"Gold\"}\n");
}
END_TEST

START_TEST(check_counts_the_rows_and_names_the_columns_that_are_not_read)
{
    ty_test_write("tyr.yaml", GAME "tables: {folder: .}\nmodules: {shop: {currency: 1}}\n");
    ty_test_write("items.csv", "id,name,price,notes\n1,Gold,0,\n");
    ty_outcome checked = TY_RUN("tyr", "tables", "check");
    ck_assert_str_eq(checked.out, "./items.csv: 1 row for module shop, which does not read \"notes\"\n");
    ck_assert_int_eq(checked.status, 0);
}
END_TEST

START_TEST(a_bad_table_fails_the_command_and_the_start)
{
    const char *config = ty_test_write("game.yaml", GAME "tables: {folder: .}\nmodules: {shop: {currency: 1}}\n");
    ty_test_write("items.csv", "id,name,price\n1,Gold,cheap\n");
    const char *place = "items.csv: row 2, column price: ";
    expect_failure(TY_RUN("tyr", "tables", "check", "--config", config), 1, place);
    expect_failure(TY_RUN("tyr", "tables", "check", "--table", "items", "items.csv"), 1, place);
    expect_failure(TY_RUN("tyr-world", "--check", "--config", config), 2, place);
}
END_TEST

START_TEST(the_shop_sells_at_the_prices_of_the_table)
{
    ty_test_write("items.lua", "return {{id = 1, name = 'Gold', price = 0}, {id = 7, name = 'Axe', price = 300}}");
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."))));
    ty_player *player = ty_player_join(cluster, "Ann");

    TY_EXPECT_OK(ty_player_call(player, "shop.Buy", "{'item': 7, 'count': 3}"));

    ck_assert_uint_eq(ty_game_count(player, 1), 100);
    TY_EXPECT(ty_player_call(player, "shop.Buy", "{'item': 1, 'count': 1}"), TY_NOT_FOUND);
    TY_EXPECT(ty_player_call(player, "shop.Buy", "{'item': 2, 'count': 1}"), TY_NOT_FOUND);
}
END_TEST

START_TEST(wrong_arguments_say_what_is_missing)
{
    expect_failure(TY_RUN("tyr", "tables"), 2, "either check or dump");
    expect_failure(TY_RUN("tyr", "tables", "dump", "items.csv"), 2, "say which table");
    expect_failure(TY_RUN("tyr", "tables", "dump", "--table", "pets"), 2, "declares the table pets");
    expect_failure(TY_RUN("tyr", "tables", "dump", "--table", "items", "gone.csv"), 1, "cannot read gone.csv");
}
END_TEST

static ty_outcome check_spawn(uint32_t count)
{
    const char *rows = ty_test_format("id,zone,npc,count,x,y,radius\n1,1,1,%u,16,30,4\n", count);
    return TY_RUN("tyr", "tables", "check", "--table", "spawns", ty_test_write("spawns.csv", rows));
}

START_TEST(a_spawn_has_up_to_10000_npcs)
{
    ck_assert_int_eq(check_spawn(10000).status, 0);
    expect_failure(check_spawn(10001), 1, "at most 10000");
    expect_failure(check_spawn(UINT32_MAX), 1, "at most 10000");
}
END_TEST

TY_SUITE("tables", &dump_prints_a_file_or_the_demo_as_json_lines,
         &check_counts_the_rows_and_names_the_columns_that_are_not_read, &a_bad_table_fails_the_command_and_the_start,
         &the_shop_sells_at_the_prices_of_the_table, &wrong_arguments_say_what_is_missing,
         &a_spawn_has_up_to_10000_npcs);
