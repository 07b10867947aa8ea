/* The limits of the demo's modules: what is just within one works, and what is just or far past it is refused. */
#include "chat.pb-c.h"
#include "guild.pb-c.h"
#include "mail.pb-c.h"
#include "shop.pb-c.h"
#include "tests/cap.h"
#include "trade.pb-c.h"

#include <string.h>
#include <tyr/test.h>

enum {
    GOLD = 1,
    SWORD = 101,
    FAR = 20000, /* so many of anything still fit a message */
};

static ty_test_player *ann, *bob;

static void start(void)
{
    ty_cap_apply();
    TY_TEST_START(.settings = TY_LIST("TYR_MODULES__BAG__START=[{item: 1, count: 1000000000}]",
                                      "TYR_MODULES__GUILD__MEMBERS=2"));
    ann = ty_test_join("Ann");
    bob = ty_test_join("Bob");
}

static char *text_of(uint32_t size_bytes)
{
    static char text[FAR + 1];
    return (char *)memset(text, 'x', FAR) + FAR - size_bytes;
}

static ty_status say(uint32_t size_bytes)
{
    return TY_TEST_SEND(ann, chat__say, .text = text_of(size_bytes));
}

static ty_status whisper(uint32_t size_bytes)
{
    return TY_TEST_SEND(ann, chat__whisper, .to = ty_test_role(bob), .text = text_of(size_bytes));
}

static ty_status tell_the_guild(uint32_t size_bytes)
{
    return TY_TEST_SEND(ann, guild__say, .text = text_of(size_bytes));
}

static ty_status write_a_letter(uint32_t size_bytes)
{
    return TY_TEST_SEND(ann, mail__send, .to = ty_test_role(bob), .item = GOLD, .count = 1,
                        .text = text_of(size_bytes));
}

static ty_status buy_swords(uint32_t count)
{
    return TY_TEST_SEND(ann, shop__buy, .item = SWORD, .count = count);
}

/* Hers, and then zeros. */
static uint64_t *swords(void)
{
    static uint64_t ids[FAR];
    TY_TEST_OK(ann, bag__list);
    const Bag__State *bag = ty_test_reply(ann, bag__state);
    for (size_t i = 0; i < bag->n_uniques; i++)
        ids[i] = bag->uniques[i]->id;
    return ids;
}

static ty_status mail_swords(uint32_t count)
{
    return TY_TEST_SEND(ann, mail__send, .to = ty_test_role(bob), .uniques = swords(), .n_uniques = count);
}

static ty_status give_swords(uint32_t count)
{
    return TY_TEST_SEND(ann, trade__give, .to = ty_test_role(bob), .uniques = swords(), .n_uniques = count);
}

static ty_status offer_stacks(uint32_t count)
{
    static Bag__Stack coin = {PROTOBUF_C_MESSAGE_INIT(&bag__stack__descriptor), .item = GOLD, .count = 1}, *all[FAR];
    for (size_t i = 0; i < count; i++)
        all[i] = &coin;
    Trade__Goods goods = {PROTOBUF_C_MESSAGE_INIT(&trade__goods__descriptor), .n_items = count, .items = all};
    return TY_TEST_SEND(ann, trade__offer, .to = ty_test_role(bob), .gives = &goods);
}

START_TEST(a_request_may_reach_each_limit_and_is_refused_past_it)
{
    static const struct {
        ty_status (*ask)(uint32_t amount);
        uint32_t most;
        const char *words;
    } limits[] = {
        {say, 500, "500 bytes"},
        {whisper, 500, "500 bytes"},
        {tell_the_guild, 500, "500 bytes"},
        {write_a_letter, 500, "500 bytes"},
        {buy_swords, 100, "100 unique items"},
        {mail_swords, 16, "16 unique items"},
        {give_swords, 16, "16 unique items"},
        {offer_stacks, 16, "16 stacks"},
    };
    start();
    TY_TEST_OK(ann, guild__create, .name = "Ravens");
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        for (int far = 0; far < 2; far++) {
            ty_status status = limits[i].ask(far ? FAR : limits[i].most + 1);
            ck_assert_msg(status != TY_OK && strstr(ty_test_refusal(ann), limits[i].words), "limit %zu: %s", i,
                          ty_test_refusal(ann));
        }
        ck_assert_msg(limits[i].ask(limits[i].most) == TY_OK, "limit %zu: %s", i, ty_test_refusal(ann));
    }
}
END_TEST

START_TEST(a_full_guild_takes_nobody_until_one_leaves)
{
    start();
    ty_test_player *cyd = ty_test_join("Cyd");
    TY_TEST_OK(ann, guild__create, .name = "Ravens");
    TY_TEST_OK(bob, guild__join, .name = "Ravens");

    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(TY_TEST_SEND(cyd, guild__join, .name = "Ravens"), TY_RESOURCE_EXHAUSTED);

    TY_TEST_OK(bob, guild__leave);
    TY_TEST_OK(cyd, guild__join, .name = "Ravens");
}
END_TEST

TY_TESTS(&a_request_may_reach_each_limit_and_is_refused_past_it, &a_full_guild_takes_nobody_until_one_leaves);
