/* Accounts and their roles. */
#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <inttypes.h>

#define PASSWORD "correct horse"

static ty_answer sign_up(ty_raw *raw, const char *name, const char *password)
{
    return ty_raw_call(raw, "account.Register", "{'name': '%s', 'password': '%s'}", name, password);
}

static ty_answer log_in(ty_raw *raw, const char *name, const char *password)
{
    return ty_raw_call(raw, "account.Login", "{'name': '%s', 'password': '%s'}", name, password);
}

static ty_answer create_role(ty_raw *raw, const char *name)
{
    return ty_raw_call(raw, "role.Create", "{'name': '%s'}", name);
}

static ty_raw *connect_from(ty_cluster *cluster, const char *address)
{
    return ty_raw_hello(ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tcp"), address));
}

START_TEST(a_guest_key_brings_the_guest_back_after_a_restart)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *before = ty_player_join(cluster, "Ann");
    ty_player_close(before);

    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, NULL);

    ty_player *after = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(after, "account.Guest", "{'key': '%s'}", before->key));
    ck_assert_uint_eq(after->user, before->user);
    ck_assert_uint_eq(ty_player_enter(after, "Ann")->role, before->role);
    TY_EXPECT(ty_player_call(after, "account.Guest", "{'key': '%sx'}", before->key), TY_UNAUTHENTICATED);
}
END_TEST

START_TEST(a_name_has_3_to_16_letters_and_digits_of_any_script)
{
    static const char *const valid[] = {
        "Ann",
        "007",
        "Sixteen789012345",
        "Зоя",
        "李小龙",
        "محمد",
        "प्रिया",
        "राम",
        "Nguyễn",
        "Anx\u0301\u0302\u0303",
        "ศักดิ์ชัย",
        "一二三四五六七八九十一二三四五六",
    };
    static const char *const invalid[] = {
        "",
        "An",
        "李龙",
        "Seventeen01234567",
        "An n",
        "Ann_",
        "Ann/x",
        "Ann\\n",
        "Ann\\u0000x",
        "Ann😀",
        "An\\u200bn",                      /* a space without width */
        "Ann\\u202e",                      /* turns the text round */
        "\\u3164\\u3164\\u3164",           /* letters that show nothing */
        "\\u0301Ann",                      /* a mark on nothing */
        "Anx\\u0301\\u0302\\u0303\\u0304", /* a pile of marks */
    };
    ty_raw *raw = ty_raw_connect(TY_CLUSTER(), NULL);

    for (size_t i = 0; i < TY_COUNT(valid); i++) {
        TY_EXPECT_OK(sign_up(raw, valid[i], PASSWORD));
        TY_EXPECT_OK(create_role(raw, valid[i]));
        ck_assert_str_eq(ty_json_text(TY_EXPECT_OK(ty_raw_call(raw, "role.List", "{}")), "roles.0.name"), valid[i]);
    }
    TY_EXPECT(create_role(raw, ty_test_format("Anx%s", ty_test_repeat("\u0301", 50000))), TY_INVALID_ARGUMENT);
    for (size_t i = 0; i < TY_COUNT(invalid); i++) {
        ck_assert_msg(sign_up(raw, invalid[i], PASSWORD).status == TY_INVALID_ARGUMENT, "account %s", invalid[i]);
        ck_assert_msg(create_role(raw, invalid[i]).status == TY_INVALID_ARGUMENT, "role %s", invalid[i]);
    }
}
END_TEST

START_TEST(names_that_differ_only_in_case_or_form_are_one)
{
    static const char *const pairs[][2] = {
        {"Ann", "aNN"}, {"Straße", "STRASSE"},       {"Οδυσσεύς", "ΟΔΥΣΣΕΎΣ"},
        {"Зоя", "зОЯ"}, {"Zo\\u00e9", "Zoe\\u0301"}, {"Bob", "Ｂｏｂ"},
    };
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *owner = ty_raw_connect(cluster, NULL), *other = ty_raw_guest(ty_raw_connect(cluster, NULL));

    for (size_t i = 0; i < TY_COUNT(pairs); i++) {
        uint64_t user = ty_json_number(TY_EXPECT_OK(sign_up(owner, pairs[i][0], PASSWORD)), "user");
        uint64_t role = ty_json_number(TY_EXPECT_OK(create_role(owner, pairs[i][0])), "role");

        TY_EXPECT(sign_up(other, pairs[i][1], PASSWORD), TY_ALREADY_EXISTS);
        TY_EXPECT(create_role(other, pairs[i][1]), TY_ALREADY_EXISTS);
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(log_in(owner, pairs[i][1], PASSWORD)), "user"), user);
        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(create_role(owner, pairs[i][1])), "role"), role);
    }
}
END_TEST

