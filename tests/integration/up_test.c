/* `tyr up` itself, as a user sees it: its exit status, its words and its listing. */
#include "tests/integration/process.h"
#include "tools/listing.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define UP "up", "--dir", "data", "--port", "0"

static ty_process *start_with(const char *const *arguments, const char *const *settings)
{
    const char *log = ty_test_path("up.log");
    return ty_process_start(
        &(ty_process_desc){.arguments = arguments, .settings = settings, .out_path = log, .err_path = log});
}

static ty_process *start(void)
{
    return start_with(TY_LIST(ty_test_built("bin/tyr"), UP), NULL);
}

static int stop(ty_process *up)
{
    ck_assert_int_eq(kill(up->pid, SIGTERM), 0);
    return ty_process_wait(up);
}

static bool environment_has(pid_t pid, const char *wanted)
{
    FILE *file = fopen(ty_test_format("/proc/%d/environ", pid), "re");
    ck_assert_ptr_nonnull(file);
    char *entry = NULL;
    size_t size_bytes = 0;
    bool found = false;
    while (!found && getdelim(&entry, &size_bytes, '\0', file) > 0)
        found = strcmp(entry, wanted) == 0;
    free(entry);
    fclose(file);
    return found;
}

static bool has_listing(void)
{
    return access(ty_test_path("data/" TY_LISTING_FILE), F_OK) == 0;
}

/* The first process of that kind, once the cluster is ready. */
static ty_listed_process listed(const char *kind)
{
    TY_AWAIT(has_listing());
    ty_listing listing;
    ty_error error;
    ck_assert_msg(ty_listing_read(&listing, ty_test_path("data"), &error) == TY_OK, "%s", error.message);
    const ty_listed_process *found = ty_listing_find(&listing, kind, 0);
    ck_assert_ptr_nonnull(found);
    ty_listed_process process = *found;
    ty_listing_release(&listing);
    return process;
}

static void freeze(pid_t pid)
{
    const char *path = ty_test_format("/proc/%d/status", pid);
    ck_assert_int_eq(kill(pid, SIGSTOP), 0);
    TY_AWAIT(strstr(ty_test_read(path), "(stopped)"));
}

static const char *const kinds[] = {"gateway", "login", "world", "redis"};

START_TEST(a_killed_process_comes_back_under_its_name_and_on_its_ports)
{
    ty_process *up = start();
    for (size_t i = 0; i < TY_COUNT(kinds); i++) {
        ty_listed_process old = listed(kinds[i]);
        ck_assert_int_eq(kill(old.pid, SIGKILL), 0);
        TY_AWAIT(listed(kinds[i]).pid != old.pid);
        ty_listed_process successor = listed(kinds[i]);
        ck_assert_str_eq(successor.name, old.name);
        for (size_t port = 0; port < old.port_count; port++)
            ck_assert_uint_eq(ty_listing_port(&successor, old.ports[port].name), old.ports[port].number);
    }
    ck_assert_int_eq(stop(up), 0);
    ck_assert(!has_listing());
}

START_TEST(a_frozen_process_holds_up_neither_a_restart_nor_the_stop)
{
    ty_process *up = start();
    pid_t frozen = listed("world").pid, killed = listed("login").pid;
    freeze(frozen);
    ck_assert_int_eq(kill(killed, SIGKILL), 0);
    TY_AWAIT(listed("login").pid != killed);
    ck_assert_int_eq(listed("world").pid, frozen);
    ck_assert_int_eq(stop(up), 0);
}

/* Its Redis runs under a shell, which notes the signal. */
START_TEST(only_a_frozen_process_is_woken_at_the_stop)
{
    const char *wrapper =
        ty_test_write("redis-server", "#!/bin/bash\n"
                                      "trap 'touch woken' CONT\n"
                                      "trap 'kill $!' TERM\n"
                                      "PATH=${PATH#*:} setpriv --pdeathsig KILL redis-server \"$@\" &\n"
                                      "while kill -0 $! 2>/dev/null; do wait; done\n"
                                      "touch stopped\n");
    ck_assert_int_eq(chmod(wrapper, 0700), 0);
    const char *path = ty_test_format("PATH=%s:%s", ty_test_path(""), getenv("PATH"));
    ty_process *up = start_with(TY_LIST(ty_test_built("bin/tyr"), UP), TY_LIST(path));
    freeze(listed("world").pid);

    ck_assert_int_eq(stop(up), 0);

    ck_assert_int_eq(access(ty_test_path("stopped"), F_OK), 0);
    ck_assert_int_ne(access(ty_test_path("woken"), F_OK), 0);
}

START_TEST(a_service_that_fails_while_stopping_fails_the_command)
{
    ty_process *up = start();
    pid_t world = listed("world").pid;
    freeze(world);
    ck_assert_int_eq(kill(world, SIGVTALRM), 0); /* fatal, and held back until the stop thaws it */
    ck_assert_int_eq(stop(up), 1);
    TY_ASSERT_CONTAINS(ty_test_read(ty_test_path("up.log")), "while the cluster stopped");
}

