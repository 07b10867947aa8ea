/* Certificates, the client's checks of them, and what encryption means to a gateway. */
#include "tests/integration/game.h"

#include <openssl/ssl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define ALONE .logins = TY_NONE, .worlds = TY_NONE
#define WITH_SEALING "{login: {modules: [account, role]}, world: {modules: [sealing]}}"

/* Makes NAME.key, and NAME.crt with the issuer's chain behind it. It signs itself if it is its own issuer. */
static void issue(const char *name, const char *issuer, const char *extension, int days)
{
    const char *script = "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -addext $3"
                         "  -keyout $1.key -out $1.csr &&"
                         "if [ $1 = $2 ]; then by=\"-key $1.key\"; else by=\"-CA $2.crt -CAkey $2.key\"; fi &&"
                         "openssl x509 -req -in $1.csr $by -copy_extensions copy -days $4 -out $1.crt &&"
                         "{ [ $2 = root ] || cat $2.crt >>$1.crt; }";
    const char *log = ty_test_path("openssl.log");
    ty_process_desc desc = {TY_LIST("sh", "-c", script, "sh", name, issuer, extension, ty_test_format("%d", days)),
                            NULL, log, log};
    ck_assert_msg(ty_process_wait(ty_process_start(&desc)) == 0, "%s", ty_test_read(log));
}

static void issue_authorities(void)
{
    issue("root", "root", "basicConstraints=CA:TRUE", 2);
    issue("middle", "root", "basicConstraints=CA:TRUE", 2);
}

static void install(const char *from, const char *to)
{
    ck_assert_int_eq(rename(ty_test_write("draft", ty_test_read(ty_test_path(from))), ty_test_path(to)), 0);
}

static ty_cluster *serve_as(const char *name)
{
    install(ty_test_format("%s.crt", name), "live.crt");
    install(ty_test_format("%s.key", name), "live.key");
    return TY_CLUSTER(
        ALONE, .yaml = "{gateway: {certificate_file: live.crt, key_file: live.key}, login: {modules: [account]}}");
}

/* "" if a ping is answered, else the first reason for which the client gave the gateway up. */
static const char *verdict(const char *address, const char *ca_name)
{
    ty_client *client =
        ty_client_create(&(ty_client_desc){address, .ca_file = ty_test_path(ca_name), .timeout_ms = TY_PATIENCE_MS});
    ty_client_send(client, &(ty_client_request){.name = "session.Ping"});
    ty_client_event event;
    TY_AWAIT(ty_client_poll(client, &event));
    const char *text = ty_test_format("%s", event.text);
    ty_client_destroy(client);
    return text;
}

START_TEST(the_client_verifies_the_name_and_the_chain)
{
    issue_authorities();
    issue("leaf", "middle", "subjectAltName=DNS:localhost", 2);
    ty_cluster *cluster = serve_as("leaf");
    const char *tls = ty_test_format("tls://localhost:%u", ty_cluster_port(cluster, "gateway-1", "tls"));
    const char *wss = ty_test_format("wss://localhost:%u/ws", ty_cluster_port(cluster, "gateway-1", "web"));
    const char *root = ty_test_path("root.crt");

    /* Through the command, which goes on to 127.0.0.1 where localhost is ::1 first. */
    ck_assert_int_eq(TY_RUN("tyr", "call", "--gateway", wss, "--ca-file", root, "session.Ping").status, 0);
    const char *const *by_the_system = TY_LIST("tyr", "call", "--gateway", tls, "session.Ping");
    ck_assert_int_eq(ty_process_run(by_the_system, TY_LIST(ty_test_format("SSL_CERT_FILE=%s", root))).status, 0);
    for (const char *const *transport = TY_LIST("tls", "wss"); *transport; transport++) {
        const char *by_address = ty_cluster_address_over(cluster, NULL, *transport);
        TY_ASSERT_CONTAINS(verdict(by_address, "root.crt"), "IP address mismatch");
        TY_ASSERT_CONTAINS(verdict(by_address, "development.crt"), "unable to get local issuer certificate");
    }
    const char *elsewhere = ty_test_format("%s/other", ty_cluster_address_over(cluster, NULL, "ws"));
    TY_ASSERT_CONTAINS(verdict(elsewhere, "root.crt"), "HTTP status 404");
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "call", "--gateway", tls, "--ca-file", "none.crt", "session.Ping").err,
                       "none.crt: No such file");
    TY_ASSERT_CONTAINS(TY_RUN("tyr", "call", "--gateway", "ftp://localhost:1", "session.Ping").err, "unknown scheme");
}
END_TEST

