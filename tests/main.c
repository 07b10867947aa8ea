#include "tests/cap.h"
#include "tests/suite.h"

#include <signal.h>
#include <stdlib.h>

enum {
    TIMEOUT_S = 120, /* only ends a test that hangs; no test measures time by it */
};

__attribute__((weak)) void ty_suite_equip(SRunner *runner, TCase *own_case)
{
    (void)runner;
    (void)own_case;
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    ty_cap_apply();
    Suite *suite = suite_create(ty_suite_name);
    SRunner *runner = srunner_create(suite);
    for (const TTest *const *const *test = ty_suite_tests; *test; test++) {
        TCase *own_case = tcase_create((**test)->name);
        tcase_set_timeout(own_case, TIMEOUT_S);
        ty_suite_equip(runner, own_case);
        tcase_add_test(own_case, **test);
        suite_add_tcase(suite, own_case);
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
