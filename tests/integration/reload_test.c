/* Reloads and rolling upgrades. Editions of a module are compiled here, so these tests run in the top folder of the
 * source. RELOADS=1000 makes the longest of them longer. */
#include "tests/integration/realm.h"

#include <sys/stat.h>
#include <unistd.h>

static void run(const char *const *command)
{
    const char *output = ty_test_write("run.log", "");
    int status = ty_process_wait(ty_process_start(&(ty_process_desc){command, NULL, output, output}));
    ck_assert_msg(status == 0, "%.1500s", ty_test_read(output));
}

static const char *in_source(const char *path)
{
    char *whole = realpath(path, NULL);
    ck_assert_msg(whole, "run this from the top folder of the source");
    return ty_test_keep(whole);
}

static void build(const char *path, int edition, const char *define)
{
    run(TY_LIST("cc", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-I", in_source("common/include"), "-I",
                ty_test_built("gen"), ty_test_format("-DEDITION=%d", edition), define ? define : "-DPLAIN",
                in_source("tests/modules/molt/molt.c"), ty_test_built("gen/molt.pb-c.o"), "-lprotobuf-c", "-o", path));
}

static const char *module_path(const char *folder)
{
    mkdir(ty_test_path(folder), 0700);
    return ty_test_format("TYR_PROCESS__MODULE_PATH=[\"%s\", \"%s\"]", ty_test_path(folder),
                          ty_test_built("tests/modules"));
}

static const char *yaml_with(const char *modules)
{
    const char *list_end = strstr(ty_realm_yaml, "vault]") + strlen("vault");
    return ty_test_format("%.*s%s%s", (int)(list_end - ty_realm_yaml), ty_realm_yaml, modules, list_end);
}

/* It starts with the first edition, from this build. Another goes into the folder `own`. */
static ty_cluster *start(int worlds)
{
    return TY_CLUSTER(.yaml = yaml_with(", molt"), .worlds = worlds, .crashes = true,
                      .settings = TY_LIST(module_path("own")));
}

static ty_outcome reload(const ty_cluster *cluster)
{
    return TY_RUN("tyr", "reload", "--dir", ty_cluster_dir(cluster));
}

static void expect_reload(const ty_cluster *cluster)
{
    ty_outcome done = reload(cluster);
    ck_assert_msg(done.status == 0, "%s%s", done.out, done.err);
}

static void expect_refusal(const ty_cluster *cluster, const char *text)
{
    ty_outcome done = reload(cluster);
    ck_assert_int_ne(done.status, 0);
    TY_ASSERT_CONTAINS(ty_test_format("%s%s", done.out, done.err), text);
}

static uint64_t ask(ty_player *player, const char *field)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "molt.Ask", "{}")), field);
}

START_TEST(a_reload_swaps_the_code_under_busy_players_who_notice_nothing)
{
    ty_cluster *cluster = start(2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_realm_travel_away(bob, ty_game_world(ann));
    build("own/molt.so", 2, NULL);
    const char *output = ty_test_write("reload.log", "");
    uint64_t asks = 0;

    ty_process *command = ty_process_start(&(ty_process_desc){
        TY_LIST(ty_test_built("bin/tyr"), "reload", "--dir", ty_cluster_dir(cluster)), NULL, output, output});
    while (!ty_process_has_ended(command)) {
        size_t list = ty_player_send(bob, "role.List", "{}"), buy = ty_player_send(bob, "vault.Visit", "{}");
        ck_assert_uint_eq(ask(ann, "asks"), ++asks);
        TY_EXPECT_OK(ty_player_reply(bob, list));
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(bob, buy)), "sum"), asks);
    }

    ck_assert_int_eq(command->status, 0);
    TY_ASSERT_CONTAINS(ty_test_read(output), "molt");
    ck_assert_uint_eq(ask(ann, "asks"), asks + 1);
    ck_assert_uint_eq(ask(ann, "edition") + ask(bob, "edition"), 4);
    ck_assert_uint_eq(ann->interrupted + bob->interrupted, 0);
    ck_assert_uint_eq(ann->opened + bob->opened, 2);
}
END_TEST

