/* A test program is one file that defines its suite with TY_SUITE; main.c runs it. */
#ifndef TY_TESTS_SUITE_H
#define TY_TESTS_SUITE_H

#include <check.h>

extern const char ty_suite_name[];
extern const TTest *const *const ty_suite_tests[];

/* Lists the addresses of the file's tests: TY_SUITE("frames", &first_test, &second_test). Each becomes a case of its
 * own name, so CK_RUN_CASE=first_test runs one. */
#define TY_SUITE(name, ...)            \
    const char ty_suite_name[] = name; \
    const TTest *const *const ty_suite_tests[] = {__VA_ARGS__, NULL}

/* A harness may define this, to give each case its fixtures. */
void ty_suite_equip(SRunner *runner, TCase *own_case);

#endif
