/* The web port: files, the upgrade, and WebSocket. */
#include "tests/integration/game.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define UPGRADE_HEADERS "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
#define UPGRADE "GET /ws HTTP/1.1\r\nHost: play.test:7002\r\n" UPGRADE_HEADERS "Sec-WebSocket-Version: 13\r\n"
#define ALONE .logins = TY_NONE, .worlds = TY_NONE

static ty_raw *open_web(ty_cluster *cluster)
{
    return ty_raw_open(ty_cluster_port(cluster, "gateway-1", "web"), NULL);
}

static const char *text_of(const ty_raw *raw)
{
    return ty_test_format("%.*s", (int)ty_buf_size(&raw->in),
                          ty_buf_size(&raw->in) ? (char *)ty_buf_bytes(&raw->in) : "");
}

/* The whole response, or the head of one that upgrades. */
static const char *ask_on(ty_raw *raw, const char *request)
{
    ty_buf_append(&raw->out, request, strlen(request));
    while (ty_raw_receive(raw) && !(ty_buf_size(&raw->in) > 12 && memcmp(ty_buf_bytes(&raw->in) + 9, "101", 3) == 0))
        ;
    const char *response = text_of(raw);
    ty_raw_close(raw);
    return response;
}

static const char *ask(ty_cluster *cluster, const char *request)
{
    return ask_on(open_web(cluster), request);
}

static const char *get(ty_cluster *cluster, const char *path)
{
    return ask(cluster, ty_test_format("GET %s HTTP/1.1\r\n\r\n", path));
}

static int status_of(const char *response)
{
    ck_assert_msg(strncmp(response, "HTTP/1.1 ", 9) == 0, "no response: %s", response);
    return (int)strtol(response + 9, NULL, 10);
}

static const char *body_of(const char *response)
{
    ck_assert_int_eq(status_of(response), 200);
    return strstr(response, "\r\n\r\n") + 4;
}

static int64_t tunnels(ty_cluster *cluster)
{
    return ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_tunnels");
}

static ty_cluster *serve_site(const char *setting)
{
    ck_assert(mkdir(ty_test_path("site"), 0700) == 0 && mkdir(ty_test_path("site/in"), 0700) == 0);
    ty_test_write("site/index.html", "front");
    return TY_CLUSTER(ALONE, .yaml = "{gateway: {web_folder: site}, login: {modules: [account]}}",
                      .settings = TY_LIST(setting));
}

START_TEST(files_are_served_with_their_types_and_safe_headers)
{
    ty_cluster *cluster = serve_site(NULL);
    ty_test_write("site/in/index.html", "inner");
    ty_test_write("site/a b.js", "code");
    ty_test_write("site/empty.xyz", "");
    const char *large = ty_test_repeat("0123456789", 300001);
    ty_test_write("site/large.wasm", large);

    const char *front = get(cluster, "/?from=mail");
    ck_assert_str_eq(body_of(front), "front");
    TY_ASSERT_CONTAINS(front, "Content-Type: text/html; charset=utf-8\r\nContent-Length: 5\r\n");
    TY_ASSERT_CONTAINS(front, "X-Content-Type-Options: nosniff\r\n");
    TY_ASSERT_CONTAINS(front, "Content-Security-Policy: default-src 'self';");
    ck_assert_str_eq(body_of(get(cluster, "/in/")), "inner");
    TY_ASSERT_CONTAINS(get(cluster, "/a%20b.js"), "Content-Type: text/javascript");
    TY_ASSERT_CONTAINS(get(cluster, "/empty.xyz"), "application/octet-stream\r\nContent-Length: 0\r\n");
    ck_assert_str_eq(body_of(ask(cluster, "HEAD / HTTP/1.0\r\n\r\n")), "");
    ck_assert(strcmp(body_of(get(cluster, "/large.wasm")), large) == 0);
    ty_raw *half_closed = open_web(cluster);
    ty_buf_printf(&half_closed->out, "GET /large.wasm HTTP/1.0\r\n\r\n");
    ty_raw_flush(half_closed);
    shutdown(half_closed->fd, SHUT_WR);
    ck_assert(strcmp(body_of(ask_on(half_closed, "")), large) == 0);
    ty_raw *secure = ty_raw_wrap(open_web(cluster), "tls");
    ck_assert(strcmp(body_of(ask_on(secure, "GET /large.wasm HTTP/1.1\r\n\r\n")), large) == 0);

    const char *tag = strstr(front, "ETag: ") + strlen("ETag: ");
    const char *again = ty_test_format("GET / HTTP/1.1\r\nif-none-match: %.*s\r\n\r\n", (int)strcspn(tag, "\r"), tag);
    ck_assert_int_eq(status_of(ask(cluster, again)), 304);
    ty_test_write("site/index.html", "changed");
    ck_assert_str_eq(body_of(ask(cluster, again)), "changed");
}
END_TEST

