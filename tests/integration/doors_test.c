/* What SECURITY.md promises, tried by those who should not get in. Where a test goes through all messages or commands,
 * it takes them from the cluster, so a new one is covered too. */
#include "link.pb-c.h"
#include "role.pb-c.h"
#include "session.pb-c.h"
#include "tests/integration/market.h"
#include "tests/integration/operator.h"
#include "wire/endian.h"
#include "wire/envelope.h"

#define WITH_SEALING "login: {modules: [account, role, sealing]}\nworld: {modules: [echo]}\n"

enum {
    FLAGS_AT = 10,
};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* The players' ports. */

START_TEST(every_message_but_the_public_ones_needs_a_login)
{
    const char *const *public =
        TY_LIST("session.Hello", "session.Ping", "session.Ack", "session.Resume", "session.Ticket", "account.Guest",
                "account.Register", "account.Login", "account.Renew");
    ty_cluster *cluster = TY_CLUSTER();
    json_t *opcodes = ty_raw_connect(cluster, NULL)->opcodes, *opcode;
    const char *name;
    ck_assert(json_object_get(opcodes, "account.Claim") && json_object_get(opcodes, "trade.Give"));

    json_object_foreach(opcodes, name, opcode) {
        if (is_among(name, public))
            continue;
        ty_raw *raw = ty_raw_open_over(cluster, NULL, "tcp");
        ty_frame_write(&raw->out,
                       &(ty_message){.opcode = json_integer_value(opcode), .flags = TY_FLAG_NUMBERED, .number = 1}, 0);
        ck_assert_msg(ty_raw_read(raw) && raw->message.opcode == SESSION__OP__KICKED, "%s was let in", name);
        ty_raw_close(raw);
    }

    ck_assert_int_eq(ty_cluster_metric(cluster, "login-1", "tyr_requests_total"), 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_requests_total"), 0);
}
END_TEST

/* chat.Whispered is also what one role calls another with. */
START_TEST(a_player_cannot_send_what_only_servers_say)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *ann = ty_raw_join(cluster, "Ann");

    for (const char *const *name = TY_LIST("session.Kicked", "session.Opened", "chat.Said", "chat.Whispered",
                                           "trade.Received", "npcs.Slain", "view.Update");
         *name; name++)
        TY_EXPECT(ty_raw_call(ann, *name, "{}"), TY_UNIMPLEMENTED);
}
END_TEST

static ty_answer call_as_if_encrypted(ty_raw *raw, const char *name, uint16_t claim)
{
    uint32_t number = ty_raw_queue(raw, name, "{}");
    uint8_t *flags = ty_buf_bytes(&raw->out) + FLAGS_AT;
    ty_be16_write(flags, ty_be16_read(flags) | claim);
    return ty_raw_reply(raw, number);
}

START_TEST(a_claim_of_encryption_fools_neither_the_gateway_nor_a_handler)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE, .yaml = WITH_SEALING);
    ty_cluster_add(cluster, "gateway-2", TY_LIST("TYR_GATEWAY__REQUIRE_ENCRYPTION=true"));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-2"));
    ty_raw *plain = ty_raw_guest(ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp")));
    ty_raw *strict = ty_raw_open_over(cluster, "gateway-2", "tcp");
    strict->opcodes = plain->opcodes;

    for (const uint16_t *claim = (uint16_t[]){TY_FLAG_TLS, TY_FLAG_SEALED, TY_FLAG_ENCRYPTION, 0}; *claim; claim++) {
        json_t *seen = TY_EXPECT_OK(call_as_if_encrypted(plain, "sealing.Ask", *claim));
        ck_assert_uint_eq(ty_json_number(seen, "encryption"), 0);
        TY_EXPECT(call_as_if_encrypted(plain, "session.Ticket", *claim), TY_FAILED_PRECONDITION);
        TY_EXPECT(call_as_if_encrypted(strict, "account.Guest", *claim), TY_PERMISSION_DENIED);
    }
}
END_TEST

START_TEST(a_link_message_on_a_players_port_is_a_broken_frame)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE);
    Link__Call call = LINK__CALL__INIT;
    call.user = ty_raw_guest(ty_raw_connect(cluster, NULL))->user;
    call.opcode = ROLE__OP__LIST;
    Link__Control control = LINK__CONTROL__INIT;
    control.kind_case = LINK__CONTROL__KIND_CALL;
    control.call = &call;

    for (const char *const *transport = TY_LIST("tcp", "tls", "ws"); *transport; transport++) {
        ty_raw *raw = ty_raw_hello(ty_raw_open_over(cluster, NULL, *transport));
        link__control__pack(&control, ty_envelope_start(&raw->out, 0, link__control__get_packed_size(&control)));
        ck_assert_str_eq(ty_raw_await_end(raw), "BAD_FRAME");
    }

    ck_assert_int_eq(ty_cluster_metric(cluster, "login-1", "tyr_requests_total"), 1);
}
END_TEST

/* Sessions. */

