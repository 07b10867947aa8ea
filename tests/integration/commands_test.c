/* The commands, as a developer types them. */
#include "tests/integration/player.h"

#define PASSWORD "TYR_PASSWORD=correct horse"

static const char *const services[] = {"tyr-gateway", "tyr-login", "tyr-world"};

static void assert_failure(ty_outcome outcome, int status, const char *why)
{
    TY_ASSERT_CONTAINS(outcome.err, why);
    ck_assert_int_eq(outcome.status, status);
}

static const char *output_of(ty_outcome outcome)
{
    ck_assert_msg(outcome.status == 0, "it exited with status %d: %.1000s", outcome.status, outcome.err);
    return outcome.out;
}

START_TEST(check_accepts_the_demo_and_starts_nothing)
{
    for (size_t i = 0; i < TY_COUNT(services); i++)
        TY_ASSERT_CONTAINS(output_of(TY_RUN(services[i], "--check")), "the settings are valid");

    ck_assert_str_eq(ty_test_read(ty_test_path("tyr.secret")), "");
}
END_TEST

START_TEST(check_names_the_file_the_line_and_the_nearest_key)
{
    const char *path = ty_test_write("typo.yaml", "limits:\n  login_ms: 5\n  silense_ms: 5\n");

    for (size_t i = 0; i < TY_COUNT(services); i++) {
        ty_outcome outcome = TY_RUN(services[i], "--config", path, "--check");
        assert_failure(outcome, 2, "typo.yaml:3");
        TY_ASSERT_CONTAINS(outcome.err, "silence_ms");
    }
}
END_TEST

START_TEST(check_covers_variables_modules_and_their_settings)
{
    assert_failure(ty_process_run(TY_LIST("tyr-gateway", "--check"), TY_LIST("TYR_GATEWAY__THREADS=0")), 2,
                   "TYR_GATEWAY__THREADS");
    assert_failure(ty_process_run(TY_LIST("tyr-login", "--check"), TY_LIST("TYR_LOGIN__MODULES=[account, absent]")), 2,
                   "absent");
    assert_failure(ty_process_run(TY_LIST("tyr-login", "--check"), TY_LIST("TYR_MODULES__ACCOUNT__HASH_KIB=1")), 2,
                   "at least 8");
}
END_TEST

START_TEST(every_command_has_help_and_refuses_an_unknown_option_with_status_2)
{
    size_t count = 0;
    for (const char *row = output_of(TY_RUN("tyr", "help")); (row = strstr(row + 1, "\n  "));) {
        const char *name = ty_test_format("%.*s", (int)strcspn(row + 3, " "), row + 3);
        if (!*name || strcmp(name, "help") == 0)
            continue;
        TY_ASSERT_CONTAINS(output_of(TY_RUN("tyr", "help", name)), ty_test_format("Usage: tyr %s ", name));
        assert_failure(TY_RUN("tyr", name, "--bogus"), 2, ty_test_format("tyr %s: '--bogus' is not an option", name));
        count++;
    }
    ck_assert_uint_ge(count, 12);
}
END_TEST

START_TEST(a_flag_takes_a_number_up_to_its_bound)
{
    static const struct {
        const char *command, *flag;
        unsigned long most;
    } flags[] = {
        {"up", "--gateways", 64},       {"up", "--logins", 64},          {"up", "--worlds", 64},
        {"up", "--threads", 64},        {"up", "--port", UINT16_MAX},    {"up", "--bots", 100000},
        {"bot", "--count", 1000000},    {"bot", "--ramp", 1000000},      {"bot", "--seed", UINT32_MAX},
        {"bot", "--duration", 2592000}, {"bot", "--patience", 2592000},  {"call", "--listen", 2592000},
        {"call", "--timeout", 2592000}, {"call", "--build", UINT32_MAX}, {"ledger", "--item", UINT32_MAX},
    };
    for (size_t i = 0; i < TY_COUNT(flags); i++) { /* `--help` comes after the flag is read, and before it is used */
        const char *command = flags[i].command, *flag = flags[i].flag, *most = ty_test_format("%lu", flags[i].most);
        output_of(TY_RUN("tyr", command, flag, most, "--help"));
        assert_failure(TY_RUN("tyr", command, flag, ty_test_format("%lu", flags[i].most + 1), "--help"), 2,
                       ty_test_format("to %s,", most));
        assert_failure(TY_RUN("tyr", command, flag, ty_test_repeat("9", 400), "--help"), 2, flag);
    }
    assert_failure(TY_RUN("tyr", "up", "--threads", "0", "--help"), 2, "from 1 to");
    assert_failure(TY_RUN("tyr", "call", "--listen", "-1", "--help"), 2, "from 0 to");
}
END_TEST

