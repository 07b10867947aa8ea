/* Connections that end badly, crowd in, or do not read. */
#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define WITH_NOTES "TYR_WORLD__MODULES=[echo, bag, shop, chat, notes]"

static int64_t connections(ty_cluster *cluster)
{
    return ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections");
}

static void reset(ty_raw *raw)
{
    setsockopt(raw->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    ty_raw_close(raw);
}

static void end_badly(ty_raw *raw, unsigned way)
{
    if (way & 1)
        ty_raw_queue(raw, "session.Hello", "{'version': 1}");
    if (way & 2)
        ty_buf_append(&raw->out, way & 4 ? "TY\0" : "GET", 3); /* a piece of a frame, or a reason for a kick */
    ty_raw_flush(raw);
    if (way % 3 == 0) {
        shutdown(raw->fd, SHUT_WR);
        ty_raw_await_end(raw);
    }
    if (way % 3 == 1)
        reset(raw);
    ty_raw_close(raw);
}

START_TEST(clients_that_vanish_or_half_close_leave_nothing_behind)
{
    ty_cluster *cluster = TY_CLUSTER();
    pid_t gateway = ty_cluster_pid(cluster, "gateway-1");
    size_t before = ty_process_descriptors(gateway);
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "tcp");

    for (unsigned i = 0; i < 2400; i++)
        end_badly(ty_raw_open(port, NULL), i);
    for (unsigned i = 0; i < 24; i++)
        end_badly(ty_raw_join(cluster, ty_test_format("Role%u", i)), i);

    TY_AWAIT(connections(cluster) == 0 && ty_process_descriptors(gateway) <= before);
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_sessions"), 0);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "connections_per_address"), 0);
}
END_TEST

START_TEST(clients_that_are_turned_away_leave_nothing_behind)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__CONNECTIONS=1"));
    ty_raw *only = ty_raw_guest(ty_raw_connect(cluster, NULL));
    pid_t gateway = ty_cluster_pid(cluster, "gateway-1");
    size_t before = ty_process_descriptors(gateway);
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "tcp");

    for (unsigned i = 0; i < 2000; i++) {
        ty_raw *raw = ty_raw_open(port, NULL);
        ck_assert_str_eq(ty_raw_await_end(raw), "TOO_MANY_CONNECTIONS");
        ty_raw_close(raw);
    }

    TY_AWAIT(ty_process_descriptors(gateway) <= before);
    ck_assert_int_eq(connections(cluster), 1);
    TY_EXPECT_OK(ty_raw_call(only, "role.List", "{}"));
}
END_TEST

START_TEST(a_kicked_client_that_never_hangs_up_is_closed)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *raw = ty_raw_connect(cluster, NULL);

    ty_buf_append(&raw->out, "no frame", 8);
    ty_raw_flush(raw);

    TY_AWAIT(connections(cluster) == 0);
    ck_assert_str_eq(ty_raw_await_end(raw), "BAD_FRAME");
}
END_TEST

START_TEST(out_of_descriptors_a_gateway_does_not_spin_and_accepts_again)
{
    enum {
        CROWD = 40,
        RETRY_MS = 100
    };
    ty_cluster *cluster = TY_CLUSTER(.options = TY_LIST("--threads", "1", "--unlimited"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    pid_t gateway = ty_cluster_pid(cluster, "gateway-1");
    rlim_t most = ty_process_descriptors(gateway) + CROWD / 4;
    ck_assert_int_eq(prlimit(gateway, RLIMIT_NOFILE, &(struct rlimit){most, most}, NULL), 0);
    uint64_t began_ms = ty_clock_ms();

    ty_raw *crowd[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tcp"), NULL);
    TY_AWAIT(ty_cluster_logged(cluster, "cannot accept on port"));
    for (int i = 0; i < 200; i++) /* each takes turns of the loop, in which a spinning gateway would try again */
        TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    for (size_t i = 0; i + 1 < CROWD; i++)
        ty_raw_close(crowd[i]);

    ty_raw_guest(ty_raw_hello(crowd[CROWD - 1]));
    int64_t failures = ty_cluster_refusals(cluster, "gateway-1", "descriptors");
    ck_assert_int_ge(failures, 1);
    ck_assert_int_le(failures, 2 * ((ty_clock_ms() - began_ms) / RETRY_MS + 1)); /* on two ports */
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

static void shout(ty_player *player)
{
    TY_EXPECT_OK(ty_player_call(player, "notes.Shout", "{'push_bytes': 50000}"));
}

START_TEST(a_client_that_pauses_within_its_queue_loses_nothing)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(WITH_NOTES));
    ty_raw *pausing = ty_raw_join(cluster, "Ann");
    ty_player *bob = ty_player_join(cluster, "Bob");

    for (int i = 0; i < 5; i++)
        shout(bob);

    for (int i = 0; i < 5; i++) {
        ty_raw_push(pausing, "notes.Faint");
        ty_raw_push(pausing, "notes.Loud");
    }
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "volatile_push"), 0);
}
END_TEST

