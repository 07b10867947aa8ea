/* What an operator does to players and zones. */
#include "tests/integration/clock.h"
#include "tests/integration/game.h"
#include "tests/integration/operator.h"

#include "session.pb-c.h"
#include "storage.pb-c.h"

#include <stdio.h>
#include <unistd.h>

#define ANN "{'name': 'Annabel', 'password': 'correct horse'}"

enum {
    BANS_AT_ONCE = 8,
};

static ty_cluster *cluster;

static void start(const ty_cluster_desc *desc)
{
    cluster = ty_cluster_create(desc);
    ty_operator_await_members(cluster, "gateway-1", desc->worlds == 2 ? 4 : 3);
}

TY_PRINTF(3, 4) static json_t *command(int code, const char *name, const char *format, ...)
{
    char path[64], body[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(body, sizeof body, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "/api/%s", name);
    ty_response response = ty_operator_http(cluster, "gateway-1", path, ty_operator_token(cluster), body);
    ck_assert_msg(response.code == code, "%s %s: %d %s", name, body, response.code, response.text);
    return response.json;
}

static bool is_set(json_t *value, const char *path)
{
    return json_is_true(ty_json_at(value, path));
}

static ty_player *register_ann(void)
{
    ty_player *ann = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(ann, "account.Register", ANN));
    return ty_player_enter(ann, "Ann");
}

static ty_answer log_in_ann(void)
{
    return ty_player_call(ty_player_connect(cluster, NULL), "account.Login", ANN);
}

static void assert_refused(ty_answer answer, ty_status status, const char *why)
{
    TY_EXPECT(answer, status);
    TY_ASSERT_CONTAINS(answer.text, why);
}

START_TEST(a_player_is_found_kicked_and_banned)
{
    start(&(ty_cluster_desc){0});
    ty_player *ann = register_ann(), *bob = ty_player_join(cluster, "Bob");

    json_t *found = TY_ADMIN(cluster, "player", "account_name=ANNABEL");
    ck_assert_uint_eq(ty_json_number(found, "user"), ann->user);
    ck_assert_uint_eq(ty_json_number(found, "session.role"), ann->role);
    ck_assert_str_eq(ty_json_text(found, "roles.0.name"), "Ann");
    ck_assert(json_equal(found, command(200, "player", "{'role_name': 'ann'}")));
    ck_assert(json_equal(found, command(200, "player", "{'role': %" PRIu64 "}", ann->role)));
    ck_assert(json_equal(found, command(200, "player", "{'user': %" PRIu64 "}", ann->user)));
    command(404, "player", "{'role_name': 'Nobody'}");
    command(404, "player", "{'user': 1}");
    command(400, "player", "{}");

    ck_assert(is_set(command(200, "kick", "{'user': %" PRIu64 "}", ann->user), "hadSession"));
    TY_AWAIT(ann->ended);
    ck_assert_int_eq(ann->kick_reason, SESSION__KICKED__REASON__OPERATOR);
    TY_EXPECT_OK(log_in_ann());

    command(400, "ban", "{'user': %" PRIu64 "}", bob->user);
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'speed hack'}", bob->user);
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'spam', 'seconds': 3600}", ann->user);
    command(200, "permit", "{'user': %" PRIu64 ", 'idle': true}", ann->user);
    TY_AWAIT(bob->ended);
    ty_player *again = ty_player_connect(cluster, NULL);
    assert_refused(ty_player_call(again, "account.Guest", "{'key': '%s'}", bob->key), TY_PERMISSION_DENIED,
                   "banned: speed hack");
    TY_EXPECT(ty_player_call(again, "account.Renew", "{'token': '%s'}", bob->token), TY_UNAUTHENTICATED);
    assert_refused(log_in_ann(), TY_PERMISSION_DENIED, "UTC: spam");

    command(200, "unban", "{'user': %" PRIu64 "}", ann->user);
    TY_EXPECT_OK(log_in_ann());
    ck_assert(is_set(command(200, "player", "{'role_name': 'Ann'}"), "session.mayIdle"));
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'cool off', 'seconds': 1}", bob->user);
    TY_AWAIT(ty_player_call(again, "account.Guest", "{'key': '%s'}", bob->key).status == TY_OK);
}
END_TEST

START_TEST(a_mistyped_user_is_neither_banned_nor_permitted)
{
    start(&(ty_cluster_desc){0});

    command(404, "ban", "{'user': 7, 'reason': 'spam'}");
    command(404, "unban", "{'user': 7}");
    command(404, "permit", "{'user': 7, 'staff': true}");

    command(404, "player", "{'user': 7}");
}
END_TEST

