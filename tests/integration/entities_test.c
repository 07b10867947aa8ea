/* Entities, components, messages between threads, and timers. */
#include "tests/integration/game.h"

static json_t *adopt(ty_player *player, const char *name, uint64_t parent)
{
    return TY_EXPECT_OK(ty_player_call(player, "crowd.Adopt", "{'name': '%s', 'parent': '%" PRIu64 "'}", name, parent));
}

static json_t *find(ty_player *player, uint64_t entity)
{
    return TY_EXPECT_OK(ty_player_call(player, "crowd.Find", "{'entity': '%" PRIu64 "'}", entity));
}

static json_t *dismiss(ty_player *player, uint64_t entity)
{
    return TY_EXPECT_OK(ty_player_call(player, "crowd.Dismiss", "{'entity': '%" PRIu64 "'}", entity));
}

static uint64_t handle_of(json_t *found)
{
    return ty_json_number(found, "entity");
}

START_TEST(a_component_goes_through_every_system_in_order)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");

    uint64_t rex = handle_of(adopt(ann, "Rex", 0));
    TY_AWAIT(ty_json_number(find(ann, rex), "updates") >= 3);
    ty_game_await_log(cluster, "the roll has 1 walkers");
    TY_EXPECT_OK(ty_player_call(ann, "crowd.Call", "{'count': 1}"));
    ck_assert_str_eq(ty_json_text(ty_player_push(ann, "crowd.Heard", 0).body, "name"), "Rex");
    dismiss(ann, rex);

    ty_game_await_log(cluster, "Rex is disposed of");
    ty_game_assert_log_order(
        cluster, TY_LIST("Rex awakes", "Rex initializes", "Rex updates", "dismissed", "Rex is disposed of"));
}
END_TEST

START_TEST(a_component_comes_back_from_its_pool_zeroed_and_a_stale_handle_finds_nothing)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    json_t *rex = adopt(ann, "Rex", 0);
    ty_game_await_log(cluster, "Rex updates");
    dismiss(ann, handle_of(rex));

    json_t *tom = adopt(ann, "Tom", 0);

    ck_assert_uint_eq(ty_json_number(tom, "address"), ty_json_number(rex, "address"));
    ck_assert_uint_eq(ty_json_number(tom, "updates"), 0);
    ck_assert_uint_gt(ty_json_number(tom, "serial"), ty_json_number(rex, "serial"));
    json_t *stale = find(ann, handle_of(rex));
    ck_assert_uint_eq(ty_json_number(stale, "serial"), 0);
    ck_assert_uint_eq(ty_json_number(stale, "address"), 0);
    TY_EXPECT(ty_player_call(ann, "crowd.Adopt", "{'name': 'Pup', 'parent': '%" PRIu64 "'}", handle_of(rex)),
              TY_NOT_FOUND);
}
END_TEST

START_TEST(an_entity_has_one_component_of_a_type_and_outlives_it)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    uint64_t rex = handle_of(adopt(ann, "Rex", 0));
    static const char again[] = "{'name': '%s', 'entity': '%" PRIu64 "'}";
    TY_EXPECT(ty_player_call(ann, "crowd.Adopt", again, "Tom", rex), TY_ALREADY_EXISTS);

    json_t *bare =
        TY_EXPECT_OK(ty_player_call(ann, "crowd.Dismiss", "{'entity': '%" PRIu64 "', 'onlyTheWalker': true}", rex));

    ck_assert_uint_ne(ty_json_number(bare, "serial"), 0);
    ck_assert_uint_eq(ty_json_number(bare, "address"), 0);
    ty_game_await_log(cluster, "Rex is disposed of");
    TY_EXPECT(ty_player_call(ann, "crowd.Adopt", again, "nobody", rex), TY_PERMISSION_DENIED);
    TY_EXPECT_OK(ty_player_call(ann, "crowd.Adopt", again, "Tom", rex));
    ty_game_await_log(cluster, "Tom updates");
    ck_assert_uint_eq(ty_cluster_logged(cluster, ": nobody "), 0);
}
END_TEST

