/* Worlds and logins that are killed, frozen, cut off and drained. */
#include "tests/integration/game.h"
#include "tests/integration/relay.h"

#define SHORT_LEASE "TYR_CLUSTER__LEASE_MS=1500"

static void seal(ty_player *player, const char *text)
{
    TY_EXPECT_OK(ty_player_call(player, "notes.Seal", "{'text': '%s'}", text));
}

static void write_line(ty_player *player, const char *text)
{
    TY_EXPECT_OK(ty_player_call(player, "notes.Write", "{'text': '%s'}", text));
}

static int64_t roles_in(ty_cluster *cluster, const char *world)
{
    return ty_cluster_metric(cluster, world, "tyr_world_roles");
}

START_TEST(the_players_of_a_killed_world_play_on_in_another_without_waiting_for_its_lease)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_game_add(cluster, "world-2", NULL);
    write_line(ann, "before");
    seal(ann, "confirmed");
    write_line(ann, "unsaved");

    ty_cluster_signal(cluster, "world-1", SIGKILL);

    ck_assert_str_eq(ty_game_world(ann), "world-2");
    ck_assert_str_eq(ty_game_world(bob), "world-2");
    ck_assert_str_eq(ty_game_join(ty_player_push(ann, "notes.State", 1).body, "lines"), "before confirmed");
    ck_assert_uint_eq(ty_game_count(bob, TY_GOLD), TY_START_GOLD);
    ck_assert_uint_eq(ann->logged_out + bob->logged_out, 0);
}
END_TEST

START_TEST(with_only_one_world_players_wait_for_its_restart)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE, .settings = TY_LIST("TYR_LIMITS__REQUEST_MS=1000"));
    ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");

    ty_cluster_signal(cluster, "world-1", SIGKILL);
    size_t waiting = ty_player_send(ann, "notes.Seal", "{'text': 'patient'}");
    TY_AWAIT(ty_cluster_refusals(cluster, "gateway-1", "service_away"));
    ty_game_add(cluster, "world-1", NULL);

    TY_EXPECT_OK(ty_player_reply(ann, waiting));
    ck_assert_str_eq(ty_game_lines(ann), "patient");
}
END_TEST

/* Ann starts in "world-1", which then loses Redis, and goes on in "world-2". */
static ty_player *cut_off_world_1(ty_cluster *cluster, ty_relay *relay)
{
    ty_game_add(cluster, "world-1", TY_LIST(ty_relay_setting(relay, "REDIS"), SHORT_LEASE, "TYR_WORLD__THREADS=1"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_add(cluster, "world-2", NULL);
    seal(ann, "old");
    write_line(ann, "unsaved");
    ty_relay_set_dark(relay, true);
    TY_AWAIT(ann->opened == 2);
    seal(ann, "new");
    ck_assert_str_eq(ty_game_world(ann), "world-2");
    return ann;
}

START_TEST(a_world_that_was_cut_off_rejoins_empty)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_player *ann = cut_off_world_1(cluster, relay);

    ty_relay_set_dark(relay, false);

    ty_game_await_log(cluster, "world-1: dropped zone:1");
    TY_AWAIT(roles_in(cluster, "world-1") == 0 && ty_cluster_is_ready(cluster, "world-1"));
    ck_assert_str_eq(ty_game_world(ann), "world-2");
    ck_assert_str_eq(ty_game_lines(ann), "old new");
}
END_TEST

START_TEST(a_world_that_gets_its_zone_back_does_not_serve_what_it_remembers)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_player *ann = cut_off_world_1(cluster, relay);
    ty_cluster_signal(cluster, "world-2", SIGKILL);
    ty_game_await_log(cluster, "world-2 is no longer listed");

    ty_relay_set_dark(relay, false);

    ck_assert_str_eq(ty_game_lines(ann), "old new");
    ck_assert_str_eq(ty_game_world(ann), "world-1");
}
END_TEST

/* Sets when the lease of a frozen process ends. */
static bool set_lease(ty_cluster *cluster, const char *name, const char *end_ms)
{
    ty_cluster_redis(cluster, "EVAL %s 0 %s %s",
                     "for _, id in ipairs(redis.call('HKEYS', 'tyr:names')) do "
                     "if redis.call('HGET', 'tyr:names', id) == ARGV[1] then "
                     "redis.call('ZADD', 'tyr:leases', ARGV[2], id) end end",
                     name, end_ms);
    return true;
}

