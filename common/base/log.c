#include "base/log.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum {
    TEXT_BYTES = 1024,
};

static char name[64] = "tyr";
static ty_log_level least_level = TY_LOG_INFO;

void ty_log_configure(const char *process_name, ty_log_level least)
{
    snprintf(name, sizeof name, "%s", process_name);
    least_level = least;
}

bool ty_log_wants(ty_log_level level)
{
    return level >= least_level;
}

void ty_log_line(ty_log_level level, const char *format, ...)
{
    static const char *const levels[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    if (!ty_log_wants(level))
        return;
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char line[128 + 4 * TEXT_BYTES];
    uint64_t now_ms = ty_clock_wall_ms();
    struct tm utc;
    gmtime_r(&(time_t){(time_t)(now_ms / 1000)}, &utc);
    size_t size = strftime(line, sizeof line, "%Y-%m-%dT%H:%M:%S", &utc);
    size += (size_t)snprintf(line + size, sizeof line - size, ".%03uZ %s %s: ", (unsigned)(now_ms % 1000),
                             levels[level < TY_LOG_ERROR ? level : TY_LOG_ERROR], name);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7F)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", *c);
        else
            line[size++] = (char)*c;
    }
    line[size++] = '\n';
    fwrite(line, 1, size, stderr); /* unbuffered, so one write: lines of several processes do not mix */
}
