/* The subcommands of `tyr`. Each gets its own name as argv[0], answers --help, says on standard error why it failed,
 * and returns the exit status. main.c has their table. */
#ifndef TY_TOOLS_COMMAND_H
#define TY_TOOLS_COMMAND_H

#include "base/error.h"

enum {
    TY_EXIT_USAGE = 2, /* bad arguments or bad configuration; any other failure is EXIT_FAILURE */
};

/* Prints `usage` for TY_CANCELLED, which stands for --help, or the error of a failure, and returns the exit status.
 * Output that could not be written is a failure. */
int ty_command_end(const char *name, const char *usage, ty_status status, const ty_error *error);

int ty_command_admin(int argc, char **argv);
int ty_command_bot(int argc, char **argv);
int ty_command_call(int argc, char **argv);
int ty_command_certificate(int argc, char **argv);
int ty_command_help(int argc, char **argv);
int ty_command_ledger(int argc, char **argv);
int ty_command_new(int argc, char **argv);
int ty_command_protocol(int argc, char **argv);
int ty_command_reload(int argc, char **argv);
int ty_command_status(int argc, char **argv);
int ty_command_store(int argc, char **argv);
int ty_command_tables(int argc, char **argv);
int ty_command_up(int argc, char **argv);

#endif
