#include "matches.pb-c.h"
#include "matchmaker.pb-c.h"

#include <tyr/test.h>

START_TEST(a_role_that_has_waited_too_long_is_not_matched)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann"), *bob = ty_test_join("Bob"), *eve = ty_test_join("Eve");
    TY_TEST_OK(ann, matchmaker__seek);

    ty_test_jump(60000);
    TY_TEST_OK(bob, matchmaker__seek);
    TY_TEST_OK(eve, matchmaker__seek);

    ck_assert_uint_eq(ty_test_push(eve, matches__found)->roles[0], ty_test_role(bob));
    ck_assert_ptr_null(ty_test_push(ann, matches__found));
}
END_TEST

TY_TESTS(&a_role_that_has_waited_too_long_is_not_matched);
