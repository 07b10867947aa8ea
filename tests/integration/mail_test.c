/* Parcels, and the demo's mail. */
#include "tests/integration/market.h"
#include "tests/integration/realm.h"

static size_t post(ty_player *from, const ty_player *to, int count)
{
    return ty_player_send(from, "mail.Send", "{'to': " TY_ID ", 'item': 1, 'count': %d}", to->role, count);
}

static json_t *letters_of(ty_player *player)
{
    return ty_json_at(TY_EXPECT_OK(ty_player_call(player, "mail.List", "{}")), "letters");
}

static json_t *collect(ty_player *player)
{
    return TY_EXPECT_OK(ty_player_call(player, "mail.Collect", "{}"));
}

static void await_letters(ty_player *player, size_t count)
{
    TY_AWAIT(json_array_size(letters_of(player)) == count);
}

static void await_nothing_due(ty_cluster *cluster)
{
    TY_AWAIT(strcmp(ty_cluster_redis(cluster, "ZCOUNT tyr:wake -inf %s",
                                     ty_test_format("%" PRIu64, ty_clock_wall_ms() + 3600000)),
                    "0") == 0);
}

START_TEST(mail_reaches_another_world_and_twenty_clicks_collect_it_once)
{
    ty_cluster *cluster = TY_MARKET(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    for (int zone = 2; strcmp(ty_game_world(ann), ty_game_world(bob)) == 0; zone++)
        TY_EXPECT_OK(ty_player_call(bob, "zone.Travel", "{'zone': %d}", zone));
    uint64_t sword = ty_market_buy_sword(ann);
    TY_EXPECT(ty_player_call(ann, "mail.Send", "{'to': 5, 'item': 1, 'count': 1}"), TY_NOT_FOUND);
    TY_EXPECT(ty_player_reply(ann, post(ann, bob, 0)), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_reply(ann, post(ann, bob, 951)), TY_FAILED_PRECONDITION);

    TY_EXPECT_OK(ty_player_call(ann, "mail.Send",
                                "{'to': " TY_ID ", 'item': 1, 'count': 40, 'uniques': [" TY_ID "], 'text': 'für dich'}",
                                bob->role, sword));

    json_t *letter = ty_json_at(ty_player_push(bob, "mail.Arrived", 0).body, "letter");
    ck_assert_uint_eq(ty_json_number(letter, "from"), ann->role);
    ck_assert_str_eq(ty_json_text(letter, "text"), "für dich");
    ck_assert_uint_eq(ty_json_number(letter, "uniques.0.id"), sword);
    ck_assert_uint_eq(ty_market_total(cluster, TY_SWORD, "parcels"), 1);
    size_t clicks[20], collected = 0;
    for (size_t i = 0; i < TY_COUNT(clicks); i++)
        clicks[i] = ty_player_send(bob, "mail.Collect", "{}");
    for (size_t i = 0; i < TY_COUNT(clicks); i++)
        collected += ty_json_number(TY_EXPECT_OK(ty_player_reply(bob, clicks[i])), "letters");
    ck_assert_uint_eq(collected, 1);
    ck_assert_uint_eq(ty_game_count(bob, TY_GOLD), 1040);
    ck_assert_str_eq(ty_json_text(ty_market_unique(bob, sword), "weapon.madeFor"), "Ann");
    ck_assert_str_eq(ty_cluster_redis(cluster, "ZCARD tyr:wake"), "0");
    ty_game_verify_ledger(cluster);
}

START_TEST(a_full_bag_or_mailbox_loses_nothing)
{
    ty_cluster *cluster = TY_MARKET(.settings = TY_LIST("TYR_LIMITS__PARCELS=2", "TYR_LIMITS__INBOX=3"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_game_leave(bob);
    for (int i = 0; i < 5; i++) {
        TY_EXPECT_OK(ty_player_reply(ann, post(ann, bob, i ? i : 600)));
        await_nothing_due(cluster);
    }
    for (int i = 0; i < 100; i++)
        TY_EXPECT(ty_player_reply(ann, post(ann, bob, 1)), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "inbox"), 100);
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "parcels"), 601);
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "inboxes"), 9);

    TY_EXPECT_OK(ty_game_enter(bob));
    for (uint64_t i = 1; i < 5; i++) {
        await_letters(bob, 2);
        ck_assert_uint_eq(ty_json_number(letters_of(bob), "1.items.0.count"), i);
        ck_assert_uint_eq(ty_json_number(collect(bob), "left"), 1);
    }

    TY_EXPECT_OK(ty_player_call(bob, "shop.Buy", "{'item': 2, 'count': 110}"));
    ck_assert_uint_eq(ty_json_number(collect(bob), "letters"), 1);
    ck_assert_uint_eq(ty_game_count(bob, TY_GOLD), 1500);
    ty_game_verify_ledger(cluster);
}

