/* How load is spread over a gateway's threads, and bounded on its links. */
#include "tests/integration/game.h"

#include <glob.h>

enum {
    THREADS = 3,
    CLIENTS = 30,
    TALKERS = 40,
    LINE_BYTES = 200000,
    WINDOW = 256,
};

#define MESSAGES_IN "tyr_gateway_messages_total{direction=\"in\"}"
#define SMALL_LINKS \
    "TYR_LIMITS__LINK_QUEUE_BYTES=2097152", "TYR_LIMITS__MESSAGE_TO_CLIENT_BYTES=262144", "TYR_WORLD__THREADS=1"

/* How many descriptors each of the process's loops watches. The kernel lists them. */
static void count_watched(pid_t pid, size_t counts[THREADS])
{
    glob_t files;
    size_t loops = 0;
    ck_assert_int_eq(glob(ty_test_format("/proc/%d/fdinfo/*", pid), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        size_t watched = ty_test_count(ty_test_read(files.gl_pathv[i]), "tfd:");
        if (watched && loops < THREADS)
            counts[loops++] = watched;
    }
    globfree(&files);
    ck_assert_uint_eq(loops, THREADS);
}

static bool each_loop_has_gained(pid_t pid, const size_t before[THREADS], size_t sockets)
{
    size_t now[THREADS] = {0};
    count_watched(pid, now);
    bool even = true;
    for (size_t i = 0; i < THREADS; i++)
        even &= now[i] - before[i] + 1 - sockets <= 2; /* the admin port's connections come and go */
    return even;
}

START_TEST(a_new_socket_goes_to_the_thread_with_the_fewest)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_GATEWAY__THREADS=3"));
    pid_t gateway = ty_cluster_pid(cluster, "gateway-1");
    size_t before[THREADS] = {0};
    count_watched(gateway, before);
    ty_raw *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp"));
    for (size_t i = 0; i < CLIENTS; i += THREADS)
        ty_raw_close(clients[i]);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections") == 20);

    for (size_t i = 0; i < 10; i++)
        ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp"));

    TY_AWAIT(each_loop_has_gained(gateway, before, 10));
}

START_TEST(a_world_that_does_not_read_slows_its_clients_and_loses_nothing)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST(SMALL_LINKS));
    ty_player *talkers[TALKERS];
    for (size_t i = 0; i < TALKERS; i++)
        talkers[i] = ty_player_join(cluster, ty_test_format("Talker%zu", i));
    const char *line = ty_test_repeat("x", LINE_BYTES);
    size_t tickets[TALKERS][2];
    TY_EXPECT_OK(ty_player_call(talkers[0], "echo.Echo", "{'text': '%.130000s'}", line)); /* nearly a sixteenth */
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "link_congestion"), 0);

    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    for (size_t i = 0; i < TALKERS; i++)
        for (size_t k = 0; k < 2; k++)
            tickets[i][k] = ty_player_send(talkers[i], "echo.Echo", "{'text': '%s'}", line);
    TY_AWAIT(ty_cluster_refusals(cluster, "gateway-1", "link_congestion"));
    ty_cluster_signal(cluster, "world-1", SIGCONT);

    for (size_t i = 0; i < TALKERS; i++)
        for (size_t k = 0; k < 2; k++)
            ck_assert_uint_eq(strlen(ty_json_text(TY_EXPECT_OK(ty_player_reply(talkers[i], tickets[i][k])), "text")),
                              LINE_BYTES);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "link_queue_bytes"), 0);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "link_queue_bytes"), 0);
}

START_TEST(a_gateway_that_does_not_read_loses_its_link_and_harms_no_other)
{
    ty_cluster *cluster = TY_GAME(.gateways = 2, .settings = TY_LIST(SMALL_LINKS));
    ty_raw_join(cluster, "Ann");
    ty_player *bob = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-2")), "Bob");
    TY_EXPECT_OK(ty_player_call(bob, "notes.Pin", "{'text': '%s'}", ty_test_repeat("x", LINE_BYTES)));

    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    int pins = 0;
    TY_AWAIT(ty_player_call(bob, "notes.Pin", "{}").status == TY_OK && ++pins &&
             ty_cluster_refusals(cluster, "world-1", "link_queue_bytes") == 1);
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);

    ck_assert_int_ge(pins, 2097152 / LINE_BYTES);
    ck_assert_uint_eq(bob->opened, 1);
    TY_EXPECT_OK(ty_player_call(bob, "echo.Echo", "{}"));
}

START_TEST(a_world_with_a_backlog_answers_before_it_has_worked_through_all_of_it)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__MODULES=[stage]", "TYR_WORLD__THREADS=1"));
    ty_raw *ann = ty_raw_join(cluster, "Ann"), *bob = ty_raw_join(cluster, "Bob");
    int64_t before = ty_cluster_metric(cluster, "gateway-1", MESSAGES_IN);
    uint32_t first = ann->number + 1;

    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    for (int i = 0; i < WINDOW; i++)
        ty_raw_queue(ann, "stage.Work", "{'durationUs': 500}");
    ty_raw_flush(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", MESSAGES_IN) == before + WINDOW);
    ty_raw_queue(bob, "stage.Work", "{'durationUs': %u}", UINT32_MAX);
    ty_raw_flush(bob);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", MESSAGES_IN) == before + WINDOW + 1);
    ty_cluster_signal(cluster, "world-1", SIGCONT);

    TY_EXPECT_OK(ty_raw_reply(ann, first));
    ty_cluster_replace(cluster, "world-1", SIGKILL);
}

TY_SUITE("load", &a_new_socket_goes_to_the_thread_with_the_fewest,
         &a_world_that_does_not_read_slows_its_clients_and_loses_nothing,
         &a_gateway_that_does_not_read_loses_its_link_and_harms_no_other,
         &a_world_with_a_backlog_answers_before_it_has_worked_through_all_of_it);
