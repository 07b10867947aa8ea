/* Travel, instances, and the spreading of zones. */
#include "tests/integration/realm.h"

enum {
    JOURNEYS = 40,
};

/* Each journey is followed by a purchase and a question, all sent at once. Returns the first ticket. */
static size_t send_journeys(ty_player *player, int count)
{
    size_t first = player->request_count;
    for (int i = 1; i <= count; i++) {
        ty_player_send(player, "zone.Travel", "{'zone': %d}", i % 4 + 1);
        ty_player_send(player, "shop.Buy", "{'item': 2, 'count': 1}");
        ty_player_send(player, "echo.Where", "{}");
    }
    return first;
}

START_TEST(requests_behind_a_journey_run_once_and_in_order_on_the_same_stream)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");

    size_t ticket = send_journeys(ann, JOURNEYS);

    for (int i = 1; i <= JOURNEYS; i++) {
        TY_EXPECT_OK(ty_player_reply(ann, ticket++));
        TY_EXPECT_OK(ty_player_reply(ann, ticket++));
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_reply(ann, ticket++)), "zone"), i % 4 + 1);
    }
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), JOURNEYS);
    ck_assert_uint_eq(ann->opened, 1);
    ck_assert_uint_eq(ann->interrupted, 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_world_zones"), 2);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-2", "tyr_world_zones"), 2);
    TY_EXPECT(ty_player_call(ann, "zone.Travel", "{'zone': 99}"), TY_NOT_FOUND);
    TY_EXPECT(ty_player_call(ann, "zone.Travel", "{'zone': 5}"), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_call(ann, "zone.Travel", "{'zone': 2, 'instance': 1}"), TY_INVALID_ARGUMENT);
}
END_TEST

START_TEST(a_role_exists_once_whatever_dies_while_it_travels)
{
    static const char *const victims[] = {"world-1", "gateway-1", "world-2", "redis"};
    ty_cluster *cluster = TY_REALM(.worlds = 2, .gateways = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    uint64_t bought = 0;

    for (size_t round = 0; round < TY_COUNT(victims); round++) {
        size_t first = send_journeys(ann, JOURNEYS);
        ty_player_reply(ann, first + 3 * (round + 1));
        ty_cluster_replace(cluster, victims[round], SIGKILL);
        for (size_t i = 0; i < JOURNEYS; i++) {
            ty_status status = ty_player_reply(ann, first + 3 * i + 1).status;
            ck_assert(status == TY_OK || status == TY_UNAVAILABLE);
            bought += status == TY_OK;
        }
        ck_assert_uint_eq(ty_game_count(ann, TY_POTION), bought);
    }

    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD - bought);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_roles") +
                 ty_cluster_metric(cluster, "world-2", "tyr_world_roles") ==
             1);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(a_client_that_drops_on_the_way_gets_the_rest_of_its_stream)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint64_t stream = ann->stream;
    uint32_t travel = ty_raw_queue(ann, "zone.Travel", "{'zone': 2}");
    ty_raw_flush(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_transits_total") == 1);
    ty_raw_close(ann);

    ty_raw *back = ty_raw_connect(cluster, NULL);
    ty_raw_queue(back, "session.Resume", "{'token': '%s', 'stream': '%" PRIu64 "', 'received': %u}", ann->token, stream,
                 ann->received);

    TY_EXPECT_OK(ty_raw_reply(back, travel));
    ck_assert_uint_eq(back->stream, 0);
}
END_TEST

START_TEST(a_leave_behind_a_journey_waits_for_what_is_between_them)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2);
    ty_raw *ann = ty_raw_join(cluster, "Ann");

    ty_raw_queue(ann, "zone.Travel", "{'zone': 2}");
    uint32_t write = ty_raw_queue(ann, "notes.Write", "{'text': 'there'}");
    uint32_t leave = ty_raw_queue(ann, "role.Leave", "{}");

    TY_EXPECT_OK(ty_raw_reply(ann, write));
    TY_EXPECT_OK(ty_raw_reply(ann, leave));
    ty_raw_enter(ann, "Ann");
    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_raw_call(ann, "notes.Read", "{}")), "lines"), "there");
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "echo.Where", "{}")), "zone"), 2);
}
END_TEST