START_TEST(its_processes_die_with_it)
{
    ty_process *up = start();
    struct pollfd ends[TY_COUNT(kinds)];
    for (size_t i = 0; i < TY_COUNT(kinds); i++) {
        ends[i] = (struct pollfd){.fd = pidfd_open(listed(kinds[i]).pid, 0), .events = POLLIN};
        ck_assert_int_ge(ends[i].fd, 0);
    }
    ck_assert_int_eq(kill(up->pid, SIGKILL), 0);
    ck_assert_int_eq(ty_process_wait(up), 128 + SIGKILL);
    for (size_t i = 0; i < TY_COUNT(kinds); i++)
        ck_assert_msg(poll(&ends[i], 1, TY_PATIENCE_MS) == 1, "the %s lives on", kinds[i]);
    ck_assert(has_listing());
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "ledger", "verify", "--dir", "data").err, "no cluster is running");
}

START_TEST(a_second_command_leaves_a_running_cluster_alone)
{
    ty_process *up = start();
    TY_AWAIT(has_listing());
    ty_outcome refused = TY_RUN("tyr", UP);
    ck_assert_int_eq(refused.status, 1);
    TY_ASSERT_CONTAINS(refused.err, "another tyr up is running there");
    ck_assert(has_listing());
    ck_assert_int_eq(stop(up), 0);
}

START_TEST(options_win_over_the_environment_and_the_rest_of_it_passes)
{
    ty_process *up = start_with(TY_LIST(ty_test_built("bin/tyr"), UP, "--unlimited", "--debug"),
                                TY_LIST("TYR_LIMITS__MESSAGES_PER_SECOND=7", "TYR_LIMITS__NESTING=9"));
    pid_t world = listed("world").pid;
    ck_assert(environment_has(world, "TYR_LIMITS__NESTING=9"));
    ck_assert(environment_has(world, "TYR_LIMITS__MESSAGES_PER_SECOND=0"));
    ck_assert(!environment_has(world, "TYR_LIMITS__MESSAGES_PER_SECOND=7"));
    ck_assert(environment_has(world, "TYR_WORLD__THREADS=1"));
    ck_assert(environment_has(world, "TYR_LIMITS__HANG_MS=0"));
    ck_assert_int_eq(stop(up), 0);
}

START_TEST(it_leaves_the_store_of_the_settings_file_alone)
{
    ty_test_write("tyr.yaml", ty_test_format("cluster: {store: 'redis://127.0.0.1:%u'}\n", ty_process_reserve_port()));
    ty_process *up = start();
    ty_listed_process redis = listed("redis");
    ck_assert_str_eq(ty_test_read(ty_test_path("data/" TY_LISTING_STORE_FILE)),
                     ty_test_format("redis://127.0.0.1:%u\n", ty_listing_port(&redis, "redis")));
    ck_assert_int_eq(stop(up), 0);
}

START_TEST(bad_settings_are_named_before_anything_runs)
{
    ty_test_write("tyr.yaml", "gateway:\n  prot: 1\n");
    ty_outcome refused = TY_RUN("tyr", UP);
    ck_assert_int_eq(refused.status, 2);
    TY_ASSERT_CONTAINS(refused.err, "tyr.yaml:2: gateway.prot");
    ck_assert_int_ne(access(ty_test_path("data/redis.log"), F_OK), 0);
}

START_TEST(a_service_that_cannot_start_fails_the_command_in_its_own_words)
{
    ty_test_write("tyr.yaml", "world:\n  modules: [absent]\n");
    ty_outcome refused = TY_RUN("tyr", UP, "--logins", "0");
    ck_assert_int_eq(refused.status, 1);
    TY_ASSERT_CONTAINS(refused.err, "absent");
    TY_ASSERT_CONTAINS(refused.err, "so the cluster cannot start");
    ck_assert(!has_listing());
}

START_TEST(a_port_in_use_is_named)
{
    ty_process *up = start();
    ty_listed_process redis = listed("redis");
    int taken = ty_listing_port(&redis, "redis");
    const char *port = ty_test_format("%d", taken - 30); /* so that its Redis needs the same port */
    ty_outcome refused = TY_RUN("tyr", UP, "--dir", "other", "--port", port);
    ck_assert_int_eq(refused.status, 1);
    TY_ASSERT_CONTAINS(refused.err, ty_test_format("cannot use port %d", taken));
    ck_assert_int_eq(stop(up), 0);
}

TY_SUITE("tyr up", &a_killed_process_comes_back_under_its_name_and_on_its_ports,
         &a_frozen_process_holds_up_neither_a_restart_nor_the_stop, &only_a_frozen_process_is_woken_at_the_stop,
         &a_service_that_fails_while_stopping_fails_the_command, &its_processes_die_with_it,
         &a_second_command_leaves_a_running_cluster_alone, &options_win_over_the_environment_and_the_rest_of_it_passes,
         &it_leaves_the_store_of_the_settings_file_alone, &bad_settings_are_named_before_anything_runs,
         &a_service_that_cannot_start_fails_the_command_in_its_own_words, &a_port_in_use_is_named);
