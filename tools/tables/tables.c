/* `tyr tables`: its options. The services do the reading; see runtime/tables_report.h. */
#include "base/install.h"
#include "base/memory.h"
#include "runtime/tables_report.h"
#include "tools/arguments.h"
#include "tools/backends.h"
#include "tools/command.h"

#include <getopt.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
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

/* TY_CANCELLED for --help. */
static ty_status read_options(task *asked, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = getopt_long(argc, argv, ":h", known_options, NULL)) != -1;) {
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

/* Returns the exit status of one service's report. */
static int ask(const ty_backend_program *program, const task *asked)
{
    char *path = program->path;
    ty_backends_choose(program);
    char *arguments[] = {path, TY_TABLES_REPORT_OPTION, asked->verb, asked->config, asked->table, asked->file, NULL};
    pid_t pid;
    int status = 0, failure = posix_spawn(&pid, path, NULL, NULL, arguments, environ);
    if (failure)
        fprintf(stderr, "tyr tables: cannot run %s: %s\n", path, strerror(failure));
    else if (waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
        fprintf(stderr, "tyr tables: %s ended: %s\n", path, strsignal(WTERMSIG(status)));
    return !failure && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static int ask_each_service(const ty_backend_program *programs, const task *asked)
{
    bool found = false;
    for (const ty_backend_program *each = programs; each && !(found && asked->dumps); each = each->next) {
        int status = ask(each, asked);
        if (status != EXIT_SUCCESS && status != TY_TABLES_NOT_HERE)
            return EXIT_FAILURE;
        found |= status == EXIT_SUCCESS;
    }
    if (!found && asked->table) {
        fprintf(stderr, "tyr tables: no module that %s lists declares the table %s\n", asked->config, asked->table);
        return TY_EXIT_USAGE;
    }
    if (!found)
        printf("No module that %s lists declares a table.\n", asked->config);
    return EXIT_SUCCESS;
}

int ty_command_tables(int argc, char **argv)
{
    task asked = {0};
    ty_error error;
    ty_status status = read_options(&asked, argc, argv, &error);
    if (status == TY_CANCELLED)
        return fputs(usage, stdout) < 0;
    if (status != TY_OK) {
        fprintf(stderr, "tyr tables: %s\n", error.message);
        return TY_EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_DFL); /* so that `dump | head` ends quietly */
    char *default_config = ty_install_default_config();
    if (!asked.config)
        asked.config = default_config;
    ty_arena arena = {0};
    const ty_backend_program *programs = ty_backends_list(asked.config, &arena, &error);
    if (!programs)
        fprintf(stderr, "tyr tables: %s\n", error.message);
    int exit_status = programs ? ask_each_service(programs, &asked) : EXIT_FAILURE;
    ty_arena_release(&arena);
    free(default_config);
    return exit_status;
}