START_TEST(a_name_that_the_certificate_lacks_is_refused_but_a_final_dot_is_not)
{
    issue_authorities();
    issue("localhost", "middle", "subjectAltName=DNS:other.test,IP:127.0.0.1", 2);
    ty_cluster *cluster = serve_as("localhost");
    ty_error error;
    SSL_CTX *trust = ty_tls_client_context(ty_test_path("root.crt"), &error);
    ty_raw *raw = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tls"), NULL);
    ty_raw *dotted = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tls"), NULL);

    raw->layers.tls = ty_tls_connect(trust, "localhost", &raw->wire);
    dotted->layers.tls = ty_tls_connect(trust, "other.test.", &dotted->wire);
    SSL_CTX_free(trust);
    ty_raw_await_end(raw);

    TY_ASSERT_CONTAINS(raw->end.message, "hostname mismatch");
    while (!ty_tls_is_ready(dotted->layers.tls))
        ck_assert_msg(ty_raw_receive(dotted), "%s", dotted->end.message);
    ck_assert_str_eq(verdict(ty_cluster_address_over(cluster, NULL, "tls"), "root.crt"), "");
}
END_TEST

START_TEST(a_new_certificate_is_used_without_a_restart_and_a_bad_one_is_not)
{
    issue_authorities();
    issue("new", "middle", "subjectAltName=IP:127.0.0.1", 2);
    issue("expired", "middle", "subjectAltName=IP:127.0.0.1", -1);
    ty_cluster_stop(TY_CLUSTER(.by_hand = true)); /* for its development certificate */
    ty_cluster *cluster = serve_as("development");
    const char *address = ty_cluster_address_over(cluster, NULL, "tls");
    ty_raw *playing = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tls"));

    install("expired.crt", "live.crt");
    ty_game_await_log(cluster, "keeping the old certificate: cannot use the key");
    ck_assert_str_eq(verdict(address, "development.crt"), "");
    install("expired.key", "live.key");
    ty_game_await_log(cluster, "live.crt has expired");
    ck_assert_str_eq(verdict(address, "development.crt"), "");
    ck_assert_int_ge(ty_cluster_refusals(cluster, "gateway-1", "certificate"), 2);

    install("new.key", "live.key");
    install("new.crt", "live.crt");
    ty_game_await_log(cluster, "reloaded the certificate");
    ck_assert_str_eq(verdict(address, "root.crt"), "");
    ck_assert_str_eq(verdict(ty_cluster_address_over(cluster, NULL, "wss"), "root.crt"), "");
    TY_EXPECT_OK(ty_raw_call(playing, "session.Ping", "{}"));
    int64_t expires_s = ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_certificate_expiry_timestamp_seconds");
    ck_assert(expires_s > time(NULL) + 86400 && expires_s <= time(NULL) + 2L * 86400);

    ty_test_write("junk", "not a certificate");
    ty_outcome checked = ty_process_run(TY_LIST("tyr-gateway", "--check"),
                                        TY_LIST("TYR_GATEWAY__CERTIFICATE_FILE=junk", "TYR_GATEWAY__KEY_FILE=new.key"));
    ck_assert_int_eq(checked.status, 2);
    TY_ASSERT_CONTAINS(checked.err, "cannot use the certificate junk");
}
END_TEST

START_TEST(a_development_certificate_is_made_once_and_its_key_is_private)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE);
    const char *dir = ty_cluster_dir(cluster), *path = ty_test_format("%s/development.key", dir);
    ty_cluster_stop(cluster);
    ck_assert_int_eq(remove(path), 0);

    ty_cluster_start(cluster, NULL);

    struct stat about;
    ck_assert(stat(path, &about) == 0 && (about.st_mode & 0777) == 0600);
    ck_assert_int_eq(TY_RUN("tyr", "call", "--transport", "wss", "--dir", dir, "session.Ping").status, 0);
    const char *key = ty_test_read(path);
    ck_assert_int_eq(TY_RUN("tyr", "certificate", "--dir", dir, "localhost").status, 0);
    ck_assert_str_eq(ty_test_read(path), key);
    ck_assert_int_eq(TY_RUN("tyr", "certificate", "--dir", dir, "play.test", "192.0.2.1").status, 0);
    ck_assert_str_ne(ty_test_read(path), key);
    ck_assert_int_eq(TY_RUN("tyr", "certificate", "--dir", dir, "a,b").status, 2);
}
END_TEST