START_TEST(nothing_but_the_folders_own_files_is_served)
{
    ty_cluster *cluster = serve_site(NULL);
    const char *outside = ty_test_write("site-private", "private");
    ty_test_write("site/.hidden", "private");
    ck_assert(symlink(outside, ty_test_path("site/link")) == 0 && symlink("..", ty_test_path("site/up")) == 0);
    ck_assert_int_eq(mkfifo(ty_test_path("site/pipe"), 0600), 0);

    for (const char *const *path =
             TY_LIST("/../site-private", "/%2e%2e%2fsite-private", "/in/../../site-private", "/link",
                     "/up/site-private", "/.hidden", "/pipe", "/in", "/in/", "/missing", outside);
         *path; path++)
        ck_assert_msg(status_of(get(cluster, *path)) == 404, "%s", *path);
    ck_assert_int_eq(status_of(get(cluster, "/index.html%00.png")), 400);
    ck_assert_int_eq(status_of(ask(cluster, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi")), 405);
    TY_ASSERT_CONTAINS(ask(cluster, "TY is not what this port speaks"), "this is not HTTP");
    ck_assert_int_eq(status_of(get(cluster, ty_test_repeat("/long", 4000))), 431);
    ck_assert_int_eq(
        status_of(ask(cluster, ty_test_format("GET / HTTP/1.1\r\n%s\r\n", ty_test_repeat("a: b\r\n", 101)))), 431);

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "http_request"), 16);
    TY_AWAIT(tunnels(cluster) == 0);
}
END_TEST

static int upgrade_from(ty_cluster *cluster, const char *page)
{
    return status_of(ask(cluster, ty_test_format(UPGRADE "Origin: %s\r\n\r\n", page)));
}

START_TEST(only_a_proper_upgrade_from_an_allowed_page_is_accepted)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE);
    ck_assert_int_eq(status_of(ask(cluster, UPGRADE "\r\n")), 101);
    ck_assert_int_eq(upgrade_from(cluster, "https://PLAY.test"), 101);
    ck_assert_int_eq(upgrade_from(cluster, "https://play.test.other.test"), 403);
    ck_assert_int_eq(upgrade_from(cluster, "null"), 403);
    ck_assert_int_eq(status_of(get(cluster, "/ws")), 426);
    const char *old = ask(cluster, "GET /ws HTTP/1.1\r\n" UPGRADE_HEADERS "Sec-WebSocket-Version: 8\r\n\r\n");
    TY_ASSERT_CONTAINS(old, "Sec-WebSocket-Version: 13\r\n");
    const char *short_key =
        "GET /ws HTTP/1.1\r\nSec-WebSocket-Key: AAAA\r\n" UPGRADE_HEADERS "Sec-WebSocket-Version: 13\r\n\r\n";
    ck_assert_int_eq(status_of(ask(cluster, short_key)), 400);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "origins"), 2);

    ty_cluster *listed = TY_CLUSTER(ALONE, .settings = TY_LIST("TYR_GATEWAY__ORIGINS=['https://cdn.test']"));
    ck_assert_int_eq(upgrade_from(listed, "https://cdn.test"), 101);
    ck_assert_int_eq(upgrade_from(listed, "http://cdn.test"), 403);
    ck_assert_int_eq(upgrade_from(listed, "https://play.test"), 403);
    ty_outcome checked =
        ty_process_run(TY_LIST("tyr-gateway", "--check"), TY_LIST("TYR_GATEWAY__ORIGINS=['https://cdn.test/']"));
    TY_ASSERT_CONTAINS(checked.err, "gateway.origins.0");
}
END_TEST

