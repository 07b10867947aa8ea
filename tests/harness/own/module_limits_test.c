/* The limits that a module meets: what is just within one works, and what is just or far past it is refused. */
#include "brink.pb-c.h"
#include "cellar.pb-c.h"
#include "tests/cap.h"

#include <string.h>
#include <tyr/test.h>

#define EXACTLY(most) (most), (most) + 1
#define ENDLESS UINT32_MAX

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    HUGE_BYTES = 32 * MIB,
    ENVELOPE_BYTES = 100, /* more than Tyr puts round a module's message */
};

static ty_test_player *start(void)
{
    ty_cap_apply();
    TY_TEST_START(.config = "/dev/null",
                  .settings = TY_LIST("TYR_WORLD__MODULES=[brink]", "TYR_LOGIN__MODULES=[cellar]",
                                      "TYR_LIMITS__LINK_QUEUE_BYTES=8388608", "TYR_LIMITS__ENTITIES=10000"));
    return ty_test_join("Ann");
}

static ty_status reach(ty_test_player *player, const char *feat, uint32_t amount)
{
    return TY_TEST_SEND(player, brink__reach, .feat = (char *)feat, .amount = amount);
}

static void expect_refusal(const ty_test_player *player, ty_status got, ty_status status, const char *words)
{
    ck_assert_msg(got == status && strstr(ty_test_refusal(player), words), "%s \"%s\" in place of \"%s\"",
                  ty_status_name(got), ty_test_refusal(player), words);
}

