/* The limits of the admin port and of modules' HTTP: what is just within one works, and what is just or far past it is
 * refused. */
#include "tests/integration/game.h"
#include "tests/integration/operator.h"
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

START_TEST(an_admin_request_has_20_s_to_arrive)
{
    cluster = TY_CLUSTER(.by_hand = true);
    const char *clock = ty_test_write("clock", "");
    ty_cluster_add(cluster, "gateway-1",
                   TY_LIST(ty_test_format("LD_PRELOAD=%s", ty_test_built("tests/modules/clock.so")),
                           ty_test_format("SHIFTED_STEADY_CLOCK=%s", clock), "ASAN_OPTIONS=verify_asan_link_order=0",
                           "TYR_LIMITS__HANG_MS=0"));
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "admin");
    const char *half = "GET /metrics HTTP/1.1\r\n", *whole = ty_test_format("%s\r\n", half);
    TY_AWAIT(*ty_talk_ask(port, whole));
    int slow = ty_talk_open(port, half), stalled = ty_talk_open(port, half);
    ck_assert(*ty_talk_ask(port, whole)); /* so those two have been accepted */

    ck_assert_int_eq(truncate(clock, 15), 0);
    ck_assert(*ty_talk_ask(port, whole));
    ty_talk_send(slow, "\r\n");
    expect(ty_talk_hear(slow), 200, "tyr_refusals_total");

    ck_assert_int_eq(truncate(clock, 21), 0);
    for (int turn = 0; turn < 2; turn++) /* the gateway sees the new time only once it is woken */
        ck_assert(*ty_talk_ask(port, whole));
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

TY_SUITE("http_limits", &a_route_and_a_fetch_take_so_many_bytes_and_no_more,
         &an_admin_request_its_fields_and_its_reply_have_their_sizes,
         &admin_requests_past_64_at_once_are_refused_and_the_others_answered, &an_admin_request_has_20_s_to_arrive,
         &so_many_entries_of_the_audit_trail_wait_for_redis_and_the_log_has_all);