static uint64_t encryption_of(ty_raw *raw)
{
    ty_message forged = {.opcode = ty_raw_opcode(raw, "sealing.Ask"),
                         .flags = TY_FLAG_NUMBERED | TY_FLAG_JSON | TY_FLAG_ENCRYPTION,
                         .number = ++raw->number,
                         .size_bytes = 2,
                         .body = (const uint8_t *)"{}"};
    ty_frame_write(&raw->out, &forged, 0);
    return ty_json_number(TY_EXPECT_OK(ty_raw_reply(raw, raw->number)), "encryption");
}

START_TEST(a_session_moves_between_transports_and_handlers_know_which_encrypt)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = WITH_SEALING);
    ty_raw *before = ty_raw_join(cluster, "Ann");

    for (const char *const *transport = TY_LIST("tls", "ws", "wss", "tcp"); *transport; transport++) {
        ty_raw *raw = ty_raw_hello(ty_raw_open_over(cluster, NULL, *transport));
        TY_EXPECT_OK(ty_raw_resume(raw, before));
        ck_assert_uint_eq(raw->stream, before->stream);
        ck_assert_uint_eq(encryption_of(raw), raw->layers.tls != NULL);
        before = raw;
    }

    ty_cluster *logins = TY_CLUSTER(.worlds = TY_NONE, .yaml = "login: {modules: [account, sealing]}");
    ck_assert_uint_eq(encryption_of(ty_raw_guest(ty_raw_hello(ty_raw_open_over(logins, NULL, "tls")))), 1);
    ck_assert_uint_eq(encryption_of(ty_raw_guest(ty_raw_hello(ty_raw_open_over(logins, NULL, "ws")))), 0);
}
END_TEST

START_TEST(a_gateway_that_requires_encryption_takes_no_secret_in_the_clear)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE, .settings = TY_LIST("TYR_GATEWAY__REQUIRE_ENCRYPTION=true"));
    ty_raw *secure = ty_raw_guest(ty_raw_hello(ty_raw_open_over(cluster, NULL, "tls")));

    for (const char *const *transport = TY_LIST("tcp", "ws"); *transport; transport++) {
        ty_raw *raw = ty_raw_open_over(cluster, NULL, *transport);
        raw->opcodes = secure->opcodes;
        for (const char *const *name = TY_LIST("session.Hello", "account.Guest", "account.Login", "account.Renew");
             *name; name++)
            TY_EXPECT(ty_raw_call(raw, *name, "{'version': 1, 'token': '%s'}", secure->token), TY_PERMISSION_DENIED);
        TY_EXPECT(ty_raw_resume(raw, secure), TY_PERMISSION_DENIED);
    }
    ty_player *plain = ty_player_create(&(ty_client_desc){ty_cluster_address_over(cluster, NULL, "ws")});

    /* Cancelled, so the library never sent it. */
    TY_EXPECT(ty_player_call(plain, "account.Login", "{'name': 'Ann', 'password': 'very secret'}"), TY_CANCELLED);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "require_encryption"), 11);
    ty_player_guest(ty_player_create(&(ty_client_desc){ty_cluster_address_over(cluster, NULL, "wss")}));
}
END_TEST

#define PROXY_V2(length) "\r\n\r\n\0\r\nQUIT\n\x21\x11\0" length "\xc0\0\2\x09\xc0\0\2\xc8\0\1\0\2"
#define BEHIND_PROXY(cluster, port_name, header) behind_proxy(cluster, port_name, header, sizeof(header) - 1)

static ty_raw *behind_proxy(ty_cluster *cluster, const char *port_name, const char *header, size_t size_bytes)
{
    ty_raw *raw = ty_raw_open(ty_cluster_port(cluster, "gateway-1", port_name), "127.0.0.2");
    ty_buf_append(&raw->out, header, size_bytes);
    return raw;
}