START_TEST(a_connected_client_learns_the_names_of_a_module_that_a_reload_adds)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = yaml_with(""));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ck_assert_int_eq(ty_player_call(ann, "molt.Ask", "{}").status, TY_UNIMPLEMENTED);

    ty_test_write(ty_test_format("%s.yaml", basename(ty_cluster_dir(cluster))), yaml_with(", molt"));
    expect_reload(cluster);
    ty_game_catch_up(ann);

    TY_EXPECT_OK(ty_player_call(ann, "molt.Ask", "{'ringInMs': 1}"));
    TY_AWAIT(ty_player_seen(ann, "molt.Rang"));
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_waiting_request_a_call_and_a_stored_timer_each_end_once)
{
    ty_cluster *cluster = start(1);
    ty_player *ann = ty_player_join(cluster, "Ann");
    build("own/molt.so", 2, NULL);
    size_t slow = ty_player_send(ann, "molt.Ask", "{'sleepMs': 300, 'ringInMs': 200}");
    size_t call = ty_player_send(ann, "vault.Call", "{'kind': 'vault', 'id': 1, 'add': 1}");
    ty_game_catch_up(ann);

    expect_reload(cluster);

    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(ann, slow)), "edition"), 1);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(ann, call)), "sum"), 1);
    TY_AWAIT(ask(ann, "rings"));
    expect_reload(cluster);
    ck_assert_uint_eq(ask(ann, "rings"), 1);
    ck_assert_uint_eq(ty_player_seen(ann, "molt.Rang"), 1);
}
END_TEST

START_TEST(what_does_not_load_leaves_the_old_game_running_and_says_why)
{
    mkdir(ty_test_path("tables"), 0700);
    ty_test_write("tables/items.csv", "id,name,price\n1,Gold,0\n2,Potion,1\n");
    ty_cluster *cluster =
        TY_CLUSTER(.yaml = yaml_with(", molt"),
                   .settings =
                       TY_LIST(module_path("own"), ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("tables"))));
    ty_player *ann = ty_player_join(cluster, "Ann");

    ty_test_write("own/molt.so", "not a shared object");
    expect_refusal(cluster, "cannot load molt");
    build("own/molt.so", 2, "-DREFUSES=1");
    expect_refusal(cluster, "the keeper is on strike");
    ck_assert_int_eq(truncate(ty_test_path("own/molt.so"), 5000), 0);
    expect_refusal(cluster, "molt.so is cut short");
    build("own/molt.so", 2, "-DSTATE_VERSION=3");
    ty_test_write("tables/items.csv", "id,name,price\n1,Gold,0\n2,Potion,dear\n");
    expect_refusal(cluster, "items.csv");

    ck_assert_uint_eq(ask(ann, "edition"), 1);
    ty_test_write("tables/items.csv", "id,name,price\n1,Gold,0\n2,Potion,100\n");
    expect_reload(cluster);
    ty_test_write("own/molt.so", "overwritten in place while it runs");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD - 100);
    unlink(ty_test_path("own/molt.so"));
    expect_refusal(cluster, "module molt has version 0 of its state on a role, and the running one has 3");
    ck_assert_uint_eq(ask(ann, "edition"), 2);
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_reload_ends_the_quarantine_of_what_it_mends)
{
    ty_cluster *cluster = start(1);
    ty_player *ann = ty_player_join(cluster, "Ann");
    for (int i = 0; i < 2; i++)
        TY_EXPECT(ty_player_call(ann, "molt.Ask", "{'crashes': true}"), TY_INTERNAL);
    TY_EXPECT(ty_player_call(ann, "molt.Ask", "{}"), TY_INTERNAL);
    build("own/molt.so", 2, NULL);

    TY_AWAIT(reload(cluster).status == 0);

    TY_AWAIT(ty_player_call(ann, "molt.Ask", "{'crashes': true}").status == TY_OK);
}
END_TEST