START_TEST(a_password_has_8_to_64_characters_and_each_counts)
{
    ty_raw *raw = ty_raw_connect(TY_CLUSTER(), NULL);
    const char *longest = ty_test_repeat("密", 64);

    TY_EXPECT(sign_up(raw, "Ann", ty_test_repeat("密", 7)), TY_INVALID_ARGUMENT);
    TY_EXPECT(sign_up(raw, "Ann", ty_test_repeat("x", 65)), TY_INVALID_ARGUMENT);
    TY_EXPECT_OK(sign_up(raw, "Ann", "12345678"));
    TY_EXPECT_OK(sign_up(raw, "Bob", longest));

    TY_EXPECT(log_in(raw, "Bob", ty_test_format("%s码", ty_test_repeat("密", 63))), TY_UNAUTHENTICATED);
    ck_assert_int_ne(log_in(raw, "Ann", "12345678\\u0000more").status, TY_OK);
    TY_EXPECT_OK(log_in(raw, "Bob", longest));
    TY_EXPECT(sign_up(raw, "Cat", ty_test_repeat("x", 100000)), TY_INVALID_ARGUMENT);
    TY_EXPECT(log_in(raw, "Bob", ty_test_format("%s%s", longest, ty_test_repeat("x", 100000))), TY_UNAUTHENTICATED);
}
END_TEST

START_TEST(a_wrong_name_and_a_wrong_password_look_the_same)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_MODULES__ACCOUNT__FREE_ATTEMPTS=2"));
    ty_raw *owner = ty_raw_connect(cluster, NULL), *guesser = ty_raw_connect(cluster, NULL);
    TY_EXPECT_OK(sign_up(owner, "Ann", PASSWORD));

    ty_answer wrong_password = log_in(guesser, "Ann", "not the password");
    TY_EXPECT(wrong_password, TY_UNAUTHENTICATED);
    ck_assert(json_equal(log_in(guesser, "Nobody", PASSWORD).body, wrong_password.body));
    ck_assert(json_equal(log_in(guesser, "no name at all!", PASSWORD).body, wrong_password.body));

    TY_AWAIT(log_in(guesser, "Nobody", PASSWORD).status == TY_RESOURCE_EXHAUSTED);
    TY_EXPECT_OK(ty_raw_call(owner, "role.List", "{}"));
}
END_TEST

/* Moves the end of the one wait that is imposed, and returns where it was. */
static uint64_t move_the_wait(ty_cluster *cluster, int by_ms)
{
    static const char script[] = "for _, key in ipairs(redis.call('KEYS', 'tyr:throttle:*')) do "
                                 "if redis.call('HEXISTS', key, 'open_at') == 1 then "
                                 "return redis.call('HINCRBY', key, 'open_at', ARGV[1]) - ARGV[1] end end";
    return strtoull(ty_cluster_redis(cluster, "EVAL %s 0 %d", script, by_ms), NULL, 10);
}

/* The wait is then made longer, so that the test cannot miss it. */
static void guess_and_get_a_wait(ty_cluster *cluster, ty_raw *guesser, uint64_t wait_ms)
{
    uint64_t began_ms = ty_clock_wall_ms();
    TY_EXPECT(log_in(guesser, "Ann", "a guess"), TY_UNAUTHENTICATED);
    uint64_t ends_ms = move_the_wait(cluster, TY_PATIENCE_MS);
    ck_assert_uint_ge(ends_ms, began_ms + wait_ms);
    ck_assert_uint_le(ends_ms, ty_clock_wall_ms() + wait_ms);
}

START_TEST(repeated_failures_slow_the_guesser_down_and_not_the_owner)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = 2);
    TY_EXPECT_OK(sign_up(ty_raw_connect(cluster, NULL), "Ann", PASSWORD));
    ty_raw *guesser = connect_from(cluster, "127.0.0.2");
    for (int i = 0; i < 4; i++)
        TY_EXPECT(log_in(connect_from(cluster, "127.0.0.2"), i % 2 ? "Ann" : "ANN", "a guess"), TY_UNAUTHENTICATED);
    guess_and_get_a_wait(cluster, guesser, 1000);

    TY_EXPECT(log_in(guesser, "Ann", PASSWORD), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "login-1", "failed_attempts") +
                         ty_cluster_refusals(cluster, "login-2", "failed_attempts"),
                     1);
    TY_EXPECT_OK(log_in(connect_from(cluster, "127.0.0.3"), "Ann", PASSWORD));

    move_the_wait(cluster, -TY_PATIENCE_MS - 1000);
    uint64_t began_ms = ty_clock_ms();
    guess_and_get_a_wait(cluster, guesser, 2000);
    const char *told = log_in(guesser, "Ann", "a guess").text;
    TY_ASSERT_CONTAINS(told, "; wait ");
    uint64_t told_ms = 1000 * strtoull(strstr(told, "; wait ") + strlen("; wait "), NULL, 10);
    ck_assert(told_ms <= TY_PATIENCE_MS + 2000 && told_ms + (ty_clock_ms() - began_ms) >= TY_PATIENCE_MS + 2000);
}
END_TEST

