/* `tyr tables`: its options. The services do the reading; see runtime/tables_report.h. */
#include "base/arguments.h"
#include "base/install.h"
#include "base/memory.h"
#include "runtime/tables_report.h"
#include "tools/backends.h"
#include "tools/command.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: tyr tables check [OPTION]... [FILE]   read the tables as the services do at start-up\n"
    "       tyr tables dump [OPTION]... [FILE]    print one table's rows, as one JSON object on each line\n"
    "\n"
    "  --table NAME     the table to print, or that FILE stands in for\n"
    "  --config FILE    the settings (default: ./tyr.yaml if there is one, else the demo's)\n"
    "  --encoding NAME  in place of tables.encoding, such as GBK or UTF-16\n";

static const struct option known_options[] = {
    {"table", required_argument, NULL, 't'},
    {"config", required_argument, NULL, 'c'},
    {"encoding", required_argument, NULL, 'e'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct task {
    char *verb, *config, *table, *file;
    bool dumps;
} task;

static ty_status read_options(task *asked, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;) {
        if (letter == 't')
            asked->table = optarg;
        else if (letter == 'c')
            asked->config = optarg;
        else if (letter == 'e')
            setenv("TYR_TABLES__ENCODING", optarg, true);
        else
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
    }
    asked->verb = optind < argc ? argv[optind++] : "";
    asked->file = optind < argc ? argv[optind++] : NULL;
    asked->dumps = strcmp(asked->verb, "dump") == 0;
    if (!asked->dumps && strcmp(asked->verb, "check") != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say either check or dump; see tyr tables --help");
    if (optind < argc)
        return ty_fail(error, TY_INVALID_ARGUMENT, "'%s' is a second file, and it takes one", argv[optind]);
    if (!asked->table && (asked->dumps || asked->file))
        return ty_fail(error, TY_INVALID_ARGUMENT, "say which table, as in: --table items");
    return TY_OK;
}

/* The service prints its report, or what is wrong. */
static ty_status ask(const ty_backend_program *program, const task *asked, bool *found, ty_error *error)
{
    char *path = program->path;
    ty_backends_choose(program);
    char *arguments[] = {path, TY_TABLES_REPORT_OPTION, asked->verb, asked->config, asked->table, asked->file, NULL};
    pid_t pid;
    int status = -1, failure = posix_spawn(&pid, path, NULL, NULL, arguments, environ);
    if (failure)
        return ty_fail(error, TY_UNAVAILABLE, "cannot run %s: %s", path, strerror(failure));
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
        raise(SIGPIPE);
    if (WIFSIGNALED(status))
        return ty_fail(error, TY_ABORTED, "%s ended: %s", path, strsignal(WTERMSIG(status)));
    *found |= status == 0;
    if (status != 0 && WEXITSTATUS(status) != TY_TABLES_NOT_HERE)
        return ty_fail(error, TY_ABORTED, "the service %s could not read its tables", program->name);
    return TY_OK;
}

static ty_status run(task *asked, ty_arena *arena, int argc, char **argv, ty_error *error)
{
    TY_TRY(read_options(asked, argc, argv, error));
    signal(SIGPIPE, SIG_DFL); /* so that `dump | head` ends quietly */
    const ty_backend_program *program = ty_backends_list(asked->config, arena, error);
    if (!program)
        return error->status;
    bool found = false;
    for (; program && !(found && asked->dumps); program = program->next)
        TY_TRY(ask(program, asked, &found, error));
    if (!found && asked->table)
        return ty_fail(error, TY_INVALID_ARGUMENT, "no module that %s lists declares the table %s", asked->config,
                       asked->table);
    if (!found)
        printf("No module that %s lists declares a table.\n", asked->config);
    return TY_OK;
}

int ty_command_tables(int argc, char **argv)
{
    char *default_config = ty_install_default_config();
    task asked = {.config = default_config};
    ty_arena arena = {0};
    ty_error error;
    ty_status status = run(&asked, &arena, argc, argv, &error);
    ty_arena_release(&arena);
    free(default_config);
    return ty_command_end("tables", usage, status, &error);
}