START_TEST(mistakes_in_arguments_and_settings_have_status_2)
{
    const char *typo = ty_test_write("typo.yaml", "limits: {silense_ms: 5}\n");

    assert_failure(TY_RUN("tyr", "tables", "check", "--config", typo), 2, "typo.yaml:1");
    assert_failure(TY_RUN("tyr", "ledger", "verify", "--config", typo), 2, "typo.yaml:1");
    assert_failure(TY_RUN("tyr", "protocol", "export", "--config", "gone.yaml", "out"), 2, "gone.yaml");
    assert_failure(TY_RUN("tyr", "status", "--dir", ".", "world-1"), 2, "'world-1' is not an option");
    assert_failure(TY_RUN("tyr", "reload", "--watch"), 2, "say which cluster");
    assert_failure(TY_RUN("tyr", "status", "--dir", ".", "--at", "127.0.0.1:1"), 2, "say which cluster");
    assert_failure(TY_RUN("tyr", "call", "--dir", ".", "bag.List", "shop.Buy", "{\"item\": 2,"), 2, "shop.Buy is not");
}
END_TEST

START_TEST(an_option_is_spelled_out_and_a_wrong_one_keeps_its_value_to_itself)
{
    const ty_outcome refusals[] = {
        TY_RUN("tyr", "call", "session.Ping", "--name", "Bob", "--password", "hunter22"),
        TY_RUN("tyr", "call", "--name", "Bob", "--password=hunter22"),
        TY_RUN("tyr", "status", "--at", "127.0.0.1:1", "--token", "hunter22"),
        TY_RUN("tyr", "status", "--secret=hunter22"),
        TY_RUN("tyr", "status", "--js"),
        TY_RUN("tyr-world", "--conf", "hunter22"),
    };

    for (size_t i = 0; i < TY_COUNT(refusals); i++) {
        assert_failure(refusals[i], 2, "is not an option");
        ck_assert_ptr_null(strstr(refusals[i].err, "hunter22"));
    }
    assert_failure(TY_RUN("tyr", "status", "--dir=x", "-json"), 2, "'-j' is not an option");
    assert_failure(TY_RUN("tyr", "status", "--json=yes"), 2, "--json takes no value");
    assert_failure(TY_RUN("tyr", "status", "--dir=nowhere"), 1, "no cluster is running in nowhere");
}
END_TEST

START_TEST(output_that_cannot_be_written_fails_the_command)
{
    const char *err_path = ty_test_path("err.log");
    ty_process *making = ty_process_start(&(ty_process_desc){
        TY_LIST(ty_test_built("bin/tyr"), "admin", "new-token", "tokens", "ann", "read"), NULL, "/dev/full", err_path});

    ck_assert_int_eq(ty_process_wait(making), 1);
    TY_ASSERT_CONTAINS(ty_test_read(err_path), "cannot print");
}
END_TEST