START_TEST(an_upgrade_may_be_cut_anywhere_and_have_a_message_right_behind_it)
{
    static const char bytes[] = UPGRADE "\r\n\x82\x90\0\0\0\0TY\0\4\0\2\0\0\0\0\0\x20\0\0\0\7";
    static const char pong[] = "\r\n\r\n\x82\x10TY\0\4\0\2\0\0\0\0\0\x20\0\0\0\7";
    ty_cluster *cluster = TY_CLUSTER(ALONE, .options = TY_LIST("--threads", "1"));
    ty_raw *other = ty_raw_connect(cluster, NULL);

    for (size_t piece = 1; piece < sizeof bytes; piece += sizeof bytes - 2) {
        ty_raw *raw = open_web(cluster);
        for (size_t at = 0; at < sizeof bytes - 1; at += piece) {
            ck_assert_int_eq(send(raw->fd, bytes + at, piece, 0), piece);
            TY_EXPECT_OK(ty_raw_call(other, "session.Ping", "{}")); /* by then the one thread has read the piece */
        }
        while (!ty_buf_size(&raw->in) || !memmem(ty_buf_bytes(&raw->in), ty_buf_size(&raw->in), pong, sizeof pong - 1))
            ck_assert(ty_raw_receive(raw));
    }
}
END_TEST

START_TEST(a_handshake_or_a_download_that_stalls_is_closed)
{
    ty_cluster *cluster = serve_site("TYR_LIMITS__HANDSHAKE_MS=300");
    ck_assert_int_eq(truncate(ty_test_write("site/huge", ""), 1 << 30), 0);
    uint64_t began_ms = ty_clock_ms();
    ty_raw *download = open_web(cluster), *silent = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tls"), NULL);
    ty_buf_printf(&download->out, "GET /huge HTTP/1.1\r\n\r\n");
    ty_raw_flush(download);

    ck_assert_str_eq(ask(cluster, UPGRADE), "");
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 290);
    ck_assert(!ty_raw_receive(silent));

    TY_AWAIT(tunnels(cluster) == 0);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "handshake_ms"), 3);
}
END_TEST

START_TEST(a_file_that_is_being_served_counts_as_a_connection)
{
    ty_cluster *cluster = serve_site("TYR_LIMITS__CONNECTIONS=3");
    ck_assert_int_eq(truncate(ty_test_write("site/huge", ""), 1 << 30), 0);
    ty_raw *download = open_web(cluster);
    ty_buf_printf(&download->out, "GET /huge HTTP/1.1\r\n\r\n");
    ck_assert(ty_raw_receive(download));

    ck_assert_int_eq(status_of(get(cluster, "/")), 503);

    ty_raw_close(download);
    for (int i = 0; i < 3; i++) {
        TY_AWAIT(tunnels(cluster) == 0);
        ck_assert_str_eq(body_of(get(cluster, "/")), "front");
    }
}
END_TEST

START_TEST(a_draining_gateway_says_that_it_goes_away)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE);
    ty_raw *raw = ty_raw_hello(ty_raw_open_over(cluster, NULL, "wss"));

    ty_cluster_signal(cluster, "gateway-1", SIGTERM);

    json_t *reconnect = ty_json_at(ty_raw_push(raw, "session.Interrupted").body, "reconnect");
    ck_assert(json_is_true(reconnect));
    ty_raw_await_end(raw);
    TY_ASSERT_CONTAINS(raw->end.message, "code 1001");
    ty_raw_close(raw);
}
END_TEST

START_TEST(pythons_websockets_and_ssl_can_play)
{
    ty_cluster *cluster = TY_CLUSTER();
    const char *script = ty_test_keep(realpath("tests/integration/websocket_peer.py", NULL)),
               *out = ty_test_path("python.log");
    const char *web = ty_test_format("%u", ty_cluster_port(cluster, "gateway-1", "web"));
    const char *tls = ty_test_format("%u", ty_cluster_port(cluster, "gateway-1", "tls"));

    ty_process_wait(ty_process_start(&(ty_process_desc){
        TY_LIST("/usr/bin/python3", "-Wignore", script, web, tls, ty_cluster_ca_file()), NULL, out, out}));

    ck_assert_str_eq(ty_test_read(out), "played\n");
    TY_AWAIT(tunnels(cluster) == 0);
}
END_TEST

TY_SUITE("web", &files_are_served_with_their_types_and_safe_headers, &nothing_but_the_folders_own_files_is_served,
         &only_a_proper_upgrade_from_an_allowed_page_is_accepted,
         &an_upgrade_may_be_cut_anywhere_and_have_a_message_right_behind_it,
         &a_handshake_or_a_download_that_stalls_is_closed, &a_file_that_is_being_served_counts_as_a_connection,
         &a_draining_gateway_says_that_it_goes_away, &pythons_websockets_and_ssl_can_play);
