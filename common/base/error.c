#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *ty_status_name(ty_status status)
{
    static const char *const names[] = {
        "OK",        "CANCELLED",       "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS",  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",    "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED", "REPLY_LOST",        "OUTCOME_UNKNOWN",    "UPDATE_REQUIRED",
    };
    if (status == TY_PENDING)
        return "PENDING";
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "UNKNOWN";
}

ty_status ty_fail_va(ty_error *error, ty_status status, const char *format, va_list arguments)
{
    /* One byte more than is kept shows whether the cut falls inside a character. */
    char text[sizeof error->message + 1];
    vsnprintf(text, sizeof text, format, arguments);
    size_t size = strnlen(text, sizeof error->message - 1);
    while (size > 0 && (text[size] & 0xC0) == 0x80)
        size--;
    memcpy(error->message, text, size);
    error->message[size] = '\0';
    error->status = status;
    return status;
}

ty_status ty_fail(ty_error *error, ty_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(error, status, format, arguments);
    va_end(arguments);
    return status;
}

_Thread_local char ty_assert_text[256];
bool ty_assert_is_logged;

void ty_assert_fail(const char *condition, const char *file, int line)
{
    snprintf(ty_assert_text, sizeof ty_assert_text, "%s:%d: assertion failed: %s", file, line, condition);
    if (!ty_assert_is_logged)
        fprintf(stderr, "%s\n", ty_assert_text);
    abort();
}