START_TEST(a_proxys_header_comes_before_tls_and_may_vouch_for_it)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE, .settings = TY_LIST("TYR_GATEWAY__PROXIES=[127.0.0.2]",
                                                                "TYR_GATEWAY__REQUIRE_ENCRYPTION=true",
                                                                "TYR_LIMITS__CONNECTIONS_PER_ADDRESS=5"));

    ty_raw_hello(ty_raw_wrap(BEHIND_PROXY(cluster, "tls", "PROXY TCP4 192.0.2.9 192.0.2.200 1 2\r\n"), "tls"));
    ty_raw_hello(ty_raw_wrap(BEHIND_PROXY(cluster, "web", PROXY_V2("\x0c")), "wss"));
    ty_raw_hello(BEHIND_PROXY(cluster, "tcp", PROXY_V2("\x18") "\4\0\1x\x20\0\5\1\0\0\0\0"));
    ty_raw_hello(ty_raw_wrap(BEHIND_PROXY(cluster, "web", PROXY_V2("\x14") "\x20\0\5\1\0\0\0\0"), "ws"));
    ty_raw *unvouched = BEHIND_PROXY(cluster, "tcp", PROXY_V2("\x14") "\x20\0\5\0\0\0\0\0");
    TY_EXPECT(ty_raw_call(unvouched, "session.Hello", "{'version': 1}"), TY_PERMISSION_DENIED);

    ck_assert(!ty_raw_receive(BEHIND_PROXY(cluster, "tls", PROXY_V2("\x0c"))));
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "connections_per_address"), 1);
    ck_assert(!ty_raw_receive(BEHIND_PROXY(cluster, "web", "GET / HTTP/1.1\r\n\r\n")));
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "proxy_header"), 1);
}
END_TEST

START_TEST(a_gateway_without_a_certificate_has_no_ticket_for_a_proxys_tls)
{
    ty_cluster *cluster = TY_CLUSTER(.by_hand = true);
    ty_cluster_add(cluster, "redis", NULL);
    ty_cluster_add(
        cluster, "gateway-1",
        TY_LIST("TYR_GATEWAY__PROXIES=[127.0.0.2]", "TYR_GATEWAY__CERTIFICATE_FILE=", "TYR_GATEWAY__KEY_FILE="));
    TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-1"));
    ty_raw *raw = ty_raw_hello(BEHIND_PROXY(cluster, "tcp", PROXY_V2("\x14") "\x20\0\5\1\0\0\0\0"));

    TY_EXPECT(ty_raw_call(raw, "session.Ticket", "{}"), TY_UNIMPLEMENTED);
}
END_TEST

START_TEST(keys_may_be_updated_but_not_without_end)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE);
    SSL_CTX *trust = ty_tls_client_context(ty_cluster_ca_file(), &(ty_error){0});
    SSL_CTX_set_msg_callback(trust, NULL);
    SSL *ssl = SSL_new(trust);
    int fd = ty_raw_dial(ty_cluster_port(cluster, "gateway-1", "tls"), NULL), updates = 0;
    ck_assert(SSL_set_fd(ssl, fd) && SSL_connect(ssl) == 1);

    char ping[16] = {'T', 'Y', 0, 4, 0, 2, [11] = 0x20, [15] = 1};
    while (updates < 1000 && SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED) &&
           SSL_write(ssl, ping, sizeof ping) > 0 && SSL_read(ssl, ping, sizeof ping) > 0)
        updates++;

    ck_assert_msg(updates > 150 && updates < 200, "%d updates", updates);
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "bad_tls_or_websocket"), 1);
    SSL_free(ssl);
    SSL_CTX_free(trust);
    close(fd);
}
END_TEST

static int64_t refusals_after_100_more_handshakes(ty_cluster *cluster)
{
    uint16_t port = ty_cluster_port(cluster, "gateway-1", "tls");
    for (int i = 0; i < 100; i++) {
        int fd = ty_raw_dial(port, "127.0.0.2");
        send(fd, "\x16", 1, 0);
        close(fd);
    }
    return ty_cluster_refusals(cluster, "gateway-1", "handshakes_per_address");
}

START_TEST(an_address_has_a_rate_of_handshakes_that_others_do_not_feel)
{
    ty_cluster *cluster = TY_CLUSTER(ALONE);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(refusals_after_100_more_handshakes(cluster), 0);

    TY_AWAIT(refusals_after_100_more_handshakes(cluster) > 500);

    ty_raw_hello(ty_raw_open_over(cluster, NULL, "tls"));
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_tunnels") == 1);
}
END_TEST

