/* The admin API and its commands. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"
#include "tests/integration/talk.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *tokens_path(const ty_cluster *cluster)
{
    return ty_test_format("%s/admin.tokens", ty_cluster_dir(cluster));
}

static const char *new_token(const ty_cluster *cluster, const char *name, const char *access)
{
    ty_outcome made = TY_RUN("tyr", "admin", "new-token", tokens_path(cluster), name, access);
    ck_assert_int_eq(made.status, 0);
    return ty_test_format("%.*s", (int)strcspn(made.out, "\n"), made.out);
}

static void assert_refused(ty_response response, int code, const char *why)
{
    TY_ASSERT_CONTAINS(response.text, why);
    ck_assert_int_eq(response.code, code);
}

static void assert_failure(ty_outcome outcome, int status, const char *why)
{
    TY_ASSERT_CONTAINS(outcome.err, why);
    ck_assert_int_eq(outcome.status, status);
}

START_TEST(any_process_shows_the_whole_cluster)
{
    ty_cluster *cluster = TY_GAME(.worlds = 2);
    ty_player_join(cluster, "Ann");

    for (const char *const *name = TY_LIST("login-1", "world-2", "gateway-1"); *name; name++)
        ty_operator_await_members(cluster, *name, 4);

    json_t *status = TY_ADMIN(cluster, "status");
    ck_assert_str_eq(ty_json_text(status, "answers.0.process"), "gateway-1");
    ck_assert_str_eq(ty_json_text(status, "answers.0.reply.state"), "ready");
    ck_assert_uint_eq(ty_json_number(status, "answers.0.reply.sessions"), 1);
    ck_assert_uint_eq(ty_json_number(status, "answers.2.reply.roles") + ty_json_number(status, "answers.3.reply.roles"),
                      1);
    const char *table = TY_RUN("tyr", "status", "--dir", ty_cluster_dir(cluster)).out;
    TY_ASSERT_CONTAINS(table, "PROCESS    SERVICE  STATE");
    TY_ASSERT_CONTAINS(table, "\nworld-2    world    ready");
    const char *at = ty_test_format("127.0.0.1:%u", ty_cluster_port(cluster, "world-1", "admin"));
    ck_assert_str_eq(ty_json_text(status, "answers.2.reply.admin"), at);
    json_t *threads = TY_ADMIN(cluster, "threads", "--process", "world-1");
    ck_assert_str_eq(ty_json_text(threads, "answers.0.reply.threads.1.thread"), "1");
    const char *variable = ty_test_format("TYR_ADMIN_TOKEN=%s", ty_operator_token(cluster));
    TY_ASSERT_CONTAINS(ty_process_run(TY_LIST("tyr", "admin", "--at", at), TY_LIST(variable)).out, "\nlog-level ");
}
END_TEST

START_TEST(only_a_known_token_reads_and_only_a_full_one_changes)
{
    ty_cluster *cluster = TY_GAME(.logins = TY_NONE, .worlds = TY_NONE);
    const char *reader = new_token(cluster, "rita", "read"), *before = ty_test_read(tokens_path(cluster));
    const char *full = new_token(cluster, "fred", "full");

    for (const char *const *path = TY_LIST("/api/status", "/api/nothing", "/nothing"); *path; path++) {
        assert_refused(ty_operator_http(cluster, "gateway-1", *path, NULL, NULL), 401, "send an admin token");
        assert_refused(ty_operator_http(cluster, "gateway-1", *path, "guess", NULL), 401, "not known");
    }
    ck_assert_int_eq(ty_operator_http(cluster, "gateway-1", "/api/status", reader, NULL).code, 200);
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/log-level", reader, "{}"), 403, "rita may only read");
    ck_assert_int_eq(ty_operator_http(cluster, "gateway-1", "/api/log-level", full, "{'level': 'ERROR'}").code, 200);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "admin_token"), 6);

    json_t *trail = ty_operator_http(cluster, "gateway-1", "/api/audit", reader, NULL).json;
    ck_assert_uint_eq(json_array_size(ty_json_at(trail, "entries")), 2);
    ck_assert_str_eq(ty_json_text(trail, "entries.0.caller"), "rita");
    ck_assert_str_eq(ty_json_text(trail, "entries.0.outcome"), "PERMISSION_DENIED");
    ck_assert_str_eq(ty_json_text(trail, "entries.1.request"), "{\"level\":\"ERROR\"}");
    ck_assert_str_eq(ty_json_text(trail, "entries.1.address"), "127.0.0.1");
    ck_assert_str_eq(ty_json_text(trail, "entries.1.outcome"), "OK");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "\"caller\":\"fred\""), 2);

    struct stat file;
    ck_assert_int_eq(stat(ty_test_format("%s/admin.token", ty_cluster_dir(cluster)), &file), 0);
    ck_assert_uint_eq(file.st_mode & 0777, 0600);
    ck_assert_ptr_null(strstr(ty_test_read(tokens_path(cluster)), full));
    ck_assert_uint_eq(ty_cluster_logged(cluster, full), 0);
    assert_failure(TY_RUN("tyr", "admin", "new-token", tokens_path(cluster), "fred", "read"), 1, "a token named fred");

    ck_assert_int_eq(rename(ty_test_write("fewer", before), tokens_path(cluster)), 0);
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/status", full, NULL), 401, "not known");
    ck_assert_int_eq(rename(ty_test_write("damaged", ty_test_format("%sfred", before)), tokens_path(cluster)), 0);
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/status", reader, NULL), 401, "cannot be read");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "admin.tokens:3: expected NAME"), 1);

    ty_cluster_add(cluster, "gateway-9", TY_LIST("TYR_ADMIN__TOKENS_FILE="));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-9"));
    assert_refused(ty_operator_http(cluster, "gateway-9", "/api/status", reader, NULL), 401, "the admin API is off");
}
END_TEST

START_TEST(a_bad_request_is_told_what_is_wrong)
{
    ty_cluster *cluster = TY_GAME(.logins = TY_NONE, .worlds = TY_NONE);
    const char *token = ty_operator_token(cluster);

    assert_failure(TY_ADMIN_RUN(cluster, "log-level", "levle=debug"), 2, "level");
    assert_failure(TY_ADMIN_RUN(cluster, "log-level", "level=loud"), 2, "the nearest valid one");
    assert_failure(TY_ADMIN_RUN(cluster, "log-level", "debug"), 2, "FIELD=VALUE");
    assert_failure(TY_ADMIN_RUN(cluster, "log-level", "password=hunter22"), 2, "password");
    const char *at = ty_test_format("127.0.0.1:%u", ty_cluster_port(cluster, "gateway-1", "admin"));
    assert_failure(ty_process_run(TY_LIST("tyr", "admin", "--at", at, "dance"),
                                  TY_LIST(ty_test_format("TYR_ADMIN_TOKEN=%s\r", token))),
                   1, "no process has this command");
    assert_failure(TY_ADMIN_RUN(cluster, "drain"), 2, "needs the name of a process");
    assert_failure(TY_ADMIN_RUN(cluster, "drain", "--process", "world-7"), 1, "no process named world-7");
    assert_failure(TY_ADMIN_RUN(cluster, "dance"), 1, "no process has this command");
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/log-level", token, NULL), 400, "needs POST");
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/log-level", token, "[1"), 400, "not a JSON object");
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/log-level?level=1", token, ""), 400, "in the body");
    assert_refused(ty_operator_http(cluster, "gateway-1", "/api/drain?process=%ff%0a", token, ""), 404, "named ?\\n");
    ck_assert_int_eq(ty_operator_http(cluster, "gateway-1", "/api/status", token, ty_test_repeat(" ", 65537)).code,
                     413);
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "admin");
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(ty_talk_open(port, "DELETE /api/status HTTP/1.1\r\n\r\n"))), 405);
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(ty_talk_open(port, "HEAD /healthz?a HTTP/1.0\r\n\r\n"))), 200);

    ty_operator_http(cluster, "gateway-1", "/api/log-level", token,
                     ty_test_format("{'level': '%s', 'user': 4711}", ty_test_repeat("\\u0001", 400)));
    TY_ASSERT_CONTAINS(ty_json_text(TY_ADMIN(cluster, "audit", "count=1"), "entries.0.request"), "\"user\":4711}");

    ck_assert_uint_eq(ty_cluster_logged(cluster, "hunter22"), 0);
    ck_assert_str_eq(ty_json_text(TY_ADMIN(cluster, "log-levels"), "answers.0.reply.level"), "INFO");
}
END_TEST

START_TEST(idle_connections_keep_out_neither_a_probe_nor_an_answer)
{
    ty_cluster *cluster = TY_GAME(.logins = TY_NONE, .settings = TY_LIST("TYR_ADMIN__REQUEST_MS=10000"));
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "admin");
    ty_operator_await_members(cluster, "gateway-1", 2);
    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    int64_t before = ty_cluster_metric(cluster, "gateway-1", "tyr_admin_requests_total");
    const char *header = ty_test_format("Authorization: Bearer %s\r\n", ty_operator_token(cluster));
    int asking = ty_talk_post(port, "/api/status", header, ""), idle[640];
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_admin_requests_total") > before);
    for (size_t i = 0; i < TY_COUNT(idle); i++) {
        if (i == 120) /* the probes have connections too */
            ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "admin_connections"), 0);
        idle[i] = ty_raw_dial(port, NULL);
    }

    for (size_t i = 0; i <= TY_COUNT(idle) - 128; i++)
        ck_assert_int_eq(recv(idle[i], &(char){0}, 1, 0), 0);

    ck_assert(ty_cluster_is_ready(cluster, "gateway-1"));
    ck_assert_int_ge(ty_cluster_refusals(cluster, "gateway-1", "admin_connections"), TY_COUNT(idle) - 128);
    ty_cluster_signal(cluster, "world-1", SIGCONT);
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(asking)), 200);
    for (size_t i = 0; i < TY_COUNT(idle); i++)
        close(idle[i]);
}
END_TEST