START_TEST(a_journey_waits_for_a_deferred_reply)
{
    ty_player *ann = ty_player_join(TY_REALM(.worlds = 2), "Ann");
    size_t slow = ty_player_send(ann, "notes.Write", "{'text': 'slow', %s}", ty_game_gate(false));
    TY_EXPECT_OK(ty_player_call(ann, "zone.Travel", "{'zone': 2}"));
    size_t later = ty_player_send(ann, "notes.Write", "{'text': 'later'}");

    ty_game_open_gate();

    TY_EXPECT_OK(ty_player_reply(ann, slow));
    TY_EXPECT_OK(ty_player_reply(ann, later));
    ck_assert_str_eq(ty_game_lines(ann), "slow later");
}
END_TEST

static uint64_t visit(ty_player *player)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(player, "vault.Visit", "{}")), "sum");
}

START_TEST(those_who_name_one_instance_meet_and_it_outlives_its_world)
{
    ty_cluster *cluster = TY_REALM(.worlds = 2, .gateways = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_player *eve = ty_player_join(cluster, "Eve");

    ty_player_send(ann, "zone.Travel", "{'zone': 5, 'instance': 7}");
    ty_player_send(bob, "zone.Travel", "{'zone': 5, 'instance': 7}");
    ty_realm_travel(ann, TY_DUNGEON, 7);
    ty_realm_travel(eve, TY_DUNGEON, 8);

    ck_assert_uint_eq(visit(ann), 1);
    ck_assert_uint_eq(visit(bob), 2);
    ck_assert_uint_eq(visit(eve), 1);
    ty_cluster_replace(cluster, ty_game_world(ann), SIGKILL);
    ck_assert_uint_eq(visit(bob), 3);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_player_call(ann, "vault.Visit", "{}")), "instance"), 7);
}
END_TEST

START_TEST(an_empty_instance_is_gone_and_a_role_that_left_it_is_back_where_it_came_from)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__IDLE_MS=50"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_realm_travel(ann, 3, 0);
    ty_realm_travel(ann, TY_DUNGEON, 7);
    ty_realm_travel(ann, TY_DUNGEON, 8);
    ck_assert_uint_eq(visit(ann), 1);

    ty_game_leave(ann);

    TY_AWAIT(!*ty_cluster_redis(cluster, "KEYS *zone:5*") &&
             !strstr(ty_cluster_redis(cluster, "HKEYS tyr:owners"), "/"));
    ck_assert_ptr_null(strstr(ty_cluster_redis(cluster, "HKEYS tyr:owners"), "role"));
    TY_EXPECT_OK(ty_game_enter(ann));
    ck_assert_uint_eq(ty_realm_zone(ann), 3);
    ty_realm_travel(ann, TY_DUNGEON, 8);
    ck_assert_uint_eq(visit(ann), 1);
}
END_TEST

static uint64_t epoch_of_a_new_instance(ty_cluster *cluster, ty_player *player)
{
    ty_realm_travel(player, TY_DUNGEON, 7);
    const char *version = ty_cluster_redis(cluster, "HGET tyr:record:zone:5/7 version");
    ty_realm_travel(player, 3, 0);
    TY_AWAIT(!*ty_cluster_redis(cluster, "KEYS *zone:5*"));
    return strtoull(strchr(version, ':') + 1, NULL, 10);
}

/* Or else a late write of its former owner would pass the guard. */
START_TEST(an_instance_that_is_made_again_does_not_repeat_an_epoch)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__IDLE_MS=50"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    uint64_t first = epoch_of_a_new_instance(cluster, ann), second = epoch_of_a_new_instance(cluster, ann);

    ck_assert_uint_gt(second, first);
}
END_TEST

START_TEST(a_player_cannot_leave_empty_instances_behind_without_end)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__THREADS=1"));
    ty_player *ann = ty_player_join(cluster, "Ann");

    for (int i = 1; i < 300; i++)
        ty_player_send(ann, "zone.Travel", "{'zone': 5, 'instance': %d}", i);
    ty_realm_travel(ann, TY_DUNGEON, 300);

    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_zones") == 1 + 100 + 1);
}
END_TEST

