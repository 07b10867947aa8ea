#include "chat.pb-c.h"
#include "echo.pb-c.h"
#include "zone.pb-c.h"

#include <tyr/test.h>

START_TEST(a_line_stays_in_its_zone_and_a_whisper_does_not)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann"), *bob = ty_test_join("Bob");
    TY_TEST_OK(bob, zone__travel, .zone = 2);
    TY_TEST_OK(bob, echo__where);
    ck_assert_uint_eq(ty_test_reply(bob, echo__place)->zone, 2);

    TY_TEST_OK(ann, chat__say, .text = "hello");
    TY_TEST_OK(ann, chat__whisper, .to = ty_test_role(bob), .text = "psst");

    ck_assert_str_eq(ty_test_push(ann, chat__said)->text, "hello");
    ck_assert_ptr_null(ty_test_push(bob, chat__said));
    ck_assert_str_eq(ty_test_push(bob, chat__whispered)->name, "Ann");
    ty_test_leave(bob);
    ck_assert_int_eq(TY_TEST_SEND(ann, chat__whisper, .to = ty_test_role(bob)), TY_FAILED_PRECONDITION);
}
END_TEST

TY_TESTS(&a_line_stays_in_its_zone_and_a_whisper_does_not);
