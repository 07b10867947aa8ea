/* Modules' routes and their requests to other servers, through the test module `web`. */
#include "tests/integration/clock.h"
#include "tests/integration/raw.h"
#include "tests/integration/talk.h"

#include <sys/socket.h>
#include <unistd.h>

#define LOGIN "login: {modules: [account, role]}\n"

/* No proxy of the machine's may stand between a server and the test's mock. */
#define WEB(...)                                                                              \
    TY_CLUSTER(.logins = TY_NONE, .yaml = LOGIN "world: {modules: [web], http_port: 8080}\n", \
               .settings =                                                                    \
                   TY_LIST("no_proxy=*", "TYR_HTTP__FETCH_MS=60000", "TYR_LIMITS__REQUEST_MS=60000", __VA_ARGS__))
#define PATIENT "TYR_HTTP__READ_MS=60000"

static uint16_t port_of(ty_cluster *cluster)
{
    return ty_cluster_port(cluster, "world-1", "http");
}

static const char *ask(ty_cluster *cluster, const char *request)
{
    return ty_talk_hear(ty_talk_open(port_of(cluster), request));
}

static int fetch(ty_cluster *cluster, const char *url, const char *more)
{
    return ty_talk_post(port_of(cluster), "/fetch", "", ty_test_format("{'url': '%s'%s}", url, more));
}

static void expect_refusal(const char *response, unsigned code, const char *text)
{
    TY_ASSERT_CONTAINS(response, text);
    ck_assert_uint_eq(ty_talk_code(response), code);
}

START_TEST(a_route_gets_the_same_request_however_it_is_cut_or_framed)
{
    ty_cluster *cluster = WEB(PATIENT);
    const char *head = "POST /echo?a&q=caf%C3%A9+au%26lait&q=2 HTTP/1.1\r\nEmpty:\r\nX-NOTE:  a b \r\n";
    const char *whole = ask(cluster, ty_test_format("%sContent-Length: 5\r\n\r\nhello", head));
    ck_assert_uint_eq(ty_talk_code(whole), 200);
    ck_assert_str_eq(ty_json_text(ty_talk_json(whole), "header"), "a b");
    ck_assert_str_eq(ty_json_text(ty_talk_json(whole), "body"), "hello");
    ck_assert_str_eq(ty_json_text(ty_talk_json(whole), "field"), "café au&lait");

    int fd = ty_talk_open(port_of(cluster), "");
    const char *chunked =
        ty_test_format("%sTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n", head);
    for (const char *at = chunked; *at; at++) {
        ty_talk_send(fd, (char[]){*at, '\0'});
        ty_cluster_is_ready(cluster, "world-1"); /* a turn of the thread that reads it */
    }
    ck_assert_str_eq(ty_talk_hear(fd), whole);

    fd = ty_talk_open(port_of(cluster), ty_test_format("%sExpect: 100-continue\r\nContent-Length: 5\r\n\r\n", head));
    TY_AWAIT(ty_talk_has_heard(fd));
    ty_talk_send(fd, "hello");
    ck_assert_str_eq(ty_talk_hear(fd), ty_test_format("HTTP/1.1 100 Continue\r\n\r\n%s", whole));
}
END_TEST

START_TEST(a_bad_request_is_refused_with_its_cause)
{
    ty_cluster *cluster = WEB(PATIENT, "TYR_HTTP__REQUEST_BYTES=1000");
    expect_refusal(ask(cluster, "POST /echo/ HTTP/1.1\r\n\r\n"), 404, "no route has that path");
    expect_refusal(ask(cluster, "GET /echo HTTP/1.1\r\n\r\n"), 405, "does not take that method");
    expect_refusal(ask(cluster, "hello\r\n\r\n"), 400, "invalid HTTP method");
    expect_refusal(ask(cluster, "POST /echo HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"), 400,
                   "length");
    expect_refusal(ask(cluster, "POST /echo HTTP/1.1\r\nA: b\r\n folded\r\n\r\n"), 400, "not HTTP");
    expect_refusal(ty_talk_hear(ty_talk_post(port_of(cluster), "/echo", "", ty_test_repeat("x", 1000))), 413,
                   "http.request_bytes");
    expect_refusal(ask(cluster, ty_test_format("POST /%s", ty_test_repeat("x", 1000))), 413, "http.request_bytes");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "http_request_bytes"), 2);
    expect_refusal(ty_talk_hear(ty_talk_post(port_of(cluster), "/fetch", "", "{'timeout_ms': 'soon'}")), 400,
                   "timeout_ms");
    expect_refusal(ask(cluster, "POST /echo?header=A:b%0D%0AC:d HTTP/1.1\r\n\r\n"), 500, "INTERNAL");
}
END_TEST

