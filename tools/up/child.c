#include "tools/up/child.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UDP_HOLDING_ADDRESS = INADDR_LOOPBACK + 253,
};

void ty_words_add(ty_words *words, const char *word)
{
    words->words = ty_heap_resize(words->words, words->count + 2, sizeof *words->words);
    words->words[words->count++] = (char *)word;
    words->words[words->count] = NULL;
}

static int allow_reuse(int fd)
{
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
}

/* A socket that is bound but does not listen shares its port with a listener if both have SO_REUSEADDR. A free port
 * is picked before the option is set, or it could be one that another cluster holds in the same way. A given port is
 * bound after, or the closed connections of the last run would be in the way. */
static bool hold_port(int fd, uint16_t *number)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*number), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    if ((*number && allow_reuse(fd) != 0) || bind(fd, (struct sockaddr *)&address, size) != 0 || allow_reuse(fd) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return false;
    *number = ntohs(address.sin_port);
    return true;
}

static bool bind_udp(int fd, in_addr_t host, uint16_t *number)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(*number), .sin_addr.s_addr = htonl(host)};
    socklen_t size = sizeof address;
    if (bind(fd, (struct sockaddr *)&address, size) != 0 || getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return false;
    *number = ntohs(address.sin_port);
    return true;
}

/* A UDP socket that shared the port would take the datagrams. On another address it takes none, and still keeps the
 * system from giving the port to a client while the gateway is down. A free port is picked on all addresses first, or
 * it could be one that a client has on the gateway's. */
static bool hold_udp_port(int fd, uint16_t *number)
{
    int picker = *number ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (picker >= 0) {
        bind_udp(picker, INADDR_ANY, number);
        close(picker);
    }
    return *number && bind_udp(fd, UDP_HOLDING_ADDRESS, number);
}

ty_status ty_child_reserve(ty_child *child, const char *port_name, uint16_t number, ty_error *error)
{
    ty_listed_process *listed = &child->listed;
    TY_ASSERT(listed->port_count < TY_LISTED_PORTS);
    bool is_udp = strcmp(port_name, "udp") == 0;
    int fd = socket(AF_INET, (is_udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0);
    if (fd < 0 || !(is_udp ? hold_udp_port : hold_port)(fd, &number)) {
        ty_fail(error, TY_UNAVAILABLE, "cannot use port %u as the %s port of %s: %s%s", number, port_name, listed->name,
                strerror(errno), number ? "; choose other ports with --port, or free ones with --port 0" : "");
        if (fd >= 0)
            close(fd);
        return error->status;
    }
    child->reservations[listed->port_count] = fd;
    ty_listed_port *port = &listed->ports[listed->port_count++];
    snprintf(port->name, sizeof port->name, "%s", port_name);
    port->number = number;
    return TY_OK;
}

static bool redirect(int to, const char *path, int flags)
{
    int fd = open(path, flags, 0600);
    return fd >= 0 && dup2(fd, to) == to && (fd == to || close(fd) == 0);
}

/* Returns only on failure, with errno set. */
static void become(const ty_child *child, pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return;
    /* Ctrl-C must reach the supervisor alone, or Redis would stop before the worlds have saved. */
    if (setsid() < 0 || !redirect(STDIN_FILENO, "/dev/null", O_RDONLY))
        return;
    if (child->output_path && !redirect(STDOUT_FILENO, child->output_path, O_WRONLY | O_CREAT | O_APPEND))
        return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(child->arguments.words[0], child->arguments.words,
            child->environment.words ? child->environment.words : environ);
}

/* The pipe closes unwritten when exec succeeds, and otherwise carries the reason. Returns an errno value. */
static int spawn(ty_child *child)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        become(child, parent);
        int reason = errno;
        _exit(write(report[1], &reason, sizeof reason) < 0 ? 126 : 127);
    }
    int failure = pid < 0 ? errno : 0;
    close(report[1]);
    if (pid > 0 && read(report[0], &failure, sizeof failure) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    child->pid = failure ? 0 : pid;
    return failure;
}

ty_status ty_child_start(ty_child *child, ty_error *error)
{
    struct stat output;
    child->output_start = child->output_path && stat(child->output_path, &output) == 0 ? output.st_size : 0;
    int failure = spawn(child);
    if (failure)
        return ty_fail(error, TY_UNAVAILABLE, "cannot run %s: %s%s", child->arguments.words[0], strerror(failure),
                       failure == ENOENT ? "; is it installed?" : "");
    return TY_OK;
}

void ty_child_show_output(const ty_child *child)
{
    FILE *output = child->output_path ? fopen(child->output_path, "re") : NULL;
    if (!output)
        return;
    char line[1024];
    if (fseeko(output, child->output_start, SEEK_SET) == 0) {
        while (fgets(line, sizeof line, output))
            fprintf(stderr, "%s: %s", child->listed.name, line);
    }
    fclose(output);
}

void ty_child_release(ty_child *child)
{
    for (size_t i = 0; i < child->listed.port_count; i++)
        close(child->reservations[i]);
    free(child->arguments.words);
    free(child->environment.words);
}
