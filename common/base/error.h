/* Errors are for bad input and a failing world; assertions are for our own bugs, and stay on in every build. */
#ifndef TY_BASE_ERROR_H
#define TY_BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>
#include <tyr/status.h>

typedef struct ty_error {
    ty_status status;
    char message[512];
} ty_error;

/* Fills `error`, and returns `status`. A message that is too long is cut between characters. The arguments may point
 * into `error->message`, so a caller can put its own words before those of a callee. */
ty_status ty_fail(ty_error *error, ty_status status, const char *format, ...) TY_PRINTF(3, 4);
ty_status ty_fail_va(ty_error *error, ty_status status, const char *format, va_list arguments) TY_PRINTF(3, 0);

/* The failed assertion of this thread, for the handler of SIGABRT to log. Unless `ty_assert_is_logged`, it is printed.
 */
extern _Thread_local char ty_assert_text[256];
extern bool ty_assert_is_logged;

_Noreturn void ty_assert_fail(const char *condition, const char *file, int line);

#define TY_ASSERT(condition) \
    (__builtin_expect(!!(condition), 1) ? (void)0 : ty_assert_fail(#condition, __FILE__, __LINE__))

#endif
