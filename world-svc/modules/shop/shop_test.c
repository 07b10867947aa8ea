#include "bag.pb-c.h"
#include "shop.pb-c.h"

#include <tyr/test.h>

enum {
    GOLD = 1,
    POTION = 2,
};

START_TEST(a_purchase_is_stored_with_its_ledger_entries_before_the_reply)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");

    TY_TEST_OK(ann, shop__buy, .item = POTION, .count = 3);

    size_t count;
    const ty_test_entry *ledger = ty_test_ledger(ty_test_ref(ann), &count);
    ck_assert_uint_eq(count, 3); /* the first is the gold that a role starts with */
    ck_assert_int_eq(ledger[1].amount, -3);
    ck_assert_str_eq(ledger[2].reason, "shop.Buy");
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), POTION), 3);
}
END_TEST

START_TEST(a_purchase_that_does_not_fit_costs_nothing)
{
    TY_TEST_START(.settings = TY_LIST("TYR_MODULES__BAG__CAPACITY=2"));
    ty_test_player *ann = ty_test_join("Ann");

    ck_assert_int_eq(TY_TEST_SEND(ann, shop__buy, .item = POTION, .count = 3), TY_RESOURCE_EXHAUSTED);

    ck_assert_str_eq(ty_test_refusal(ann), "a bag holds at most 2 of item 2");
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), GOLD), 1000);
}
END_TEST

START_TEST(a_purchase_outlives_its_world_in_a_real_cluster)
{
    TY_TEST_START(.cluster = true);
    ty_test_player *ann = ty_test_join("Ann");
    TY_TEST_OK(ann, shop__buy, .item = POTION, .count = 3);
    ck_assert_uint_eq(ty_test_push(ann, bag__state)->items[0]->count, 1000);

    ty_test_kill("world-1");

    ck_assert_uint_eq(ty_test_push(ann, bag__state)->items[0]->count, 997);
}
END_TEST

TY_TESTS(&a_purchase_is_stored_with_its_ledger_entries_before_the_reply, &a_purchase_that_does_not_fit_costs_nothing,
         &a_purchase_outlives_its_world_in_a_real_cluster);