START_TEST(a_game_with_accounts_of_its_own_bans_any_user)
{
    start(&(ty_cluster_desc){.settings = TY_LIST("TYR_LOGIN__MODULES=[role]")});

    command(200, "ban", "{'user': 7, 'reason': 'spam'}");

    ck_assert_str_eq(ty_json_text(command(200, "player", "{'user': 7}"), "terms.ban.reason"), "spam");
}
END_TEST

/* As is a user of a game's own login, once it has been deleted. */
START_TEST(a_banned_user_with_neither_an_account_nor_roles_can_be_unbanned)
{
    start(&(ty_cluster_desc){.settings = TY_LIST("TYR_LOGIN__MODULES=[role]")});
    command(200, "ban", "{'user': 7, 'reason': 'deleted'}");
    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, &(ty_cluster_desc){0});
    ty_operator_await_members(cluster, "gateway-1", 3);

    command(200, "unban", "{'user': 7}");

    ck_assert_ptr_null(json_object_get(ty_json_at(command(200, "player", "{'user': 7}"), "terms"), "ban"));
}
END_TEST

START_TEST(a_list_of_bans_past_a_lowered_limit_may_shrink)
{
    start(&(ty_cluster_desc){.settings = TY_LIST("TYR_LOGIN__MODULES=[role]")});
    for (int user = 1; user <= 60; user++)
        command(200, "ban", "{'user': %d, 'reason': 'spam', 'seconds': 9999}", user);
    ty_cluster_stop(cluster);
    ty_cluster_start(
        cluster, &(ty_cluster_desc){.settings = TY_LIST("TYR_LOGIN__MODULES=[role]", "TYR_LIMITS__STATE_BYTES=512")});
    ty_operator_await_members(cluster, "gateway-1", 3);

    command(200, "unban", "{'user': 7}");

    TY_ASSERT_CONTAINS(ty_json_text(command(429, "ban", "{'user': 61, 'reason': 'spam'}"), "message"),
                       "limits.state_bytes");
}
END_TEST

START_TEST(a_session_that_redis_brings_back_after_a_ban_is_ended_again)
{
    start(&(ty_cluster_desc){0});
    ty_player *cheat = ty_player_join(cluster, "Cheat"), *ann = register_ann(), *bob = ty_player_join(cluster, "Bob");
    const char *session = ty_test_format("tyr:session:%" PRIu64, cheat->user);
    ty_cluster_redis(cluster, "COPY %s replicated", session);
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'speed hack'}", cheat->user);
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'by mistake'}", ann->user);
    command(200, "unban", "{'user': %" PRIu64 "}", ann->user);
    command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'cool off', 'seconds': 1}", bob->user);
    TY_EXPECT_OK(log_in_ann());
    ty_player *again = ty_player_connect(cluster, NULL);
    TY_AWAIT(ty_player_call(again, "account.Guest", "{'key': '%s'}", bob->key).status == TY_OK);

    ty_cluster_redis(cluster, "RENAME replicated %s", session);
    ty_cluster_replace(cluster, "redis", SIGKILL);

    TY_AWAIT(!*ty_cluster_redis(cluster, "KEYS %s", session));
    ck_assert_uint_eq(ty_test_count(ty_cluster_redis(cluster, "KEYS tyr:session:*"), "session:"), 2);
}
END_TEST

/* Lists the users from FIRST_USER on as banned earlier, bans one more, gives each a session, and has the login connect
 * to Redis anew. An entry of the list is five bytes. */
static void bring_back_sessions_after_bans(int count)
{
    enum {
        FIRST_USER = 1000
    };
    static const char list[] = "local all = {} for user = ARGV[1] + 1, ARGV[1] + ARGV[2] - 1 do "
                               "all[#all + 1] = string.char(10, 3, 8, 128 + user % 128, math.floor(user / 128)) end "
                               "redis.call('HSET', 'tyr:record:login:admin/bans', ARGV[3], table.concat(all))";
    static const char sessions[] =
        "for user = ARGV[1], ARGV[1] + ARGV[2] - 1 do "
        "redis.call('HSET', 'tyr:session:' .. user, 'attachment', 1, 'gateway', 0, 'channel', 0) end";
    ty_cluster_redis(cluster, "EVAL %s 0 %d %d %d", list, FIRST_USER, count, STORAGE__PART__VALUE);
    command(200, "ban", "{'user': %d, 'reason': 'spam'}", FIRST_USER);
    ck_assert_str_eq(ty_cluster_redis(cluster, "HSTRLEN tyr:record:login:admin/bans %d", STORAGE__PART__VALUE), "5000");
    ty_cluster_redis(cluster, "EVAL %s 0 %d %d", sessions, FIRST_USER, count);
    ty_cluster_replace(cluster, "login-1", SIGTERM);
}

