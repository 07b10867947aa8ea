#include "tests/chaos/cluster.h"

#include "base/buf.h"
#include "base/clock.h"
#include "base/install.h"
#include "base/log.h"
#include "base/memory.h"
#include "tests/chaos/accounts.h"
#include "tests/chaos/postgres.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CROWDS = 2,
    LOOK_AGAIN_US = 2000,
    LINE_BYTES = 8192,
    REST_WITHIN_MS = 10000,
};

static const struct {
    const char *scenario, *count;
} crowds[CROWDS] = {{"books", "8"}, {"rush", "24"}};

/* There is one cluster, which a failure anywhere must be able to stop. */
static struct {
    char *tyr, *dir, *journals[CROWDS];
    FILE *log_reader;
    int log, console; /* standard error is the log, but for a failure */
    pid_t up, bots[CROWDS], reload;
    ty_buf allowed_ends; /* in the words of `tyr up`, one to a line */
} cluster = {.console = STDERR_FILENO};

static void stop_child(pid_t child, int signal_number)
{
    if (child && kill(child, signal_number) == 0)
        waitpid(child, NULL, 0);
}

void ty_chaos_fail(const char *format, ...)
{
    ty_error error;
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&error, TY_ABORTED, format, arguments);
    va_end(arguments);
    dprintf(cluster.console, "chaos: FAILED: %s\n", error.message);
    for (size_t i = 0; i < CROWDS; i++)
        stop_child(cluster.bots[i], SIGKILL);
    stop_child(cluster.reload, SIGKILL);
    stop_child(cluster.up, SIGTERM);
    ty_chaos_postgres_stop(false);
    if (cluster.log_reader)
        dprintf(cluster.console, "chaos: the data and the log are kept in %s\n", cluster.dir);
    exit(EXIT_FAILURE);
}