enum {
    LARGE_BYTES = 12 << 20, /* more than the kernel takes */
};

/* Returns once the response is on its way. */
static int ask_for_a_large_response(uint16_t port)
{
    int fd = ty_talk_post(port, "/echo", "", ty_test_repeat("\1", LARGE_BYTES / 6));
    TY_AWAIT(ty_talk_has_heard(fd));
    return fd;
}

static bool hears_it_whole(int fd)
{
    char *heard = ty_test_keep(calloc(1, LARGE_BYTES + 1));
    ssize_t size = recv(fd, heard, LARGE_BYTES, MSG_WAITALL);
    ck_assert_uint_eq(ty_talk_code(heard), 200);
    close(fd);
    return size == LARGE_BYTES;
}

/* With a clock that the test moves, and 1,000 s for each deadline of HTTP. */
static ty_cluster *start_with_a_clock(uint16_t port)
{
    ty_cluster *cluster =
        TY_CLUSTER(.logins = TY_NONE, .worlds = TY_NONE, .yaml = LOGIN "world: {modules: [web], threads: 1}\n",
                   .settings =
                       TY_LIST(TY_LONG_LEASES, "no_proxy=*", "TYR_HTTP__READ_MS=1000000", "TYR_HTTP__FETCH_MS=1000000",
                               "TYR_LIMITS__REQUEST_MS=2000000", "TYR_HTTP__REQUEST_BYTES=4000000",
                               "TYR_LIMITS__MESSAGE_TO_CLIENT_BYTES=16000000"));
    ty_cluster_add(cluster, "world-1",
                   TY_LIST(TY_WITH_CLOCK("SHIFTED_STEADY_CLOCK"), ty_test_format("TYR_WORLD__HTTP_PORT=%u", port)));
    TY_AWAIT(ty_cluster_is_ready(cluster, "world-1"));
    return cluster;
}

START_TEST(a_caller_that_is_slow_to_send_or_to_read_is_cut_off)
{
    uint16_t port = ty_process_reserve_port();
    ty_cluster *cluster = start_with_a_clock(port);
    const char *half = "POST /echo HTTP/1.1\r\nContent-Length: 8\r\n\r\nhalf";
    int slow = ty_talk_open(port, half), stalled = ty_talk_open(port, half);
    int late = ask_for_a_large_response(port), deaf = ask_for_a_large_response(port);

    ty_shift_clock_of(cluster, "world-1", 920);
    ck_assert(hears_it_whole(late));
    ty_talk_send(slow, "more");
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(slow)), 200);

    ty_shift_clock_of(cluster, "world-1", 1001);
    expect_refusal(ty_talk_hear(stalled), 408, "http.read_ms");
    TY_AWAIT(ty_cluster_refusals(cluster, "world-1", "http_read_ms") == 2);
    ck_assert(!hears_it_whole(deaf));
}
END_TEST

START_TEST(a_fetch_has_fetch_ms_for_its_response)
{
    uint16_t port = ty_process_reserve_port();
    ty_cluster *cluster = start_with_a_clock(port);
    ty_mock mock = ty_mock_create();
    const char *body = ty_test_format("{'url': '%s'}", mock.url);
    int late = ty_talk_post(port, "/fetch", "", body), asked = ty_mock_accept(&mock, NULL);
    int unanswered = ty_talk_post(port, "/fetch", "", body);
    ty_mock_accept(&mock, NULL);

    ty_shift_clock_of(cluster, "world-1", 920);
    ty_mock_respond(asked, 200, "", "");
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(late)), 200);

    ty_shift_clock_of(cluster, "world-1", 1001);
    expect_refusal(ty_talk_hear(unanswered), 503, "UNAVAILABLE");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "http_fetch_ms"), 1);
}
END_TEST