START_TEST(a_step_may_reach_each_limit_and_is_undone_past_it)
{
    static const struct {
        const char *feat;
        uint32_t fits, past, far;
        ty_status status;
        const char *words;
    } limits[] = {
        {"state", EXACTLY(MIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.state_bytes"},
        {"unique", MIB - ENVELOPE_BYTES, MIB, HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.state_bytes"},
        {"reply", EXACTLY(4 * KIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.state_bytes allows 4096"},
        {"push", EXACTLY(4 * MIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.message_to_client_bytes"},
        {"message", EXACTLY(4 * MIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.message_to_client_bytes"},
        {"publication", 4 * MIB - ENVELOPE_BYTES, 4 * MIB, HUGE_BYTES, TY_RESOURCE_EXHAUSTED,
         "message_to_client_bytes"},
        {"messages", EXACTLY(8), ENDLESS, TY_RESOURCE_EXHAUSTED, "limits.link_queue_bytes"},
        {"show", EXACTLY(KIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "1024 bytes"},
        {"call", EXACTLY(256 * KIB), HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "limits.message_bytes"},
        {"parcel", MIB / 100 - ENVELOPE_BYTES, MIB / 100, HUGE_BYTES, TY_RESOURCE_EXHAUSTED, "by limits.parcels"},
        {"parcels", 125, 130, ENDLESS, TY_RESOURCE_EXHAUSTED, "parcels that wait to be saved"},
        {"stacks in a parcel", EXACTLY(256), 1000000, TY_INVALID_ARGUMENT, "at most 256 stacks"},
        {"uniques in a parcel", EXACTLY(256), 10000, TY_INVALID_ARGUMENT, "256 unique items"},
        {"stacks", 25000, 35000, ENDLESS, TY_RESOURCE_EXHAUSTED, "unsaved changes"},
        {"timers", EXACTLY(1000), ENDLESS, TY_RESOURCE_EXHAUSTED, "limits.stored_timers"},
        {"channel", EXACTLY(100), HUGE_BYTES, TY_INVALID_ARGUMENT, "at most 100 bytes"},
        {"channels", EXACTLY(64), ENDLESS, TY_RESOURCE_EXHAUSTED, "at most 64 channels"},
        {"name", EXACTLY(16), HUGE_BYTES, TY_INVALID_ARGUMENT, "3 to 16 letters"},
        {"events", EXACTLY(16), ENDLESS, TY_INTERNAL, "a check failed"},
        {"visits", EXACTLY(16), ENDLESS, TY_INTERNAL, "a check failed"},
    };
    start();
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        const char *feat = limits[i].feat;
        ty_test_player *player = ty_test_join(feat);

        expect_refusal(player, reach(player, feat, limits[i].past), limits[i].status, limits[i].words);
        expect_refusal(player, reach(player, feat, limits[i].far), limits[i].status, limits[i].words);
        ck_assert_msg(reach(player, feat, limits[i].fits) == TY_OK, "%s: %s", feat, ty_test_refusal(player));

        ty_test_leave(player);
        ty_test_enter(player);
        ck_assert_uint_eq(ty_test_items(ty_test_ref(player), BRINK__ITEM__MARK), 1);
    }
}
END_TEST

START_TEST(an_entity_holds_a_stack_for_every_16_bytes_of_a_state)
{
    ty_test_player *ann = start();
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(reach(ann, "stacks", 16384 - !i), TY_OK); /* the first is that of the marks */

    expect_refusal(ann, reach(ann, "stacks", 1), TY_RESOURCE_EXHAUSTED, "limits.state_bytes");
    expect_refusal(ann, reach(ann, "stacks", ENDLESS), TY_RESOURCE_EXHAUSTED, "limits.state_bytes");

    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), 65536), 1);
}
END_TEST

START_TEST(a_full_set_of_timers_can_be_moved_and_all_of_it_fires)
{
    ty_test_player *ann = start();
    ck_assert_int_eq(reach(ann, "timers", 1000), TY_OK);
    ty_test_run(1);

    ck_assert_int_eq(reach(ann, "timers", 1000), TY_OK);
    ty_test_run(2000);

    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), BRINK__ITEM__FILLER), 1000);
}
END_TEST

START_TEST(a_role_with_a_full_set_of_timers_enters_although_a_hook_sets_another)
{
    ty_test_player *ann = start();
    ck_assert_int_eq(reach(ann, "timers", 1000), TY_OK);
    ty_test_leave(ann);

    ty_test_enter(ann);

    expect_refusal(ann, reach(ann, "timers", 1001), TY_RESOURCE_EXHAUSTED, "limits.stored_timers");
    ty_test_run(2000);
    ck_assert_uint_eq(ty_test_items(ty_test_ref(ann), BRINK__ITEM__FILLER), 1001);
}
END_TEST

START_TEST(channels_add_up_over_steps_and_one_that_is_joined_again_takes_no_room)
{
    ty_test_player *ann = start();
    ck_assert_int_eq(reach(ann, "channels", 40), TY_OK);

    expect_refusal(ann, reach(ann, "channels", 65), TY_RESOURCE_EXHAUSTED, "64 channels");
    ck_assert_int_eq(reach(ann, "channels", 64), TY_OK);
    expect_refusal(ann, reach(ann, "channel", 1), TY_RESOURCE_EXHAUSTED, "64 channels");
}
END_TEST

START_TEST(open_calls_fill_a_links_queue_and_then_make_room_again)
{
    ty_test_player *ann = start();
    ck_assert_int_eq(reach(ann, "calls", 40), TY_OK); /* of 200 KiB each */
    ck_assert_int_eq(reach(ann, "calls", 1), TY_OK);

    expect_refusal(ann, reach(ann, "calls", 1), TY_RESOURCE_EXHAUSTED, "open calls");
    expect_refusal(ann, reach(ann, "calls", ENDLESS), TY_RESOURCE_EXHAUSTED, "open calls");

    ty_test_run(2000);
    ck_assert_int_eq(reach(ann, "calls", 1), TY_OK);
}
END_TEST

START_TEST(calls_past_what_may_wait_for_an_entity_to_load_come_again_and_run_once)
{
    ck_assert_int_eq(reach(start(), "calls", 40), TY_OK);

    ty_test_run(5000);

    ck_assert_uint_eq(ty_test_items((ty_ref){"brink", 1}, BRINK__ITEM__MARK), 40);
}
END_TEST

static unsigned count_steps_that_could_send(ty_test_player *player, uint32_t tries, uint32_t first_count,
                                            uint32_t each_bytes)
{
    TY_TEST_OK(player, brink__flood, .steps = tries, .count = first_count, .each_bytes = each_bytes);
    unsigned steps = 0;
    while (ty_test_push(player, brink__blob))
        steps++;
    return steps;
}

START_TEST(a_thread_that_is_100000_messages_or_a_links_queue_behind_takes_no_more)
{
    ty_test_player *ann = start();

    ck_assert_uint_eq(count_steps_that_could_send(ann, 2, ENDLESS, 0), 0); /* the first ends at its own limit */
    ck_assert_uint_eq(count_steps_that_could_send(ann, 2, 100000, 0), 1);
    ck_assert_uint_eq(count_steps_that_could_send(ann, 2, 99990, 0), 2);
    ck_assert_uint_eq(count_steps_that_could_send(ann, 100, 1, MIB), 8);
    ck_assert_uint_eq(count_steps_that_could_send(ann, 9, 1, MIB - 1), 9);
}
END_TEST

START_TEST(a_thread_full_of_entities_or_timers_refuses_more_and_still_lets_players_in)
{
    ty_test_player *ann = start();
    ck_assert_int_eq(reach(ann, "running timers", 10000), TY_OK);
    ck_assert_int_eq(reach(ann, "entities", 9990), TY_OK); /* the thread has a few already */

    for (int far = 0; far < 2; far++) {
        expect_refusal(ann, reach(ann, "running timers", far ? ENDLESS : 1), TY_RESOURCE_EXHAUSTED,
                       "timers as limits.entities");
        expect_refusal(ann, reach(ann, "entities", far ? ENDLESS : 10), TY_RESOURCE_EXHAUSTED,
                       "entities as limits.entities");
    }

    ck_assert_int_eq(reach(ann, "spawns", 10), TY_OK); /* if they were made, Bob would lack that room */
    ty_test_player *bob = ty_test_join("Bob");
    ty_test_leave(ann);
    ck_assert_int_eq(reach(bob, "running timers", 10000), TY_OK);
    ck_assert_int_eq(reach(bob, "entities", 9990), TY_OK);
}
END_TEST

/* Searches that took time in proportion to the items would run into the cap. */
START_TEST(finding_does_not_slow_down_with_the_number_of_unique_items)
{
    ty_test_player *ann = start();
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(reach(ann, "uniques", 17000), TY_OK);

    ck_assert_int_eq(reach(ann, "searches", 12), TY_OK);
}
END_TEST

START_TEST(appending_does_not_slow_down_with_the_number_of_lists)
{
    ck_assert_int_eq(reach(start(), "lists", 100000), TY_OK);
}
END_TEST

START_TEST(a_record_has_a_key_of_1_kib_and_the_size_of_a_state)
{
    enum {
        TEXT_BYTES = MIB - 4 /* behind its tag and its length */
    };
    ty_test_player *ann = start();
    for (int far = 0; far < 2; far++) {
        uint32_t excess = far ? HUGE_BYTES : 1;
        expect_refusal(ann, TY_TEST_SEND(ann, cellar__keep, .key_bytes = KIB + excess), TY_INVALID_ARGUMENT, "1024");
        expect_refusal(ann, TY_TEST_SEND(ann, cellar__keep, .key_bytes = KIB, .text_bytes = TEXT_BYTES + excess),
                       TY_RESOURCE_EXHAUSTED, "limits.state_bytes");
    }

    TY_TEST_OK(ann, cellar__keep, .key_bytes = KIB, .text_bytes = TEXT_BYTES);

    ck_assert_uint_eq(ty_test_reply(ann, cellar__keep)->text_bytes, TEXT_BYTES);
}
END_TEST

TY_TESTS(&a_step_may_reach_each_limit_and_is_undone_past_it, &an_entity_holds_a_stack_for_every_16_bytes_of_a_state,
         &a_full_set_of_timers_can_be_moved_and_all_of_it_fires,
         &a_role_with_a_full_set_of_timers_enters_although_a_hook_sets_another,
         &channels_add_up_over_steps_and_one_that_is_joined_again_takes_no_room,
         &open_calls_fill_a_links_queue_and_then_make_room_again,
         &calls_past_what_may_wait_for_an_entity_to_load_come_again_and_run_once,
         &a_thread_that_is_100000_messages_or_a_links_queue_behind_takes_no_more,
         &a_thread_full_of_entities_or_timers_refuses_more_and_still_lets_players_in,
         &finding_does_not_slow_down_with_the_number_of_unique_items,
         &appending_does_not_slow_down_with_the_number_of_lists, &a_record_has_a_key_of_1_kib_and_the_size_of_a_state);
