/* The demo's guilds and whispers. */
#include "tests/integration/realm.h"

static ty_player *join_at(ty_cluster *cluster, const char *gateway, const char *name)
{
    return ty_player_enter(ty_player_guest(ty_player_connect(cluster, gateway)), name);
}

static json_t *hall(ty_player *member)
{
    return TY_EXPECT_OK(ty_player_call(member, "guild.Info", "{}"));
}

static size_t member_count(ty_player *member)
{
    return json_array_size(ty_json_at(hall(member), "members"));
}

START_TEST(a_guild_has_one_founder_and_a_role_one_guild)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = 2, .settings = TY_LIST("TYR_MODULES__GUILD__MEMBERS=2"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_player *eve = ty_player_join(cluster, "Eve");
    ty_realm_travel_away(bob, ty_game_world(ann));
    TY_EXPECT(ty_player_call(ann, "guild.Join", "{'name': 'Ravens'}"), TY_NOT_FOUND);
    TY_EXPECT(ty_player_call(ann, "guild.Create", "{'name': '<b>'}"), TY_INVALID_ARGUMENT);

    size_t anns = ty_player_send(ann, "guild.Create", "{'name': 'Ravens'}");
    size_t bobs = ty_player_send(bob, "guild.Create", "{'name': 'RAVENS'}");
    bool ann_won = ty_player_reply(ann, anns).status == TY_OK;

    TY_EXPECT(ty_player_reply(bob, bobs), ann_won ? TY_ALREADY_EXISTS : TY_OK);
    TY_EXPECT_OK(ty_player_call(ann_won ? bob : ann, "guild.Join", "{'name': 'ravens'}"));
    TY_AWAIT(member_count(ann) == 2);
    TY_EXPECT(ty_player_call(eve, "guild.Join", "{'name': 'Ravens'}"), TY_RESOURCE_EXHAUSTED);
    TY_EXPECT_OK(ty_player_call(ann_won ? ann : bob, "guild.Create", "{'name': 'Ravens'}"));
    TY_EXPECT(ty_player_call(ann, "guild.Create", "{'name': 'Wolves'}"), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(ty_player_call(ann, "guild.Leave", "{}"));
    TY_EXPECT(ty_player_call(ann, "guild.Info", "{}"), TY_FAILED_PRECONDITION);
    TY_AWAIT(member_count(bob) == 1);
    ck_assert_str_eq(ty_json_text(hall(bob), "members.0.name"), "Bob");
}
END_TEST

START_TEST(the_bank_and_the_bags_add_up_while_worlds_die)
{
    ty_cluster *cluster =
        TY_CLUSTER(.worlds = 2, .settings = TY_LIST("TYR_LIMITS__REQUEST_MS=3000", "TYR_WORLD__WAKE_MS=50"));
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    ty_realm_travel_away(bob, ty_game_world(ann));
    TY_EXPECT_OK(ty_player_call(ann, "guild.Create", "{'name': 'Ravens'}"));
    TY_EXPECT_OK(ty_player_call(bob, "guild.Join", "{'name': 'Ravens'}"));
    TY_EXPECT(ty_player_call(bob, "guild.Withdraw", "{'item': 1, 'count': 1}"), TY_FAILED_PRECONDITION);
    TY_EXPECT(ty_player_call(bob, "guild.Deposit", "{'item': 1, 'count': -1}"), TY_INVALID_ARGUMENT);
    TY_EXPECT_OK(ty_player_call(ann, "guild.Deposit", "{'item': 1, 'count': 500}"));
    TY_AWAIT(ty_json_number(hall(bob), "bank.0.count") == 500);

    uint64_t confirmed = 0, doubtful = 0;
    for (int round = 1; round <= 2; round++) {
        size_t first = bob->request_count;
        for (int i = 0; i < 50; i++) {
            ty_player_send(ann, "guild.Deposit", "{'item': 1, 'count': 1}");
            ty_player_send(bob, "guild.Withdraw", "{'item': 1, 'count': 1}");
        }
        ty_player_reply(bob, first);
        ty_cluster_replace(cluster, ty_test_format("world-%d", round), SIGKILL);
        for (size_t i = 0; i < 50; i++) {
            confirmed += ty_player_reply(bob, first + i).status == TY_OK;
            doubtful += ty_player_reply(bob, first + i).status == TY_OUTCOME_UNKNOWN;
        }
    }

    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD - 600);
    TY_AWAIT(ty_game_count(bob, TY_GOLD) + ty_json_number(hall(bob), "bank.0.count") == TY_START_GOLD + 600);
    ck_assert_uint_ge(ty_game_count(bob, TY_GOLD), TY_START_GOLD + confirmed);
    ck_assert_uint_le(ty_game_count(bob, TY_GOLD), TY_START_GOLD + confirmed + doubtful);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(guild_chat_and_whispers_cross_worlds_and_gateways)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = 2, .gateways = 2);
    ty_player *ann = join_at(cluster, "gateway-1", "Ann"), *bob = join_at(cluster, "gateway-2", "Bob");
    ty_player *eve = ty_player_join(cluster, "Eve");
    TY_EXPECT_OK(ty_player_call(ann, "guild.Create", "{'name': 'Ravens'}"));
    TY_EXPECT_OK(ty_player_call(bob, "guild.Join", "{'name': 'Ravens'}"));
    ty_realm_travel_away(bob, ty_game_world(ann));

    do
        TY_EXPECT_OK(ty_player_call(ann, "guild.Say", "{'text': 'to arms'}"));
    while (!ty_player_seen(bob, "guild.Said"));
    TY_EXPECT_OK(ty_player_call(eve, "chat.Whisper", "{'to': '%" PRIu64 "', 'text': 'psst'}", bob->role));

    ck_assert_str_eq(ty_json_text(ty_player_push(bob, "guild.Said", 0).body, "name"), "Ann");
    ck_assert_str_eq(ty_json_text(ty_player_push(bob, "chat.Whispered", 0).body, "text"), "psst");
    ck_assert_uint_eq(ty_player_seen(eve, "guild.Said") + ty_player_seen(ann, "chat.Whispered"), 0);
    ty_game_leave(bob);
    TY_EXPECT(ty_player_call(eve, "chat.Whisper", "{'to': '%" PRIu64 "'}", bob->role), TY_FAILED_PRECONDITION);
    TY_EXPECT(ty_player_call(eve, "chat.Whisper", "{'to': '7'}"), TY_NOT_FOUND);
}
END_TEST

TY_SUITE("guilds", &a_guild_has_one_founder_and_a_role_one_guild, &the_bank_and_the_bags_add_up_while_worlds_die,
         &guild_chat_and_whispers_cross_worlds_and_gateways);
