#include "tests/integration/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void redirect(int to, const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0 || dup2(fd, to) != to)
        _exit(126);
}

static void forget_inherited_settings(void)
{
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "TYR_", strlen("TYR_")) != 0 || strstr(*entry, "TYR_TRANSPORT=") == *entry) {
            entry++;
            continue;
        }
        unsetenv(ty_test_format("%.*s", (int)strcspn(*entry, "="), *entry));
        entry = environ;
    }
}

static _Noreturn void become(const ty_process_desc *desc, const char *folder, pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || chdir(folder) != 0)
        _exit(126);
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, desc->out_path, O_WRONLY | O_CREAT | O_APPEND);
    redirect(STDERR_FILENO, desc->err_path, O_WRONLY | O_CREAT | O_APPEND);
    closefrom(STDERR_FILENO + 1);
    for (const char *const *setting = desc->settings; setting && *setting; setting++)
        putenv((char *)*setting);
    execvp(desc->arguments[0], (char *const *)desc->arguments);
    perror(desc->arguments[0]);
    _exit(127);
}

ty_process *ty_process_start(const ty_process_desc *desc)
{
    forget_inherited_settings();
    const char *folder = ty_test_path("");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become(desc, folder, parent);
    ck_assert_int_gt(pid, 0);
    return ty_test_keep(ty_heap_copy(&(ty_process){.pid = pid}, sizeof(ty_process)));
}

bool ty_process_has_ended(ty_process *process)
{
    int status;
    if (!process->ended && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->ended = true;
        process->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return process->ended;
}

int ty_process_wait(ty_process *process)
{
    TY_AWAIT(ty_process_has_ended(process));
    return process->status;
}

void ty_process_assert_sane(const char *output)
{
    const char *report = strstr(output, "Sanitizer");
    report = report ? report : strstr(output, "runtime error:");
    ck_assert_msg(!report, "a sanitizer reported: %.1500s", report);
}

ty_outcome ty_process_run(const char *const *arguments, const char *const *settings)
{
    static unsigned runs;
    const char *words[32] = {ty_test_built(ty_test_format("bin/%s", arguments[0]))};
    for (size_t i = 1; arguments[i]; i++) {
        ck_assert_uint_lt(i + 1, TY_COUNT(words));
        words[i] = arguments[i];
    }
    runs++;
    ty_process_desc desc = {words, settings, ty_test_path(ty_test_format("run-%u-out.log", runs)),
                            ty_test_path(ty_test_format("run-%u-err.log", runs))};
    int status = ty_process_wait(ty_process_start(&desc));
    ty_outcome outcome = {status, ty_test_read(desc.out_path), ty_test_read(desc.err_path)};
    ty_process_assert_sane(outcome.err);
    return outcome;
}

size_t ty_process_descriptors(pid_t pid)
{
    glob_t found;
    ck_assert_int_eq(glob(ty_test_format("/proc/%d/fd/*", pid), GLOB_NOSORT, NULL, &found), 0);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[32] = "";
        count += readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 && !strstr(target, "[io_uring]");
    }
    globfree(&found);
    return count;
}

/* A socket that is bound but does not listen shares its port with a listener if both have SO_REUSEADDR. */
uint16_t ty_process_reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    return ntohs(address.sin_port);
}