START_TEST(a_caller_that_ends_its_half_gets_a_response_that_comes_later)
{
    ty_cluster *cluster = WEB(PATIENT);
    ty_mock mock = ty_mock_create();
    int waiting = fetch(cluster, mock.url, "");

    shutdown(waiting, SHUT_WR);

    ty_mock_respond(ty_mock_accept(&mock, NULL), 200, "", "");
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(waiting)), 200);
}
END_TEST

START_TEST(connections_and_fetches_are_bounded)
{
    ty_cluster *cluster = WEB(PATIENT, "TYR_HTTP__CONNECTIONS=2", "TYR_HTTP__FETCHES=1");
    ty_mock mock = ty_mock_create();
    int waiting = fetch(cluster, mock.url, ""), asked = ty_mock_accept(&mock, NULL);
    int idle = ty_talk_open(port_of(cluster), "POST /fetch HTTP/1.1\r\n");
    for (int i = 0; i < 100; i++)
        ck_assert_str_eq(ask(cluster, ""), "");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "http_connections"), 100);
    const char *body = ty_test_format("{\"url\": \"%s\"}", mock.url);
    ty_talk_send(idle, ty_test_format("Content-Length: %zu\r\n\r\n%s", strlen(body), body));
    expect_refusal(ty_talk_hear(idle), 429, "http.fetches");
    for (int i = 0; i < 50; i++) /* a connection may come before the last one has gone */
        TY_AWAIT(strstr(ty_talk_hear(fetch(cluster, mock.url, "")), "http.fetches"));

    /* The caller hangs up, and its request ends all the same. */
    close(waiting);
    ty_mock_respond(asked, 200, "", "");
    TY_AWAIT(ty_talk_code(ty_talk_hear(fetch(cluster, "nowhere", ""))) == 400);
}
END_TEST

START_TEST(requests_that_run_on_without_their_callers_are_bounded)
{
    ty_cluster *cluster = WEB(PATIENT, "TYR_HTTP__CONNECTIONS=2");
    ty_mock mock = ty_mock_create();
    int asked[2];
    for (size_t i = 0; i < TY_COUNT(asked); i++) {
        int caller = fetch(cluster, mock.url, "");
        asked[i] = ty_mock_accept(&mock, NULL);
        setsockopt(caller, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        close(caller);
        ty_cluster_is_ready(cluster, "world-1"); /* so the world has seen that */
    }

    for (int i = 0; i < 50; i++)
        ck_assert_str_eq(ask(cluster, ""), "");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "http_connections"), 50);

    ty_mock_respond(asked[0], 200, "", "");
    TY_AWAIT(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")) == 200);
    ty_mock_respond(asked[1], 200, "", "");
}
END_TEST

START_TEST(a_fetch_waits_without_holding_up_its_thread_and_a_drain_waits_for_it)
{
    ty_cluster *cluster = WEB(PATIENT);
    ty_mock mock = ty_mock_create();
    const char *request;
    int caller =
        fetch(cluster, ty_test_format("%s/a?b=c", mock.url), ", 'method': 'PUT', 'header': 'X-Key: 7', 'body': 'hi'");
    int asked = ty_mock_accept(&mock, &request);
    TY_ASSERT_CONTAINS(request, "PUT /a?b=c HTTP/1.1\r\n");
    TY_ASSERT_CONTAINS(request, "\r\nX-Key: 7\r\n");
    TY_ASSERT_CONTAINS(request, "\r\n\r\nhi");
    ck_assert_uint_eq(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")), 200);

    pid_t old = ty_cluster_signal(cluster, "world-1", SIGTERM);
    TY_AWAIT(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")) == 503);
    ty_mock_respond(asked, 302, ty_test_format("Location: %s/b\r\nx-note: moved\r\n", mock.url), "gone");
    json_t *seen = ty_talk_json(ty_talk_hear(caller));
    ck_assert_uint_eq(ty_json_number(seen, "code"), 302);
    ck_assert_str_eq(ty_json_text(seen, "header"), "moved");
    ck_assert_str_eq(ty_json_text(seen, "body"), "gone");
    ty_cluster_await_successor(cluster, "world-1", old);
}
END_TEST

START_TEST(a_failed_fetch_says_whether_the_server_may_have_acted)
{
    ty_cluster *cluster = WEB(PATIENT, "TYR_HTTP__FETCH_BYTES=1000");
    ty_mock mock = ty_mock_create();
    const char *closed = ty_test_format("http://127.0.0.1:%u/?key=hunter2", ty_process_reserve_port());
    expect_refusal(ty_talk_hear(fetch(cluster, closed, ", 'body': 'x'")), 503, "UNAVAILABLE");
    expect_refusal(ty_talk_hear(fetch(cluster, closed, ", 'handles_failure': true")), 200, "handled UNAVAILABLE");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "an HTTP request to 127.0.0.1 failed"), 2);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "hunter2"), 0);

    int caller = fetch(cluster, mock.url, ", 'body': 'x'");
    close(ty_mock_accept(&mock, NULL));
    expect_refusal(ty_talk_hear(caller), 504, "OUTCOME_UNKNOWN");

    caller = fetch(cluster, mock.url, "");
    ty_mock_respond(ty_mock_accept(&mock, NULL), 200, "", ty_test_repeat("x", 1000));
    expect_refusal(ty_talk_hear(caller), 429, "http.fetch_bytes");

    uint64_t began_ms = ty_clock_ms();
    expect_refusal(ty_talk_hear(fetch(cluster, mock.url, ", 'timeout_ms': 50")), 503, "UNAVAILABLE");
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 45); /* clocks may be coarse */
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "http_fetch_ms"), 1);

    const char *own_file = ty_test_format("file://%s", ty_test_write("own.txt", "text"));
    expect_refusal(ty_talk_hear(fetch(cluster, own_file, "")), 400, "not http or https");
    expect_refusal(ty_talk_hear(fetch(cluster, mock.url, ", 'header': 'A: b\\r\\nC: d'")), 400, "header");
    expect_refusal(ty_talk_hear(fetch(cluster, mock.url, ", 'method': 'GET /other'")), 400, "method");
}
END_TEST

