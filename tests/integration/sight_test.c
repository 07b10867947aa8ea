#include "move.pb-c.h"
#include "session.pb-c.h"
#include "tests/integration/view.h"
#include "view.pb-c.h"
#include "wire/body.h"

#include <math.h>
#include <unistd.h>

enum {
    TICK_MS = 10,
    SPEED = 60,
};

static const char yaml[] = "limits: {messages_per_second: 0}\n"
                           "gateway: {threads: 1}\n"
                           "login: {modules: [account, role]}\n"
                           "world: {modules: [echo, zone, move, stage], tick_ms: 10}\n"
                           "modules: {move: {speed: 60}}\n";

static ty_cluster *start(int gateways, const char *setting)
{
    ty_view_write_zones();
    const char *folder = ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."));
    return TY_CLUSTER(.gateways = gateways, .yaml = yaml, .settings = TY_LIST(folder, setting));
}

static void walk(ty_player *walker, double x, double y)
{
    TY_EXPECT_OK(ty_player_call(walker, "move.To", "{'x': %g, 'y': %g}", x, y));
}

static void travel(ty_player *player, unsigned zone)
{
    TY_EXPECT_OK(ty_player_call(player, "zone.Travel", "{'zone': %u}", zone));
    ty_game_catch_up(player);
}

static json_t *cast(ty_player *player, double x, double y, unsigned count)
{
    return ty_json_at(
        TY_EXPECT_OK(ty_player_call(player, "stage.Cast", "{'x': %g, 'y': %g, 'count': %u}", x, y, count)), "entities");
}

static json_t *last_update(ty_player *player)
{
    return ty_player_push(player, "view.Update", ty_player_seen(player, "view.Update") - 1).body;
}

static int64_t ticks(ty_cluster *cluster)
{
    return ty_cluster_metric(cluster, "world-1", "tyr_tick_seconds_count");
}

/* Long enough for every viewer to have looked round, and for the player to have what came of it. */
static void let_ticks_pass(ty_cluster *cluster, ty_player *player)
{
    int64_t before = ticks(cluster);
    TY_AWAIT(ticks(cluster) > before + 5);
    ty_game_catch_up(player);
}

START_TEST(a_walk_goes_round_walls_at_the_servers_speed_and_stays_on_the_map)
{
    ty_player *ann = ty_player_join(start(1, NULL), "Ann");

    walk(ann, 30, 2);

    TY_AWAIT(ty_view_has_at(ann, ann->entity, 30, 2));
    double x = 3, y = 3;
    uint64_t tick = 0;
    for (size_t i = 1; i < ty_player_seen(ann, "view.Update"); i++) {
        json_t *update = ty_player_push(ann, "view.Update", i).body;
        double next_x = json_number_value(ty_json_at(update, "moved.0.x"));
        double next_y = json_number_value(ty_json_at(update, "moved.0.y"));
        ck_assert_uint_gt(ty_json_number(update, "tick"), tick);
        ck_assert_double_le(hypot(next_x - x, next_y - y),
                            (ty_json_number(update, "tick") - tick) * SPEED * TICK_MS / 1000.0 + 0.001);
        ck_assert((int)next_x != 20 || next_y >= 9);
        tick = ty_json_number(update, "tick");
        x = next_x;
        y = next_y;
    }

    walk(ann, 1e30, -5);
    TY_AWAIT(ty_view_has_at(ann, ann->entity, 39.75, 0.25));
    TY_EXPECT(ty_player_call(ann, "move.To", "{'x': 'NaN'}"), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_call(ann, "stage.Place", "{'x': 20.5, 'y': 1}"), TY_INVALID_ARGUMENT);
    json_t *map = TY_EXPECT_OK(ty_player_call(ann, "move.Look", "{}"));
    ck_assert_str_eq(ty_json_text(map, "name"), "Yard");
    ck_assert_int_eq(ty_json_text(map, "rows.8")[20], '#');
}
END_TEST

