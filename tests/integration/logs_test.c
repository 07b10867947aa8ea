/* The logs of running services, with their queues as in production. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUEUED "TYR_LOG__QUEUE_BYTES=65536"

static const char *in_folder(void)
{
    return ty_test_format("TYR_LOG__FOLDER=%s", ty_test_path("logs"));
}

static void await_line(const char *process, const char *part)
{
    TY_AWAIT_MSG(strstr(ty_test_read(ty_test_path(ty_test_format("logs/%s.log", process))), part), "%s never logged %s",
                 process, part);
}

START_TEST(one_player_is_followed_through_every_process)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST(QUEUED, in_folder(), "TYR_LOG__JSON=on", "TYR_LOG__CONSOLE=off"));
    ty_raw *ann = ty_raw_guest(ty_raw_connect(cluster, NULL)), *bob = ty_raw_join(cluster, "Bob");
    ty_operator_await_members(cluster, "gateway-1", 3);

    TY_ADMIN(cluster, "log-level", ty_test_format("user=%" PRIu64, ann->user));
    ty_raw_call(bob, "echo.Where", "{}");
    ty_raw_enter(ann, "Ann");
    ty_raw_call(ann, "echo.Echo", "{}");

    const char *user = ty_test_format("\"user\":\"%" PRIu64 "\",", ann->user);
    const char *role = ty_test_format("%s\"role\":\"%" PRIu64 "\",", user, ann->role);
    await_line("login-1", ty_test_format("%s\"module\":\"role\"", user));
    await_line("login-1", "\"message\":\"role.Create\",\"request\":3,\"text\":\"answered OK\"}\n");
    await_line("gateway-1", role);
    await_line("gateway-1", "\"request\":4,\"text\":\"entered from 127.0.0.1, in world-1\"}\n");
    await_line("world-1", ty_test_format("%s\"module\":\"echo\"", role));
    await_line("world-1", "\"message\":\"echo.Echo\",\"request\":5,");
    ck_assert_ptr_null(strstr(ty_test_read(ty_test_path("logs/world-1.log")), "echo.Where"));

    TY_ADMIN(cluster, "log-level", "level=debug", "--process", "world-1");
    ty_raw_call(bob, "echo.Where", "{}");
    await_line("world-1", "echo.Where");
    ty_cluster_stop(cluster);
    await_line("world-1", "\"text\":\"stopped\"");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "\"process\""), 0);
}
END_TEST

/* A pipe that nobody reads stands for the disk. */
START_TEST(a_stuck_disk_stops_no_player_and_no_last_words)
{
    ck_assert_int_eq(mkdir(ty_test_path("logs"), 0700), 0);
    ck_assert_int_eq(mkfifo(ty_test_path("logs/world-1.log"), 0600), 0);
    int unread = open(ty_test_path("logs/world-1.log"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ty_cluster *cluster = TY_GAME(.crashes = true, .options = TY_LIST("--unlimited"),
                                  .settings = TY_LIST(QUEUED, in_folder(), "TYR_LOG__LEVEL=DEBUG"));
    ty_raw *ann = ty_raw_join(cluster, "Ann");

    for (int i = 0; i < 2500; i++)
        TY_EXPECT_OK(ty_raw_call(ann, "echo.Echo", "{}"));
    ck_assert_int_gt(ty_cluster_refusals(cluster, "world-1", "log_queue_bytes"), 0);
    ty_cluster_replace(cluster, "world-1", SIGSEGV);

    ty_game_assert_log_order(cluster, TY_LIST("fault: SIGSEGV, outside any module", "  #0 "));
    ty_cluster_stop(cluster);
    close(unread);
}
END_TEST

START_TEST(an_error_at_start_up_reaches_the_console_and_the_file)
{
    const char *secret = ty_test_format("TYR_CLUSTER__SECRET_FILE=%s", ty_test_write("short.secret", "short"));
    const char *const *settings =
        TY_LIST(in_folder(), secret, "TYR_LOG__CONSOLE=off", "TYR_PROCESS__NAME=login-1", "TYR_LOGIN__ADMIN_PORT=0");

    TY_ASSERT_CONTAINS(ty_process_run(TY_LIST("tyr-login"), settings).err, "must have 16 to 4096 bytes");

    TY_ASSERT_CONTAINS(ty_test_read(ty_test_path("logs/login-1.log")),
                       "ERROR login-1: cannot start: the cluster secret");
    const char *nowhere = ty_test_format("TYR_LOG__FOLDER=%s", ty_test_path("short.secret/logs"));
    ty_outcome outcome = ty_process_run(TY_LIST("tyr-login"), TY_LIST(nowhere, "TYR_LOGIN__ADMIN_PORT=0"));
    TY_ASSERT_CONTAINS(outcome.err, "cannot open the log");
    ck_assert_int_eq(outcome.status, 2);
}
END_TEST

/* It warns when it cannot open a socket to look up the name of Redis. */
START_TEST(what_libevent_says_is_in_the_log)
{
    ty_cluster *cluster = TY_GAME(.logins = TY_NONE, .worlds = TY_NONE);
    const char *by_name =
        ty_test_format("TYR_CLUSTER__REDIS=redis://localhost:%u", ty_cluster_port(cluster, "redis", "redis"));
    pid_t login = ty_game_add(cluster, "login-1", TY_LIST(by_name))->pid;
    struct rlimit before;
    ck_assert_int_eq(prlimit(login, RLIMIT_NOFILE, NULL, &before), 0);

    ck_assert_int_eq(prlimit(login, RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}, NULL), 0);
    ty_cluster_redis(cluster, "CLIENT KILL TYPE normal");

    ty_game_await_log(cluster, "WARNING login-1: libevent: ");
    ck_assert_int_eq(prlimit(login, RLIMIT_NOFILE, &before, NULL), 0);
    TY_AWAIT(ty_cluster_is_ready(cluster, "login-1"));
}
END_TEST

TY_SUITE("logs", &what_libevent_says_is_in_the_log, &one_player_is_followed_through_every_process,
         &a_stuck_disk_stops_no_player_and_no_last_words, &an_error_at_start_up_reaches_the_console_and_the_file);