START_TEST(guesses_from_many_addresses_slow_down_too)
{
    enum {
        GUESSERS = 20
    };
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_MODULES__ACCOUNT__FREE_ATTEMPTS=1"));
    ty_raw *guessers[GUESSERS];
    for (size_t i = 0; i < GUESSERS; i++)
        guessers[i] = connect_from(cluster, ty_test_format("127.0.0.%zu", i + 2));
    uint64_t began_ms = ty_clock_ms();

    for (size_t i = 0; i < GUESSERS; i++) {
        ty_raw_queue(guessers[i], "account.Login", "{'name': 'Ann', 'password': 'a guess'}");
        ty_raw_flush(guessers[i]);
    }

    size_t judged = 0;
    for (size_t i = 0; i < GUESSERS; i++)
        judged += ty_raw_reply(guessers[i], guessers[i]->number).status == TY_UNAUTHENTICATED;
    ck_assert_uint_ge(judged, 10);
    ck_assert_uint_le(judged, 10 + (ty_clock_ms() - began_ms + 1) / 1000); /* each further one takes a second or more */
}
END_TEST

/* All send the same request at once. Returns how many succeed; the others must find the name taken. */
static size_t race(ty_raw **rivals, size_t count, const char *name, const char *body)
{
    for (size_t i = 0; i < count; i++) {
        ty_raw_queue(rivals[i], name, "%s", body);
        ty_raw_flush(rivals[i]);
    }
    size_t winners = 0;
    for (size_t i = 0; i < count; i++) {
        ty_answer answer = ty_raw_reply(rivals[i], rivals[i]->number);
        winners += answer.status == TY_OK;
        ck_assert_msg(answer.status == TY_OK || answer.status == TY_ALREADY_EXISTS, "%s", answer.text);
    }
    return winners;
}

START_TEST(of_those_who_race_for_a_name_exactly_one_gets_it)
{
    enum {
        RIVALS = 8
    };
    ty_cluster *cluster = TY_CLUSTER(.logins = 2);
    ty_raw *rivals[RIVALS];
    for (size_t i = 0; i < RIVALS; i++)
        rivals[i] = ty_raw_guest(ty_raw_connect(cluster, NULL));

    for (int round = 0; round < 5; round++)
        ck_assert_uint_eq(race(rivals, RIVALS, "role.Create", ty_test_format("{'name': 'Role%d'}", round)), 1);
    size_t roles = 0;
    for (size_t i = 0; i < RIVALS; i++)
        roles += json_array_size(ty_json_at(TY_EXPECT_OK(ty_raw_call(rivals[i], "role.List", "{}")), "roles"));
    ck_assert_uint_eq(roles, 5);
    ck_assert_uint_eq(ty_test_count(ty_cluster_redis(cluster, "KEYS tyr:record:role:*"), "\n"), 5);

    ck_assert_uint_eq(race(rivals, RIVALS, "account.Register", "{'name': 'Ann', 'password': '" PASSWORD "'}"), 1);
}
END_TEST

START_TEST(an_account_has_only_so_many_roles)
{
    ty_raw *raw =
        ty_raw_guest(ty_raw_connect(TY_CLUSTER(.settings = TY_LIST("TYR_MODULES__ROLE__PER_ACCOUNT=2")), NULL));
    TY_EXPECT_OK(create_role(raw, "First"));
    uint64_t second = ty_json_number(TY_EXPECT_OK(create_role(raw, "Second")), "role");

    for (int i = 0; i < 50; i++)
        TY_EXPECT(create_role(raw, i ? ty_test_format("Extra%d", i) : "Third"), TY_RESOURCE_EXHAUSTED);

    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(create_role(raw, "Second")), "role"), second);
    json_t *listed = TY_EXPECT_OK(ty_raw_call(raw, "role.List", "{}"));
    ck_assert_uint_eq(json_array_size(ty_json_at(listed, "roles")), 2);
    ck_assert_uint_eq(ty_json_number(listed, "roles.1.role"), second);
    TY_EXPECT_OK(create_role(ty_raw_guest(raw), "Third"));
}
END_TEST

