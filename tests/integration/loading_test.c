/* What stops a service from starting. The modules at fault are compiled here, as a studio would, so these tests run in
 * the top folder of the source. */
#include "tests/integration/game.h"

enum {
    BAD_SETTINGS = 2,
};

static const char preamble[] =
    "#include \"notes.pb-c.h\"\n"
    "#include <tyr/tyr.h>\n"
    "ty_status on_walk(ty_ctx *ctx, const Notes__Walk *walk, Notes__Done *reply) { return TY_OK; }\n";

/* Builds odd.so in the test's folder. */
static ty_outcome compile(const char *source)
{
    char *headers = realpath("common/include", NULL);
    ck_assert_msg(headers, "run this from the top folder of the source");
    ty_test_defer(free, headers);
    const char *path = ty_test_write("odd.c", ty_test_format("%s%s\n", preamble, source));
    const char *output = ty_test_write("cc.log", "");
    const char *const *command = TY_LIST("cc", "-shared", "-fPIC", "-I", headers, "-I", ty_test_built("gen"), path,
                                         ty_test_built("obj/messages.a"), "-lprotobuf-c", "-o", "odd.so");
    int status = ty_process_wait(ty_process_start(&(ty_process_desc){command, NULL, output, output}));
    return (ty_outcome){status, "", ty_test_read(output)};
}

static void build(const char *source)
{
    ty_outcome built = compile(source);
    ck_assert_msg(built.status == 0, "%.1500s", built.err);
}

static const char *module_path(void)
{
    return ty_test_format("TYR_PROCESS__MODULE_PATH=[\"%s\", \"%s\"]", ty_test_path(""),
                          ty_test_built("tests/modules"));
}

/* What a world says about settings that it must not start with. */
static const char *refusal(const char *yaml)
{
    ty_outcome run = ty_process_run(TY_LIST("tyr-world", "--check", "--config", ty_test_write("game.yaml", yaml)),
                                    TY_LIST(module_path()));
    ck_assert_msg(run.status == BAD_SETTINGS, "it ended with status %d: %s", run.status, run.err);
    return run.err;
}

static const char *refusal_of_odd(void)
{
    const char *said = refusal("world:\n  modules:\n    - echo\n    - bag\n    - odd\n");
    TY_ASSERT_CONTAINS(said, "game.yaml:5");
    TY_ASSERT_CONTAINS(said, "cannot load odd");
    return said;
}

START_TEST(a_duplicate_id_names_both_modules)
{
    build("TY_MODULE(.name = \"odd\", .id = 256);");

    TY_ASSERT_CONTAINS(refusal_of_odd(), "id 256 belongs to both module echo and module odd");
}
END_TEST

START_TEST(a_duplicate_opcode_names_both_owners)
{
    build("TY_MODULE(.name = \"odd\", .id = 999, .handlers = TY_LIST(TY_HANDLER(272, on_walk, notes__walk, "
          "notes__done)));");

    TY_ASSERT_CONTAINS(refusal_of_odd(),
                       "opcode 272 belongs to both bag.List in module bag and notes.Walk in module odd");
}
END_TEST

START_TEST(a_duplicate_interface_names_both_modules)
{
    build("TY_MODULE(.name = \"odd\", .id = 999, .interfaces = TY_LIST(TY_INTERFACE(\"bag/1\", \"\")));");

    TY_ASSERT_CONTAINS(refusal_of_odd(), "bag/1 belongs to both module bag and module odd");
}
END_TEST

START_TEST(an_opcode_of_another_service_stops_the_newcomer_and_names_both_owners)
{
    build("TY_MODULE(.name = \"odd\", .id = 999, .handlers = TY_LIST(TY_HANDLER(256, on_walk, notes__walk, "
          "notes__done)));");
    ty_cluster *cluster = TY_GAME();

    ty_process *login =
        ty_cluster_add(cluster, "login-9", TY_LIST(module_path(), "TYR_LOGIN__MODULES=[account, role, odd]"));

    ck_assert_int_eq(ty_process_wait(login), BAD_SETTINGS);
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "opcode 256 belongs to both notes.Walk here and echo.Echo in world-1");
    ck_assert_str_eq(ty_game_world(ty_player_join(cluster, "Ann")), "world-1");
}
END_TEST

START_TEST(a_game_cannot_take_an_opcode_of_tyr)
{
    build("TY_MODULE(.name = \"odd\", .id = 999, .pushes = TY_LIST(TY_PUSH(255, notes__done)));");

    TY_ASSERT_CONTAINS(refusal_of_odd(), "those below 256 belong to Tyr");
}
END_TEST

START_TEST(a_missing_module_is_named)
{
    TY_ASSERT_CONTAINS(refusal_of_odd(), "there is no odd.so");
}
END_TEST

START_TEST(a_broken_module_is_refused_with_the_reason)
{
    ty_test_write("odd.so", ty_test_repeat("not a library ", 10));
    TY_ASSERT_CONTAINS(refusal_of_odd(), "invalid ELF header");

    build("");
    TY_ASSERT_CONTAINS(refusal_of_odd(), "has no TY_MODULE");

    build(
        "void ty_of_the_future(void); void call(void) { ty_of_the_future(); } TY_MODULE(.name = \"odd\", .id = 999);");
    TY_ASSERT_CONTAINS(refusal_of_odd(), "undefined symbol: ty_of_the_future");

    build("TY_MODULE(.name = \"even\", .id = 999);");
    TY_ASSERT_CONTAINS(refusal_of_odd(), "it calls itself \"even\"");
}
END_TEST