START_TEST(a_response_has_at_most_a_thousand_lines_in_its_head)
{
    ty_cluster *cluster = WEB(PATIENT);
    ty_mock mock = ty_mock_create();
    int caller = fetch(cluster, mock.url, "");
    ty_mock_respond(ty_mock_accept(&mock, NULL), 200, ty_test_repeat("a:\r\n", 990), "");
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(caller)), 200);

    caller = fetch(cluster, mock.url, "");
    ty_mock_respond(ty_mock_accept(&mock, NULL), 200, ty_test_repeat("a:\r\n", 70000), "");
    expect_refusal(ty_talk_hear(caller), 429, "1000 lines");
}
END_TEST

START_TEST(after_a_worlds_death_a_durable_request_repeats_its_get_and_not_its_post)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = LOGIN "world: {modules: [web]}\n",
                                     .settings = TY_LIST("no_proxy=*", "TYR_HTTP__FETCH_MS=60000"));
    ty_mock readers = ty_mock_create(), writers = ty_mock_create();
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    size_t get = ty_player_send(ann, "web.Fetch", "{'method': 'GET', 'url': '%s'}", readers.url);
    size_t post = ty_player_send(bob, "web.Fetch", "{'method': 'POST', 'url': '%s'}", writers.url);
    ty_mock_accept(&readers, NULL);
    ty_mock_accept(&writers, NULL);

    ty_cluster_replace(cluster, "world-1", SIGKILL);

    ty_mock_respond(ty_mock_accept(&readers, NULL), 200, "", "");
    TY_EXPECT_OK(ty_player_reply(ann, get));
    TY_EXPECT(ty_player_reply(bob, post), TY_OUTCOME_UNKNOWN);
    ck_assert(!ty_talk_has_heard(writers.listener));
}
END_TEST

static ty_process *openssl(const char *const *arguments)
{
    const char *log = ty_test_path("openssl.log");
    return ty_process_start(&(ty_process_desc){arguments, NULL, log, log});
}

/* The URL of a server of the test's folder, with a new certificate that is signed by itself. */
static const char *serve_tls(const char *name, const char *subject)
{
    const char *key = ty_test_format("%s.key", name), *certificate = ty_test_format("%s.pem", name);
    ck_assert_int_eq(ty_process_wait(openssl(TY_LIST("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                                                     ty_test_format("/CN=%s", name), "-addext", subject, "-keyout", key,
                                                     "-out", certificate))),
                     0);
    uint16_t port = ty_process_reserve_port();
    const char *address = ty_test_format("127.0.0.1:%u", port);
    openssl(TY_LIST("openssl", "s_server", "-WWW", "-accept", address, "-key", key, "-cert", certificate));
    int fd;
    TY_AWAIT((fd = ty_raw_dial(port, NULL)) >= 0);
    close(fd);
    return ty_test_format("https://%s/page.txt", address);
}