/* The sanitizer's build also finds any memory that is lost. */
START_TEST(many_reloads_keep_no_descriptor)
{
    ty_cluster *cluster = start(1);
    ty_player *ann = ty_player_join(cluster, "Ann");
    build("2.so", 2, NULL);
    build("3.so", 3, NULL);
    pid_t world = ty_cluster_pid(cluster, "world-1");
    size_t before = ty_process_descriptors(world);
    const char *asked = getenv("RELOADS");
    long reloads = asked ? strtol(asked, NULL, 10) : 20;

    for (long i = 0; i < reloads; i++) {
        unlink(ty_test_path("own/molt.so"));
        ck_assert_int_eq(link(ty_test_path(i % 2 ? "3.so" : "2.so"), ty_test_path("own/molt.so")), 0);
        expect_reload(cluster);
        ck_assert_uint_eq(ask(ann, "edition"), 2 + i % 2);
    }

    ck_assert_uint_eq(ask(ann, "asks"), reloads + 1);
    TY_AWAIT(ty_process_descriptors(world) <= before);
}
END_TEST

START_TEST(an_upgraded_role_runs_only_on_a_world_that_can_read_it)
{
    ty_cluster *cluster = start(1);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ck_assert_uint_eq(ask(ann, "upgrades"), 0);
    const char *newer = module_path("new");
    build("new/molt.so", 2, "-DSTATE_VERSION=3");
    ty_game_add(cluster, "world-9", TY_LIST(newer));
    ty_realm_travel(ann, 2, 0);
    ck_assert_uint_eq(ask(ann, "upgrades"), 3);
    ck_assert_str_eq(ty_game_world(bob), "world-1");

    ty_realm_travel(ann, 1, 0);

    ck_assert_str_eq(ty_game_world(ann), "world-9");
    ck_assert_str_eq(ty_game_world(bob), "world-9");
    ck_assert_uint_eq(ask(ann, "upgrades") + ask(bob, "upgrades"), 6);
    ck_assert_uint_eq(ann->interrupted + bob->interrupted, 0);

    ty_cluster_signal(cluster, "world-9", SIGTERM);
    ty_game_await_log(cluster, "world-9: stopped");
    size_t waiting = ty_player_send(ann, "molt.Ask", "{}");
    ty_game_await_log(cluster, "has version 3 of module molt's state, and this build has 0");
    ty_game_add(cluster, "world-8", TY_LIST(newer));
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(ann, waiting)), "upgrades"), 3);
}
END_TEST

START_TEST(watch_builds_and_reloads_what_is_saved)
{
    build("2.so", 2, NULL);
    ty_test_write("Makefile", "all:\n\tgrep -q good molt.c && cp 2.so own/molt.so\n");
    ty_cluster *cluster =
        TY_CLUSTER(.yaml = yaml_with(", molt"), .settings = TY_LIST(module_path("own")), .options = TY_LIST("--watch"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_await_log(cluster, "Watching");

    ty_test_write("molt.c", "bad");
    ty_game_await_log(cluster, "make failed");
    ck_assert_uint_eq(ask(ann, "edition"), 1);
    ty_test_write("molt.c", "good");

    TY_AWAIT(ask(ann, "edition") == 2);
}
END_TEST

TY_SUITE("reload", &a_reload_swaps_the_code_under_busy_players_who_notice_nothing,
         &a_connected_client_learns_the_names_of_a_module_that_a_reload_adds,
         &a_waiting_request_a_call_and_a_stored_timer_each_end_once,
         &what_does_not_load_leaves_the_old_game_running_and_says_why, &a_reload_ends_the_quarantine_of_what_it_mends,
         &many_reloads_keep_no_descriptor, &an_upgraded_role_runs_only_on_a_world_that_can_read_it,
         &watch_builds_and_reloads_what_is_saved);