START_TEST(a_world_that_only_redis_reaches_lets_others_take_its_zones)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE, .settings = TY_LIST("TYR_CLUSTER__LEASE_MS=1500"));
    ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "notes.Seal", "{'text': 'old'}"));

    /* A gateway that is silent on its links, and alive in Redis. */
    pid_t gateway = ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    TY_AWAIT(set_lease(cluster, "gateway-1", "+inf") && ty_cluster_logged(cluster, "world-1: no gateway reaches it"));
    ck_assert(!ty_cluster_is_ready(cluster, "world-1"));
    /* With a secret of their own, these two reach each other and not the first world. */
    const char *secret = ty_test_format("TYR_CLUSTER__SECRET_FILE=%s", ty_test_path("other.secret"));
    ty_cluster_add(cluster, "world-2", TY_LIST(secret));
    ty_cluster_add(cluster, "gateway-2", TY_LIST(secret));
    TY_AWAIT(set_lease(cluster, "gateway-1", "+inf") && ty_cluster_logged(cluster, "gateway-2: linked to world-2") &&
             ty_cluster_is_ready(cluster, "gateway-2"));
    ck_assert_uint_eq(ty_cluster_logged(cluster, "dropped zone"), 0);
    ty_player_close(ann);
    ty_raw *back = ty_raw_connect(cluster, "gateway-2");
    back->number = 1000;

    TY_EXPECT_OK(ty_raw_call(back, "session.Resume", "{'token': '%s'}", ann->token));
    ck_assert_str_eq(ty_json_text(TY_EXPECT_OK(ty_raw_call(back, "echo.Where", "{}")), "world"), "world-2");
    ty_game_await_log(cluster, "world-1: dropped zone:1");
    kill(gateway, SIGCONT);
    TY_AWAIT(ty_cluster_is_ready(cluster, "world-1"));
}
END_TEST

START_TEST(a_world_that_advertises_a_wrong_address_is_passed_over)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_cluster_add(cluster, "world-1", TY_LIST("TYR_PROCESS__ADVERTISE=127.0.0.9", "TYR_CLUSTER__LEASE_MS=1000"));
    ty_game_await_log(cluster, "world-1: no gateway reaches it");
    ty_game_add(cluster, "world-2", NULL);

    ck_assert_str_eq(ty_game_world(ty_player_join(cluster, "Ann")), "world-2");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "world-1: runs zone"), 0);

    /* With no gateway to miss, it is ready, so that one that waits for it can start. */
    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    TY_AWAIT(set_lease(cluster, "gateway-1", "0") && ty_cluster_logged(cluster, "world-1: it is no longer cut off"));
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);
}
END_TEST

START_TEST(a_world_that_stalls_is_given_its_lease_to_go_on)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_add(cluster, "world-2", NULL);
    write_line(ann, "unsaved");

    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    size_t waiting = ty_player_send(ann, "notes.Write", "{'text': 'later'}");
    const char *pulse = ty_cluster_redis(cluster, "HGET tyr:cluster pulse");
    TY_AWAIT(strtoull(ty_cluster_redis(cluster, "HGET tyr:cluster pulse"), NULL, 10) > strtoull(pulse, NULL, 10) + 600);
    ty_cluster_signal(cluster, "world-1", SIGCONT);

    ck_assert_str_eq(ty_game_join(TY_EXPECT_OK(ty_player_reply(ann, waiting)), "lines"), "unsaved later");
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_world_that_is_delisted_while_alive_is_listed_again_and_keeps_its_roles)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_game_add(cluster, "world-1", TY_LIST("TYR_CLUSTER__LEASE_MS=1000"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    write_line(ann, "unsaved");

    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    ty_game_await_log(cluster, "world-1 is no longer listed");
    ty_cluster_signal(cluster, "world-1", SIGCONT);

    ck_assert_str_eq(ty_game_lines(ann), "unsaved");
    ty_game_await_log(cluster, "world-1: its lease had ended, and it is listed again");
    ck_assert_uint_eq(ann->opened, 1);
}
END_TEST

START_TEST(a_world_that_is_listed_but_not_ready_is_given_no_work)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE, .settings = TY_LIST("TYR_LIMITS__REQUEST_MS=1000"));
    ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *owner = ty_cluster_redis(cluster, "HGET tyr:owners zone:1");
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_relay_set_dark(relay, true);
    ty_cluster_add(cluster, "world-2", TY_LIST(ty_relay_setting(relay, "STORE")));
    TY_AWAIT(strstr(ty_cluster_redis(cluster, "HVALS tyr:names"), "world-2"));

    ty_cluster_signal(cluster, "world-1", SIGKILL);
    TY_AWAIT(ty_cluster_refusals(cluster, "gateway-1", "service_away"));

    ck_assert(!ty_cluster_is_ready(cluster, "world-2"));
    ck_assert_uint_eq(ty_cluster_logged(cluster, "linked to world-2"), 0);
    ck_assert_str_eq(ty_cluster_redis(cluster, "HGET tyr:owners zone:1"), owner);
    ty_relay_set_dark(relay, false);
    ck_assert_str_eq(ty_game_world(ann), "world-2");
}
END_TEST

