#include "combat.pb-c.h"

#include <tyr/test.h>

enum {
    MEND = 3,
};

START_TEST(a_skill_cools_down_for_as_long_as_its_table_says)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");
    TY_TEST_OK(ann, combat__use, .skill = MEND);
    ck_assert_uint_eq(ty_test_reply(ann, combat__used)->mana, 70);

    ty_test_run(4999);
    ck_assert_int_eq(TY_TEST_SEND(ann, combat__use, .skill = MEND), TY_FAILED_PRECONDITION);
    ty_test_run(1);

    TY_TEST_OK(ann, combat__use, .skill = MEND);
}
END_TEST

TY_TESTS(&a_skill_cools_down_for_as_long_as_its_table_says);
