#include "tools/arguments.h"

#include "base/memory.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SECONDS = 30 * 24 * 3600,
};

ty_status ty_argument_refuse(int letter, char **argv, ty_error *error)
{
    if (letter == ':')
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s needs a value", argv[optind - 1]);
    if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "'-%c' is not an option; see --help", optopt);
    return ty_fail(error, TY_INVALID_ARGUMENT, "'%s' is not an option; see --help", argv[optind - 1]);
}

ty_status ty_argument_refuse_rest(int argc, char **argv, ty_error *error)
{
    return optind < argc ? ty_fail(error, TY_INVALID_ARGUMENT, "'%s' is not an option; see --help", argv[optind])
                         : TY_OK;
}

ty_status ty_argument_number(const char *option, const char *text, uint32_t least, uint32_t most, uint32_t *number,
                             ty_error *error)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || value < least || value > most)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s takes a whole number from %u to %u, not '%s'", option, least,
                       most, text);
    *number = (uint32_t)value;
    return TY_OK;
}

ty_status ty_argument_seconds(const char *option, const char *text, uint32_t *duration_ms, ty_error *error)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= MAX_SECONDS))
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s takes seconds, from 0 to %d, not '%s'", option, MAX_SECONDS,
                       text);
    *duration_ms = seconds > 0 ? TY_MAX((uint32_t)(seconds * 1000), 1) : 0;
    return TY_OK;
}
