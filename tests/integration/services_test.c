/* Services of a game's own, by the example `arena`. These tests run in the top folder of the source. */
#include "tests/integration/realm.h"

enum {
    PLAYERS = 4,
};

static const char *arena_yaml(void)
{
    const char *yaml = ty_test_read("examples/arena/tyr.yaml");
    ck_assert_msg(*yaml, "run this from the top folder of the source");
    return yaml;
}

static void spend(ty_player *player, int gold)
{
    TY_EXPECT_OK(ty_player_call(player, "shop.Buy", "{'item': 2, 'count': %d}", gold));
}

static bool is_board(ty_player *asker, const char *first, uint64_t points, const char *second)
{
    json_t *board = ty_player_call(asker, "leaderboard.Top", "{}").body;
    return board && strcmp(ty_json_text(board, "scores.0.name"), first) == 0 &&
           ty_json_number(board, "scores.0.points") == points &&
           strcmp(ty_json_text(board, "scores.1.name"), second) == 0;
}

START_TEST(a_leaderboard_hears_from_the_world_and_outlives_its_process)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = arena_yaml());
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    spend(ann, 10);
    spend(bob, 20);
    TY_AWAIT(is_board(ann, "Bob", 20, "Ann"));

    ty_cluster_replace(cluster, "ranking-1", SIGKILL);

    TY_AWAIT(is_board(ann, "Bob", 20, "Ann"));
    spend(ann, 15);
    TY_AWAIT(is_board(bob, "Ann", 25, "Bob"));
    ck_assert_int_eq(TY_RUN("tyr", "reload", "--dir", ty_cluster_dir(cluster)).status, 0);
    ck_assert(is_board(bob, "Ann", 25, "Bob"));
    ck_assert_uint_eq(ann->interrupted + bob->interrupted, 0);
}
END_TEST

static uint64_t seek(ty_player *player, const char *body)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "matchmaker.Seek", "%s", body)), "waiting");
}

START_TEST(a_matchmaker_fills_an_instance_for_each_match_across_a_drain)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = arena_yaml(), .worlds = 2);
    ty_player *players[PLAYERS];
    for (size_t i = 0; i < PLAYERS; i++)
        players[i] = ty_player_join(cluster, ty_test_format("Player%zu", i));
    ck_assert_uint_eq(seek(players[3], "{}") + seek(players[3], "{\"stop\": true}"), 1);
    ck_assert_uint_eq(seek(players[0], "{}") + seek(players[0], "{}"), 2);

    ty_cluster_replace(cluster, "matching-1", SIGTERM);
    for (size_t i = 1; i < PLAYERS; i++)
        ck_assert_uint_eq(seek(players[i], "{}"), (i + 1) % 2);

    uint64_t instances[PLAYERS];
    for (size_t i = 0; i < PLAYERS; i++) {
        instances[i] = ty_json_number(ty_player_push(players[i], "matches.Found", 0).body, "instance");
        ck_assert_uint_eq(ty_realm_zone(players[i]), TY_DUNGEON);
    }
    ck_assert(instances[0] == instances[1] && instances[2] == instances[3]);
    ck_assert(instances[2] != instances[0] && instances[2] != instances[0] + 1);
    TY_EXPECT_OK(ty_player_call(players[0], "chat.Say", "{'text': 'good luck'}"));
    ty_player_push(players[1], "chat.Said", 0);
    ty_game_catch_up(players[2]);
    ck_assert_uint_eq(ty_player_seen(players[2], "chat.Said"), 0);
}
END_TEST

static const char *refusal(const char *yaml, const char *service)
{
    ty_outcome run = ty_process_run(TY_LIST("tyr-login", "--check", "--config", ty_test_write("game.yaml", yaml)),
                                    TY_LIST(ty_test_format("TYR_PROCESS__SERVICE=%s", service)));
    ck_assert_int_eq(run.status, 2);
    return run.err;
}

START_TEST(a_mistake_in_a_service_has_file_and_line)
{
    TY_ASSERT_CONTAINS(refusal("services:\n  - name: a\n  - name: world\n", "a"), "game.yaml:3");
    TY_ASSERT_CONTAINS(refusal("services:\n  - name: a\n  - name: a\n", "a"), "is taken");
    TY_ASSERT_CONTAINS(refusal("services:\n  - name: a\n", "b"), "is not listed under services");
    TY_ASSERT_CONTAINS(refusal("services:\n  - name: a\n    modules:\n      - absent\n", "a"), "game.yaml:4");
}
END_TEST

TY_SUITE("services", &a_leaderboard_hears_from_the_world_and_outlives_its_process,
         &a_matchmaker_fills_an_instance_for_each_match_across_a_drain, &a_mistake_in_a_service_has_file_and_line);
