/* What every integration test stands on. A test has a folder of its own, and frees and stops nothing: when it ends,
 * its servers are stopped and must exit cleanly. If it fails, they are killed and the ends of their logs printed. */
#ifndef TY_TESTS_HARNESS_H
#define TY_TESTS_HARNESS_H

#include "base/clock.h"
#include "base/memory.h"
#include "tests/suite.h"

#include <stdbool.h>
#include <string.h>

enum {
    TY_PATIENCE_MS = 30000, /* only ends a wait that would never end */
};

/* A list of strings that ends with NULL. */
#define TY_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Waits until `condition` holds, and fails the test if it never does. Players are polled meanwhile. */
#define TY_AWAIT(condition) TY_AWAIT_MSG(condition, "never came true: %s", #condition)
#define TY_AWAIT_MSG(condition, ...)                                                   \
    for (uint64_t began_ms_ = ty_clock_ms(); !(condition); ty_test_pause(began_ms_)) { \
        if (ty_clock_ms() - began_ms_ > TY_PATIENCE_MS)                                \
            ck_abort_msg(__VA_ARGS__);                                                 \
    }

#define TY_ASSERT_CONTAINS(text, part) ty_test_assert_contains(text, part, __FILE__, __LINE__)

/* Calls `release` when the test has passed, the latest first. */
void ty_test_defer(void (*release)(void *), void *thing);

/* Frees `memory` after all that was deferred, which may therefore use it. Returns it. */
void *ty_test_keep(void *memory);

/* The strings that these return live as long as the test. */
const char *ty_test_format(const char *format, ...) TY_PRINTF(1, 2);
const char *ty_test_repeat(const char *text, size_t times);
const char *ty_test_path(const char *name);                    /* in the test's folder */
const char *ty_test_built(const char *relative);               /* in this build, as "bin/tyr" */
const char *ty_test_write(const char *name, const char *text); /* a file in the test's folder; returns its path */
const char *ty_test_read(const char *path);                    /* "" if there is no such file */

/* How often `part` is in `text`. */
size_t ty_test_count(const char *text, const char *part);

/* For the macros above. */
void ty_test_pause(uint64_t began_ms);
void ty_test_assert_contains(const char *text, const char *part, const char *file, int line);

#endif