START_TEST(a_drained_process_answers_and_its_players_play_on)
{
    ty_cluster *cluster = TY_GAME(.worlds = 2);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *world = ty_game_world(ann);
    pid_t old = ty_cluster_pid(cluster, world);

    ck_assert_str_eq(ty_json_text(TY_ADMIN(cluster, "drain", "--process", world), "state"), "draining");

    ty_cluster_await_successor(cluster, world, old);
    ck_assert_str_ne(ty_game_world(ann), world);
    json_t *trail = TY_ADMIN(cluster, "audit");
    ck_assert_str_eq(ty_json_text(trail, "entries.0.via"), world);
    ck_assert_str_eq(ty_json_text(trail, "entries.0.outcome"), "OK");

    old = ty_cluster_pid(cluster, "login-1");
    ty_operator_await_members(cluster, "gateway-1", 4);
    ty_response asked =
        ty_operator_http(cluster, "gateway-1", "/api/drain?process=login-1", ty_operator_token(cluster), "");
    ck_assert_int_eq(asked.code, 200);
    ty_cluster_await_successor(cluster, "login-1", old);
}
END_TEST

START_TEST(a_frozen_process_is_named_and_one_without_redis_answers_for_itself)
{
    ty_cluster *cluster = TY_GAME(.logins = TY_NONE, .settings = TY_LIST("TYR_ADMIN__REQUEST_MS=500"));
    ty_operator_await_members(cluster, "gateway-1", 2);

    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    uint64_t began_ms = ty_clock_ms();
    ty_outcome status = TY_RUN("tyr", "status", "--dir", ty_cluster_dir(cluster));
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 490);
    ty_outcome doubt = TY_ADMIN_RUN(cluster, "log-level", "level=loud");
    ty_cluster_signal(cluster, "world-1", SIGCONT);
    ck_assert_str_eq(ty_json_text(ty_json_parse(doubt.out, strlen(doubt.out)), "code"), "OUTCOME_UNKNOWN");
    assert_failure(status, 1, "1 of 2 processes failed");
    TY_ASSERT_CONTAINS(status.out, "world-1 did not answer within admin.request_ms");

    ty_cluster_signal(cluster, "redis", SIGSTOP);
    json_t *set = TY_ADMIN(cluster, "log-level", "level=warning", "--process", "world-1");
    ck_assert_str_eq(ty_json_text(set, "answers.0.reply.level"), "WARNING");
    ty_cluster_replace(cluster, "redis", SIGKILL);
    TY_AWAIT(strstr(TY_ADMIN_RUN(cluster, "audit").out, "\"outcome\":\"OK\""));
}
END_TEST

TY_SUITE("admin", &any_process_shows_the_whole_cluster, &only_a_known_token_reads_and_only_a_full_one_changes,
         &a_bad_request_is_told_what_is_wrong, &idle_connections_keep_out_neither_a_probe_nor_an_answer,
         &a_drained_process_answers_and_its_players_play_on,
         &a_frozen_process_is_named_and_one_without_redis_answers_for_itself);