/* No way leads to the last column, so a search looks at all else that it may. */
START_TEST(a_search_for_a_path_looks_at_up_to_16384_tiles)
{
    const char *row = ty_test_format("%s#.\n", ty_test_repeat(".", 127));
    ty_test_write("small.map", ty_test_repeat(row, 128));
    ty_test_write("large.map", ty_test_repeat(row, 1024));
    ty_test_write("zones.csv", "id,map,entry_x,entry_y\n1,small,125,3\n2,large,125,3\n");
    ty_cluster *cluster =
        TY_CLUSTER(.yaml = yaml, .settings = TY_LIST(ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."))));
    ty_player *ann = ty_player_join(cluster, "Ann");

    for (int zone = 1; zone <= 2; zone++) {
        travel(ann, zone);
        walk(ann, 128.5, 3);
        TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_path_searches_total") >= zone);
        ty_game_catch_up(ann);
        ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "path_tiles") > 0, zone == 2);
    }
}
END_TEST

static View__Update *next_binary_update(ty_raw *raw, ty_arena *arena)
{
    do
        ck_assert(ty_raw_read(raw));
    while (raw->message.opcode != VIEW__OP__UPDATE);
    View__Update *update = ty_body_unpack(&view__update__descriptor, raw->message.body, raw->message.size_bytes, arena);
    ck_assert_ptr_nonnull(update);
    return update;
}

START_TEST(a_binary_client_gets_steps_as_volatile_and_the_rest_as_counted)
{
    ty_cluster *cluster = start(1, NULL);
    ty_raw *ann = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tcp"), NULL);
    ann->opcodes = ty_raw_connect(cluster, NULL)->opcodes;
    ty_message hello = {SESSION__OP__HELLO, TY_FLAG_NUMBERED, 0, ++ann->number, 2, (const uint8_t *)"\x08\x01"};
    ty_frame_write(&ann->out, &hello, 0);
    ty_raw_enter(ty_raw_guest(ann), "Ann");
    ty_arena arena = {0};

    ty_player *bob = ty_player_join(cluster, "Bob");
    View__Update *update = next_binary_update(ann, &arena);

    ck_assert(ann->message.flags & TY_FLAG_COUNTED);
    ck_assert(update->n_entered == 1 && update->n_shown == 1 && !update->n_moved && !update->reset);
    ck_assert(update->entered[0]->entity == bob->entity && update->entered[0]->role == bob->role);
    ck_assert_str_eq(update->shown[0]->type, "move.Name");
    ProtobufCBinaryData shown = update->shown[0]->binary;
    ck_assert_str_eq(((Move__Name *)ty_body_unpack(&move__name__descriptor, shown.data, shown.len, &arena))->name,
                     "Bob");
    for (unsigned steps = 0, goal = 12; !steps; goal = 15 - goal) { /* again, if one late tick took the whole way */
        walk(bob, goal, 3);
        for (bool ended = false; !ended; steps += !ended) {
            update = next_binary_update(ann, &arena);
            ck_assert(update->n_moved == 1 && !update->n_entered && !update->n_shown);
            ended = ann->message.flags & TY_FLAG_COUNTED;
            ck_assert(!ended || update->moved[0]->x == goal);
        }
    }
    ty_arena_release(&arena);
}
END_TEST

START_TEST(all_who_saw_an_entity_hear_that_it_left_however_it_went)
{
    ty_cluster *cluster = start(2, "TYR_LIMITS__RESUME_MS=100");
    ty_player *watchers[2], *others[3];
    for (int i = 0; i < 2; i++)
        watchers[i] = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-1")), i ? "Ann" : "Bob");
    for (int i = 0; i < 3; i++)
        others[i] =
            ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-2")), ty_test_format("Other%d", i));
    uint32_t entities[] = {others[0]->entity, others[1]->entity, others[2]->entity,
                           json_integer_value(json_array_get(cast(watchers[0], 4, 4, 1), 0))};
    for (int i = 0; i < 8; i++)
        TY_AWAIT(ty_view_of(watchers[i % 2], entities[i / 2]).present);

    ty_game_leave(others[0]);
    travel(others[1], 2);
    TY_EXPECT_OK(ty_player_call(watchers[0], "stage.Strike", "{'entity': %u}", entities[3]));
    others[2]->asleep = true;
    ty_cluster_signal(cluster, "gateway-2", SIGKILL);

    for (int i = 0; i < 8; i++)
        TY_AWAIT(!ty_view_of(watchers[i % 2], entities[i / 2]).present);
    ck_assert(ty_view_of(watchers[0], watchers[1]->entity).present);
}
END_TEST