START_TEST(mail_past_a_mailboxs_size_goes_back_and_holds_up_no_other_parcel)
{
    ty_cluster *cluster = TY_MARKET(.settings = TY_LIST("TYR_LIMITS__PARCELS=3", "TYR_MODULES__MAIL__LETTERS=2"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    for (int i = 0; i < 6; i++)
        TY_EXPECT_OK(ty_player_reply(ann, post(ann, bob, 1 << i)));

    TY_EXPECT_OK(ty_player_call(bob, "till.Deposit", "{'till': 7, 'count': 1}"));

    TY_AWAIT(ty_game_count(bob, TY_RECEIPT) == 1);
    ck_assert(ty_json_at(ty_player_push(ann, "mail.Arrived", 3).body, "collected") == json_true());
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), 1000 - 1 - 2 - 4 - 8);
    ck_assert_uint_eq(ty_json_number(collect(ann), "letters"), 2);
    ck_assert_uint_eq(ty_json_number(collect(bob), "letters"), 2);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), 997);
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "held"), 2000);
    ty_game_verify_ledger(cluster);
}

START_TEST(nothing_is_posted_back_to_an_instance)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT_OK(ty_player_call(ann, "till.Tip", "{}"));
    await_nothing_due(cluster);
    ck_assert_uint_eq(ty_game_count(ann, TY_RECEIPT), 0);
    ty_realm_travel(ann, TY_DUNGEON, 9);

    TY_EXPECT_OK(ty_player_call(ann, "till.Tip", "{}"));

    TY_AWAIT(ty_game_count(ann, TY_RECEIPT) == 1);
    ck_assert_uint_eq(ty_market_total(cluster, TY_RECEIPT, "held"), 2);
}

START_TEST(mail_exists_once_wherever_a_commit_on_its_way_is_stopped)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *relay = ty_market_add_relayed(cluster, "world-1");
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    static const char *const markers[] = {"mail.Send", "unclaimed", "mail.Collect"}; /* sent, taken, opened */
    for (int round = 0; round < 9; round++) {
        int stage = round % 3, way = round / 3;
        ty_relay_set_trap(relay, markers[stage], way == 0 ? TY_RELAY_BEFORE : TY_RELAY_AFTER);
        size_t sent = post(ann, bob, 10);
        if (stage == 2) {
            await_letters(bob, 1);
            ty_player_send(bob, "mail.Collect", "{}");
        }
        TY_AWAIT(ty_relay_has_caught(relay));

        if (way == 2) {
            ty_relay_cut(relay);
        } else {
            ty_cluster_signal(cluster, "world-1", SIGKILL);
            relay = ty_market_add_relayed(cluster, "world-1");
        }

        TY_EXPECT_OK(ty_player_reply(ann, sent));
        if (stage < 2) {
            await_letters(bob, 1);
            collect(bob);
        }
        ck_assert_uint_eq(ty_game_count(bob, TY_GOLD), 1010 + 10 * round);
        ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), 990 - 10 * round);
    }
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "total"), 2000);
    ty_game_verify_ledger(cluster);
}