static void assert_opens_nothing(ty_cluster *cluster, const char *token)
{
    ty_raw *raw = ty_raw_connect(cluster, NULL);
    TY_EXPECT(ty_raw_call(raw, "session.Resume", "{'token': '%s'}", token), TY_UNAUTHENTICATED);
    TY_EXPECT(ty_raw_call(raw, "account.Renew", "{'token': '%s'}", token), TY_UNAUTHENTICATED);
    ty_raw_queue(raw, "role.List", "{}");
    ck_assert_str_eq(ty_raw_await_end(raw), "NOT_LOGGED_IN");
}

START_TEST(a_token_is_good_for_one_account_and_ends_with_a_renewal_or_a_kick)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE);
    ty_raw *ann = ty_raw_guest(ty_raw_connect(cluster, NULL)), *bob = ty_raw_guest(ty_raw_connect(cluster, NULL));
    assert_opens_nothing(cluster, ty_test_format("%" PRIu64 "%s", ann->user, strchr(bob->token, '.')));

    const char *first = bob->token;
    const char *second =
        ty_json_text(TY_EXPECT_OK(ty_raw_call(bob, "account.Renew", "{'token': '%s'}", first)), "token");
    assert_opens_nothing(cluster, first);

    ty_operator_await_members(cluster, "gateway-1", 2);
    TY_ADMIN(cluster, "kick", ty_test_format("user=%" PRIu64, bob->user));
    assert_opens_nothing(cluster, first);
    assert_opens_nothing(cluster, second);
    TY_EXPECT_OK(ty_raw_call(ann, "role.List", "{}"));
}
END_TEST

/* The directory names a connection for each account that it has ever logged in to, so it is told of both. */
START_TEST(news_of_an_earlier_account_does_not_hide_that_a_session_has_ended)
{
    ty_cluster *cluster = TY_GAME(.worlds = TY_NONE);
    ty_raw *raw = ty_raw_guest(ty_raw_connect(cluster, NULL)), earlier = *raw;
    ty_raw_guest(raw);
    ty_cluster_signal(cluster, "login-1", SIGSTOP);
    uint32_t ping = ty_raw_queue(raw, "session.Ping", "{}"), held = ty_raw_queue(raw, "role.List", "{}");
    ty_raw_reply(raw, ping);

    TY_EXPECT_OK(ty_raw_resume(ty_raw_connect(cluster, NULL), raw));
    TY_EXPECT_OK(ty_raw_resume(ty_raw_connect(cluster, NULL), &earlier));
    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_sessions"), 3);
    ty_cluster_signal(cluster, "login-1", SIGCONT);

    ty_raw_reply(raw, held);
    ty_raw_push(raw, "session.Interrupted");
}
END_TEST

/* An Enter that Redis fails stays in doubt, and no world has been asked whose role it is. */
START_TEST(a_service_is_not_told_of_a_role_that_a_player_has_only_asked_for)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = WITH_SEALING);
    ty_raw *ann = ty_raw_join(cluster, "Ann"), *thief = ty_raw_guest(ty_raw_connect(cluster, NULL));
    ty_cluster_redis(cluster, "SET %s broken", ty_test_format("tyr:session:%" PRIu64, thief->user));

    ty_raw_queue(thief, "role.Enter", "{'role': " TY_ID "}", ann->role);
    ty_raw_push(thief, "session.Interrupted");

    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(thief, "sealing.Ask", "{}")), "role"), 0);
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "sealing.Ask", "{}")), "role"), ann->role);
    TY_EXPECT_OK(ty_raw_call(ann, "role.Leave", "{}"));
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "sealing.Ask", "{}")), "role"), 0);
}
END_TEST

/* The admin ports. */

START_TEST(every_admin_command_needs_a_token_and_only_those_that_read_take_a_readers)
{
    const char *const *reads =
        TY_LIST("audit", "commands", "door", "log-levels", "player", "role", "schema", "status", "threads", "zones");
    ty_cluster *cluster = TY_CLUSTER();
    const char *tokens = ty_test_format("%s/admin.tokens", ty_cluster_dir(cluster));
    const char *line = TY_RUN("tyr", "admin", "new-token", tokens, "rita", "read").out;
    const char *reader = ty_test_format("%.*s", (int)strcspn(line, "\n"), line);
    const char *stored = strrchr(ty_test_read(tokens), ' ') + 1;

    for (const char *const *at = TY_LIST("gateway-1", "login-1", "world-1"); *at; at++) {
        ty_operator_await_members(cluster, *at, 3);
        json_t *all = ty_json_at(ty_operator_http(cluster, *at, "/api/commands", reader, NULL).json, "commands");
        ck_assert_uint_gt(json_array_size(all), 20);
        for (size_t i = 0; i < json_array_size(all); i++) {
            const char *name = ty_json_text(json_array_get(all, i), "name"), *path = ty_test_format("/api/%s", name);
            ck_assert_int_eq(ty_operator_http(cluster, *at, path, NULL, "{}").code, 401);
            int code = ty_operator_http(cluster, *at, path, reader, "{}").code;
            ck_assert_msg((code != 403) == is_among(name, reads), "%s answered a reader with %d", name, code);
        }
        ck_assert_int_eq(ty_operator_http(cluster, *at, "/api/status", "", NULL).code, 401);
        ck_assert_int_eq(ty_operator_http(cluster, *at, "/api/status", ty_test_format("%.64s", stored), NULL).code,
                         401);
    }
}
END_TEST