START_TEST(children_end_with_their_parent)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    uint64_t rex = handle_of(adopt(ann, "Rex", 0)), tom = handle_of(adopt(ann, "Tom", 0));
    json_t *pup = adopt(ann, "Pup", rex);
    ck_assert_uint_eq(ty_json_number(pup, "parent"), rex);

    dismiss(ann, rex);
    ty_game_await_log(cluster, "Pup is disposed of");
    ck_assert_uint_eq(ty_json_number(find(ann, handle_of(pup)), "serial"), 0);
    ck_assert_uint_ne(ty_json_number(find(ann, tom), "serial"), 0);

    ty_game_leave(ann);
    ty_game_await_log(cluster, "Tom is disposed of");
}
END_TEST

START_TEST(a_module_cannot_destroy_a_role_or_its_zone)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");

    json_t *zone = dismiss(ann, ty_json_number(find(ann, 0), "parent"));
    json_t *role = dismiss(ann, 0);

    ck_assert_uint_ne(ty_json_number(zone, "serial"), 0);
    ck_assert_uint_eq(ty_json_number(role, "serial"), ann->entity);
}
END_TEST

START_TEST(singletons_and_listed_spawns_are_made_at_start_and_disposed_of_at_the_end)
{
    ty_cluster *cluster =
        TY_GAME(.settings = TY_LIST("TYR_WORLD__THREADS=3",
                                    "TYR_WORLD__SPAWN=[{component: crowd.Roll, integers: [5]}, "
                                    "{component: crowd.Walker, count: 6, integers: [-7], strings: [Elk]}]"));
    ty_game_await_log(cluster, "the roll has 6 walkers");
    ty_cluster_stop(cluster);

    ck_assert_uint_eq(ty_cluster_logged(cluster, "the roll opens"), 1);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "the roll opens with 5"), 1);
    for (int thread = 0; thread < 3; thread++) {
        ck_assert_uint_eq(ty_cluster_logged(cluster, ty_test_format("a warden guards thread %d", thread)), 1);
        ck_assert_uint_eq(ty_cluster_logged(cluster, ty_test_format("Elk awakes on thread %d with -7", thread)), 2);
    }
    ck_assert_uint_eq(ty_cluster_logged(cluster, "Elk is disposed of"), 6);
}
END_TEST

/* Spawns six walkers and pings each. Returns how many answered from each thread, as digits. */
static const char *spawn_and_call(ty_cluster *cluster)
{
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(
        ty_player_call(ann, "crowd.Spawn", "{'component': 'crowd.Walker', 'names': ['A', 'B', 'C', 'D', 'E', 'F']}"));
    ty_game_await_log(cluster, "the roll has 6 walkers");
    TY_EXPECT_OK(ty_player_call(ann, "crowd.Call", "{'count': 500}"));
    unsigned on_thread[3] = {0};
    for (size_t i = 0; i < 6; i++) {
        json_t *heard = ty_player_push(ann, "crowd.Heard", i).body;
        ck_assert_uint_eq(ty_json_number(heard, "pings"), 500);
        on_thread[ty_json_number(heard, "thread") % 3]++;
    }
    return ty_test_format("%u%u%u", on_thread[0], on_thread[1], on_thread[2]);
}

START_TEST(spawns_are_dealt_round_robin_and_messages_cross_threads_in_order)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__THREADS=3"));

    ck_assert_str_eq(spawn_and_call(cluster), "222");

    ck_assert_uint_eq(ty_cluster_logged(cluster, " with -5\n"), 1);
    TY_AWAIT(ty_cluster_logged(cluster, "initializes off the main thread") == 4);
}
END_TEST

START_TEST(with_one_thread_the_same_code_runs_on_the_main_thread)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__THREADS=1"));

    ck_assert_str_eq(spawn_and_call(cluster), "600");

    ck_assert_uint_eq(ty_cluster_logged(cluster, "initializes on the main thread"), 6);
}
END_TEST

