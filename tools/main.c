#include "base/install.h"
#include "base/memory.h"
#include "tools/command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

typedef struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} command;

static const command commands[] = {
    {"new", ty_command_new, "make a game, or a module in one"},
    {"up", ty_command_up, "run a cluster and a private Redis on this machine"},
    {"reload", ty_command_reload, "load rebuilt modules and changed tables into a running cluster"},
    {"status", ty_command_status, "show every process of a running cluster"},
    {"admin", ty_command_admin, "steer a running cluster through its admin API"},
    {"call", ty_command_call, "send messages as JSON, and print what comes back"},
    {"bot", ty_command_bot, "play as many scripted players, and check every reply"},
    {"ledger", ty_command_ledger, "show the history of items, or check it against what is held"},
    {"store", ty_command_store, "copy a game from one store to another"},
    {"tables", ty_command_tables, "check the design tables, or print one as JSON"},
    {"protocol", ty_command_protocol, "export the opcodes and .proto files that a client needs"},
    {"certificate", ty_command_certificate, "make a self-signed certificate for development"},
    {"help", ty_command_help, "show this list, or the options of one command"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: tyr COMMAND [OPTION]...\n       tyr --version\n       tyr --prefix\n\nCommands:\n", out);
    for (size_t i = 0; i < TY_COUNT(commands); i++)
        fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < TY_COUNT(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    }
    fprintf(stderr, "tyr: there is no command '%s'\n\n", argv[0]);
    print_usage(stderr);
    return TY_EXIT_USAGE;
}

int ty_command_end(const char *name, const char *usage, ty_status status, const ty_error *error)
{
    if (status == TY_CANCELLED)
        fputs(usage, stdout);
    bool has_printed = fflush(stdout) == 0 && !ferror(stdout);
    bool has_failed = status != TY_OK && status != TY_CANCELLED;
    if (has_printed && !has_failed)
        return EXIT_SUCCESS;
    fprintf(stderr, "tyr %s: %s\n", name, has_failed ? error->message : "cannot print all of its output");
    return status == TY_INVALID_ARGUMENT ? TY_EXIT_USAGE : EXIT_FAILURE;
}

int ty_command_help(int argc, char **argv)
{
    if (argc > 1 && argv[1][0] != '-')
        return run_command(2, (char *[]){argv[1], "--help", NULL});
    print_usage(stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        print_usage(stderr);
        return TY_EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("tyr " TY_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--prefix") == 0) {
        char *prefix = ty_install_path("");
        printf("%.*s\n", (int)strlen(prefix) - 1, prefix);
        free(prefix);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return ty_command_help(argc - 1, argv + 1);
    return run_command(argc - 1, argv + 1);
}