START_TEST(a_killed_login_costs_a_retry_at_most)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_raw *bob = ty_raw_connect(cluster, NULL);
    static const char received[] = "tyr_gateway_messages_total{direction=\"in\"}";
    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    int64_t before = ty_cluster_metric(cluster, "gateway-1", received);
    uint32_t login = ty_raw_queue(bob, "account.Guest", "{}");
    ty_raw_flush(bob);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", received) > before);

    ty_cluster_signal(cluster, "login-1", SIGKILL);

    if (ty_raw_reply(bob, login).status != TY_OK)
        ty_raw_guest(bob);
    ty_raw_enter(bob, "Bob");
    ty_game_catch_up(ann);
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_call_to_a_process_that_never_answers_ends_with_a_timeout)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__REQUEST_MS=1000"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_connect(cluster, NULL);
    ty_game_leave(ann);

    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    size_t login = ty_player_send(bob, "account.Guest", "{}");

    TY_EXPECT(ty_game_enter(ann), TY_UNAVAILABLE);
    TY_EXPECT(ty_player_reply(bob, login), TY_OUTCOME_UNKNOWN);
    ty_cluster_signal(cluster, "login-1", SIGCONT);
    ty_cluster_signal(cluster, "world-1", SIGCONT);
    TY_EXPECT_OK(ty_game_enter(ann));
}
END_TEST

START_TEST(a_draining_world_takes_nobody_new_and_finishes_what_it_has)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_process *draining = ty_game_add(cluster, "world-1", NULL);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_game_leave(bob);
    ty_game_add(cluster, "world-2", NULL);
    size_t slow = ty_player_send(ann, "notes.Write", "{'text': 'slow', %s}", ty_game_gate(true));
    write_line(ann, "quick");

    ty_cluster_signal(cluster, "world-1", SIGTERM);
    ty_game_await_log(cluster, "world-1: draining");
    size_t enter = ty_player_send(bob, "role.Enter", "{'role': '%" PRIu64 "'}", bob->role);
    const char *session = ty_test_format("tyr:session:%" PRIu64, bob->user);
    TY_AWAIT(strtoull(ty_cluster_redis(cluster, "HGET %s role", session), NULL, 10) == bob->role);
    ck_assert(!ty_cluster_is_ready(cluster, "world-1"));
    ty_game_open_gate();

    ck_assert_int_eq(ty_process_wait(draining), 0);
    TY_EXPECT_OK(ty_player_reply(ann, slow));
    TY_EXPECT_OK(ty_player_reply(bob, enter));
    ck_assert_str_eq(ty_game_world(bob), "world-2");
    ck_assert_uint_eq(bob->interrupted, 0);
    ck_assert_str_eq(ty_game_lines(ann), "quick slow");
    ck_assert_uint_eq(ann->opened, 1);
}
END_TEST

enum {
    BUSY_PLAYERS = 3,
};

