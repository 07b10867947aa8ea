#include "quests.pb-c.h"
#include "shop.pb-c.h"

#include <tyr/test.h>

START_TEST(purchases_fill_a_quest_whose_reward_is_claimed_once)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");
    TY_TEST_OK(ann, shop__buy, .item = 2, .count = 2);
    ck_assert_uint_eq(ty_test_saved(ty_test_ref(ann), quests__saved)->quests[0]->done, 2);
    ck_assert_int_ne(TY_TEST_SEND(ann, quests__claim, .quest = 1), TY_OK);

    TY_TEST_OK(ann, shop__buy, .item = 2, .count = 1);
    TY_TEST_OK(ann, quests__claim, .quest = 1);

    ck_assert_int_ne(TY_TEST_SEND(ann, quests__claim, .quest = 1), TY_OK);
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), 1), 1000 - 3 + 10);
}
END_TEST

TY_TESTS(&purchases_fill_a_quest_whose_reward_is_claimed_once);