START_TEST(a_certificate_must_be_trusted_and_name_the_host)
{
    ty_test_write("page.txt", "private");
    const char *good = serve_tls("good", "subjectAltName=IP:127.0.0.1");
    const char *misnamed = serve_tls("misnamed", "subjectAltName=DNS:other.example");
    const char *stranger = serve_tls("stranger", "subjectAltName=IP:127.0.0.1");
    const char *trusted = ty_test_write("trusted.pem", ty_test_format("%s%s", ty_test_read(ty_test_path("good.pem")),
                                                                      ty_test_read(ty_test_path("misnamed.pem"))));
    ty_cluster *cluster = WEB(PATIENT, ty_test_format("TYR_HTTP__CA_FILE=%s", trusted));
    ck_assert_str_eq(ty_json_text(ty_talk_json(ty_talk_hear(fetch(cluster, good, ""))), "body"), "private");
    expect_refusal(ty_talk_hear(fetch(cluster, misnamed, "")), 503, "UNAVAILABLE");
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "subject name matches");
    expect_refusal(ty_talk_hear(fetch(cluster, stranger, "")), 503, "UNAVAILABLE");
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "self-signed certificate");
}
END_TEST

START_TEST(a_route_that_keeps_crashing_is_quarantined)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .yaml = LOGIN "world: {modules: [web], http_port: 8080}\n",
                                     .settings = TY_LIST("TYR_LIMITS__FAULTS=1"), .crashes = true);
    pid_t old = ty_cluster_pid(cluster, "world-1");
    ck_assert_str_eq(ask(cluster, "POST /crash HTTP/1.1\r\n\r\n"), "");
    ty_cluster_await_successor(cluster, "world-1", old);
    expect_refusal(ask(cluster, "POST /crash HTTP/1.1\r\n\r\n"), 500, "/crash is quarantined");
    ck_assert_uint_eq(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")), 200);
}
END_TEST

START_TEST(a_route_outlasts_a_reload_which_waits_for_no_fetch_that_is_given_up)
{
    ty_cluster *cluster = WEB(PATIENT, "TYR_LIMITS__REQUEST_MS=300");
    ty_mock mock = ty_mock_create();
    int caller = fetch(cluster, mock.url, "");
    ty_mock_accept(&mock, NULL);
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(caller)), 504);
    ck_assert_uint_eq(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")), 200);

    ck_assert_int_eq(TY_RUN("tyr", "reload", "--dir", ty_cluster_dir(cluster)).status, 0);

    ck_assert_uint_eq(ty_talk_code(ask(cluster, "POST /echo HTTP/1.1\r\n\r\n")), 200);
    ck_assert_uint_eq(ty_talk_code(ty_talk_hear(fetch(cluster, mock.url, ""))), 504);
}
END_TEST

START_TEST(routes_are_off_without_a_port)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .yaml = LOGIN "world: {modules: [web]}\n");
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster), "the routes of module web are off: world.http_port is not set");
    ck_assert(!strstr(ty_test_read(ty_test_format("%s/cluster.json", ty_cluster_dir(cluster))), "\"http\""));
}
END_TEST

TY_SUITE("http", &a_route_gets_the_same_request_however_it_is_cut_or_framed, &a_bad_request_is_refused_with_its_cause,
         &a_caller_that_is_slow_to_send_or_to_read_is_cut_off, &a_fetch_has_fetch_ms_for_its_response,
         &a_caller_that_ends_its_half_gets_a_response_that_comes_later, &connections_and_fetches_are_bounded,
         &requests_that_run_on_without_their_callers_are_bounded,
         &a_fetch_waits_without_holding_up_its_thread_and_a_drain_waits_for_it,
         &a_failed_fetch_says_whether_the_server_may_have_acted, &a_response_has_at_most_a_thousand_lines_in_its_head,
         &after_a_worlds_death_a_durable_request_repeats_its_get_and_not_its_post,
         &a_certificate_must_be_trusted_and_name_the_host, &a_route_that_keeps_crashing_is_quarantined,
         &a_route_outlasts_a_reload_which_waits_for_no_fetch_that_is_given_up, &routes_are_off_without_a_port);
