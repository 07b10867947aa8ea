#include "base/memory.h"
#include "space/grid.h"
#include "space/paths.h"
#include "tests/suite.h"

#include <math.h>
#include <string.h>

enum {
    SIDE = 24,
    POINTS = 300,
    ENOUGH_TILES = 1 << 20,
};

static unsigned short seed[3] = {1, 2, 3};
static ty_arena arena;

static float draw(float high)
{
    return (float)(erand48(seed) * high * 0.99999);
}

/* Half of them lie on the edges of tiles, where rounding bites. */
static ty_point draw_point(float side)
{
    ty_point point = {draw(side), draw(side)};
    return draw(2) < 1 ? point : (ty_point){floorf(point.x), floorf(point.y * 2) / 2};
}

static ty_map parse(const char *text)
{
    ty_map map;
    ty_error error;
    ck_assert_msg(ty_map_parse(&map, text, &arena, &error) == TY_OK, "%s", error.message);
    return map;
}

static ty_map draw_map(int side, float walls)
{
    char *text = ty_arena_zeroed(&arena, side, side + 2), *at = text;
    for (int i = 0; i < side * (side + 1); i++)
        *at++ = (char)(i % (side + 1) == side ? '\n' : draw(1) < walls ? '#' : '.');
    return parse(text);
}

static ty_point draw_open_point(const ty_map *map)
{
    ty_point point;
    do
        point = draw_point((float)map->width);
    while (!ty_point_is_open(map, point));
    return point;
}

static bool samples_are_open(const ty_map *map, ty_point from, ty_point to)
{
    for (int i = 0; i < 512; i++)
        if (!ty_tile_is_open(map, (int)floor(from.x + i / 512.0 * (to.x - from.x)),
                             (int)floor(from.y + i / 512.0 * (to.y - from.y))))
            return false;
    return ty_point_is_open(map, to);
}

/* By relaxing every step until nothing changes. */
static float shortest_way(const ty_map *map, ty_point from, ty_point to)
{
    float cost[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        cost[i / SIDE][i % SIDE] = INFINITY;
    cost[(int)from.y][(int)from.x] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < SIDE * SIDE * 9; i++) {
            int x = i / 9 % SIDE, y = i / 9 / SIDE, next_x = x + i % 3 - 1, next_y = y + i % 9 / 3 - 1;
            float further = cost[y][x] + (next_x != x && next_y != y ? 1.4143F : 1);
            if (ty_tile_is_open(map, next_x, next_y) && ty_tile_is_open(map, x, next_y) &&
                ty_tile_is_open(map, next_x, y) && further < cost[next_y][next_x]) {
                cost[next_y][next_x] = further;
                changed = true;
            }
        }
    }
    return cost[(int)to.y][(int)to.x];
}

/* Asserts that no leg crosses a wall, frees the path, and returns its length. */
static float walk(const ty_map *map, ty_point *at, ty_path path)
{
    float length = 0;
    while (path.count) {
        ty_point next = path.points[--path.count];
        ck_assert_msg(samples_are_open(map, *at, next), "%g,%g to %g,%g", at->x, at->y, next.x, next.y);
        length += sqrtf(ty_distance_squared(*at, next));
        *at = next;
    }
    free(path.points);
    return length;
}

START_TEST(a_map_ignores_comments_blank_lines_and_spaces)
{
    ty_map map = parse("// a title\n\n  # . .\t// the first row\n\n.\t#\t.");

    ck_assert_uint_eq(map.width, 3);
    ck_assert_uint_eq(map.height, 2);
    ck_assert_str_eq(map.rows[0], "#..");
    ck_assert_str_eq(map.rows[1], ".#.");
}
END_TEST

