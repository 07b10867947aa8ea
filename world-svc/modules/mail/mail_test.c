#include "mail.pb-c.h"

#include <tyr/test.h>

static const uint64_t day_ms = 86400000;

START_TEST(unclaimed_mail_comes_back_after_thirty_days_though_its_receiver_is_away)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann"), *bob = ty_test_join("Bob");
    ty_test_leave(bob);
    TY_TEST_OK(ann, mail__send, .to = ty_test_role(bob), .item = 1, .count = 40);

    ty_test_jump(29 * day_ms);
    ck_assert_ptr_null(ty_test_push(ann, mail__arrived));
    ty_test_jump(day_ms);

    ck_assert_uint_eq(ty_test_push(ann, mail__arrived)->letter->items[0]->count, 40);
    TY_TEST_OK(ann, mail__collect);
    ty_test_jump(60 * day_ms);
    ck_assert_ptr_null(ty_test_push(ann, mail__arrived));
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), 1), 1000);
}
END_TEST

TY_TESTS(&unclaimed_mail_comes_back_after_thirty_days_though_its_receiver_is_away);