pid_t ty_chaos_spawn(const char *const *argv, int output, int errors)
{
    fflush(stdout);
    pid_t child = fork();
    if (child < 0)
        ty_chaos_fail("fork: %s", strerror(errno));
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvp(argv[0], (char *const *)argv);
    dprintf(cluster.console, "chaos: cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(EXIT_FAILURE);
}

void ty_chaos_remove(const char *dir)
{
    waitpid(ty_chaos_spawn((const char *[]){"rm", "-r", dir, NULL}, STDOUT_FILENO, STDERR_FILENO), NULL, 0);
}

/* Sets `*child` to 0 once it has ended. */
static bool ends_well(pid_t *child, const char *name)
{
    int status;
    for (uint64_t start_ms = ty_clock_ms(); waitpid(*child, &status, WNOHANG) <= 0; usleep(LOOK_AGAIN_US)) {
        if (ty_clock_ms() - start_ms > TY_CHAOS_PATIENCE_MS)
            ty_chaos_fail("%s does not end", name);
    }
    *child = 0;
    return status == 0;
}

static void judge_line(const char *line)
{
    const char *process = strstr(line, "(pid "), *end = strstr(line, "; starting it again");
    const ty_buf *allowed = &cluster.allowed_ends;
    if (process && end && !memmem(ty_buf_bytes(allowed), ty_buf_size(allowed), process, (size_t)(end + 1 - process)))
        ty_chaos_fail("a process ended as it was not told to: %s", line);
    if (strstr(line, "tyr bot: "))
        ty_chaos_fail("%s", line);
}

static void read_log(void)
{
    char line[LINE_BYTES];
    for (clearerr(cluster.log_reader); fgets(line, sizeof line, cluster.log_reader);) {
        size_t length = strcspn(line, "\n");
        if (feof(cluster.log_reader)) { /* the rest is being written */
            fseek(cluster.log_reader, -(long)length, SEEK_CUR);
            return;
        }
        line[length] = '\0';
        judge_line(line);
    }
}

static void expect_running(pid_t *child, const char *name)
{
    if (!*child || waitpid(*child, NULL, WNOHANG) == 0)
        return;
    *child = 0;
    ty_chaos_fail("%s has ended", name);
}

void ty_cluster_watch(void)
{
    read_log();
    ty_chaos_postgres_watch();
    expect_running(&cluster.up, "tyr up");
    for (size_t i = 0; i < CROWDS; i++)
        expect_running(&cluster.bots[i], "tyr bot");
}

static void open_folder(void)
{
    /* Beside the build, as /tmp may be in memory, where a sync takes no time. */
    cluster.dir = ty_install_path("chaos/run-XXXXXX");
    if (!mkdtemp(cluster.dir))
        ty_chaos_fail("cannot make %s: %s", cluster.dir, strerror(errno));
    char *path = ty_heap_format("%s/log", cluster.dir);
    cluster.log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    cluster.log_reader = fopen(path, "re");
    if (cluster.log < 0 || !cluster.log_reader)
        ty_chaos_fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    cluster.console = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(cluster.log, STDERR_FILENO);
    ty_log_configure("chaos", TY_LOG_INFO);
}

static void wait_until_listed(void)
{
    ty_listing listing;
    ty_error error;
    /* `tyr up` has a limit of its own for this. */
    for (; ty_listing_read(&listing, cluster.dir, &error) != TY_OK; usleep(LOOK_AGAIN_US))
        ty_cluster_watch();
    ty_listing_release(&listing);
}

void ty_cluster_start(uint32_t seed, bool with_postgres)
{
    open_folder();
    const char *store = with_postgres ? ty_chaos_postgres_start() : NULL;
    cluster.tyr = ty_install_path("bin/tyr");
    char *settings = ty_install_path("chaos/tyr.yaml");
    char *each = ty_heap_format("%d", TY_CHAOS_EACH), *seed_text = ty_heap_format("%u", seed);
    cluster.up = ty_chaos_spawn((const char *[]){cluster.tyr, "up", "--dir", cluster.dir, "--config", settings,
                                                 "--port", "0", "--gateways", each, "--logins", each, "--worlds", each,
                                                 store ? "--store" : NULL, store, NULL},
                                cluster.log, cluster.log);
    wait_until_listed();
    for (size_t i = 0; i < CROWDS; i++) {
        cluster.journals[i] = ty_heap_format("%s/%s.journal", cluster.dir, crowds[i].scenario);
        cluster.bots[i] = ty_chaos_spawn((const char *[]){cluster.tyr, "bot", "--dir", cluster.dir, "--scenario",
                                                          crowds[i].scenario, "--count", crowds[i].count, "--seed",
                                                          seed_text, "--journal", cluster.journals[i], NULL},
                                         STDOUT_FILENO, cluster.log);
    }
    free(settings);
    free(each);
    free(seed_text);
}

static void verify_ledger(int output)
{
    pid_t verifier = ty_chaos_spawn((const char *[]){cluster.tyr, "ledger", "verify", "--dir", cluster.dir, NULL},
                                    output, cluster.console);
    if (!ends_well(&verifier, "tyr ledger verify"))
        ty_chaos_fail("tyr ledger verify did not pass");
}

void ty_cluster_verify_ledger(void)
{
    verify_ledger(cluster.log);
}

static void finish_child(pid_t *child, const char *name)
{
    kill(*child, SIGTERM);
    bool passed = ends_well(child, name);
    read_log();
    if (!passed)
        ty_chaos_fail("%s failed as it stopped", name);
}

bool ty_cluster_try_reload(void)
{
    int status;
    if (!cluster.reload) {
        TY_INFO("reload");
        cluster.reload = ty_chaos_spawn((const char *[]){cluster.tyr, "reload", "--dir", cluster.dir, NULL},
                                        cluster.log, cluster.log);
    }
    if (waitpid(cluster.reload, &status, WNOHANG) <= 0)
        return false;
    cluster.reload = 0;
    return status == 0;
}

static ty_status save_ledger_output(const char *task, const char *path, ty_error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        ty_chaos_fail("cannot write %s: %s", path, strerror(errno));
    pid_t reader = ty_chaos_spawn((const char *[]){cluster.tyr, "ledger", task, "--dir", cluster.dir, "--json", NULL},
                                  file, cluster.log);
    close(file);
    if (!ends_well(&reader, "tyr ledger"))
        return ty_fail(error, TY_DATA_LOSS, "tyr ledger %s says that entities are not in order", task);
    return TY_OK;
}

static ty_status read_accounts(const ty_accounts *files, ty_error *error)
{
    TY_TRY(save_ledger_output("total", files->totals, error));
    TY_TRY(save_ledger_output("show", files->ledger, error));
    return ty_accounts_check(files, error);
}

/* For a while after the last player, parcels still arrive and unclaimed mail goes back, and a reading may miss an item
 * on its way or meet it twice. What is lost or doubled stays so. */
static void check_accounts(void)
{
    char *ledger = ty_heap_format("%s/ledger", cluster.dir), *totals = ty_heap_format("%s/totals", cluster.dir);
    ty_accounts files = {{cluster.journals[0], cluster.journals[1]}, ledger, totals};
    ty_error error;
    for (uint64_t start_ms = ty_clock_ms(), read_ms = start_ms; read_accounts(&files, &error) != TY_OK;
         read_ms = ty_clock_ms()) {
        ty_cluster_watch();
        if (read_ms - start_ms > REST_WITHIN_MS)
            ty_chaos_fail("%s", error.message);
    }
    free(ledger);
    free(totals);
}

void ty_cluster_finish(void)
{
    for (size_t i = 0; i < CROWDS; i++)
        finish_child(&cluster.bots[i], "tyr bot");
    check_accounts();
    verify_ledger(STDOUT_FILENO);
    finish_child(&cluster.up, "tyr up");
    dup2(cluster.console, STDERR_FILENO);
    ty_chaos_postgres_stop(true);
    ty_chaos_remove(cluster.dir);
}

ty_listed_process ty_cluster_process(const char *kind, size_t index)
{
    if (strcmp(kind, "postgres") == 0)
        return ty_chaos_postgres_process();
    ty_listing listing;
    ty_error error;
    if (ty_listing_read(&listing, cluster.dir, &error) != TY_OK)
        ty_chaos_fail("%s", error.message);
    const ty_listed_process *found = ty_listing_find(&listing, kind, index);
    TY_ASSERT(found);
    ty_listed_process process = *found;
    ty_listing_release(&listing);
    return process;
}

char *ty_cluster_ca_file(void)
{
    return ty_listing_ca_file(cluster.dir);
}

void ty_cluster_signal(const ty_listed_process *process, int signal_number)
{
    if (signal_number == SIGKILL)
        ty_buf_printf(&cluster.allowed_ends, "(pid %d) was ended by signal %d (%s);\n", process->pid, SIGKILL,
                      strsignal(SIGKILL));
    else if (signal_number == SIGTERM)
        ty_buf_printf(&cluster.allowed_ends, "(pid %d) exited with status 0;\n", process->pid);
    TY_INFO("SIG%s to %s (pid %d)", sigabbrev_np(signal_number), process->name, process->pid);
    if (strcmp(process->kind, "postgres") == 0)
        ty_chaos_postgres_signal(signal_number);
    else if (kill(process->pid, signal_number) != 0)
        ty_chaos_fail("cannot signal %s (pid %d): %s", process->name, process->pid, strerror(errno));
}
