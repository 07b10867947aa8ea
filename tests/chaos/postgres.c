#include "tests/chaos/postgres.h"

#include "base/clock.h"
#include "base/install.h"
#include "base/memory.h"
#include "tests/chaos/cluster.h"

#include <arpa/inet.h>
#include <errno.h>
#include <postgresql/libpq-fe.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_AGAIN_US = 10000,
    PING_AGAIN_MS = 100, /* each ping is a new process of the server's, which takes time from its recovery */
};

/* Not beside the build, which the server's user may not reach, nor in /tmp, which may be in memory. */
static struct {
    char dir[32], port[8], url[80];
    pid_t pid, listed_pid;
    uint64_t ping_ms;
    bool may_end;
} server = {.dir = "/var/tmp/tyr-chaos-XXXXXX"};

static void launch(void)
{
    char *script = ty_install_path("chaos/postgres.sh");
    server.pid = ty_chaos_spawn((const char *[]){script, server.dir, server.port, NULL}, STDOUT_FILENO, STDERR_FILENO);
    free(script);
}

/* The socket stays bound, so that nobody else is given the port while the server is down. */
static unsigned reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        ty_chaos_fail("no port for PostgreSQL: %s", strerror(errno));
    return ntohs(address.sin_port);
}

const char *ty_chaos_postgres_start(void)
{
    if (!mkdtemp(server.dir))
        ty_chaos_fail("cannot make %s: %s", server.dir, strerror(errno));
    snprintf(server.port, sizeof server.port, "%u", reserve_port());
    snprintf(server.url, sizeof server.url, "postgres://tyr@" TY_LISTING_HOST ":%s/postgres", server.port);
    for (launch(); !server.listed_pid; usleep(LOOK_AGAIN_US))
        ty_chaos_postgres_watch();
    return server.url;
}

/* A successor ends again at once while a killed process of the old server is still on its way out. */
void ty_chaos_postgres_watch(void)
{
    if (server.pid && waitpid(server.pid, NULL, WNOHANG) == server.pid) {
        server.pid = 0;
        if (!server.may_end)
            ty_chaos_fail("PostgreSQL has ended");
        launch();
    }
    if (!server.pid || server.pid == server.listed_pid || ty_clock_ms() < server.ping_ms)
        return;
    PGPing answer = PQping(server.url);
    server.ping_ms = ty_clock_ms() + PING_AGAIN_MS;
    if (answer == PQPING_OK) {
        server.listed_pid = server.pid;
        server.may_end = false;
    }
}

ty_listed_process ty_chaos_postgres_process(void)
{
    return (ty_listed_process){"postgres", "postgres", server.listed_pid};
}

/* Each child is a session of its own, so there is no group to signal. */
static void signal_children(int signal_number)
{
    char path[64], *list = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", server.pid, server.pid);
    FILE *file = fopen(path, "re");
    if (!file)
        ty_chaos_fail("cannot read %s: %s", path, strerror(errno));
    char *rest = getline(&list, &(size_t){0}, file) > 0 ? list : "";
    for (long child; (child = strtol(rest, &rest, 10)) > 0;)
        kill((pid_t)child, signal_number);
    free(list);
    fclose(file);
}

void ty_chaos_postgres_signal(int signal_number)
{
    server.may_end |= signal_number == SIGKILL || signal_number == SIGTERM;
    if (signal_number != SIGTERM) {
        kill(server.pid, SIGSTOP); /* so that it starts no more of them */
        waitid(P_PID, (id_t)server.pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
        signal_children(signal_number);
    }
    kill(server.pid, signal_number == SIGTERM ? SIGINT : signal_number);
}

void ty_chaos_postgres_stop(bool passed)
{
    if (!*server.url)
        return;
    if (server.pid) {
        ty_chaos_postgres_signal(SIGCONT);
        kill(server.pid, SIGQUIT);
        waitpid(server.pid, NULL, 0);
    }
    server.pid = 0;
    if (passed)
        ty_chaos_remove(server.dir);
    else
        printf("chaos: PostgreSQL's data is kept in %s\n", server.dir);
}