START_TEST(sight_has_an_edge_that_does_not_flicker_and_nothing_is_sent_from_beyond_it)
{
    ty_cluster *cluster = start(1, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_AWAIT(ty_view_of(ann, bob->entity).present);

    ty_view_place(bob, 13.5, 3);
    let_ticks_pass(cluster, ann);
    ck_assert(ty_view_has_at(ann, bob->entity, 13.5, 3));
    ty_view_place(bob, 14.5, 3);
    TY_AWAIT(!ty_view_of(ann, bob->entity).present);

    size_t updates = ty_player_seen(ann, "view.Update");
    walk(bob, 13.5, 3);
    TY_EXPECT_OK(ty_player_call(bob, "stage.Show", "{'text': 'unseen'}"));
    let_ticks_pass(cluster, ann);
    ck_assert_uint_eq(ty_player_seen(ann, "view.Update"), updates);
    walk(bob, 12.5, 3);
    TY_AWAIT(ty_view_of(ann, bob->entity).present);
    ck_assert_str_eq(ty_json_text(ty_view_shown(ann, bob->entity, "stage.Show"), "text"), "unseen");
}
END_TEST

START_TEST(what_is_shown_travels_once_for_each_change_and_a_refusal_undoes_it)
{
    ty_cluster *cluster = start(1, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_AWAIT(ty_view_named(ann, "Bob"));

    TY_EXPECT_OK(ty_player_call(bob, "stage.Show", "{'text': '\\u0022</b>\\u957f'}"));

    TY_AWAIT(strcmp(ty_json_text(ty_view_shown(ann, bob->entity, "stage.Show"), "text"), "\"</b>长") == 0);
    ck_assert_uint_eq(json_array_size(ty_json_at(last_update(ann), "shown")), 1);
    size_t updates = ty_player_seen(ann, "view.Update");
    TY_EXPECT_OK(ty_player_call(bob, "stage.Show", "{'text': '\\u0022</b>\\u957f'}"));
    TY_EXPECT(ty_player_call(bob, "stage.Show", "{'text': 'undone', 'refuse': true}"), TY_ABORTED);
    TY_EXPECT(ty_player_call(bob, "stage.Show", "{'text': '%02000d'}", 0), TY_RESOURCE_EXHAUSTED);
    let_ticks_pass(cluster, ann);
    ck_assert_uint_eq(ty_player_seen(ann, "view.Update"), updates);
}
END_TEST

static size_t count_in_sight(const ty_player *viewer, json_t *entities)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entities); i++)
        count += ty_view_of(viewer, json_integer_value(json_array_get(entities, i))).present;
    return count;
}

START_TEST(in_a_crowd_a_role_sees_itself_and_the_nearest)
{
    ty_cluster *cluster = start(1, "TYR_LIMITS__IN_SIGHT=6");
    ty_player *ann = ty_player_join(cluster, "Ann");
    json_t *crowd = cast(ann, 7, 3, 500);
    TY_AWAIT(count_in_sight(ann, crowd) == 5);

    json_t *nearer = cast(ann, 4, 3, 2); /* the last of a cell that takes several looks */

    TY_AWAIT(count_in_sight(ann, nearer) == 2);
    ck_assert_uint_eq(count_in_sight(ann, crowd), 3);
    ck_assert(ty_view_of(ann, ann->entity).present);
    ck_assert_int_gt(ty_cluster_refusals(cluster, "world-1", "in_sight"), 0);
    json_t *near = TY_EXPECT_OK(ty_player_call(ann, "stage.Near", "{'x': 3, 'y': 3, 'radius': 3.9}"));
    ck_assert_uint_eq(json_array_size(ty_json_at(near, "entities")), 3);
    ck_assert_uint_eq(ty_json_number(near, "entities.0"), ann->entity);
    near = TY_EXPECT_OK(ty_player_call(ann, "stage.Near", "{'x': 7, 'y': 3, 'radius': 1e30, 'onlyRoles': true}"));
    ck_assert_uint_eq(json_array_size(ty_json_at(near, "entities")), 1);
}
END_TEST