START_TEST(a_create_that_races_its_own_repeat_for_the_last_place_gives_one_role)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2, .logins = 2, .options = TY_LIST("--unlimited"),
                                     .settings = TY_LIST("TYR_MODULES__ROLE__PER_ACCOUNT=1"));
    for (int round = 0; round < 100; round++) {
        ty_raw *old = ty_raw_guest(ty_raw_connect(cluster, "gateway-1")), *new = ty_raw_connect(cluster, "gateway-2");

        ty_raw_queue(old, "role.Create", "{'name': 'Role%d'}", round);
        ty_raw_queue(new, "session.Resume", "{'token': '%s'}", old->token);
        ty_raw_flush(old);
        uint64_t role = ty_json_number(TY_EXPECT_OK(create_role(new, ty_test_format("Role%d", round))), "role");

        ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(new, "role.List", "{}")), "roles.0.role"), role);
        ty_raw_close(old);
        ty_raw_close(new);
    }
}
END_TEST

START_TEST(nobody_enters_the_role_of_another_account)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT_OK(ty_player_call(bob, "role.Leave", "{}"));
    ty_raw *thief = ty_raw_guest(ty_raw_connect(cluster, NULL));
    ty_answer nonexistent = ty_raw_call(thief, "role.Enter", "{'role': '12345'}");
    TY_EXPECT(nonexistent, TY_NOT_FOUND);

    const uint64_t roles[] = {ann->role, bob->role, 0};
    for (size_t i = 0; i < TY_COUNT(roles); i++) {
        ty_answer refused = ty_raw_call(thief, "role.Enter", "{'role': '%" PRIu64 "'}", roles[i]);
        TY_EXPECT(refused, TY_NOT_FOUND);
        ck_assert_str_eq(refused.text, nonexistent.text);
        TY_EXPECT_OK(ty_raw_resume(thief, thief));
        TY_EXPECT(ty_raw_call(thief, "bag.List", "{}"), TY_FAILED_PRECONDITION);
    }

    TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{}"));
    ck_assert_uint_eq(ann->interrupted, 0);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_roles") == 1);
}
END_TEST

static bool is_on_disk(const char *text)
{
    int status = ty_process_wait(ty_process_start(
        &(ty_process_desc){TY_LIST("grep", "-r", "-q", "-F", "-e", text, "."), NULL, "/dev/null", "/dev/null"}));
    ck_assert_int_le(status, 1);
    return status == 0;
}

START_TEST(no_password_token_or_key_is_in_the_logs_or_the_data)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LOG__LEVEL=DEBUG"));
    ty_player *guest = ty_player_join(cluster, "Findable");
    ty_raw *raw = ty_raw_connect(cluster, NULL);
    const char *token = ty_json_text(TY_EXPECT_OK(sign_up(raw, "Ann", PASSWORD)), "token");
    TY_EXPECT_OK(ty_raw_call(raw, "session.Resume", "{'token': '%s'}", token));
    TY_EXPECT_OK(ty_raw_call(raw, "account.Renew", "{'token': '%s'}", token));
    TY_EXPECT(log_in(raw, PASSWORD, "Ann"), TY_UNAUTHENTICATED);
    TY_EXPECT(ty_raw_call(raw, "account.Login", "{'password': '" PASSWORD "' oops"), TY_INVALID_ARGUMENT);

    ty_cluster_stop(cluster);

    ck_assert(is_on_disk("Findable") && is_on_disk("$argon2id$"));
    const char *secrets[] = {PASSWORD, strchr(token, '.'), strchr(guest->token, '.'), guest->key};
    for (size_t i = 0; i < TY_COUNT(secrets); i++)
        ck_assert_msg(!is_on_disk(secrets[i]), "secret %zu is on disk", i);
}
END_TEST

TY_SUITE("accounts", &a_guest_key_brings_the_guest_back_after_a_restart,
         &a_name_has_3_to_16_letters_and_digits_of_any_script, &names_that_differ_only_in_case_or_form_are_one,
         &a_password_has_8_to_64_characters_and_each_counts, &a_wrong_name_and_a_wrong_password_look_the_same,
         &repeated_failures_slow_the_guesser_down_and_not_the_owner, &guesses_from_many_addresses_slow_down_too,
         &of_those_who_race_for_a_name_exactly_one_gets_it, &an_account_has_only_so_many_roles,
         &a_create_that_races_its_own_repeat_for_the_last_place_gives_one_role,
         &nobody_enters_the_role_of_another_account, &no_password_token_or_key_is_in_the_logs_or_the_data);