START_TEST(handshakes_beyond_those_of_one_turn_wait_for_a_later_one)
{
    ty_cluster *cluster =
        TY_CLUSTER(ALONE, .settings = TY_LIST("TYR_GATEWAY__THREADS=1", "TYR_LIMITS__HANDSHAKES_PER_TURN=2"));
    SSL_CTX *trust = ty_tls_client_context(ty_cluster_ca_file(), &(ty_error){0});
    ty_raw *raws[12];
    for (size_t i = 0; i < 12; i++) {
        raws[i] = ty_raw_open(ty_cluster_port(cluster, "gateway-1", "tls"), NULL);
        raws[i]->layers.tls = ty_tls_connect(trust, "localhost", &raws[i]->wire);
    }
    SSL_CTX_free(trust);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_tunnels") == 12);

    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    for (size_t i = 0; i < 12; i++)
        ty_raw_flush(raws[i]);
    ty_raw_close(raws[11]); /* it gives up while it waits */
    ty_cluster_signal(cluster, "gateway-1", SIGCONT);

    for (size_t i = 0; i < 11; i++) {
        while (!ty_tls_is_ready(raws[i]->layers.tls))
            ck_assert(ty_raw_receive(raws[i]));
        ty_raw_hello(raws[i]);
    }
    ck_assert_int_gt(ty_cluster_refusals(cluster, "gateway-1", "handshakes_per_turn"), 0);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_tunnels") == 11);
}
END_TEST

static int pad_ticket(SSL *ssl, void *data)
{
    (void)data;
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), (char[1000]){0}, 1000);
}

static ty_status pass(ty_buf *bytes, size_t size_bytes, ty_tls *to, ty_buf *answer)
{
    ty_status status = ty_tls_decode(to, ty_buf_bytes(bytes), size_bytes, &(ty_buf){0}, answer, &(ty_error){0});
    ty_buf_consume(bytes, size_bytes);
    return status;
}