START_TEST(a_bad_map_names_its_line)
{
    static char wide[4 << 20], tall[(4 << 20) + 1];
    memset(wide, '.', sizeof wide - 1);
    for (size_t i = 0; i < sizeof tall - 1; i++)
        tall[i] = i % 2 ? '\n' : '.';
    const char *const cases[][2] = {
        {"..\n\n.x\n", "line 3, column 2: expected"},
        {"...\n..\n", "line 2 has 2 tiles, and the rows above it have 3"},
        {"// only this\n", "it has no tiles"},
        {wide, "line 1 is past the limit of 1024 tiles"},
        {wide + sizeof wide - (TY_MAP_MAX_SIDE + 2), "line 1 is past the limit of 1024 tiles"},
        {tall + sizeof tall - (2 * TY_MAP_MAX_SIDE + 3), "line 1025 is past the limit of 1024 rows"},
        {tall, "line 1025 is past the limit of 1024 rows"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ty_error error;
        ck_assert_int_eq(ty_map_parse(&(ty_map){0}, cases[i][0], &arena, &error), TY_INVALID_ARGUMENT);
        ck_assert_msg(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}
END_TEST

START_TEST(a_line_is_open_only_if_no_point_of_it_is_in_a_wall)
{
    ty_map map = draw_map(SIDE, 0.04F);
    int open = 0, overcautious = 0;
    for (int i = 0; i < 3000; i++) {
        ty_point from = draw_point(SIDE), to = draw_point(SIDE);
        bool is_open = ty_line_is_open(&map, from, to), seems_open = samples_are_open(&map, from, to);
        ck_assert(seems_open || !is_open);
        ck_assert(is_open || !ty_line_is_walkable(&map, from, to));
        open += is_open;
        overcautious += seems_open && !is_open; /* it touches a corner between two samples */
    }
    ck_assert_int_gt(open, 30 * overcautious);
    ck_assert(!ty_line_is_open(&map, (ty_point){NAN, 1}, (ty_point){1, 1}));
}
END_TEST

START_TEST(a_path_is_found_if_there_is_one_and_is_as_short_as_any_over_the_tiles)
{
    int reached = 0, shut_out = 0;
    for (int i = 0; i < 30; i++) {
        ty_map map = draw_map(SIDE, draw(0.45F));
        ty_pathfinder finder = {0};
        for (int j = 0; j < 8; j++) {
            ty_point at = draw_open_point(&map), to = draw_open_point(&map);
            float shortest = shortest_way(&map, at, to);

            ty_path path = ty_path_find(&finder, &map, at, to, ENOUGH_TILES);

            ck_assert(!path.cut_short);
            float length = walk(&map, &at, path);
            ck_assert_int_eq(at.x == to.x && at.y == to.y, isfinite(shortest));
            ck_assert_float_le(length, shortest * 1.02F + 1.5F); /* from and to the centres of two tiles */
            ++*(isfinite(shortest) ? &reached : &shut_out);
        }
        ty_pathfinder_release(&finder);
    }
    ck_assert(reached > 100 && shut_out > 10);
}
END_TEST

START_TEST(a_search_keeps_to_its_budget_and_the_next_goes_on_from_there)
{
    ty_map map = draw_map(200, 0.1F);
    ty_pathfinder finder = {0};
    ty_point at = ty_map_approach(&map, (ty_point){5, 5}), to = ty_map_approach(&map, (ty_point){195, 190});
    int searches = 0;
    for (bool goes_on = true; goes_on; searches++) {
        ty_path path = ty_path_find(&finder, &map, at, to, 100);
        ck_assert_uint_le(path.searched_tiles, 100);
        goes_on = path.cut_short && path.count;
        walk(&map, &at, path);
    }
    ck_assert_int_gt(searches, 2);
    ck_assert(at.x == to.x && at.y == to.y);
    ty_pathfinder_release(&finder);
}
END_TEST

START_TEST(a_goal_in_a_wall_or_off_the_map_becomes_the_nearest_open_point)
{
    ty_map map = parse("...#\n..##\n");

    ty_point walled = ty_map_approach(&map, (ty_point){3.5F, 0.5F}),
             far = ty_map_approach(&map, (ty_point){-3e38F, 3e38F});

    ck_assert(walled.x == 2.75F && walled.y == 0.5F);
    ck_assert(far.x == 0.25F && far.y == 1.75F);
}
END_TEST

START_TEST(a_random_point_is_open_and_within_its_radius)
{
    ty_map map = parse("......\n..##..\n..##..\n......\n");
    ty_point centre = {1, 1}, point;
    for (int i = 0; i < 200; i++) {
        ck_assert(ty_random_point(&map, centre, 2.5F, &point));
        ck_assert(ty_point_is_open(&map, point) && ty_is_within(point, centre, 2.5F));
    }
    ck_assert(!ty_random_point(&map, (ty_point){3, 2}, 0.9F, &point));
}
END_TEST

static int compare_ranks(const void *a, const void *b)
{
    float first = ((const ty_hit *)a)->rank, second = ((const ty_hit *)b)->rank;
    return (first > second) - (first < second);
}

static void assert_nearest(const ty_grid *grid, const ty_point *points, const bool *present, ty_grid_query query)
{
    ty_hit expected[POINTS];
    size_t count = 0;
    for (uint32_t id = 0; id < POINTS; id++)
        if (present[id] && ty_is_within(points[id], query.centre, query.radius) && (id % 2 || !query.only_flagged))
            expected[count++] = (ty_hit){id, ty_distance_squared(points[id], query.centre)};
    qsort(expected, count, sizeof *expected, compare_ranks);
    ty_hits hits = {0};
    ty_hits_reserve(&hits, 1);

    ty_grid_find(grid, &query, &hits);

    ck_assert_uint_le(hits.count, count);
    count = TY_MIN(count, query.wanted);
    ck_assert_uint_ge(hits.count, count);
    ty_hits_select(&hits, count);
    qsort(hits.at, count, sizeof *hits.at, compare_ranks);
    bool same = true;
    for (size_t i = 0; i < count; i++)
        same &= hits.at[i].rank == expected[i].rank && present[hits.at[i].id] &&
                ty_distance_squared(points[hits.at[i].id], query.centre) == expected[i].rank;
    ck_assert(same);
    free(hits.at);
}

START_TEST(a_grid_finds_the_same_nearest_as_a_look_at_every_point)
{
    ty_grid grid;
    ty_grid_init(&grid, 61, 61, 8);
    ty_point points[POINTS];
    bool present[POINTS] = {0};
    for (int i = 0; i < 6000; i++) {
        uint32_t id = (uint32_t)draw(POINTS);
        points[id] = draw_point(i / 1000 % 2 ? 4 : 61); /* crowds come and go */
        if (!present[id])
            ty_grid_add(&grid, id, points[id], id % 2);
        else if (i % 4)
            ty_grid_move(&grid, id, points[id]);
        else
            ty_grid_remove(&grid, id);
        present[id] = !present[id] || i % 4;
        ty_point centre = {draw(80) - 10, draw(80) - 10};
        if (i % 5 == 0)
            assert_nearest(&grid, points, present, (ty_grid_query){centre, draw(50), i % 2, 1 + (size_t)draw(90)});
    }
    ty_grid_release(&grid);
}
END_TEST

START_TEST(a_crowd_is_sampled_in_turns_that_together_find_all)
{
    ty_grid grid;
    ty_grid_init(&grid, 16, 16, 8);
    for (uint32_t id = 0; id < POINTS; id++)
        ty_grid_add(&grid, id, (ty_point){3, 3}, false);
    bool found[POINTS] = {0};
    ty_hits hits = {0};
    for (uint32_t turn = 77, end = turn + 1; turn < end; turn++) {
        hits.count = 0;
        end = 77 + ty_grid_find(&grid, &(ty_grid_query){{4, 4}, 5, .wanted = 10, .sample = 32, .turn = turn}, &hits);
        ck_assert_uint_eq(hits.count, 32);
        for (size_t i = 0; i < hits.count; i++)
            found[hits.at[i].id] = true;
    }
    ck_assert_ptr_null(memchr(found, false, sizeof found));
    free(hits.at);
    ty_grid_release(&grid);
}
END_TEST

START_TEST(a_map_may_have_1024_tiles_a_side)
{
    ty_map map = draw_map(1024, 0.1F);
    ck_assert(map.width == 1024 && map.height == 1024);

    size_t size_bytes = 8 << 20;
    char *endless = memset(ty_arena_zeroed(&arena, size_bytes + 1, 1), '.', size_bytes);
    ck_assert_int_eq(ty_map_parse(&map, endless, &arena, &(ty_error){0}), TY_INVALID_ARGUMENT);
}
END_TEST

TY_SUITE("space", &a_map_ignores_comments_blank_lines_and_spaces, &a_bad_map_names_its_line,
         &a_line_is_open_only_if_no_point_of_it_is_in_a_wall,
         &a_path_is_found_if_there_is_one_and_is_as_short_as_any_over_the_tiles,
         &a_search_keeps_to_its_budget_and_the_next_goes_on_from_there,
         &a_goal_in_a_wall_or_off_the_map_becomes_the_nearest_open_point, &a_random_point_is_open_and_within_its_radius,
         &a_grid_finds_the_same_nearest_as_a_look_at_every_point, &a_crowd_is_sampled_in_turns_that_together_find_all,
         &a_map_may_have_1024_tiles_a_side);
