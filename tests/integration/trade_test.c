/* Steps that change several roles, unique items, and the demo's trade. */
#include "tests/integration/market.h"

static size_t give(ty_player *from, const ty_player *to, int count)
{
    return ty_player_send(from, "trade.Give", "{'to': " TY_ID ", 'item': 1, 'count': %d}", to->role, count);
}

static ty_answer give_unique(ty_player *from, const ty_player *to, uint64_t id)
{
    return ty_player_call(from, "trade.Give", "{'to': " TY_ID ", 'uniques': [" TY_ID "]}", to->role, id);
}

static size_t slip(ty_player *from, const ty_player *to, int count)
{
    return ty_player_send(from, "till.Slip", "{'to': " TY_ID ", 'count': %d}", to->role, count);
}

static void assert_gold(ty_player *player, uint64_t count)
{
    ck_assert_uint_eq(ty_game_count(player, TY_GOLD), count);
}

/* As if another world had taken the role. */
static void outdate(ty_cluster *cluster, const ty_player *player)
{
    ty_cluster_redis(cluster, "HSET %s version 1:99:5", ty_test_format("tyr:record:role:%" PRIu64, player->role));
}

START_TEST(a_gift_moves_all_or_nothing_and_names_both_sides_in_the_ledger)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    uint64_t sword = ty_market_buy_sword(ann);

    TY_EXPECT(ty_player_reply(ann, give(ann, bob, 501)), TY_RESOURCE_EXHAUSTED);
    TY_EXPECT(ty_player_reply(ann, give(ann, bob, 0)), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_reply(ann, give(ann, bob, -1)), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_player_reply(ann, give(ann, ann, 1)), TY_INVALID_ARGUMENT);
    TY_EXPECT(give_unique(bob, ann, sword), TY_NOT_FOUND);
    static const char both[] = "{'to': " TY_ID ", 'count': %d, 'uniques': [" TY_ID "%s]}";
    TY_EXPECT(ty_player_call(ann, "till.Slip", both, bob->role, 951, sword, ""), TY_FAILED_PRECONDITION);
    TY_EXPECT(ty_player_call(ann, "till.Slip", both, bob->role, 1, sword, ty_test_format(", '%" PRIu64 "'", sword)),
              TY_INVALID_ARGUMENT);
    ck_assert_uint_eq(ty_player_seen(bob, "trade.Received"), 0);
    ck_assert_ptr_nonnull(ty_market_unique(ann, sword));

    size_t clicks[20], given = 0;
    for (size_t i = 0; i < TY_COUNT(clicks); i++)
        clicks[i] = give(ann, bob, 100);
    for (size_t i = 0; i < TY_COUNT(clicks); i++)
        given += ty_player_reply(ann, clicks[i]).status == TY_OK;

    ck_assert_uint_eq(given, 5);
    assert_gold(ann, 450);
    assert_gold(bob, 1500);
    ck_assert_uint_eq(ty_player_seen(bob, "trade.Received"), 5);
    ty_outcome shown = TY_RUN("tyr", "ledger", "show", "--role", ty_test_format("%" PRIu64, bob->role), "--dir",
                              ty_cluster_dir(cluster));
    ck_assert_uint_eq(ty_test_count(shown.out, ty_test_format("role:%" PRIu64, ann->role)), 5);
    ty_game_leave(bob);
    TY_EXPECT(ty_player_reply(ann, give(ann, bob, 1)), TY_NOT_FOUND);
    ty_game_verify_ledger(cluster);
}