START_TEST(an_admin_port_serves_no_file_but_those_of_its_page)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .worlds = TY_NONE);
    ck_assert_int_eq(ty_operator_http(cluster, "gateway-1", "/main.js", NULL, NULL).code, 200);

    for (const char *const *path = TY_LIST("/../web/index.html", "/%2e%2e/web/index.html", "/../tyr.yaml", "/./main.js",
                                           "/main.js%00", "/healthz/../api/status");
         *path; path++)
        ck_assert_msg(ty_operator_http(cluster, "gateway-1", *path, NULL, NULL).code == 401, "%s", *path);
}
END_TEST

/* Amounts. */

static void assert_refused(ty_player *player, const char *name, const char *body)
{
    ty_answer answer = ty_player_call(player, name, "%s", body);
    ck_assert_msg(answer.status == TY_INVALID_ARGUMENT || answer.status == TY_FAILED_PRECONDITION ||
                      answer.status == TY_RESOURCE_EXHAUSTED,
                  "%s %s was answered %s", name, body, ty_status_name(answer.status));
}

/* Some of these are 1 if cut to 32 or 64 bits, and a sword's price times one of them is 4 in 32. */
START_TEST(no_module_takes_an_amount_below_one_or_one_that_would_wrap)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(ann, "guild.Create", "{'name': 'Misers'}"));
    const char *to_bob = ty_test_format("'to': " TY_ID, bob->role);

    for (const char *const *count =
             TY_LIST("0", "-1", "0.5", "85899346", "2147483647", "-2147483648", "4294967297", "-4294967295",
                     "9223372036854775807", "-9223372036854775808", "18446744073709551615", "18446744073709551617");
         *count; count++) {
        const char *gold = ty_test_format("'item': %d, 'count': '%s'", TY_GOLD, *count);
        assert_refused(ann, "shop.Buy", ty_test_format("{'item': %d, 'count': '%s'}", TY_POTION, *count));
        assert_refused(ann, "shop.Buy", ty_test_format("{'item': %d, 'count': '%s'}", TY_SWORD, *count));
        for (const char *const *name = TY_LIST("trade.Give", "mail.Send", "guild.Deposit", "guild.Withdraw"); *name;
             name++)
            assert_refused(ann, *name, ty_test_format("{%s, %s}", to_bob, gold));

        /* An offer is only words until it is accepted. Two stacks may add up to 0. */
        for (const char *const *side = TY_LIST("gives", "wants"); *side; side++) {
            ty_answer offer =
                ty_player_call(ann, "trade.Offer", "{%s, '%s': {'items': [{%s}, {%s}, {'item': 1, 'count': 2}]}}",
                               to_bob, *side, gold, gold);
            if (offer.status == TY_OK)
                assert_refused(
                    bob, "trade.Accept",
                    ty_test_format("{'from': " TY_ID ", 'offer': '%s'}", ann->role, ty_json_text(offer.body, "offer")));
            else
                TY_EXPECT(offer, TY_INVALID_ARGUMENT);
        }
    }

    ck_assert_uint_eq(ty_game_count(ann, TY_GOLD), TY_START_GOLD);
    ck_assert_uint_eq(ty_game_count(bob, TY_GOLD), TY_START_GOLD);
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 0);
    ty_game_verify_ledger(cluster);
}
END_TEST

START_TEST(a_walk_takes_any_finite_goal_and_no_other)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");

    for (const char *const *far = TY_LIST("'Infinity'", "'-Infinity'", "1e39"); *far; far++)
        TY_EXPECT(ty_player_call(ann, "move.To", "{'y': %s}", *far), TY_INVALID_ARGUMENT);
    for (const char *const *far = TY_LIST("3.4e38", "-3.4e38", "4294967296"); *far; far++)
        TY_EXPECT_OK(ty_player_call(ann, "move.To", "{'x': %s, 'y': %s}", *far, *far));

    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

TY_SUITE("doors", &every_message_but_the_public_ones_needs_a_login, &a_player_cannot_send_what_only_servers_say,
         &a_claim_of_encryption_fools_neither_the_gateway_nor_a_handler,
         &a_link_message_on_a_players_port_is_a_broken_frame,
         &a_token_is_good_for_one_account_and_ends_with_a_renewal_or_a_kick,
         &news_of_an_earlier_account_does_not_hide_that_a_session_has_ended,
         &a_service_is_not_told_of_a_role_that_a_player_has_only_asked_for,
         &every_admin_command_needs_a_token_and_only_those_that_read_take_a_readers,
         &an_admin_port_serves_no_file_but_those_of_its_page,
         &no_module_takes_an_amount_below_one_or_one_that_would_wrap, &a_walk_takes_any_finite_goal_and_no_other);
