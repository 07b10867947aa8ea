/* Reading the values of options, with the same errors in every command. */
#ifndef TY_TOOLS_ARGUMENTS_H
#define TY_TOOLS_ARGUMENTS_H

#include "base/error.h"

#include <stdint.h>

/* For the ':' or '?' that getopt_long has just returned, given an option string that starts with ':'. */
ty_status ty_argument_refuse(int letter, char **argv, ty_error *error);

/* Fails if a word follows the options that getopt_long has read. */
ty_status ty_argument_refuse_rest(int argc, char **argv, ty_error *error);

/* `option` is its name, for the error. Seconds may have a fraction. */
ty_status ty_argument_number(const char *option, const char *text, uint32_t least, uint32_t most, uint32_t *number,
                             ty_error *error);
ty_status ty_argument_seconds(const char *option, const char *text, uint32_t *duration_ms, ty_error *error);

#endif