START_TEST(unclaimed_mail_returns_once_while_nobody_plays)
{
    ty_cluster *cluster = TY_MARKET(.settings = TY_LIST("TYR_MODULES__MAIL__RETURN_MS=300"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    uint64_t sword = ty_market_buy_sword(ann);
    ty_game_leave(bob);
    TY_EXPECT_OK(ty_player_call(ann, "mail.Send", "{'to': " TY_ID ", 'uniques': [" TY_ID "]}", bob->role, sword));
    ty_game_leave(ann);
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    TY_AWAIT(strcmp(ty_cluster_redis(cluster, "ZCARD tyr:wake"), "0") == 0);

    TY_EXPECT_OK(ty_game_enter(ann));
    TY_EXPECT_OK(ty_game_enter(bob));
    json_t *letters = letters_of(ann);
    ck_assert_uint_eq(json_array_size(letters), 1);
    ck_assert_uint_eq(ty_json_number(letters, "0.from"), bob->role);
    ck_assert_uint_eq(ty_json_number(letters, "0.returnsAtMs"), 0);
    ck_assert_uint_eq(json_array_size(letters_of(bob)), 0);
    collect(ann);
    ck_assert_ptr_nonnull(ty_market_unique(ann, sword));
    ck_assert_uint_eq(ty_market_total(cluster, TY_SWORD, "total"), 1);
    ty_game_verify_ledger(cluster);
}

START_TEST(a_kind_of_the_game_gets_each_parcel_once_through_a_kill_and_a_refusal)
{
    enum {
        DEPOSITS = 200, /* more than one look takes, and than a mailbox holds */
    };
    ty_cluster *cluster = TY_MARKET(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    TY_EXPECT(ty_player_call(ann, "till.Deposit", "{'till': 7, 'count': 500, 'refuses': true}"), TY_ABORTED);
    TY_EXPECT_OK(ty_player_call(ann, "till.Deposit", "{'till': 7, 'count': 13}"));
    ty_game_await_log(cluster, "an unlucky start");
    await_nothing_due(cluster);
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "parcels"), 13);
    ck_assert_uint_eq(ty_game_count(ann, TY_RECEIPT), 0);

    size_t first = ty_player_send(ann, "till.Deposit", "{'till': 7, 'count': 1}");
    for (int i = 1; i < DEPOSITS; i++)
        ty_player_send(ann, "till.Deposit", "{'till': 7, 'count': 1}");
    TY_EXPECT_OK(ty_player_reply(ann, first));
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    ty_cluster_replace(cluster, "world-2", SIGKILL);
    TY_EXPECT_OK(ty_player_reply(ann, first + DEPOSITS - 1));
    await_nothing_due(cluster);
    TY_EXPECT_OK(ty_player_call(ann, "till.Deposit", "{'till': 7, 'count': 1}"));
    await_nothing_due(cluster);

    ck_assert_uint_eq(ty_game_count(ann, TY_RECEIPT), DEPOSITS + 2);
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), 1000 - 13 - DEPOSITS - 1);
    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "held"), 1000);
    ty_game_verify_ledger(cluster);
}

START_TEST(requests_behind_a_letter_are_applied_after_it)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *bob = ty_player_join(cluster, "Bob");
    ty_raw *ann = ty_raw_join(cluster, "Ann");

    uint32_t first = ty_raw_queue(ann, "mail.Send", "{'to': " TY_ID ", 'item': 1, 'count': 999}", bob->role);
    ty_raw_queue(ann, "shop.Buy", "{'item': 2, 'count': 2}");
    ty_raw_queue(ann, "mail.Send", "{'to': " TY_ID ", 'item': 1, 'count': 1}", bob->role);
    ty_raw_queue(ann, "shop.Buy", "{'item': 2, 'count': 1}");
    ty_raw_queue(ann, "role.Leave", "{}");

    static const ty_status outcomes[] = {TY_OK, TY_FAILED_PRECONDITION, TY_OK, TY_FAILED_PRECONDITION, TY_OK};
    for (uint32_t i = 0; i < TY_COUNT(outcomes); i++)
        TY_EXPECT(ty_raw_reply(ann, first + i), outcomes[i]);
}
END_TEST

TY_SUITE("mail", &requests_behind_a_letter_are_applied_after_it,
         &mail_reaches_another_world_and_twenty_clicks_collect_it_once, &a_full_bag_or_mailbox_loses_nothing,
         &mail_past_a_mailboxs_size_goes_back_and_holds_up_no_other_parcel, &nothing_is_posted_back_to_an_instance,
         &mail_exists_once_wherever_a_commit_on_its_way_is_stopped, &unclaimed_mail_returns_once_while_nobody_plays,
         &a_kind_of_the_game_gets_each_parcel_once_through_a_kill_and_a_refusal);
