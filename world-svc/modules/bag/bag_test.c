#include "bag.pb-c.h"

#include <tyr/test.h>

START_TEST(a_role_gets_its_starting_items_once)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");
    ck_assert_uint_eq(ty_test_push(ann, bag__state)->items[0]->count, 1000);

    ty_test_kill("world-1"); /* before the first save */
    ty_test_leave(ann);
    ty_test_enter(ann);

    TY_TEST_OK(ann, bag__list);
    ck_assert_uint_eq(ty_test_reply(ann, bag__state)->n_items, 1);
    ck_assert_uint_eq(ty_test_reply(ann, bag__state)->items[0]->count, 1000);
}
END_TEST

TY_TESTS(&a_role_gets_its_starting_items_once);
