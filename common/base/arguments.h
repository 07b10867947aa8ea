/* Reading options and their values, with the same errors in every command. */
#ifndef TY_BASE_ARGUMENTS_H
#define TY_BASE_ARGUMENTS_H

#include "base/error.h"

#include <getopt.h>
#include <stdint.h>

/* As getopt_long, with -h as the only short option, but '?' for an abbreviation: a later option could make it
 * ambiguous, and `--password SECRET` would pass for --password-file. */
int ty_argument_next(int argc, char **argv, const struct option *known);

/* For a letter that ty_argument_next has just returned, and the command does not take. */
ty_status ty_argument_refuse(int letter, char **argv, ty_error *error);

/* Fails if a word follows the options that have been read. */
ty_status ty_argument_refuse_rest(int argc, char **argv, ty_error *error);

/* `option` is its name, for the error. Seconds may have a fraction. */
ty_status ty_argument_number(const char *option, const char *text, uint32_t least, uint32_t most, uint32_t *number,
                             ty_error *error);
ty_status ty_argument_seconds(const char *option, const char *text, uint32_t *duration_ms, ty_error *error);

#endif
