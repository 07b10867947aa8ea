/* `tyr new` and `tyr protocol`. tests/install.sh builds and plays what they make. */
#include "tests/integration/player.h"

#include <unistd.h>

static const char *file(const char *name)
{
    return ty_test_read(ty_test_path(name));
}

static ty_outcome add(const char *name, const char *service)
{
    return TY_RUN("tyr", "new", "module", name, "--service", service);
}

static void expect_refusal(ty_outcome outcome, const char *message)
{
    TY_ASSERT_CONTAINS(outcome.err, message);
    ck_assert_int_eq(outcome.status, 2);
}

START_TEST(a_new_game_has_valid_settings_and_never_overwrites)
{
    ck_assert_int_eq(TY_RUN("tyr", "new", "game", "studio/Space Pets!").status, 0);
    TY_ASSERT_CONTAINS(file("studio/Space Pets!/docker-compose.yml"), "image: ${IMAGE:-space-pets}\n");
    ty_outcome checked = TY_RUN("tyr", "tables", "check", "--config", "studio/Space Pets!/tyr.yaml");
    TY_ASSERT_CONTAINS(checked.out, "studio/Space Pets!/tables/items.csv: ");
    ck_assert_int_eq(checked.status, 0);
    expect_refusal(TY_RUN("tyr", "new", "game", "studio"), "studio is not empty");
    expect_refusal(TY_RUN("tyr", "new", "game", "studio/Space Pets!/Makefile"), "Not a directory");
    expect_refusal(TY_RUN("tyr", "new", "game"), "say either game DIR or module NAME");
}
END_TEST

START_TEST(listing_a_module_changes_nothing_else_in_the_settings)
{
    static const char *const layouts[][3] = {
        /* before the addition, the addition, behind it */
        {"# world: [x]\nlogin: {modules: [a]}\nworld:\n  modules: [bag,  'shop'", ", m0", " ] # [old]\n"},
        {"\xef\xbb\xbf{process: {name: \"世界\"}, world: {modules: [bag", ", m1", "]}}"},
        {"world:\n  modules: [\n    bag", ", m2", ", # the bag\n  ]\n"},
        {"world: {modules: [", "m3", "]}\n"},
        {"world:\n  modules:\n    -   bag\n    -   shop # é", "\n    -   m4", "\n\n    # - chat\n  threads: 1\n"},
        {"world:\r\n  modules:\r\n  - bag", "\r\n  - m5", "\r\n"},
        {"world:\n  modules:\n  - bag", "\n  - m6", ""},
        {"world: {modules: [m7]}\n", "", ""},
    };
    for (size_t i = 0; i < TY_COUNT(layouts); i++) {
        ty_test_write("tyr.yaml", ty_test_format("%s%s", layouts[i][0], layouts[i][2]));
        ck_assert_int_eq(add(ty_test_format("m%zu", i), "world").status, 0);
        ck_assert_str_eq(file("tyr.yaml"), ty_test_format("%s%s%s", layouts[i][0], layouts[i][1], layouts[i][2]));
    }
    ty_outcome unlisted = add("news", "login");
    TY_ASSERT_CONTAINS(unlisted.out, "Add it yourself:\n\n  login:\n    modules: [news]\n");
    ck_assert_str_eq(file("tyr.yaml"), "world: {modules: [m7]}\n");
}
END_TEST

START_TEST(numbers_go_on_from_the_highest_in_any_module)
{
    ty_test_write("tyr.yaml", "world: {modules: []}\n");
    TY_ASSERT_CONTAINS(add("pets", "world").out, "id 1024 and the opcodes from 4096");
    TY_ASSERT_CONTAINS(add("mounts", "world").out, "id 1025 and the opcodes from 4160");
    ty_test_write("modules/pets/more.proto", "syntax = 'proto3'; package more; // enum Op { X = 60000; }\n"
                                             "message M { enum Op { A = 50000; } string s = 40000; }\n"
                                             "enum Module{ID=2000;} enum Op { /* } 30000 */ B = 0x2000; }");
    TY_ASSERT_CONTAINS(add("guilds2", "world").out, "id 2001 and the opcodes from 8256");
    ty_test_write("modules/pets/more.proto", "enum Op { LAST = 65535; }");
    expect_refusal(add("late", "world"), "above those of ./modules/pets/more.proto");
}
END_TEST