/* As a load balancer might send it. */
START_TEST(a_write_in_the_midst_of_a_split_ticket_breaks_the_connection_instead_of_muting_it)
{
    issue("root", "root", "subjectAltName=DNS:localhost", 2);
    SSL_CTX *own = ty_tls_server_context(ty_test_path("root.crt"), ty_test_path("root.key"), &(ty_error){0});
    SSL_CTX *trust = ty_tls_client_context(ty_test_path("root.crt"), &(ty_error){0});
    SSL_CTX_clear_options(own, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(own, 1);
    SSL_CTX_set_session_ticket_cb(own, pad_ticket, NULL, NULL);
    SSL_CTX_set_max_send_fragment(own, 512);
    ty_buf up = {0}, down = {0};
    ty_tls *server = ty_tls_accept(own), *client = ty_tls_connect(trust, "localhost", &up);
    ck_assert_int_eq(pass(&up, ty_buf_size(&up), server, &down), TY_OK);
    ck_assert_int_eq(pass(&down, ty_buf_size(&down), client, &up), TY_OK);
    ck_assert_int_eq(pass(&up, ty_buf_size(&up), server, &down), TY_OK);
    ck_assert_int_eq(pass(&down, ty_buf_size(&down) - 1, client, &up), TY_OK);

    ty_tls_encode(client, (const uint8_t *)"TY", 2, &up);

    ck_assert_uint_eq(ty_buf_size(&up), 0);
    ck_assert_int_eq(pass(&down, 1, client, &up), TY_UNAVAILABLE);
    ty_buf_release(&up);
    ty_buf_release(&down);
    ty_tls_destroy(server);
    ty_tls_destroy(client);
    SSL_CTX_free(own);
    SSL_CTX_free(trust);
}
END_TEST

static uint8_t client_secret[crypto_auth_hmacsha256_KEYBYTES];

static void keep_client_secret(const SSL *ssl, const char *line)
{
    (void)ssl;
    if (strstr(line, "CLIENT_TRAFFIC_SECRET_0 "))
        sodium_hex2bin(client_secret, sizeof client_secret, strrchr(line, ' ') + 1, 64, NULL, NULL, NULL);
}

/* OpenSSL never splits so small a message. This is a client's second record, sealed as RFC 8446 says. */
static void append_most_of_a_key_update(ty_buf *out)
{
    static const uint8_t key_label[] = "\0\x20\ttls13 key\0\1", iv_label[] = "\0\x0c\btls13 iv\0\1";
    uint8_t key[32], nonce[32],
        record[26] = {SSL3_RT_APPLICATION_DATA, 3, 3, 0, 21, SSL3_MT_KEY_UPDATE, 0, 0, 1, SSL3_RT_HANDSHAKE};
    crypto_auth_hmacsha256(key, key_label, sizeof key_label - 1, client_secret);
    crypto_auth_hmacsha256(nonce, iv_label, sizeof iv_label - 1, client_secret);
    nonce[11] ^= 1;
    crypto_aead_chacha20poly1305_ietf_encrypt(record + 5, NULL, record + 5, 5, record, 5, NULL, nonce, key);
    ty_buf_append(out, record, sizeof record);
}

START_TEST(a_connection_is_ready_even_if_its_first_bytes_end_inside_a_key_update)
{
    issue("root", "root", "subjectAltName=DNS:localhost", 2);
    SSL_CTX *own = ty_tls_server_context(ty_test_path("root.crt"), ty_test_path("root.key"), &(ty_error){0});
    SSL_CTX *trust = ty_tls_client_context(ty_test_path("root.crt"), &(ty_error){0});
    SSL_CTX_set_ciphersuites(trust, "TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_keylog_callback(trust, keep_client_secret);
    ty_buf up = {0}, down = {0}, plain = {0};
    ty_tls *server = ty_tls_accept(own), *client = ty_tls_connect(trust, "localhost", &up);
    ck_assert_int_eq(pass(&up, ty_buf_size(&up), server, &down), TY_OK);
    ck_assert_int_eq(pass(&down, ty_buf_size(&down), client, &up), TY_OK);
    ty_tls_encode(client, (const uint8_t *)"TY", 2, &up);
    append_most_of_a_key_update(&up);

    ck_assert_int_eq(ty_tls_decode(server, ty_buf_bytes(&up), ty_buf_size(&up), &plain, &down, &(ty_error){0}), TY_OK);

    ck_assert_uint_eq(ty_buf_size(&plain), 2);
    ck_assert(ty_tls_is_ready(server));
    ty_buf_release(&plain);
    ty_buf_release(&up);
    ty_buf_release(&down);
    ty_tls_destroy(server);
    ty_tls_destroy(client);
    SSL_CTX_free(own);
    SSL_CTX_free(trust);
}
END_TEST

START_TEST(tunnels_that_end_at_any_point_give_back_their_place)
{
    ty_cluster *cluster =
        TY_CLUSTER(ALONE, .settings = TY_LIST("TYR_LIMITS__CONNECTIONS=8", "TYR_LIMITS__CONNECTIONS_PER_ADDRESS=8"));

    for (unsigned i = 0; i < 60; i++) {
        const char *transport = TY_LIST("tcp", "tls", "ws", "wss")[i % 4];
        ty_raw *raw = ty_raw_open(ty_cluster_port(cluster, "gateway-1", i % 8 < 2 ? "tls" : "web"), NULL);
        ty_raw_wrap(raw, transport);
        if (i % 3)
            ty_buf_printf(i % 3 == 1 ? &raw->out : &raw->wire, "\x16 neither a frame nor a record");
        ty_raw_flush(raw);
        if (i % 5 == 0)
            setsockopt(raw->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        ty_raw_close(raw);
        TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_tunnels") == 0);
    }

    for (int i = 0; i < 8; i++)
        ty_raw_hello(ty_raw_open_over(cluster, NULL, "tls"));
    ck_assert(!ty_raw_receive(ty_raw_open(ty_cluster_port(cluster, "gateway-1", "web"), NULL)));
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "connections"), 1);
    ck_assert_int_gt(ty_cluster_refusals(cluster, "gateway-1", "bad_tls_or_websocket"), 0);
}
END_TEST

TY_SUITE("tls", &the_client_verifies_the_name_and_the_chain,
         &a_name_that_the_certificate_lacks_is_refused_but_a_final_dot_is_not,
         &a_new_certificate_is_used_without_a_restart_and_a_bad_one_is_not,
         &a_development_certificate_is_made_once_and_its_key_is_private,
         &a_session_moves_between_transports_and_handlers_know_which_encrypt,
         &a_gateway_that_requires_encryption_takes_no_secret_in_the_clear,
         &a_proxys_header_comes_before_tls_and_may_vouch_for_it,
         &a_gateway_without_a_certificate_has_no_ticket_for_a_proxys_tls, &keys_may_be_updated_but_not_without_end,
         &an_address_has_a_rate_of_handshakes_that_others_do_not_feel,
         &handshakes_beyond_those_of_one_turn_wait_for_a_later_one,
         &a_write_in_the_midst_of_a_split_ticket_breaks_the_connection_instead_of_muting_it,
         &a_connection_is_ready_even_if_its_first_bytes_end_inside_a_key_update,
         &tunnels_that_end_at_any_point_give_back_their_place);
