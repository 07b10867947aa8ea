/* The limits of the admin port and of modules' HTTP: what is just within one works, and what is just or far past it is
 * refused. */
#include "tests/integration/clock.h"
#include "tests/integration/game.h"
#include "tests/integration/operator.h"
#include "tests/integration/stores.h"
#include "tests/integration/talk.h"

#include <unistd.h>

enum {
    FAR_BYTES = 8 << 20,
    WITHOUT_REDIS = 256,
    AT_ONCE = 64,
};

static ty_cluster *cluster;

static const char *letters(size_t count)
{
    return ty_test_repeat("x", count);
}

static void expect(const char *response, unsigned code, const char *text)
{
    TY_ASSERT_CONTAINS(response, text);
    ck_assert_uint_eq(ty_talk_code(response), code);
}

/* Modules. */

static int post(const char *path, const char *headers, const char *body)
{
    return ty_talk_post(ty_cluster_port(cluster, "world-1", "http"), path, headers, body);
}

static const char *echo(const char *headers, const char *body)
{
    return ty_talk_hear(post("/echo", headers, body));
}

static const char *fetch(const ty_mock *mock, size_t size_bytes)
{
    int caller = post("/fetch", "", ty_test_format("{'url': '%s'}", mock->url));
    ty_mock_respond(ty_mock_accept(mock, NULL), 200, "", letters(size_bytes));
    return ty_talk_hear(caller);
}

START_TEST(a_route_and_a_fetch_take_so_many_bytes_and_no_more)
{
    cluster =
        TY_CLUSTER(.logins = TY_NONE, .yaml = "login: {modules: [account]}\nworld: {modules: [web], http_port: 8080}\n",
                   .settings = TY_LIST("no_proxy=*", "TYR_HTTP__FETCH_MS=60000", "TYR_HTTP__READ_MS=60000",
                                       "TYR_HTTP__FETCH_BYTES=90000", "TYR_LIMITS__MESSAGE_TO_CLIENT_BYTES=96000"));
    size_t fits = (64 << 10) - strlen("POST /echo HTTP/1.1\r\nContent-Length: 65000\r\n\r\n");
    ty_mock mock = ty_mock_create();

    expect(echo("", letters(fits + 1)), 413, "http.request_bytes");
    expect(echo("", letters(FAR_BYTES)), 413, "http.request_bytes");
    expect(echo("", letters(fits)), 200, letters(fits));

    expect(echo(ty_test_repeat("a: b\r\n", 100), ""), 431, "headers");
    expect(echo(ty_test_repeat("a: b\r\n", 10000), ""), 431, "headers");
    expect(echo(ty_test_repeat("a: b\r\n", 99), ""), 200, "");

    expect(echo("", ty_test_repeat("\1", 16000)), 500, "INTERNAL"); /* each comes back as six bytes */
    expect(echo("", ty_test_repeat("\1", 60000)), 500, "INTERNAL");
    expect(echo("", ty_test_repeat("\1", 15990)), 200, "\\u0001");

    expect(fetch(&mock, 90000), 429, "http.fetch_bytes");
    expect(fetch(&mock, FAR_BYTES), 429, "http.fetch_bytes");
    expect(fetch(&mock, 89900), 200, letters(89900));
}
END_TEST

/* The admin port. */

static void start(const char *const *settings)
{
    cluster = TY_GAME(.settings = settings);
    ty_operator_await_members(cluster, "gateway-1", 3);
}

static ty_response ask(const char *path, const char *body)
{
    return ty_operator_http(cluster, "gateway-1", path, ty_operator_token(cluster), body);
}

static void expect_answer(ty_response response, int code, const char *text)
{
    TY_ASSERT_CONTAINS(response.text, text);
    ck_assert_int_eq(response.code, code);
}

static size_t count_trail(void)
{
    return json_array_size(ty_json_at(ask("/api/audit", "{'count': 2000}").json, "entries"));
}