/* Players who always have requests under way, for a world or, the last one, for a login. */
typedef struct crowd {
    ty_player *players[BUSY_PLAYERS + 1];
    uint64_t rounds[BUSY_PLAYERS + 1];
} crowd;

static void keep_busy(crowd *all)
{
    for (size_t i = 0; i <= BUSY_PLAYERS; i++) {
        ty_player *player = all->players[i];
        if (!ty_player_is_answered(player, player->request_count - 1))
            continue;
        all->rounds[i]++;
        if (i == BUSY_PLAYERS) {
            ty_player_send(player, "role.List", "{}");
            continue;
        }
        ty_player_send(player, "notes.Walk", "{}");
        ty_player_send(player, "shop.Buy", "{'item': 2, 'count': 1}");
        ty_player_send(player, "chat.Say", "{}");
        ty_player_send(player, "notes.Write", "{'text': 'x'}");
    }
}

/* The lines of others may pass while a role is between two worlds, and so in no zone. */
static size_t own_lines_heard(const ty_player *player)
{
    size_t count = 0;
    for (const ty_answer *push = player->pushes; push < player->pushes + player->push_count; push++)
        count += strcmp(push->name, "chat.Said") == 0 && ty_json_number(push->body, "role") == player->role;
    return count;
}

START_TEST(a_rolling_restart_of_every_process_loses_no_request_and_no_change)
{
    ty_cluster *cluster = TY_GAME(.gateways = 2, .logins = 2, .worlds = 2,
                                  .settings = TY_LIST("TYR_MODULES__BAG__START=[{item: 1, count: 1000000}]"));
    crowd all = {0};
    for (size_t i = 0; i <= BUSY_PLAYERS; i++)
        all.players[i] = ty_player_join(cluster, ty_test_format("Player%zu", i));

    for (const char *const *name = TY_LIST("world-1", "gateway-1", "login-1", "world-2", "gateway-2", "login-2"); *name;
         name++) {
        uint64_t rounds = all.rounds[0];
        TY_AWAIT((keep_busy(&all), all.rounds[0] > rounds + 2));
        pid_t old = ty_cluster_signal(cluster, *name, SIGTERM);
        TY_AWAIT((keep_busy(&all), ty_cluster_pid(cluster, *name) != old));
    }

    for (size_t i = 0; i <= BUSY_PLAYERS; i++)
        for (size_t ticket = 0; ticket < all.players[i]->request_count; ticket++)
            TY_EXPECT_OK(ty_player_reply(all.players[i], ticket));
    for (size_t i = 0; i < BUSY_PLAYERS; i++) {
        ty_player *player = all.players[i];
        json_t *saved = TY_EXPECT_OK(ty_player_call(player, "notes.Read", "{}"));
        ck_assert_uint_eq(ty_json_number(saved, "steps"), all.rounds[i]);
        ck_assert_uint_eq(json_array_size(ty_json_at(saved, "lines")), all.rounds[i]);
        ck_assert_uint_eq(ty_game_count(player, TY_POTION), all.rounds[i]);
        ck_assert_uint_eq(own_lines_heard(player), all.rounds[i]);
        ck_assert_uint_eq(player->opened, 1);
        ck_assert_uint_ge(player->interrupted, 2);
    }
    ty_game_verify_ledger(cluster);
}
END_TEST

TY_SUITE("failover", &the_players_of_a_killed_world_play_on_in_another_without_waiting_for_its_lease,
         &with_only_one_world_players_wait_for_its_restart, &a_world_that_was_cut_off_rejoins_empty,
         &a_world_that_gets_its_zone_back_does_not_serve_what_it_remembers,
         &a_world_that_only_redis_reaches_lets_others_take_its_zones,
         &a_world_that_advertises_a_wrong_address_is_passed_over, &a_world_that_stalls_is_given_its_lease_to_go_on,
         &a_world_that_is_delisted_while_alive_is_listed_again_and_keeps_its_roles,
         &a_world_that_is_listed_but_not_ready_is_given_no_work, &a_killed_login_costs_a_retry_at_most,
         &a_call_to_a_process_that_never_answers_ends_with_a_timeout,
         &a_draining_world_takes_nobody_new_and_finishes_what_it_has,
         &a_rolling_restart_of_every_process_loses_no_request_and_no_change);