static long count_sessions(void)
{
    return strtol(ty_cluster_redis(cluster, "EVAL %s 0", "return #redis.call('KEYS', 'tyr:session:*')"), NULL, 10);
}

START_TEST(the_latest_thousand_bans_are_enforced_again)
{
    start(&(ty_cluster_desc){.settings = TY_LIST("TYR_LOGIN__MODULES=[role]")});
    command(200, "ban", "{'user': 7, 'reason': 'makes the list'}");

    bring_back_sessions_after_bans(1000);
    TY_AWAIT(count_sessions() == 0);

    ty_operator_await_members(cluster, "gateway-1", 3);
    bring_back_sessions_after_bans(10000);
    TY_AWAIT(count_sessions() == 9000);
    ck_assert_str_eq(ty_cluster_redis(cluster, "KEYS tyr:session:1???"), "");
}
END_TEST

START_TEST(bans_that_come_at_once_all_hold)
{
    start(&(ty_cluster_desc){.settings = TY_LIST("TYR_ADMIN__REQUEST_MS=10000")});
    ty_process *bans[BANS_AT_ONCE];
    const char *log = ty_test_path("bans.log");
    uint64_t users[BANS_AT_ONCE];
    for (size_t i = 0; i < BANS_AT_ONCE; i++)
        users[i] = ty_player_guest(ty_player_connect(cluster, NULL))->user;

    for (size_t i = 0; i < BANS_AT_ONCE; i++)
        bans[i] = ty_process_start(
            &(ty_process_desc){TY_LIST(ty_test_built("bin/tyr"), "admin", "--dir", ty_cluster_dir(cluster), "ban",
                                       ty_test_format("user=%" PRIu64, users[i]), "reason=bot"),
                               NULL, log, log});

    for (size_t i = 0; i < BANS_AT_ONCE; i++)
        ck_assert_msg(ty_process_wait(bans[i]) == 0, "%s", ty_test_read(log));
    ck_assert_uint_eq(ty_test_count(ty_cluster_redis(cluster, "KEYS tyr:record:login:admin/[0-9]*"), "admin/"),
                      BANS_AT_ONCE);
}
END_TEST

START_TEST(a_closed_door_stops_only_new_logins_and_outlives_a_restart)
{
    start(&(ty_cluster_desc){0});
    ty_player *ann = register_ann(), *bob = ty_player_join(cluster, "Bob");

    command(200, "close-door", "{'text': 'Back at noon'}");
    assert_refused(log_in_ann(), TY_FAILED_PRECONDITION, "Back at noon");
    TY_EXPECT(ty_player_call(ty_player_connect(cluster, NULL), "account.Guest", "{}"), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    ty_cluster_replace(cluster, "world-1", SIGTERM);
    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    TY_EXPECT_OK(ty_player_call(ty_player_connect(cluster, NULL), "account.Renew", "{'token': '%s'}", bob->token));

    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, NULL);
    ty_operator_await_members(cluster, "gateway-1", 3);
    ck_assert_str_eq(ty_json_text(command(200, "door", "{}"), "text"), "Back at noon");
    assert_refused(log_in_ann(), TY_FAILED_PRECONDITION, "Back at noon");
    command(200, "permit", "{'user': %" PRIu64 ", 'staff': true}", ann->user);
    TY_EXPECT_OK(log_in_ann());
    command(200, "open-door", "{}");
    ty_player_guest(ty_player_connect(cluster, NULL));
}
END_TEST

START_TEST(no_account_is_made_behind_a_closed_door)
{
    start(&(ty_cluster_desc){0});
    ty_player *ann = ty_player_connect(cluster, NULL);
    command(200, "close-door", "{'text': 'Back at noon'}");

    assert_refused(ty_player_call(ann, "account.Register", ANN), TY_FAILED_PRECONDITION, "Back at noon");

    ck_assert_str_eq(ty_cluster_redis(cluster, "KEYS tyr:record:login:*"), "tyr:record:login:admin/door\n");
    command(200, "open-door", "{}");
    TY_EXPECT_OK(ty_player_call(ann, "account.Register", ANN));
}
END_TEST

static json_t *grant(int code, const ty_player *to, const char *id, int count)
{
    return command(code, "grant", "{'role': %" PRIu64 ", 'item': 1, 'count': %d, 'id': '%s'}", to->role, count, id);
}