START_TEST(a_unique_item_has_one_holder_and_a_history)
{
    ty_cluster *cluster = TY_MARKET(.settings = TY_LIST("TYR_WORLD__LEDGER_ENTRIES=6"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    uint64_t sword = ty_market_buy_sword(ann);
    ck_assert_str_eq(ty_json_text(ty_market_unique(ann, sword), "weapon.madeFor"), "Ann");
    TY_EXPECT(ty_player_call(ann, "shop.Buy", "{'item': 101, 'count': 3}"), TY_RESOURCE_EXHAUSTED);

    TY_EXPECT_OK(give_unique(ann, bob, sword));
    TY_EXPECT_OK(ty_player_call(bob, "till.Sharpen", "{'id': " TY_ID ", 'damage': 9}", sword));
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    ck_assert_ptr_null(ty_market_unique(ann, sword));
    ck_assert_uint_eq(ty_json_number(ty_market_unique(bob, sword), "weapon.damage"), 9);
    const char *rest =
        TY_RUN("tyr", "ledger", "show", "--unique", ty_test_format("%" PRIu64, sword), "--dir", ty_cluster_dir(cluster))
            .out;
    ck_assert_uint_eq(ty_test_count(rest, "\n"), 4);
    for (const char *const *part =
             TY_LIST("+1 ", "shop.Buy", "-1 ", "trade.Give", "+1 ", "trade.Give", "+0 ", "till.Sharpen");
         *part; part++)
        ck_assert_msg((rest = strstr(rest, *part)), "%s is not in its turn", *part);

    /* Its entries pass out of the ledger, and it is carried forward. */
    for (int i = 0; i < 8; i++)
        TY_EXPECT_OK(ty_player_call(bob, "shop.Buy", "{'item': 2, 'count': 1}"));
    uint64_t doomed = ty_market_buy_sword(bob);
    TY_EXPECT_OK(ty_player_call(bob, "till.Sharpen", "{'id': " TY_ID "}", doomed));
    ty_game_verify_ledger(cluster);
    ck_assert_uint_eq(ty_market_total(cluster, TY_SWORD, "total"), 1);

    for (const char *const *kind = TY_LIST("record", "ledger", "ledger-before"); *kind; kind++)
        ty_cluster_redis(cluster, "COPY %s %s", ty_test_format("tyr:%s:role:%" PRIu64, *kind, bob->role),
                         ty_test_format("tyr:%s:till:1", *kind));
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "ledger", "verify", "--dir", ty_cluster_dir(cluster)).err,
                       ty_test_format("it has the unique item %" PRIu64 ", and so has", sword));
    ty_cluster_redis(cluster, "HDEL tyr:record:till:1 4");
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "ledger", "verify", "--entity", "till:1", "--dir", ty_cluster_dir(cluster)).err,
                       "it holds 0 of the unique item");
}

static uint64_t offer_sword(ty_player *from, const ty_player *to, uint64_t sword, int price)
{
    return ty_json_number(TY_EXPECT_OK(ty_player_call(from, "trade.Offer",
                                                      "{'to': " TY_ID ", 'gives': {'uniques': [" TY_ID
                                                      "]}, 'wants': {'items': [{'item': 1, 'count': %d}]}}",
                                                      to->role, sword, price)),
                          "offer");
}

static ty_answer take_offer(ty_player *taker, const ty_player *from, uint64_t offer)
{
    return ty_player_call(taker, "trade.Accept", "{'from': " TY_ID ", 'offer': " TY_ID "}", from->role, offer);
}

