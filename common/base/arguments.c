#include "base/arguments.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SECONDS = 30 * 24 * 3600,
};

int ty_argument_next(int argc, char **argv, const struct option *known)
{
    int index = -1, first = optind;
    optopt = 0;
    int letter = getopt_long(argc, argv, ":h", known, &index);
    if (letter == '?' && optind == first) /* it is inside a word such as -json */
        optind++;
    if (index < 0)
        return letter;
    int at = optind - (optarg == argv[optind - 1] ? 2 : 1);
    if (strcspn(argv[at] + strlen("--"), "=") == strlen(known[index].name))
        return letter;
    optind = at + 1;
    return '?';
}

ty_status ty_argument_refuse(int letter, char **argv, ty_error *error)
{
    const char *word = argv[optind - 1];
    if (letter == ':')
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s needs a value", word);
    if (optopt && strncmp(word, "--", 2) != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "'-%c' is not an option; see --help", optopt);
    size_t name_bytes = strcspn(word, "="); /* the value may be a secret */
    if (optopt && word[name_bytes])
        return ty_fail(error, TY_INVALID_ARGUMENT, "%.*s takes no value", (int)name_bytes, word);
    return ty_fail(error, TY_INVALID_ARGUMENT, "'%.*s' is not an option; see --help", (int)name_bytes, word);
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