START_TEST(call_sends_messages_by_name_and_prints_replies_and_pushes)
{
    const char *dir = ty_cluster_dir(TY_CLUSTER());

    const char *out = output_of(TY_RUN("tyr", "call", "--dir", dir, "--enter", "shop.Buy",
                                       "{\"item\": 2, \"count\": 3}", "bag.List", "chat.Say", "{\"text\": \"hello\"}"));

    TY_ASSERT_CONTAINS(out, "997");
    TY_ASSERT_CONTAINS(out, "chat.Said");
    for (const char *line = out; *line; line = strchr(line, '\n') + 1)
        ck_assert_ptr_nonnull(ty_json_parse(line, strcspn(line, "\n")));
    TY_ASSERT_CONTAINS(output_of(TY_RUN("tyr", "call", "--dir", dir, "--list")), "256  echo.Echo\n");
}
END_TEST

START_TEST(call_comes_back_as_the_same_account)
{
    const char *gateway = ty_cluster_address(TY_CLUSTER(), NULL), *ca = ty_cluster_ca_file();
    output_of(ty_process_run(TY_LIST("tyr", "call", "--gateway", gateway, "--ca-file", ca, "--name", "Ann",
                                     "--register", "--enter", "shop.Buy", "{\"item\": 2, \"count\": 3}"),
                             TY_LIST(PASSWORD)));
    const char *const *look =
        TY_LIST("tyr", "call", "--gateway", gateway, "--ca-file", ca, "--name", "Ann", "--enter", "bag.List");

    TY_ASSERT_CONTAINS(output_of(ty_process_run(look, TY_LIST(PASSWORD))), "997");
    assert_failure(ty_process_run(look, TY_LIST(PASSWORD "!")), 1, "UNAUTHENTICATED");
}
END_TEST

START_TEST(call_stops_at_the_first_refusal_and_says_why)
{
    ty_cluster *cluster = TY_CLUSTER();
    const char *dir = ty_cluster_dir(cluster);

    assert_failure(
        TY_RUN("tyr", "call", "--dir", dir, "--enter", "shop.Buy", "{\"item\": 77, \"count\": 1}", "bag.List"), 1,
        "NOT_FOUND");
    ck_assert_int_eq(ty_cluster_metric(cluster, "world-1", "tyr_requests_total"), 1);
    assert_failure(TY_RUN("tyr", "call", "--dir", dir, "--enter", "no.Such"), 1, "no.Such");
    assert_failure(TY_RUN("tyr", "call", "--dir", ty_test_path("nowhere"), "session.Ping"), 1, "no cluster is running");
}
END_TEST

START_TEST(bots_play_through_every_gateway_and_sum_up)
{
    ty_cluster *cluster = TY_CLUSTER(.gateways = 2);
    const char *out_path = ty_test_path("bots-out.log"), *err_path = ty_test_path("bots-err.log");

    ty_process *bots =
        ty_process_start(&(ty_process_desc){TY_LIST(ty_test_built("bin/tyr"), "bot", "--dir", ty_cluster_dir(cluster),
                                                    "--count", "20", "--scenario", "books", "--json", "--quiet"),
                                            NULL, out_path, err_path});
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_roles") == 20 &&
             ty_cluster_metric(cluster, "world-1", "tyr_requests_total") > 200);
    kill(bots->pid, SIGTERM);

    int status = ty_process_wait(bots);
    const char *out = output_of((ty_outcome){status, ty_test_read(out_path), ty_test_read(err_path)});
    json_t *summary = ty_json_parse(out, strlen(out));
    ck_assert_uint_eq(ty_json_number(summary, "played"), 20);
    ck_assert_uint_eq(ty_json_number(summary, "wrong"), 0);
    ck_assert_uint_ge(ty_json_number(summary, "audits"), 20);
    ck_assert_int_gt(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_messages_total{direction=\"out\"}"), 0);
    ck_assert_int_gt(ty_cluster_metric(cluster, "gateway-2", "tyr_gateway_messages_total{direction=\"out\"}"), 0);
}
END_TEST