START_TEST(a_module_of_another_version_is_refused_with_both_named)
{
    build("const ty_module ty_module_descriptor = {77, sizeof(ty_module), \"odd\", 999};");
    const char *said = refusal_of_odd();
    TY_ASSERT_CONTAINS(said, "built for TY_API_VERSION 77");
    TY_ASSERT_CONTAINS(said, "this server has version 1");

    build("const ty_module ty_module_descriptor = {TY_API_VERSION, 4000, \"odd\", 999};");
    TY_ASSERT_CONTAINS(refusal_of_odd(), "built for TY_API_VERSION 1 (4000 bytes)");
}
END_TEST

START_TEST(a_handler_of_the_wrong_type_does_not_compile)
{
    static const char *const wrong[] = {"notes__read, notes__done", "notes__walk, notes__state"};
    static const char format[] = "TY_MODULE(.handlers = TY_LIST(TY_HANDLER(999, on_walk, %s)));";
    build(ty_test_format(format, "notes__walk, notes__done"));

    for (size_t i = 0; i < TY_COUNT(wrong); i++) {
        ty_outcome built = compile(ty_test_format(format, wrong[i]));
        ck_assert_int_ne(built.status, 0);
        TY_ASSERT_CONTAINS(built.err, "on_walk");
    }
}
END_TEST

static const char *refusal_of_quest(const char *line)
{
    const char *said =
        refusal(ty_test_format("world:\n  modules: [quest]\nmodules:\n  quest:\n    closed: false\n    %s\n", line));
    TY_ASSERT_CONTAINS(said, "game.yaml:6");
    return said;
}

START_TEST(a_mistake_in_the_settings_of_a_module_has_file_and_line)
{
    TY_ASSERT_CONTAINS(refusal_of_quest("budgit: 5"), "budget");
    TY_ASSERT_CONTAINS(refusal_of_quest("budget: plenty"), "modules.quest.budget");
    TY_ASSERT_CONTAINS(refusal_of_quest("reward: 101"), "modules.quest.reward: is too generous");
}
END_TEST

static const char *refusal_of_spawn(const char *entry)
{
    const char *said = refusal(ty_test_format("world:\n  modules: [crowd]\n  spawn:\n    - %s\n", entry));
    TY_ASSERT_CONTAINS(said, "game.yaml:4");
    return said;
}

START_TEST(a_spawn_that_cannot_be_has_file_and_line)
{
    TY_ASSERT_CONTAINS(refusal_of_spawn("{component: crowd.Runner}"), "no loaded module has a component");
    TY_ASSERT_CONTAINS(refusal_of_spawn("{component: crowd.Roll, count: 2}"), "is a singleton");
}
END_TEST

START_TEST(a_spawn_whose_awake_refuses_stops_the_start)
{
    ty_cluster *cluster = TY_GAME(.by_hand = true);

    ty_process *world =
        ty_cluster_add(cluster, "world-1", TY_LIST("TYR_WORLD__SPAWN=[{component: crowd.Walker, strings: [nobody]}]"));

    ck_assert_int_eq(ty_process_wait(world), BAD_SETTINGS);
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "world.spawn.0: a walker needs a name");
}
END_TEST

static const char *with_id_and_kind(uint32_t id, size_t kind_bytes)
{
    build(ty_test_format("TY_MODULE(.name = \"odd\", .id = %u, .kinds = TY_LIST(\"%s\"));", id,
                         ty_test_repeat("k", kind_bytes)));
    const char *config = ty_test_write("game.yaml", "world: {modules: [odd]}");
    ty_outcome run = ty_process_run(TY_LIST("tyr-world", "--check", "--config", config), TY_LIST(module_path()));
    return run.status ? run.err : "";
}

START_TEST(an_id_and_the_name_of_a_kind_have_their_limits)
{
    ck_assert_str_eq(with_id_and_kind(999999999, 18), "");
    TY_ASSERT_CONTAINS(with_id_and_kind(1000000000, 18), "ids are below 1000000000");
    TY_ASSERT_CONTAINS(with_id_and_kind(UINT32_MAX, 18), "ids are below 1000000000");
    TY_ASSERT_CONTAINS(with_id_and_kind(1024, 19), "needs another name");
    TY_ASSERT_CONTAINS(with_id_and_kind(1024, 100000), "needs another name");
}
END_TEST

TY_SUITE("loading", &a_duplicate_id_names_both_modules, &a_duplicate_opcode_names_both_owners,
         &a_duplicate_interface_names_both_modules,
         &an_opcode_of_another_service_stops_the_newcomer_and_names_both_owners, &a_game_cannot_take_an_opcode_of_tyr,
         &a_missing_module_is_named, &a_broken_module_is_refused_with_the_reason,
         &a_module_of_another_version_is_refused_with_both_named, &a_handler_of_the_wrong_type_does_not_compile,
         &a_mistake_in_the_settings_of_a_module_has_file_and_line, &a_spawn_that_cannot_be_has_file_and_line,
         &a_spawn_whose_awake_refuses_stops_the_start, &an_id_and_the_name_of_a_kind_have_their_limits);