START_TEST(an_admin_request_its_fields_and_its_reply_have_their_sizes)
{
    start(TY_LIST("TYR_WORLD__MODULES=[bag, shop, brink]", "TYR_ADMIN__AUDIT_ENTRIES=5"));
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *role = ty_test_format("'role': '%" PRIu64 "'", ann->role);

    expect_answer(ask(ty_test_format("/healthz?%s", letters(16000)), NULL), 200, "alive");
    expect_answer(ask(ty_test_format("/healthz?%s", letters(60000)), NULL), 431, "HTTP head");
    expect_answer(ask("/api/status", ty_test_format("{%*s", (64 << 10) - 200, "}")), 200, "world-1");
    expect_answer(ask("/api/status", ty_test_format("{%*s", FAR_BYTES, "}")), 413, "RESOURCE_EXHAUSTED");

    const struct {
        const char *path, *start;
        size_t most;
    } texts[] = {
        {"/api/announce", "'text'", 400},
        {"/api/mute", ty_test_format("%s, 'reason'", role), 400},
        {"/api/grant", ty_test_format("%s, 'item': 2, 'count': 1, 'id'", role), 64},
    };
    for (size_t i = 0; i < 3 * TY_COUNT(texts); i++) {
        size_t most = texts[i / 3].most, size = (size_t[]){most, most + 1, 60000}[i % 3];
        ty_response response = ask(texts[i / 3].path, ty_test_format("{%s: '%s'}", texts[i / 3].start, letters(size)));
        expect_answer(response, size > most ? 400 : 200, size > most ? ty_test_format("%zu bytes", most) : "");
    }

    expect_answer(ask("/api/audit", "{'count': 2001}"), 400, "2000 at most");
    expect_answer(ask("/api/audit", "{'count': 4000000000}"), 400, "2000 at most");
    static const size_t entry_sizes[] = {1024, 1025, 60000};
    for (size_t i = 0; i < TY_COUNT(entry_sizes); i++) {
        const char *request = ty_json_format("{'text':'%s'}", letters(entry_sizes[i] - strlen("{'text':''}")));
        const char *kept = i ? ty_json_format("{'text':'%s...'}", letters(64)) : request;
        ask("/api/announce", request);
        TY_AWAIT(strcmp(ty_json_text(ask("/api/audit", "{'count': 1}").json, "entries.0.request"), kept) == 0);
        for (int more = 0; more < 10; more++)
            ask("/api/log-level", "{}");
    }
    TY_AWAIT(count_trail() == 5);

    TY_EXPECT_OK(ty_player_call(ann, "brink.Reach", "{'feat': 'state', 'amount': %d}", (4 << 20) / 6 - 1000));
    expect_answer(ask("/api/role", ty_test_format("{%s}", role)), 200, "brink");
    TY_EXPECT_OK(ty_player_call(ann, "brink.Reach", "{'feat': 'state', 'amount': %d}", 1 << 20));
    expect_answer(ask("/api/role", ty_test_format("{%s}", role)), 429, "larger than 4 MiB");

    TY_EXPECT_OK(ty_player_call(ann, "brink.Reach", "{'feat': 'state', 'amount': 0}"));
    TY_EXPECT_OK(ty_player_call(ann, "brink.Reach", "{'feat': 'stacks', 'amount': 500}"));
    ck_assert_uint_eq(json_array_size(ty_json_at(ask("/api/role", ty_test_format("{%s}", role)).json, "ledger")), 100);
}
END_TEST

START_TEST(admin_requests_past_64_at_once_are_refused_and_the_others_answered)
{
    start(NULL);
    const char *path = "/api/status?process=world-1";
    const char *header = ty_test_format("Authorization: Bearer %s\r\n", ty_operator_token(cluster));
    int64_t before = ty_cluster_metric(cluster, "gateway-1", "tyr_admin_requests_total");
    int callers[AT_ONCE];
    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    for (size_t i = 0; i < AT_ONCE; i++)
        callers[i] = ty_talk_post(ty_cluster_port(cluster, "gateway-1", "admin"), path, header, "{}");
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_admin_requests_total") == before + AT_ONCE);

    for (size_t i = 0; i < 3 * (size_t)AT_ONCE; i++)
        expect_answer(ask(path, NULL), 429, "64 admin requests");

    ty_cluster_signal(cluster, "world-1", SIGCONT);
    for (size_t i = 0; i < AT_ONCE; i++)
        expect(ty_talk_hear(callers[i]), 200, "world-1");
}
END_TEST

START_TEST(a_process_runs_64_commands_at_once_whoever_asks)
{
    ty_cluster *store = ty_stores_redis();
    cluster = TY_GAME(.options = TY_LIST("--store", ty_stores_redis_url(store)),
                      .settings = TY_LIST("TYR_ADMIN__REQUEST_MS=10000"));
    const char *const *askers = TY_LIST("gateway-1", "world-1", "login-1");
    const char *header = ty_test_format("Authorization: Bearer %s\r\n", ty_operator_token(cluster));
    for (size_t i = 0; askers[i]; i++)
        ty_operator_await_members(cluster, askers[i], 3);
    int callers[3 * AT_ONCE];

    ty_cluster_signal(store, "redis", SIGSTOP);
    for (size_t i = 0; i < TY_COUNT(callers); i++)
        callers[i] = ty_talk_post(ty_cluster_port(cluster, askers[i % 3], "admin"), "/api/door", header, "{}");
    TY_AWAIT(ty_cluster_refusals(cluster, "login-1", "admin_busy") == 2 * (int64_t)AT_ONCE);
    ty_cluster_signal(store, "redis", SIGCONT);

    size_t answered = 0;
    for (size_t i = 0; i < TY_COUNT(callers); i++) {
        const char *response = ty_talk_hear(callers[i]);
        if (ty_talk_code(response) == 200)
            answered++;
        else
            expect(response, 429, "64 admin commands are running");
    }
    ck_assert_uint_eq(answered, AT_ONCE);
}
END_TEST