START_TEST(a_bot_has_up_to_8_requests_in_flight)
{
    ty_cluster *cluster = TY_CLUSTER();
    const char *out_path = ty_test_path("bot-out.log"), *err_path = ty_test_path("bot-err.log");
    ty_process *bot = ty_process_start(
        &(ty_process_desc){TY_LIST(ty_test_built("bin/tyr"), "bot", "--dir", ty_cluster_dir(cluster), "--count", "1",
                                   "--scenario", ty_test_built("tests/modules/eager.so"), "--json", "--quiet"),
                           NULL, out_path, err_path});

    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_requests_total") == 8 + 8);
    kill(bot->pid, SIGTERM);

    int status = ty_process_wait(bot);
    const char *out = ty_test_read(out_path), *err = ty_test_read(err_path);
    ty_process_assert_sane(err);
    assert_failure((ty_outcome){status, out, err}, 1, "echo.Echo with 8 requests in flight already");
    ck_assert_uint_eq(ty_json_number(ty_json_parse(out, strlen(out)), "wrong"), 1000 - 8);
}
END_TEST

START_TEST(bots_that_cannot_play_fail_the_command)
{
    const char *nobody = ty_test_format("127.0.0.1:%u", ty_process_reserve_port());

    ty_outcome outcome =
        TY_RUN("tyr", "bot", "--gateway", nobody, "--count", "2", "--duration", "10", "--patience", "2");

    ck_assert_int_eq(outcome.status, 1);
    TY_ASSERT_CONTAINS(outcome.out, "0 of 2 bots played, 2 failed");
}
END_TEST

START_TEST(books_with_no_gold_to_spend_are_no_pass)
{
    const char *dir = ty_cluster_dir(TY_CLUSTER(.settings = TY_LIST("TYR_MODULES__BAG__START=[]")));

    assert_failure(TY_RUN("tyr", "bot", "--dir", dir, "--count", "1", "--scenario", "books", "--duration", "1"), 1,
                   "has no gold");
}
END_TEST

START_TEST(under_debug_a_world_may_sit_at_a_breakpoint)
{
    const char *const *impatient = TY_LIST("TYR_CLUSTER__LEASE_MS=500", "TYR_LIMITS__SILENCE_MS=100");
    ty_cluster *debugged = TY_CLUSTER(.settings = impatient, .options = TY_LIST("--debug"));
    ty_cluster *ordinary = TY_CLUSTER(.settings = impatient);
    ty_player *ann = ty_player_join(debugged, "Ann");

    ty_cluster_signal(debugged, "world-1", SIGSTOP);
    size_t ticket = ty_player_send(ann, "echo.Echo", "{}");
    size_t before = ty_cluster_logged(ordinary, "world-1 is no longer listed");
    ty_cluster_signal(ordinary, "world-1", SIGSTOP);
    TY_AWAIT(ty_cluster_logged(ordinary, "world-1 is no longer listed") > before);
    ty_cluster_signal(debugged, "world-1", SIGCONT);

    TY_EXPECT_OK(ty_player_reply(ann, ticket));
    ck_assert_uint_eq(ann->interrupted, 0);
    ck_assert_uint_eq(ty_cluster_logged(debugged, "ready, with 1 thread\n"), 3);
}
END_TEST

TY_SUITE("commands", &check_accepts_the_demo_and_starts_nothing, &check_names_the_file_the_line_and_the_nearest_key,
         &check_covers_variables_modules_and_their_settings,
         &every_command_has_help_and_refuses_an_unknown_option_with_status_2, &a_flag_takes_a_number_up_to_its_bound,
         &mistakes_in_arguments_and_settings_have_status_2,
         &an_option_is_spelled_out_and_a_wrong_one_keeps_its_value_to_itself,
         &output_that_cannot_be_written_fails_the_command, &call_sends_messages_by_name_and_prints_replies_and_pushes,
         &call_comes_back_as_the_same_account, &call_stops_at_the_first_refusal_and_says_why,
         &bots_play_through_every_gateway_and_sum_up, &bots_that_cannot_play_fail_the_command,
         &books_with_no_gold_to_spend_are_no_pass, &under_debug_a_world_may_sit_at_a_breakpoint,
         &a_bot_has_up_to_8_requests_in_flight);
