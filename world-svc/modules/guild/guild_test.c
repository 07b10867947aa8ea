#include "guild.pb-c.h"

#include <tyr/test.h>

START_TEST(a_bank_outlasts_its_members_and_its_time_in_memory)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann"), *bob = ty_test_join("Bob");
    TY_TEST_OK(ann, guild__create, .name = "Ravens");
    ty_ref guild = {"guild", ty_test_reply(ann, guild__state)->guild};
    TY_TEST_OK(ann, guild__deposit, .item = 1, .count = 300);
    TY_TEST_OK(ann, guild__leave);

    ty_test_run(20000);
    TY_TEST_OK(bob, guild__join, .name = "ravens");
    TY_TEST_OK(bob, guild__withdraw, .item = 1, .count = 100);

    ck_assert_uint_eq(ty_test_push(bob, guild__paid)->items[0]->count, 100);
    ck_assert_uint_eq(ty_test_items(guild, 1), 200);
    ck_assert_uint_eq(ty_test_saved(guild, guild__charter)->n_members, 1);
}
END_TEST

TY_TESTS(&a_bank_outlasts_its_members_and_its_time_in_memory);