START_TEST(a_client_that_stops_reading_is_dropped_unnoticed_and_may_resume)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(WITH_NOTES));
    ty_raw *deaf = ty_raw_join(cluster, "Ann");
    ty_player *bob = ty_player_join(cluster, "Bob");

    size_t shouts = 0;
    for (; ty_cluster_refusals(cluster, "gateway-1", "send_queue_bytes") == 0; shouts++) {
        ck_assert_uint_lt(shouts, 500); /* far more than the queue and the kernel hold */
        shout(bob);
    }

    ck_assert_int_gt(ty_cluster_refusals(cluster, "gateway-1", "volatile_push"), 0);
    TY_AWAIT(connections(cluster) == 1);
    TY_AWAIT(ty_player_seen(bob, "notes.Loud") == shouts && ty_player_seen(bob, "notes.Faint") == shouts);
    ck_assert_uint_eq(bob->interrupted, 0);
    ty_raw *back = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(ty_raw_resume(back, deaf));
    TY_EXPECT_OK(ty_raw_call(back, "echo.Echo", "{}"));
}
END_TEST

START_TEST(a_burst_of_broadcasts_reaches_every_healthy_client_whole)
{
    enum {
        PLAYERS = 4
    };
    enum {
        LINES = 2500
    }; /* more than a queue holds */
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2, .options = TY_LIST("--unlimited"));
    ty_player *players[PLAYERS];
    for (size_t i = 0; i < PLAYERS; i++) {
        players[i] = ty_player_guest(ty_player_connect(cluster, i % 2 ? "gateway-2" : "gateway-1"));
        ty_player_enter(players[i], ty_test_format("Role%zu", i));
    }

    for (unsigned line = 0; line < LINES; line++)
        ty_player_send(players[0], "chat.Say", "{'text': '%0480u'}", line);

    for (size_t i = 0; i < PLAYERS; i++) {
        ty_player_push(players[i], "chat.Said", LINES - 1);
        unsigned line = 0;
        for (const ty_answer *heard = players[i]->pushes; line < LINES; heard++)
            if (strcmp(heard->name, "chat.Said") == 0)
                ck_assert_uint_eq(ty_json_number(heard->body, "text"), line++);
        ck_assert_uint_eq(players[i]->interrupted, 0);
    }
}
END_TEST

/* Each client has a different number of frames before its end, so one ends in each turn of the gateway's loop, the
 * turn in which it forgets the world included. That holds on TCP, where all of it waits in the kernel. */
START_TEST(clients_may_hang_up_just_as_their_world_is_delisted)
{
    enum {
        CLIENTS = 300
    };
    ty_cluster *cluster =
        TY_CLUSTER(.worlds = TY_NONE, .options = TY_LIST("--threads", "1", "--unlimited"),
                   .settings = TY_LIST("TYR_LIMITS__FRAMES_PER_TURN=1", "TYR_WORLD__THREADS=1",
                                       "TYR_CLUSTER__LEASE_MS=60000", "TYR_CLUSTER__TIMEOUT_MS=60000"));
    ty_cluster_add(cluster, "world-8", NULL);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_links") == 2);
    ty_raw *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = ty_raw_enter(ty_raw_guest(ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp"))),
                                  ty_test_format("Role%zu", i));

    ty_cluster_signal(cluster, "world-8", SIGSTOP);
    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    ty_cluster_add(cluster, "world-9", TY_LIST("TYR_PROCESS__NAME=world-8"));
    TY_AWAIT(ty_cluster_is_ready(cluster, "world-9"));
    for (size_t i = 0; i < CLIENTS; i++) {
        for (size_t frames = 0; frames < i; frames++)
            ty_raw_queue(clients[i], "session.Ack", "{}");
        ty_raw_flush(clients[i]);
        shutdown(clients[i]->fd, SHUT_WR);
    }
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);

    TY_AWAIT(ty_cluster_logged(cluster, "world-8 is no longer listed") && connections(cluster) == 0);
    ty_cluster_signal(cluster, "world-8", SIGKILL);
    TY_EXPECT_OK(ty_player_call(ty_player_join(cluster, "Ann"), "echo.Echo", "{}"));
}
END_TEST

TY_SUITE("sockets", &clients_that_vanish_or_half_close_leave_nothing_behind,
         &clients_that_are_turned_away_leave_nothing_behind, &a_kicked_client_that_never_hangs_up_is_closed,
         &out_of_descriptors_a_gateway_does_not_spin_and_accepts_again,
         &a_client_that_pauses_within_its_queue_loses_nothing,
         &a_client_that_stops_reading_is_dropped_unnoticed_and_may_resume,
         &a_burst_of_broadcasts_reaches_every_healthy_client_whole,
         &clients_may_hang_up_just_as_their_world_is_delisted);