START_TEST(a_refused_module_leaves_nothing_behind)
{
    expect_refusal(add("pets", "world"), "there is no tyr.yaml here");
    ty_test_write("tyr.yaml", "world: {modules: [bag}\n");
    expect_refusal(add("pets", "world"), "tyr.yaml:1: not valid YAML");
    ty_test_write("tyr.yaml", "world: {modules: [bag]}\n");
    for (const char *const *name = TY_LIST("Pets", "my-pets", "../up", "9lives", "a__b", "a_", "宠物"); *name; name++)
        expect_refusal(add(*name, "world"), "cannot name a module");
    expect_refusal(add(ty_test_repeat("x", 41), "world"), "up to 40");
    expect_refusal(add(ty_test_repeat("x", 100000), "world"), "up to 40");
    expect_refusal(add("ab_test", "world"), "would be built as a test");
    expect_refusal(add("link", "world"), "is reserved");
    expect_refusal(add("session", "world"), "is taken by");
    expect_refusal(add("shop", "world"), "add --copy");
    expect_refusal(add("pets", "gateway"), "say which service");
    expect_refusal(TY_RUN("tyr", "new", "module", "pets", "--service", "world", "--copy"), "no stock module pets");
    expect_refusal(TY_RUN("tyr", "new", "module", "bag", "--service", "login", "--copy"), "under world.modules");
    ck_assert_int_ne(access(ty_test_path("modules"), F_OK), 0);
    ck_assert_str_eq(file("tyr.yaml"), "world: {modules: [bag]}\n");

    ck_assert_int_eq(add(ty_test_repeat("x", 40), "world").status, 0);
    ck_assert_int_eq(add("pets", "world").status, 0);
    expect_refusal(add("pets", "world"), "modules/pets exists already");
}
END_TEST

START_TEST(a_module_can_go_to_a_service_of_the_games_own)
{
    ty_test_write("tyr.yaml",
                  "services:\n- {name: ranking, modules: [board]}\n- name: news\n  modules: []\n- name: bare\n");

    ck_assert_int_eq(add("seasons", "ranking").status, 0);
    ck_assert_int_eq(add("headlines", "news").status, 0);
    TY_ASSERT_CONTAINS(add("odds", "bare").out, "Add it yourself to the modules of bare");
    expect_refusal(add("pets", "rankings"), "say which service");

    ck_assert_str_eq(file("tyr.yaml"), "services:\n- {name: ranking, modules: [board, seasons]}\n- name: news\n  "
                                       "modules: [headlines]\n- name: bare\n");
}
END_TEST

START_TEST(the_export_has_the_opcodes_that_a_gateway_lists)
{
    ck_assert_int_eq(TY_RUN("tyr", "protocol", "export", "out").status, 0);
    const char *text = file("out/opcodes.json");
    json_t *exported = ty_json_at(ty_json_parse(text, strlen(text)), "opcodes");
    ty_player *ann = ty_player_join(TY_CLUSTER(), "Ann");
    size_t listed = 0;
    for (unsigned opcode = 1; opcode <= UINT16_MAX; opcode++) {
        const char *name = ty_client_opcode_name(ann->client, opcode);
        if (!name)
            continue;
        listed++;
        ck_assert_msg(json_integer_value(json_object_get(exported, name)) == opcode, "%s is not exported", name);
        TY_ASSERT_CONTAINS(file(ty_test_format("out/%.*s.proto", (int)strcspn(name, "."), name)),
                           ty_test_format("message %s ", strchr(name, '.') + 1));
    }
    ck_assert_uint_eq(json_object_size(exported), listed);
    ck_assert_str_eq(file("out/accounts.proto"), "");
}
END_TEST

START_TEST(the_export_follows_the_list_of_modules)
{
    ty_test_write("tyr.yaml", "world: {modules: [bag]}\n");
    ck_assert_int_eq(TY_RUN("tyr", "protocol", "export", "out").status, 0);
    TY_ASSERT_CONTAINS(file("out/bag.proto"), "package bag;");
    ck_assert_str_eq(file("out/shop.proto"), "");
    ty_test_write("tyr.yaml", "world: {modules: [pets]}\n");
    ty_outcome unbuilt = TY_RUN("tyr", "protocol", "export", "out");
    TY_ASSERT_CONTAINS(unbuilt.err, "there is no pets.so");
    ck_assert_int_eq(unbuilt.status, 1);
}
END_TEST

TY_SUITE("projects", &a_new_game_has_valid_settings_and_never_overwrites,
         &listing_a_module_changes_nothing_else_in_the_settings, &numbers_go_on_from_the_highest_in_any_module,
         &a_refused_module_leaves_nothing_behind, &a_module_can_go_to_a_service_of_the_games_own,
         &the_export_has_the_opcodes_that_a_gateway_lists, &the_export_follows_the_list_of_modules);
