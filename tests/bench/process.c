#include "tests/bench/process.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_NAME = 2,
    STAT_CHILD_USER_TICKS = 16,
    STAT_CHILD_SYSTEM_TICKS = 17,
    STAT_RESIDENT_PAGES = 24,
};

static size_t server_core, own_core;
static bool pinned;

void ty_bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("tyr-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static void move_to(size_t core)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        ty_bench_fail("cannot move to core %zu: %s", core, strerror(errno));
}

void ty_bench_pin(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        ty_bench_fail("two cores are needed: one for the servers, and one for the generator");
    while (!CPU_ISSET(server_core, &allowed))
        server_core++;
    own_core = server_core + 1;
    while (!CPU_ISSET(own_core, &allowed))
        own_core++;
    move_to(own_core);
    pinned = true;
}

pid_t ty_bench_fork(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        ty_bench_fail("fork: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (pinned)
            move_to(server_core);
    }
    return child;
}

static _Noreturn void become(const char *dir, const char *const *argv, const char *const *settings)
{
    int log = chdir(dir) == 0 ? open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (log < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        ty_bench_fail("cannot write %s/log: %s", dir, strerror(errno));
    for (; settings && *settings; settings++)
        putenv((char *)*settings);
    execvp(argv[0], (char *const *)argv);
    /* Debian keeps haproxy outside an ordinary user's PATH. */
    execv(ty_heap_format("/usr/sbin/%s", argv[0]), (char *const *)argv);
    ty_bench_fail("cannot run %s; is it installed?", argv[0]);
}

pid_t ty_bench_spawn(const char *dir, const char *const *argv, const char *const *settings)
{
    pid_t child = ty_bench_fork();
    if (child == 0)
        become(dir, argv, settings);
    return child;
}

pid_t ty_bench_spawn_generator(const char *dir, const char *const *argv)
{
    pid_t child = ty_bench_fork();
    if (child == 0) {
        move_to(own_core);
        become(dir, argv, NULL);
    }
    return child;
}

bool ty_bench_stop(pid_t child)
{
    int status = -1;
    kill(child, SIGTERM);
    waitpid(child, &status, 0);
    return status == 0;
}

static uint64_t read_stat(pid_t pid, int field)
{
    char path[32], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    const char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    for (int passed = STAT_NAME; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    if (!at)
        ty_bench_fail("server process %d has ended", pid);
    fclose(file);
    return strtoull(at, NULL, 10);
}

/* 0 if it has ended. */
static uint64_t own_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
}

uint64_t ty_bench_children_cpu_ns(pid_t pid)
{
    char path[64], *list = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    FILE *file = fopen(path, "re");
    if (!file)
        ty_bench_fail("cannot read %s: %s", path, strerror(errno));
    uint64_t total_ns = 0;
    char *rest = getline(&list, &(size_t){0}, file) > 0 ? list : "";
    for (long child; (child = strtol(rest, &rest, 10)) > 0;)
        total_ns += own_cpu_ns((pid_t)child);
    free(list);
    fclose(file);
    return total_ns;
}

uint64_t ty_bench_cpu_ns(pid_t pid)
{
    uint64_t own_ns = own_cpu_ns(pid);
    /* Redis rewrites its append-only file in a child. */
    uint64_t child_ticks = read_stat(pid, STAT_CHILD_USER_TICKS) + read_stat(pid, STAT_CHILD_SYSTEM_TICKS);
    return own_ns + child_ticks * (1000000000U / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t ty_bench_resident_bytes(pid_t pid)
{
    return read_stat(pid, STAT_RESIDENT_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}