START_TEST(grants_come_once_and_mutes_hold_across_a_crash)
{
    start(&(ty_cluster_desc){0});
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(ann, "guild.Create", "{'name': 'Ravens'}"));
    ty_game_leave(bob);

    ck_assert_uint_eq(ty_json_number(grant(200, ann, "t-1", 5), "balance"), ty_game_count(ann, TY_GOLD));
    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "notice.Granted", 0).body, "count"), 5);
    grant(200, bob, "t-1", 7);
    command(200, "mute", "{'role': %" PRIu64 ", 'reason': 'insults'}", ann->role);
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    assert_refused(ty_player_call(ann, "chat.Say", "{'text': 'a'}"), TY_PERMISSION_DENIED, "muted: insults");
    TY_EXPECT(ty_player_call(ann, "chat.Whisper", "{'to': %" PRIu64 "}", ann->role), TY_PERMISSION_DENIED);
    TY_EXPECT(ty_player_call(ann, "guild.Say", "{'text': 'a'}"), TY_PERMISSION_DENIED);
    TY_AWAIT(json_array_size(ty_json_at(command(200, "status", "{}"), "answers")) == 3);
    ck_assert(is_set(grant(200, bob, "t-1", 7), "repeat"));
    grant(409, bob, "t-1", 8);
    grant(400, bob, "", 8);
    grant(404, &(ty_player){.role = 1}, "t-2", 1);
    json_t *shown = command(200, "role", "{'role': %" PRIu64 "}", bob->role);
    ck_assert_uint_eq(ty_json_number(shown, "items.counts.0"), TY_START_GOLD + 7);
    ck_assert_str_eq(ty_json_text(shown, "modules.notice.grants.0.id"), "t-1");
    json_t *ledger = ty_json_at(shown, "ledger");
    ck_assert_str_eq(ty_json_text(json_array_get(ledger, json_array_size(ledger) - 1), "reason"), "admin.Grant");
    command(404, "role", "{'role': 1}");

    command(200, "unmute", "{'role': %" PRIu64 "}", ann->role);
    TY_EXPECT_OK(ty_player_call(ann, "chat.Say", "{'text': 'sorry'}"));
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(a_role_keeps_a_bounded_number_of_grant_ids_and_forgets_only_old_ones)
{
    cluster = TY_GAME(.worlds = TY_NONE);
    ty_game_add(cluster, "world-1", TY_LIST(TY_WITH_CLOCK("SHIFTED_CLOCK"), "TYR_ADMIN__GRANTS_PER_ROLE=2"));
    ty_operator_await_members(cluster, "gateway-1", 3);
    ty_player *ann = ty_player_join(cluster, "Ann");
    grant(200, ann, "old", 1);
    ty_shift_clock(89 * (uint64_t)86400);
    grant(200, ann, "young", 10);

    TY_ASSERT_CONTAINS(ty_json_text(grant(429, ann, "third", 100), "message"), "admin.grants_per_role");
    for (int i = 0; i < 50; i++)
        grant(429, ann, ty_test_format("extra-%d", i), 1000);
    ck_assert(is_set(grant(200, ann, "old", 1), "repeat"));
    ty_shift_clock(91 * (uint64_t)86400);
    grant(200, ann, "third", 100);

    ck_assert(is_set(grant(200, ann, "young", 10), "repeat"));
    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD + 111);
    json_t *shown = command(200, "role", "{'role': %" PRIu64 "}", ann->role);
    ck_assert_uint_eq(json_array_size(ty_json_at(shown, "modules.notice.grants")), 2);
}
END_TEST