START_TEST(an_instance_that_nobody_comes_back_to_is_erased)
{
    ty_cluster *cluster =
        TY_REALM(.settings = TY_LIST("TYR_WORLD__IDLE_MS=100", "TYR_WORLD__WAKE_MS=10", "TYR_LIMITS__RESUME_MS=30"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_realm_travel(ann, TY_DUNGEON, 7);
    ck_assert_uint_eq(visit(ann), 1);

    ann->asleep = true;
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    TY_AWAIT(!*ty_cluster_redis(cluster, "KEYS *zone:5*"));
}
END_TEST

START_TEST(a_new_world_takes_its_share_of_the_zones_and_nobody_notices)
{
    ty_cluster *cluster = TY_REALM(.settings = TY_LIST("TYR_WORLD__BALANCE_MS=20"));
    ty_player *players[TY_LOBBY];
    for (uint32_t i = 0; i < TY_LOBBY; i++) {
        players[i] = ty_player_join(cluster, ty_test_format("Player%u", i));
        ty_realm_travel(players[i], i + 1, 0);
        TY_EXPECT_OK(ty_player_call(players[i], "notes.Write", "{'text': 'unsaved'}"));
    }

    /* The zones count as the new world's before anybody has asked it for them. */
    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    ty_cluster_add(cluster, "world-9", NULL);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_zones") == 2 &&
             ty_test_count(ty_cluster_redis(cluster, "HKEYS tyr:owners"), "zone:") == TY_LOBBY);
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);

    TY_AWAIT(ty_cluster_metric(cluster, "world-9", "tyr_world_roles") == 2);
    for (uint32_t i = 0; i < TY_LOBBY; i++) {
        ck_assert_str_eq(ty_game_lines(players[i]), "unsaved");
        ck_assert_uint_eq(ty_realm_zone(players[i]), i + 1);
        ck_assert_uint_eq(players[i]->interrupted + players[i]->opened, 1);
    }
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_world_zones_shed_total"), 2);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-9", "tyr_world_zones_shed_total"), 0);
}
END_TEST

static const char *world_of(ty_raw *raw)
{
    return ty_json_text(TY_EXPECT_OK(ty_raw_call(raw, "echo.Where", "{}")), "world");
}

/* The gateway asks the worlds in turn, so one of the two streams from the other world while the first is still held. */
START_TEST(a_client_gets_nothing_more_from_the_world_that_it_has_left)
{
    static const char delivered[] = "tyr_gateway_messages_total{direction=\"out\"}";
    ty_cluster *cluster = TY_REALM(.worlds = 2, .settings = TY_LIST("TYR_WORLD__THREADS=1"));
    ty_raw *here[] = {ty_raw_join(cluster, "Ann"), ty_raw_join(cluster, "Bob")};
    ty_raw *there[] = {ty_raw_join(cluster, "Cyd"), ty_raw_join(cluster, "Dan")};
    const char *held = world_of(here[0]);
    for (size_t i = 0; i < 2; i++)
        for (int zone = 1; strcmp(world_of(there[i]), held) == 0; zone++)
            TY_EXPECT_OK(ty_raw_call(there[i], "zone.Travel", "{'zone': %d}", zone));
    ty_cluster_signal(cluster, held, SIGSTOP);
    int64_t before = ty_cluster_metric(cluster, "gateway-1", delivered);
    for (size_t i = 0; i < 2; i++) {
        ty_raw_queue(here[i], "bag.List", "{}");
        here[i]->number = TY_MAX(here[i]->number, there[i]->number);
        ty_raw_queue(here[i], "session.Resume", "{'token': '%s'}", there[i]->token);
        ty_raw_queue(here[i], "echo.Echo", "{}");
        ty_raw_flush(here[i]);
    }
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", delivered) > before);

    ty_cluster_signal(cluster, held, SIGCONT);

    /* Once both have resumed, all that the held world had for them has reached the gateway. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < 2; i++) {
            uint32_t last = round ? ty_raw_queue(here[i], "echo.Echo", "{}") : here[i]->number;
            do {
                ck_assert(ty_raw_read(here[i]));
                ck_assert_uint_ne(here[i]->message.opcode, ty_raw_opcode(here[i], "bag.List"));
            } while (here[i]->message.number != last);
            TY_EXPECT_OK(ty_raw_answer(here[i]));
        }
    }
}
END_TEST

TY_SUITE("travel", &a_client_gets_nothing_more_from_the_world_that_it_has_left,
         &requests_behind_a_journey_run_once_and_in_order_on_the_same_stream,
         &a_role_exists_once_whatever_dies_while_it_travels,
         &a_client_that_drops_on_the_way_gets_the_rest_of_its_stream,
         &a_leave_behind_a_journey_waits_for_what_is_between_them, &a_journey_waits_for_a_deferred_reply,
         &those_who_name_one_instance_meet_and_it_outlives_its_world,
         &an_empty_instance_is_gone_and_a_role_that_left_it_is_back_where_it_came_from,
         &an_instance_that_is_made_again_does_not_repeat_an_epoch,
         &a_player_cannot_leave_empty_instances_behind_without_end, &an_instance_that_nobody_comes_back_to_is_erased,
         &a_new_world_takes_its_share_of_the_zones_and_nobody_notices);