START_TEST(unique_items_past_a_lowered_limit_may_go_one_by_one_but_not_grow)
{
    ty_cluster *cluster = TY_MARKET(.settings = TY_LIST("TYR_MODULES__BAG__UNIQUES=20"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    uint64_t swords[20];
    for (size_t i = 0; i < TY_COUNT(swords); i++)
        swords[i] = ty_market_buy_sword(ann);
    ty_cluster_stop(cluster);
    ty_cluster_start(cluster,
                     &(ty_cluster_desc){.yaml = ty_market_yaml, .settings = TY_LIST("TYR_LIMITS__STATE_BYTES=512")});
    ann = ty_game_return(cluster, ann);
    TY_EXPECT_OK(ty_game_enter(ann));

    TY_EXPECT_OK(ty_player_call(ann, "till.Sharpen", "{'id': " TY_ID "}", swords[0]));
    ty_answer grown = ty_player_call(ann, "till.Sharpen", "{'id': " TY_ID ", 'damage': 4000000000}", swords[1]);

    ck_assert_ptr_null(ty_market_unique(ann, swords[0]));
    TY_EXPECT(grown, TY_RESOURCE_EXHAUSTED);
    TY_ASSERT_CONTAINS(grown.text, "storage.Uniques");
}
END_TEST

START_TEST(an_offer_is_carried_out_once_and_only_as_it_was_shown)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob"),
              *cyd = ty_player_join(cluster, "Cyd");
    uint64_t sword = ty_market_buy_sword(ann), cheap = offer_sword(ann, bob, sword, 1);
    ck_assert_uint_eq(ty_json_number(ty_player_push(bob, "trade.Offered", 0).body, "uniques.0.weapon.damage"), 5);

    uint64_t offer = offer_sword(ann, bob, sword, 200);
    TY_EXPECT(take_offer(bob, ann, cheap), TY_NOT_FOUND);
    TY_EXPECT(take_offer(cyd, ann, offer), TY_NOT_FOUND);
    TY_EXPECT_OK(ty_player_call(ann, "till.Sharpen", "{'id': " TY_ID ", 'damage': 1}", sword));
    TY_EXPECT(take_offer(bob, ann, offer), TY_FAILED_PRECONDITION);
    TY_EXPECT(take_offer(bob, ann, offer_sword(ann, bob, sword, 1001)), TY_FAILED_PRECONDITION);
    TY_EXPECT(take_offer(bob, ann, offer_sword(ann, bob, sword, 551)), TY_RESOURCE_EXHAUSTED);
    offer = offer_sword(ann, bob, sword, 200);
    TY_EXPECT_OK(ty_player_call(ann, "trade.Withdraw", "{}"));
    TY_EXPECT(take_offer(bob, ann, offer), TY_NOT_FOUND);
    ck_assert_ptr_nonnull(ty_market_unique(ann, sword));

    offer = offer_sword(ann, bob, sword, 200);
    int64_t commits = ty_cluster_metric(cluster, "world-1", "tyr_commits_total");
    TY_EXPECT_OK(take_offer(bob, ann, offer));
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_commits_total"), commits + 1);
    TY_EXPECT(take_offer(bob, ann, offer), TY_NOT_FOUND);

    ty_cluster_replace(cluster, "world-1", SIGKILL);
    assert_gold(ann, 1150);
    assert_gold(bob, 800);
    ck_assert_ptr_nonnull(ty_market_unique(bob, sword));
    ty_game_verify_ledger(cluster);
}

START_TEST(a_gift_is_made_once_wherever_its_commit_is_stopped)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *relay = ty_market_add_relayed(cluster, "world-1");
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    for (int round = 0; round < 6; round++) {
        size_t heard = ty_player_seen(bob, "trade.Received");
        int64_t requests = ty_cluster_metric(cluster, "world-1", "tyr_requests_total");
        ty_relay_set_trap(relay, "trade.Give", round % 3);
        size_t gift = give(ann, bob, 10);
        TY_AWAIT(ty_relay_has_caught(relay));
        size_t look = ty_player_send(bob, "bag.List", "{}");
        TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_requests_total") == requests + 2);
        ty_players_poll(0);
        ck_assert(!ty_player_is_answered(bob, look) && ty_player_seen(bob, "trade.Received") == heard);

        if (round < 3) {
            ty_relay_cut(relay);
        } else {
            ty_cluster_signal(cluster, "world-1", SIGKILL);
            relay = ty_market_add_relayed(cluster, "world-1");
            ty_game_catch_up(bob);
        }

        /* Sent again before Bob is back, it finds nobody to give to. */
        if (ty_player_reply(ann, gift).status != TY_OK) {
            ck_assert(round == 3 || round == 4);
            TY_EXPECT_OK(ty_player_reply(ann, give(ann, bob, 10)));
        }
        assert_gold(ann, 990 - 10 * round);
        assert_gold(bob, 1010 + 10 * round);
    }
    ty_game_verify_ledger(cluster);
}

