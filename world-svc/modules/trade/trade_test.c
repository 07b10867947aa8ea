#include "trade.pb-c.h"

#include <stdlib.h>
#include <string.h>
#include <tyr/test.h>

START_TEST(a_gift_is_stored_on_both_sides_with_each_as_the_counterpart_of_the_other)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann"), *bob = ty_test_join("Bob");

    TY_TEST_OK(ann, trade__give, .to = ty_test_role(bob), .item = 1, .count = 100);

    size_t count;
    const ty_test_entry *got = ty_test_ledger(ty_test_ref(bob), &count) + 1;
    ck_assert_uint_eq(got->balance, 1100);
    ck_assert_uint_eq(strtoull(got->counterpart + strlen("role:"), NULL, 10), ty_test_role(ann));
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), 1), 900);
    ck_assert_uint_eq(ty_test_push(bob, trade__received)->from, ty_test_role(ann));
}
END_TEST

TY_TESTS(&a_gift_is_stored_on_both_sides_with_each_as_the_counterpart_of_the_other);
