/* What modules keep on roles and zones, and how they meet. */
#include "tests/integration/game.h"

enum {
    NOTES_ID = 61000,
    REWARD = 8,
};

static const char *hook(const ty_player *player, const char *module, const char *name)
{
    return ty_test_format("user=%" PRIu64 " role=%" PRIu64 " module=%s entity=role:%" PRIu64 ": %s\n", player->user,
                          player->role, module, player->role, name);
}

static const char *record(const ty_player *player)
{
    return ty_test_format("tyr:record:role:%" PRIu64, player->role);
}

static const char *stored_part(ty_cluster *cluster, const ty_player *player, int id)
{
    return ty_cluster_redis(cluster, "HGET %s %d", record(player), id);
}

static void write_line(ty_player *player, const char *text)
{
    TY_EXPECT_OK(ty_player_call(player, "notes.Write", "{'text': '%s'}", text));
}

static uint64_t progress(ty_player *player, const char *field)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "quest.Ask", "{}")), field);
}

static ty_player *come_back(ty_cluster *cluster, ty_player *before, const char *const *settings)
{
    ty_player_close(before);
    ty_game_restart(cluster, settings);
    ty_player *after = ty_game_return(cluster, before);
    TY_EXPECT_OK(ty_game_enter(after));
    return after;
}

START_TEST(hooks_run_in_order_and_create_only_once)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");

    ty_game_leave(ann);
    TY_EXPECT_OK(ty_game_enter(ann));

    ty_game_assert_log_order(cluster, TY_LIST(hook(ann, "notes", "create"), hook(ann, "notes", "load"),
                                              hook(ann, "quest", "create"), hook(ann, "quest", "load"),
                                              hook(ann, "notes", "post_load"), hook(ann, "quest", "post_load"),
                                              hook(ann, "notes", "save"), hook(ann, "notes", "load"),
                                              hook(ann, "quest", "load"), hook(ann, "notes", "post_load")));
    ck_assert_uint_eq(ty_cluster_logged(cluster, ": create\n"), 2);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD);
}
END_TEST

START_TEST(a_hook_that_refuses_keeps_the_role_out_and_its_record_as_it_was)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_MODULES__QUEST__CLOSED=true"));
    ty_player *ann = ty_player_guest(ty_player_connect(cluster, NULL));
    TY_EXPECT_OK(ty_player_call(ann, "role.Create", "{'name': 'Ann'}"));

    TY_EXPECT(ty_game_enter(ann), TY_PERMISSION_DENIED);

    ann = come_back(cluster, ann, NULL);
    ck_assert_uint_eq(ty_cluster_logged(cluster, hook(ann, "notes", "create")), 2);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_call(ann, "notes.Read", "{}")), "creates"), 1);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD);
}
END_TEST

START_TEST(a_stream_opens_with_the_client_view_and_not_the_stored_one)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    write_line(ann, "one");
    ty_game_leave(ann);

    ty_answer entered = ty_game_enter(ann);

    ty_answer view = ty_player_push(ann, "notes.State", 1);
    ck_assert_str_eq(ty_game_join(view.body, "lines"), "one");
    ck_assert_ptr_null(ty_json_at(view.body, "creates"));
    ck_assert_uint_lt(ty_player_push(ann, "bag.State", 1).order, view.order);
    ck_assert_uint_lt(view.order, entered.order);
}
END_TEST

START_TEST(edits_components_and_items_survive_a_restart)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 3}"));
    for (char line[] = "a"; *line <= 'j'; ++*line) {
        write_line(ann, line);
        TY_EXPECT_OK(ty_player_call(ann, "notes.Walk", "{}"));
    }

    ann = come_back(cluster, ann, NULL);

    json_t *saved = TY_EXPECT_OK(ty_player_call(ann, "notes.Read", "{}"));
    ck_assert_str_eq(ty_game_join(saved, "lines"), "a b c d e f g h i j");
    ck_assert_uint_eq(ty_json_number(saved, "steps"), 10);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 3);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(ordinary_changes_are_saved_in_the_background)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__SAVE_MS=20"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    write_line(ann, "unhurried");
    TY_AWAIT(strstr(stored_part(cluster, ann, NOTES_ID), "unhurried"));
    const char *before = stored_part(cluster, ann, NOTES_ID);

    TY_EXPECT_OK(ty_player_call(ann, "notes.Walk", "{}"));
    TY_AWAIT(strcmp(stored_part(cluster, ann, NOTES_ID), before) != 0);
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    json_t *saved = TY_EXPECT_OK(ty_player_call(ann, "notes.Read", "{}"));
    ck_assert_str_eq(ty_game_join(saved, "lines"), "unhurried");
    ck_assert_uint_eq(ty_json_number(saved, "steps"), 1);
}
END_TEST