START_TEST(an_admin_request_has_20_s_to_arrive)
{
    cluster = TY_CLUSTER(.by_hand = true);
    ty_cluster_add(cluster, "gateway-1", TY_LIST(TY_WITH_CLOCK("SHIFTED_STEADY_CLOCK"), "TYR_LIMITS__HANG_MS=0"));
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "admin");
    const char *half = "GET /metrics HTTP/1.1\r\n", *whole = ty_test_format("%s\r\n", half);
    TY_AWAIT(*ty_talk_ask(port, whole));
    int slow = ty_talk_open(port, half), stalled = ty_talk_open(port, half);
    ck_assert(*ty_talk_ask(port, whole)); /* so those two have been accepted */

    ty_shift_clock_of(cluster, "gateway-1", 15);
    ty_talk_send(slow, "\r\n");
    expect(ty_talk_hear(slow), 200, "tyr_refusals_total");

    ty_shift_clock_of(cluster, "gateway-1", 21);
    ck_assert(ty_talk_has_heard(stalled));
    expect(ty_talk_hear(stalled), 408, "20 s");
}
END_TEST

START_TEST(so_many_entries_of_the_audit_trail_wait_for_redis_and_the_log_has_all)
{
    cluster = TY_CLUSTER(.by_hand = true);
    const char *dir = ty_cluster_dir(cluster);
    ty_outcome made = TY_RUN("tyr", "admin", "new-token", ty_test_format("%s/admin.tokens", dir), "fred", "full");
    ck_assert_int_eq(link(ty_test_write("token", made.out), ty_test_format("%s/admin.token", dir)), 0);
    ty_cluster_add(cluster, "gateway-1", NULL);
    TY_AWAIT(ask("/api/status", NULL).code == 200);

    for (int i = 0; i < 2 * WITHOUT_REDIS; i++)
        expect_answer(ask("/api/log-level", "{}"), 200, "");

    TY_AWAIT(ty_cluster_refusals(cluster, "gateway-1", "audit_queue") == WITHOUT_REDIS);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "\"outcome\":\"OK\""), 2 * (size_t)WITHOUT_REDIS);
    ty_cluster_add(cluster, "redis", NULL);
    TY_AWAIT(count_trail() == WITHOUT_REDIS);
}
END_TEST

/* A gateway finds the page beside its own program, so this runs a copy. */
START_TEST(a_file_of_the_admin_page_has_up_to_1_mib)
{
    ty_stores_shell("mkdir -p bin share/tyr/admin share/tyr/web && cp \"$(command -v tyr-gateway)\" bin", NULL);
    const char *file = ty_test_write("share/tyr/admin/large.js", ty_test_repeat("x", 1 << 20)),
               *log = ty_test_path("gateway.log");
    uint16_t port = ty_process_reserve_port();
    ty_test_write("tyr.yaml", ty_test_format("gateway: {host: 127.0.0.1, port: 0, web_port: 0, admin_port: "
                                             "%u}\ncluster: {redis: 'redis://127.0.0.1:%u'}",
                                             port, ty_process_reserve_port()));
    ty_process *gateway =
        ty_process_start(&(ty_process_desc){TY_LIST(ty_test_path("bin/tyr-gateway")), NULL, log, log});
    const char *get = "GET /large.js HTTP/1.1\r\n\r\n", *response;

    TY_AWAIT_MSG(*(response = ty_talk_ask(port, get)), "%s", ty_test_read(log));
    expect(response, 200, "Content-Length: 1048576\r\n");
    for (int far = 0; far < 2; far++) {
        ck_assert_int_eq(truncate(file, far ? (off_t)64 << 30 : (1 << 20) + 1), 0);
        ck_assert_uint_eq(ty_talk_code(ty_talk_ask(port, get)), 401);
    }

    kill(gateway->pid, SIGTERM);
    ck_assert_int_eq(ty_process_wait(gateway), 0);
}
END_TEST

TY_SUITE("http_limits", &a_route_and_a_fetch_take_so_many_bytes_and_no_more,
         &an_admin_request_its_fields_and_its_reply_have_their_sizes,
         &admin_requests_past_64_at_once_are_refused_and_the_others_answered, &an_admin_request_has_20_s_to_arrive,
         &so_many_entries_of_the_audit_trail_wait_for_redis_and_the_log_has_all,
         &a_file_of_the_admin_page_has_up_to_1_mib, &a_process_runs_64_commands_at_once_whoever_asks);