START_TEST(a_deleted_account_leaves_no_role_and_frees_its_names)
{
    start(&(ty_cluster_desc){0});
    ty_player *ann = register_ann(), *bob = ty_player_join(cluster, "Bob"), *cat = ty_player_join(cluster, "Cat");
    TY_EXPECT_OK(ty_player_call(ann, "trade.Give", "{'to': %" PRIu64 ", 'item': 1, 'count': 9}", cat->role));
    TY_EXPECT_OK(ty_player_call(cat, "mail.Send", "{'to': %" PRIu64 ", 'item': 1, 'count': 2}", bob->role));
    command(409, "delete-account", "{'user': %" PRIu64 "}", ann->user);

    for (ty_player **each = (ty_player *[]){ann, bob, NULL}; *each; each++) {
        command(200, "ban", "{'user': %" PRIu64 ", 'reason': 'deleted'}", (*each)->user);
        command(200, "delete-account", "{'user': %" PRIu64 "}", (*each)->user);
        command(200, "delete-account", "{'user': %" PRIu64 "}", (*each)->user);
        command(404, "role", "{'role': %" PRIu64 "}", (*each)->role);
    }

    ty_cluster_redis(cluster, "RPUSH tyr:inbox:role:1 late");
    ty_cluster_redis(cluster, "ZADD tyr:wake 0 role:1");
    TY_AWAIT(!strstr(ty_test_format("%s\n", ty_cluster_redis(cluster, "ZRANGE tyr:wake 0 -1")), "role:1\n"));
    ck_assert_str_eq(ty_cluster_redis(cluster, "LPOP tyr:inbox:role:1"), "late");

    TY_EXPECT(log_in_ann(), TY_UNAUTHENTICATED);
    ck_assert_str_eq(ty_json_text(command(200, "player", "{'user': %" PRIu64 "}", ann->user), "name"), "");
    ck_assert_uint_ne(register_ann()->role, ann->role);
    ck_assert_uint_eq(ty_game_count(cat, TY_GOLD), TY_START_GOLD + 9 - 2);
    command(200, "unban", "{'user': %" PRIu64 "}", bob->user);
    json_t *listed = TY_EXPECT_OK(ty_player_call(ty_game_return(cluster, bob), "role.List", "{}"));
    ck_assert_uint_eq(json_array_size(ty_json_at(listed, "roles")), 0);
    ty_game_verify_ledger(cluster);
}
END_TEST

static size_t count_zones(const char *world, bool pinned)
{
    json_t *answers = ty_json_at(command(200, "zones", "{}"), "answers");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(answers); i++) {
        json_t *answer = json_array_get(answers, i), *zones = ty_json_at(answer, "reply.zones");
        for (size_t k = 0; strcmp(ty_json_text(answer, "process"), world) == 0 && k < json_array_size(zones); k++)
            count += is_set(json_array_get(zones, k), "pinned") == pinned;
    }
    return count;
}

START_TEST(moved_zones_stay_until_they_are_unpinned_and_all_hear_an_announcement)
{
    start(&(ty_cluster_desc){.worlds = 2, .settings = TY_LIST("TYR_WORLD__BALANCE_MS=20")});
    ty_operator_await_members(cluster, "world-1", 4);
    ty_operator_await_members(cluster, "world-2", 4);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(bob, "zone.Travel", "{'zone': 2}"));
    ty_game_catch_up(bob);

    command(200, "announce", "{'text': 'Dragons at dusk'}");
    ck_assert_str_eq(ty_json_text(ty_player_push(ann, "notice.Announced", 0).body, "text"), "Dragons at dusk");
    ck_assert_str_eq(ty_json_text(ty_player_push(bob, "notice.Announced", 0).body, "text"), "Dragons at dusk");

    for (int zone = 1; zone <= 3; zone++)
        command(200, "move-zone", "{'zone': %d, 'to': 'world-2'}", zone);
    ck_assert_str_eq(ty_game_world(ann), "world-2");
    ck_assert_str_eq(ty_game_world(bob), "world-2");
    ck_assert_uint_eq(count_zones("world-2", true), 3);
    ck_assert_uint_eq(ann->opened + bob->opened, 2);
    command(404, "move-zone", "{'zone': 1, 'to': 'login-1'}");
    command(404, "move-zone", "{'zone': 999, 'to': 'world-1'}");

    command(200, "move-zone", "{'zone': 1}");
    TY_AWAIT(count_zones("world-1", false) == 1);
    ck_assert_str_eq(ty_game_world(ann), "world-1");
    ck_assert_uint_eq(count_zones("world-2", true), 2);
}
END_TEST

TY_SUITE("players", &a_player_is_found_kicked_and_banned, &a_mistyped_user_is_neither_banned_nor_permitted,
         &a_game_with_accounts_of_its_own_bans_any_user,
         &a_banned_user_with_neither_an_account_nor_roles_can_be_unbanned,
         &a_closed_door_stops_only_new_logins_and_outlives_a_restart, &a_list_of_bans_past_a_lowered_limit_may_shrink,
         &a_session_that_redis_brings_back_after_a_ban_is_ended_again, &bans_that_come_at_once_all_hold,
         &no_account_is_made_behind_a_closed_door, &grants_come_once_and_mutes_hold_across_a_crash,
         &a_role_keeps_a_bounded_number_of_grant_ids_and_forgets_only_old_ones,
         &a_deleted_account_leaves_no_role_and_frees_its_names,
         &moved_zones_stay_until_they_are_unpinned_and_all_hear_an_announcement,
         &the_latest_thousand_bans_are_enforced_again);