START_TEST(an_unknown_component_or_a_singleton_cannot_be_spawned)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");

    TY_EXPECT(ty_player_call(ann, "crowd.Spawn", "{'component': 'crowd.Runner', 'names': ['A']}"), TY_NOT_FOUND);
    TY_EXPECT(ty_player_call(ann, "crowd.Spawn", "{'component': 'crowd.Roll', 'names': ['A']}"), TY_INVALID_ARGUMENT);
}
END_TEST

static uint64_t set_alarm(ty_player *player, uint64_t after_ms, uint64_t every_ms, unsigned tag)
{
    json_t *started = TY_EXPECT_OK(ty_player_call(player, "crowd.Alarm",
                                                  "{'afterMs': '%" PRIu64 "', 'everyMs': '%" PRIu64 "', 'tag': %u}",
                                                  after_ms, every_ms, tag));
    return ty_json_number(started, "timer");
}

static size_t rings(const ty_player *player, unsigned tag)
{
    size_t count = 0;
    for (const ty_answer *push = player->pushes; push < player->pushes + player->push_count; push++)
        count += strcmp(push->name, "crowd.Rang") == 0 && ty_json_number(push->body, "tag") == tag;
    return count;
}

enum {
    ONCE = 1,
    REPEATING,
    DISTANT,
    WITNESS,
};

/* Any short timer that is still running rings before this returns. */
static void outwait_timers(ty_player *player)
{
    set_alarm(player, 30, 0, WITNESS);
    TY_AWAIT(rings(player, WITNESS));
}

START_TEST(a_timer_rings_once_or_until_it_is_cancelled)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");
    set_alarm(ann, (1ULL << 32) + 1, 0, DISTANT);
    uint64_t ended = set_alarm(ann, 0, 0, ONCE);
    TY_AWAIT(rings(ann, ONCE));
    uint64_t repeating = set_alarm(ann, 2, 2, REPEATING);
    TY_EXPECT_OK(ty_player_call(ann, "crowd.Cancel", "{'timer': '%" PRIu64 "'}", ended));
    size_t before = rings(ann, REPEATING);
    TY_AWAIT(rings(ann, REPEATING) >= before + 3);

    TY_EXPECT_OK(ty_player_call(ann, "crowd.Cancel", "{'timer': '%" PRIu64 "'}", repeating));

    before = rings(ann, REPEATING);
    outwait_timers(ann);
    ck_assert_uint_eq(rings(ann, REPEATING), before);
    ck_assert_uint_eq(rings(ann, ONCE), 1);
    ck_assert_uint_eq(rings(ann, DISTANT), 0);
}
END_TEST

START_TEST(a_timer_ends_with_its_entity)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    set_alarm(ann, 2, 2, REPEATING);
    TY_AWAIT(rings(bob, REPEATING));

    ty_game_leave(ann);

    ty_game_catch_up(bob);
    size_t before = rings(bob, REPEATING);
    outwait_timers(bob);
    ck_assert_uint_eq(rings(bob, REPEATING), before);
}
END_TEST

START_TEST(an_awake_on_another_entity_cannot_touch_the_state_of_its_caller)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");
    uint64_t zone = ty_json_number(find(ann, 0), "parent");

    TY_EXPECT(ty_player_call(ann, "crowd.Adopt", "{'name': 'Midas', 'parent': '%" PRIu64 "'}", zone), TY_INTERNAL);
    adopt(ann, "Midas", 0);

    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD + 1);
}
END_TEST

TY_SUITE("entities", &a_component_goes_through_every_system_in_order,
         &a_component_comes_back_from_its_pool_zeroed_and_a_stale_handle_finds_nothing,
         &an_entity_has_one_component_of_a_type_and_outlives_it, &children_end_with_their_parent,
         &a_module_cannot_destroy_a_role_or_its_zone,
         &singletons_and_listed_spawns_are_made_at_start_and_disposed_of_at_the_end,
         &spawns_are_dealt_round_robin_and_messages_cross_threads_in_order,
         &with_one_thread_the_same_code_runs_on_the_main_thread, &an_unknown_component_or_a_singleton_cannot_be_spawned,
         &a_timer_rings_once_or_until_it_is_cancelled, &a_timer_ends_with_its_entity,
         &an_awake_on_another_entity_cannot_touch_the_state_of_its_caller);