START_TEST(a_resume_catches_up_in_one_update_and_a_new_stream_resets)
{
    ty_cluster *cluster = start(1, NULL);
    ty_player *bob = ty_player_join(cluster, "Bob");
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    ty_raw_close(ann);
    walk(bob, 8, 3);
    TY_AWAIT(ty_view_has_at(bob, bob->entity, 8, 3));

    ty_raw *back = ty_raw_connect(cluster, NULL);
    ty_raw_queue(back, "session.Resume", "{'token': '%s', 'stream': '%" PRIu64 "', 'received': %u}", ann->token,
                 ann->stream, ann->received);
    json_t *update = ty_raw_push(back, "view.Update").body;

    ck_assert(back->message.flags & TY_FLAG_COUNTED);
    ck_assert(!ty_json_at(update, "reset") && json_number_value(ty_json_at(update, "moved.0.x")) == 8);
    ty_raw *anew = ty_raw_connect(cluster, NULL);
    ty_raw_queue(anew, "session.Resume", "{'token': '%s'}", ann->token);
    update = ty_raw_push(anew, "view.Update").body;
    ck_assert(json_is_true(ty_json_at(update, "reset")));
    ck_assert_uint_eq(json_array_size(ty_json_at(update, "entered")), 2);
}
END_TEST

/* Where the latest update, which must be a reset with only the role itself, has it. */
static double reset_x(ty_player *player)
{
    json_t *update = last_update(player);
    ck_assert(json_is_true(ty_json_at(update, "reset")) && !ty_json_at(update, "entered.1"));
    return json_number_value(ty_json_at(update, "entered.0.x"));
}

