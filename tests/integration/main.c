#include "tests/integration/harness.h"

#include <signal.h>
#include <stdlib.h>

enum {
    TIMEOUT_S = 120, /* only ends a test that hangs; no test measures time by it */
};

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    Suite *suite = suite_create(ty_suite_name);
    for (const TTest *const *const *test = ty_suite_tests; *test; test++) {
        TCase *own_case = tcase_create((**test)->name);
        tcase_set_timeout(own_case, TIMEOUT_S);
        tcase_add_unchecked_fixture(own_case, ty_test_prepare, ty_test_sweep);
        tcase_add_checked_fixture(own_case, NULL, ty_test_finish);
        tcase_add_test(own_case, **test);
        suite_add_tcase(suite, own_case);
    }
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK); /* the servers of a failed test die with its process */
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