START_TEST(ordinary_changes_that_were_made_together_are_saved_and_lost_together)
{
    ty_cluster *cluster = TY_MARKET();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob"),
              *cyd = ty_player_join(cluster, "Cyd"), *dee = ty_player_join(cluster, "Dee"),
              *eve = ty_player_join(cluster, "Eve");
    TY_EXPECT_OK(ty_player_reply(ann, slip(ann, bob, 100)));
    TY_EXPECT_OK(ty_player_reply(cyd, slip(cyd, dee, 20)));
    TY_EXPECT_OK(ty_player_reply(bob, slip(bob, cyd, 3)));

    ty_game_leave(ann);

    ck_assert_uint_eq(ty_market_total(cluster, TY_GOLD, "total"), 4000);
    TY_EXPECT_OK(ty_player_reply(bob, slip(bob, cyd, 7)));
    TY_EXPECT_OK(ty_player_reply(cyd, slip(cyd, dee, 9)));

    outdate(cluster, bob);
    TY_EXPECT_OK(ty_player_call(dee, "shop.Buy", "{'item': 2, 'count': 1}"));

    assert_gold(bob, 1097);
    assert_gold(cyd, 983);
    assert_gold(dee, 1019);
    ck_assert_uint_eq(eve->interrupted, 0);
    ty_game_verify_ledger(cluster);
}

START_TEST(a_role_is_dropped_with_a_partner_whose_earlier_commit_fails)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *relay = ty_market_add_relayed(cluster, "world-1");
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob"),
              *cyd = ty_player_join(cluster, "Cyd");
    /* So that each has been saved. */
    TY_EXPECT_OK(ty_player_call(ann, "mail.Collect", "{}"));
    TY_EXPECT_OK(ty_player_call(bob, "mail.Collect", "{}"));
    TY_EXPECT_OK(ty_player_call(cyd, "mail.Collect", "{}"));
    TY_EXPECT_OK(ty_player_reply(cyd, slip(cyd, bob, 5)));
    int64_t requests = ty_cluster_metric(cluster, "world-1", "tyr_requests_total");
    ty_relay_set_trap(relay, "shop.Buy", TY_RELAY_BEFORE);
    size_t purchase = ty_player_send(ann, "shop.Buy", "{'item': 2, 'count': 1}");
    TY_AWAIT(ty_relay_has_caught(relay));
    size_t slipped = slip(bob, ann, 100);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_requests_total") == requests + 2);
    bob->asleep = true;

    outdate(cluster, ann);
    ty_relay_release(relay);

    TY_EXPECT_OK(ty_player_reply(ann, purchase));
    ck_assert_uint_eq(ty_cluster_logged(cluster, "has ended unsaved"), 2);
    assert_gold(ann, 999);
    assert_gold(cyd, 1000);
    bob->asleep = false;
    TY_EXPECT_OK(ty_player_reply(bob, slipped));
    assert_gold(ann, 1099);
    assert_gold(bob, 900);
}

TY_SUITE("trade", &a_gift_moves_all_or_nothing_and_names_both_sides_in_the_ledger,
         &a_unique_item_has_one_holder_and_a_history, &unique_items_past_a_lowered_limit_may_go_one_by_one_but_not_grow,
         &an_offer_is_carried_out_once_and_only_as_it_was_shown, &a_gift_is_made_once_wherever_its_commit_is_stopped,
         &ordinary_changes_that_were_made_together_are_saved_and_lost_together,
         &a_role_is_dropped_with_a_partner_whose_earlier_commit_fails);