START_TEST(a_zone_keeps_state_of_its_own)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "notes.Pin", "{'text': 'from-Ann'}"));
    ty_player_push(ann, "notes.Board", 0);
    ty_player_close(ann);

    ty_game_restart(cluster, NULL);

    ty_player *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(bob, "notes.Pin", "{'text': 'from-Bob'}"));
    ck_assert_str_eq(ty_game_join(ty_player_push(bob, "notes.Board", 0).body, "pins"), "from-Ann from-Bob");
}
END_TEST

START_TEST(the_state_of_a_module_that_is_not_loaded_is_kept)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    write_line(ann, "kept");

    ann = come_back(cluster, ann, TY_LIST("TYR_WORLD__MODULES=[bag, shop]"));
    TY_EXPECT(ty_player_call(ann, "notes.Read", "{}"), TY_UNIMPLEMENTED);
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
    ann = come_back(cluster, ann, NULL);

    ck_assert_str_eq(ty_game_lines(ann), "kept");
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
}
END_TEST

START_TEST(fields_that_this_build_does_not_know_are_kept)
{
    static const char field_15[] = "\x7a\x05"
                                   "later";
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_leave(ann);
    ty_cluster_redis(cluster, "HSET %s %d %s%s", record(ann), NOTES_ID, stored_part(cluster, ann, NOTES_ID), field_15);

    TY_EXPECT_OK(ty_game_enter(ann));
    write_line(ann, "edited");
    ty_game_leave(ann);

    TY_ASSERT_CONTAINS(stored_part(cluster, ann, NOTES_ID), "edited");
    TY_ASSERT_CONTAINS(stored_part(cluster, ann, NOTES_ID), field_15);
}
END_TEST

START_TEST(a_damaged_or_newer_record_refuses_that_role_and_is_left_alone)
{
    static const struct {
        const char *field, *value, *reason;
    } damages[] = {
        {"61000",
         "\x0a\x7f"
         "cut",
         "the state of module notes"},
        {"1", "\xff", "the items"},
        {"2", "\xff", "the request numbers"},
        {"0", "\xff", "does not say whose it is"},
        {"version", "2:1:1", "it has format 2, and this build reads up to 1"},
        {"version", "rubbish", "its version is damaged"},
    };
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    write_line(ann, "precious");
    ty_game_leave(ann);
    ty_cluster_redis(cluster, "COPY %s backup", record(ann));

    for (size_t i = 0; i < TY_COUNT(damages); i++) {
        ty_cluster_redis(cluster, "HSET %s %s %s", record(ann), damages[i].field, damages[i].value);
        const char *damaged = ty_cluster_redis(cluster, "HGETALL %s", record(ann));

        ty_answer refused = ty_game_enter(ann);

        TY_EXPECT(refused, TY_DATA_LOSS);
        TY_ASSERT_CONTAINS(refused.text, damages[i].reason);
        TY_EXPECT_OK(ty_player_call(bob, "notes.Seal", "{}"));
        ck_assert_str_eq(ty_cluster_redis(cluster, "HGETALL %s", record(ann)), damaged);
        ty_cluster_redis(cluster, "COPY backup %s REPLACE", record(ann));
    }
    TY_EXPECT_OK(ty_game_enter(ann));
    ck_assert_str_eq(ty_game_lines(ann), "precious");
}
END_TEST

START_TEST(an_edit_past_state_bytes_is_refused_and_dropped)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__STATE_BYTES=10000"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    write_line(ann, "small");

    ty_answer refused = ty_player_call(ann, "notes.Write", "{'text': '%s', 'seal': true}", ty_test_repeat("x", 10000));

    TY_EXPECT(refused, TY_RESOURCE_EXHAUSTED);
    TY_ASSERT_CONTAINS(refused.text, "limits.state_bytes");
    ck_assert_str_eq(ty_game_lines(ann), "small");
    ck_assert_uint_eq(ty_game_count(ann, TY_SEAL), 0);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "state_bytes"), 1);
    write_line(ann, ty_test_repeat("x", 9900));
}
END_TEST