START_TEST(a_position_is_kept_for_its_zone_and_any_other_starts_at_the_entry_point)
{
    ty_cluster *cluster = start(1, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_view_place(ann, 30, 5);

    ty_game_leave(ann);
    TY_EXPECT_OK(ty_game_enter(ann));
    ck_assert_double_eq(reset_x(ann), 30);
    ty_cluster_replace(cluster, "world-1", SIGTERM);
    ty_game_catch_up(ann);
    ck_assert_double_eq(reset_x(ann), 30);

    travel(ann, 2);
    ck_assert_double_eq(reset_x(ann), 3);
    ty_view_place(ann, 30, 5);
    travel(ann, 3);
    ck_assert_double_eq(reset_x(ann), 0);
    TY_EXPECT(ty_player_call(ann, "move.To", "{}"), TY_FAILED_PRECONDITION);
    travel(ann, 2);
    ck_assert_double_eq(reset_x(ann), 3);
    ty_player *bob = ty_player_join(cluster, "Bob");
    travel(bob, 4);
    travel(ann, 4);
    ck_assert_double_eq(reset_x(ann), 3);
}
END_TEST

START_TEST(a_long_walk_is_saved_as_it_goes)
{
    ty_view_write_zones();
    const char *folder = ty_test_format("TYR_TABLES__FOLDER=%s", ty_test_path("."));
    ty_cluster *cluster =
        TY_CLUSTER(.yaml = yaml, .settings = TY_LIST(folder, "TYR_WORLD__SAVE_MS=40", "TYR_MODULES__MOVE__SPEED=0.01"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    int64_t before = ty_cluster_metric(cluster, "world-1", "tyr_saves_total");

    walk(ann, 10, 3);

    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_saves_total") > before + 5);
}
END_TEST

START_TEST(an_overrun_is_counted_and_not_made_up_for_and_an_empty_zone_does_not_tick)
{
    ty_cluster *cluster = start(1, NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    cast(ann, 5, 5, 1);
    uint64_t began_ms = ty_clock_ms();
    int64_t before = ticks(cluster), overruns = ty_cluster_metric(cluster, "world-1", "tyr_tick_overruns_total");

    TY_EXPECT_OK(ty_player_call(ann, "stage.Stall", "{'durationMs': %d}", 20 * TICK_MS));
    let_ticks_pass(cluster, ann);

    ck_assert_int_gt(ty_cluster_metric(cluster, "world-1", "tyr_tick_overruns_total"), overruns);
    int64_t ran = ticks(cluster) - before;
    ck_assert_int_le(ran, (ty_clock_ms() - began_ms) / TICK_MS - 15);

    travel(ann, 2);
    ty_game_leave(ann);
    int64_t last = -1;
    uint64_t since_ms = 0;
    for (int64_t now; ty_clock_ms() - since_ms < 10 * TICK_MS || last < 0; last = now, ty_test_pause(began_ms)) {
        now = ticks(cluster);
        since_ms = now == last ? since_ms : ty_clock_ms();
        ck_assert_msg(ty_clock_ms() - began_ms < TY_PATIENCE_MS, "the ticks never stopped");
    }
    ty_player *bob = ty_player_join(cluster, "Bob");
    ck_assert_uint_eq(json_array_size(ty_json_at(last_update(bob), "entered")), 2);
    let_ticks_pass(cluster, bob);
}
END_TEST

START_TEST(a_bad_zone_or_map_names_its_place)
{
    const char *config = ty_test_write("game.yaml", "tables: {folder: .}\n");
    ck_assert_int_eq(truncate(ty_test_write("huge.map", ""), (off_t)64 << 30), 0);
    ty_test_write("good.map", "..\n.#\n");
    ty_test_write("bad.map", "..\r\n.o\r\n");
    const char *const cases[][2] = {
        {"1,bad,0,0", "bad.map: line 2, column 2: expected"},
        {"1,huge,0,0", "past the limit of 64 MiB"},
        {"1,gone,0,0", "zones.csv: row 2, column map: cannot read"},
        {"1,../good,0,0", "row 2, column map: must be the name of a file beside the table"},
        {"1,good,1.5,0", "row 2, column entry_x: the entry point 1.5, 1 is not open ground on good.map"},
        {"1,good,0,-1", "row 2, column sight: must be from 0"},
        {"2,good,0,0", "world.start_zone is 1, which no row has"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ty_test_write("zones.csv", ty_test_format("id,map,entry_x,sight,entry_y\n%s,1\n", cases[i][0]));
        ty_outcome checked = TY_RUN("tyr", "tables", "check", "--config", config);
        ck_assert_int_eq(checked.status, 1);
        TY_ASSERT_CONTAINS(checked.err, cases[i][1]);
    }
    TY_ASSERT_CONTAINS(TY_RUN("tyr-world", "--check", "--config", config).err, "world.start_zone is 1");
}
END_TEST

TY_SUITE("sight", &a_walk_goes_round_walls_at_the_servers_speed_and_stays_on_the_map,
         &a_binary_client_gets_steps_as_volatile_and_the_rest_as_counted,
         &all_who_saw_an_entity_hear_that_it_left_however_it_went,
         &sight_has_an_edge_that_does_not_flicker_and_nothing_is_sent_from_beyond_it,
         &what_is_shown_travels_once_for_each_change_and_a_refusal_undoes_it,
         &in_a_crowd_a_role_sees_itself_and_the_nearest, &a_resume_catches_up_in_one_update_and_a_new_stream_resets,
         &a_position_is_kept_for_its_zone_and_any_other_starts_at_the_entry_point, &a_long_walk_is_saved_as_it_goes,
         &an_overrun_is_counted_and_not_made_up_for_and_an_empty_zone_does_not_tick, &a_bad_zone_or_map_names_its_place,
         &a_search_for_a_path_looks_at_up_to_16384_tiles);