START_TEST(a_listener_sees_a_purchase_inside_its_request)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");

    ty_answer bought = ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 7}");

    TY_EXPECT_OK(bought);
    ty_answer pushed = ty_player_push(ann, "quest.Progress", 0);
    ck_assert_uint_eq(ty_json_number(pushed.body, "spent"), 7);
    ck_assert_uint_lt(pushed.order, bought.order);
}
END_TEST

START_TEST(a_listener_that_refuses_undoes_the_purchase)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_MODULES__QUEST__BUDGET=10"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 7}"));

    ty_answer refused = ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 4}");

    TY_EXPECT(refused, TY_OUT_OF_RANGE);
    ck_assert_str_eq(refused.text, "over the budget");
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD - 7);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 7);
    ck_assert_uint_eq(progress(ann, "spent"), 7);
    ck_assert_uint_eq(ty_player_seen(ann, "quest.Progress"), 1);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(a_durable_refusal_undoes_edits_items_pushes_and_messages_in_every_module)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");

    TY_EXPECT(ty_player_call(ann, "notes.Seal", "{'text': 'undone', 'refuse': true}"), TY_ABORTED);
    TY_EXPECT_OK(ty_player_call(ann, "notes.Seal", "{'text': 'done'}"));

    ck_assert_str_eq(ty_json_text(ty_player_push(bob, "notes.Sealed", 0).body, "text"), "done");
    ck_assert_str_eq(ty_game_join(ty_player_push(bob, "notes.Board", 0).body, "pins"), "done");
    ck_assert_uint_eq(ty_player_seen(ann, "quest.Progress"), 1);
    ck_assert_str_eq(ty_game_lines(ann), "done");
    ck_assert_uint_eq(progress(ann, "seals"), 1);
    ck_assert_uint_eq(ty_game_count(ann, TY_SEAL), 1);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(an_ordinary_refusal_undoes_nothing)
{
    ty_player *ann = ty_player_join(TY_GAME(), "Ann");

    TY_EXPECT(ty_player_call(ann, "notes.Write", "{'text': 'stays', 'refuse': true}"), TY_ABORTED);

    ck_assert_str_eq(ty_game_lines(ann), "stays");
}
END_TEST

START_TEST(an_interface_is_found_while_its_module_is_loaded)
{
    ty_cluster *cluster =
        TY_GAME(.settings = TY_LIST("TYR_MODULES__QUEST__REWARD=60", "TYR_MODULES__BAG__CAPACITY=100"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    TY_EXPECT_OK(ty_player_call(ann, "quest.Claim", "{}"));
    TY_EXPECT(ty_player_call(ann, "quest.Claim", "{}"), TY_RESOURCE_EXHAUSTED);
    ck_assert_uint_eq(ty_game_count(ann, REWARD), 60);

    ann = come_back(cluster, ann, TY_LIST("TYR_WORLD__MODULES=[quest]"));
    TY_EXPECT(ty_player_call(ann, "quest.Claim", "{}"), TY_FAILED_PRECONDITION);
}
END_TEST

TY_SUITE("state", &hooks_run_in_order_and_create_only_once,
         &a_hook_that_refuses_keeps_the_role_out_and_its_record_as_it_was,
         &a_stream_opens_with_the_client_view_and_not_the_stored_one, &edits_components_and_items_survive_a_restart,
         &ordinary_changes_are_saved_in_the_background, &a_zone_keeps_state_of_its_own,
         &the_state_of_a_module_that_is_not_loaded_is_kept, &fields_that_this_build_does_not_know_are_kept,
         &a_damaged_or_newer_record_refuses_that_role_and_is_left_alone,
         &an_edit_past_state_bytes_is_refused_and_dropped, &a_listener_sees_a_purchase_inside_its_request,
         &a_listener_that_refuses_undoes_the_purchase,
         &a_durable_refusal_undoes_edits_items_pushes_and_messages_in_every_module, &an_ordinary_refusal_undoes_nothing,
         &an_interface_is_found_while_its_module_is_loaded);
