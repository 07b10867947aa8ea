/* How processes find each other, and whom they let in. */
#include "net/link.h"
#include "role.pb-c.h"
#include "tests/integration/player.h"
#include "tests/integration/raw.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#define ONE_THREAD_EACH "TYR_GATEWAY__THREADS=1", "TYR_WORLD__THREADS=1"
#define DETOUR "127.0.0.77"

static int64_t links_of(ty_cluster *cluster, const char *gateway)
{
    return ty_cluster_metric(cluster, gateway, "tyr_gateway_links");
}

static bool listens(uint16_t port)
{
    int fd = ty_raw_dial(port, NULL);
    return fd >= 0 && close(fd) == 0;
}

static void add_ready(ty_cluster *cluster, const char *name, const char *const *settings)
{
    ty_cluster_add(cluster, name, settings);
    TY_AWAIT(ty_cluster_is_ready(cluster, name));
}

START_TEST(processes_find_each_other_in_any_order_of_starting)
{
    static const char *const orders[][4] = {
        {"gateway-1", "world-1", "login-1", "redis"},
        {"redis", "gateway-1", "login-1", "world-1"},
        {"world-1", "redis", "gateway-1", "login-1"},
        {"login-1", "world-1", "redis", "gateway-1"},
    };
    for (size_t i = 0; i < TY_COUNT(orders); i++) {
        ty_cluster *cluster = TY_CLUSTER(.by_hand = true, .settings = TY_LIST(ONE_THREAD_EACH));
        bool has_redis = false;
        for (const char *const *name = orders[i]; name < orders[i] + 4; name++) {
            bool is_redis = strcmp(*name, "redis") == 0;
            ty_cluster_add(cluster, *name, NULL);
            TY_AWAIT(listens(ty_cluster_port(cluster, *name, is_redis ? "redis" : "admin")));
            TY_AWAIT(is_redis || ty_cluster_is_ready(cluster, *name) == has_redis);
            has_redis |= is_redis;
        }

        TY_AWAIT(ty_cluster_is_ready(cluster, "gateway-1") && links_of(cluster, "gateway-1") == 2);
        ty_player *ann = ty_player_join(cluster, "Ann");
        TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
        ty_player_close(ann);
        ty_cluster_stop(cluster);
    }
}
END_TEST

START_TEST(a_gateway_that_is_added_serves_the_same_world)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");

    add_ready(cluster, "gateway-9", NULL);

    ty_player *bob = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-9")), "Bob");
    TY_EXPECT_OK(ty_player_call(bob, "chat.Say", "{'text': 'hello'}"));
    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "chat.Said", 0).body, "role"), bob->role);
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_login_that_is_added_gets_its_share)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(ONE_THREAD_EACH));
    ty_player *ann = ty_player_join(cluster, "Ann");

    add_ready(cluster, "login-9", NULL);
    TY_AWAIT(links_of(cluster, "gateway-1") == 3);

    for (int i = 0; i < 10; i++)
        ck_assert_str_eq(ty_json_text(TY_EXPECT_OK(ty_player_call(ann, "role.List", "{}")), "roles.0.name"), "Ann");
    ck_assert_int_eq(ty_cluster_metric(cluster, "login-9", "tyr_requests_total"), 5);
}
END_TEST

START_TEST(a_world_that_is_added_brings_its_messages_and_takes_over_when_the_first_goes)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = TY_NONE, .settings = TY_LIST(ONE_THREAD_EACH));
    ck_assert_ptr_null(json_object_get(ty_raw_connect(cluster, NULL)->opcodes, "echo.Where"));
    add_ready(cluster, "world-8", NULL);
    TY_AWAIT(links_of(cluster, "gateway-1") == 2);
    ty_player *ann = ty_player_join(cluster, "Ann");

    add_ready(cluster, "world-9", NULL);
    TY_AWAIT(links_of(cluster, "gateway-1") == 3);
    ck_assert_str_eq(ty_json_text(TY_EXPECT_OK(ty_player_call(ann, "echo.Where", "{}")), "world"), "world-8");
    ck_assert_uint_eq(ann->interrupted, 0);

    ty_cluster_signal(cluster, "world-8", SIGTERM);
    TY_AWAIT(ty_cluster_logged(cluster, "world-8: stopped"));
    ck_assert_str_eq(ty_json_text(TY_EXPECT_OK(ty_player_call(ann, "echo.Where", "{}")), "world"), "world-9");
    ck_assert_uint_eq(ann->interrupted, 0);
}
END_TEST

START_TEST(a_cluster_and_its_players_can_use_ipv6)
{
    if (!strstr(ty_test_read("/proc/net/if_inet6"), " lo\n"))
        return; /* this machine has none */
    ty_cluster *cluster = TY_CLUSTER(.by_hand = true);
    const char *const *settings = TY_LIST("TYR_PROCESS__HOST=::", "TYR_PROCESS__ADVERTISE=::1", "TYR_GATEWAY__HOST=::");
    ty_cluster_add(cluster, "redis", NULL);
    add_ready(cluster, "login-1", settings);
    add_ready(cluster, "world-1", settings);
    add_ready(cluster, "gateway-1", settings);

    const char *gateway = ty_test_format("[::1]:%u", ty_cluster_port(cluster, "gateway-1", "tcp"));
    ty_player *ann = ty_player_enter(ty_player_guest(ty_player_create(&(ty_client_desc){.gateways = gateway})), "Ann");

    TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));
    TY_ASSERT_CONTAINS(ty_test_read("/proc/net/tcp6"),
                       ty_test_format("01000000:%04X 01 ", ty_cluster_port(cluster, "world-1", "link")));
}
END_TEST

static const char *another_secret(void)
{
    return ty_test_format("TYR_CLUSTER__SECRET_FILE=%s", ty_test_write("other.secret", "that of another cluster"));
}

START_TEST(a_gateway_with_another_secret_is_refused_and_is_not_ready)
{
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST(ONE_THREAD_EACH));

    ty_cluster_add(cluster, "gateway-9", TY_LIST(another_secret()));

    TY_AWAIT(ty_cluster_refusals(cluster, "world-1", "link_handshake") >= 5);
    TY_ASSERT_CONTAINS(ty_cluster_log(cluster),
                       "cannot link to world-1: the two processes do not have the same cluster");
    ck_assert_uint_lt(ty_cluster_logged(cluster, "world-1: refused a link"), 4);
    ck_assert_int_eq(links_of(cluster, "gateway-9"), 0);
    ck_assert(!ty_cluster_is_ready(cluster, "gateway-9"));
    TY_EXPECT_OK(ty_raw_call(ty_raw_join(cluster, "Ann"), "echo.Echo", "{}"));
}
END_TEST

START_TEST(a_login_with_another_secret_gets_no_work_and_holds_up_no_gateway)
{
    ty_cluster *cluster = TY_CLUSTER();
    add_ready(cluster, "login-9", TY_LIST(another_secret()));

    add_ready(cluster, "gateway-9", NULL);

    for (int i = 0; i < 4; i++)
        ty_raw_guest(ty_raw_connect(cluster, "gateway-9"));
    ck_assert_int_gt(ty_cluster_refusals(cluster, "login-9", "link_handshake"), 0);
    ck_assert_int_eq(ty_cluster_metric(cluster, "login-9", "tyr_requests_total"), 0);
}
END_TEST

/* Playing one end of a link. */

static void queue_control(ty_raw *raw, Link__Control control)
{
    control.base = ((Link__Control)LINK__CONTROL__INIT).base;
    link__control__pack(&control, ty_envelope_start(&raw->out, 0, link__control__get_packed_size(&control)));
}

/* Moves what has come to the end of `into`. False at the end of the connection. */
static bool gather(int fd, ty_buf *into)
{
    uint8_t chunk[4096];
    ssize_t size = recv(fd, chunk, sizeof chunk, MSG_DONTWAIT);
    ty_buf_append(into, chunk, size > 0 ? (size_t)size : 0);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static bool holds(const ty_buf *bytes, const void *part, size_t size_bytes)
{
    return bytes->block && memmem(ty_buf_bytes(bytes), ty_buf_size(bytes), part, size_bytes);
}

static void assert_refused(ty_raw *raw, const char *why)
{
    ty_raw_flush(raw);
    TY_AWAIT(!gather(raw->fd, &raw->in));
    ck_assert_msg(holds(&raw->in, why, strlen(why)), "the refusal does not say: %s", why);
}

static ty_raw *open_link(ty_cluster *cluster, const char *backend)
{
    return ty_raw_open(ty_cluster_port(cluster, backend, "link"), NULL);
}

START_TEST(a_link_of_another_version_is_refused_with_both_versions_named)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *link = open_link(cluster, "world-1");
    Link__Hello hello = LINK__HELLO__INIT;
    hello.version = 77;

    queue_control(link, (Link__Control){.kind_case = LINK__CONTROL__KIND_HELLO, .hello = &hello});

    assert_refused(link, ty_test_format("link version 77, and the backend %d", TY_LINK_VERSION));
    ck_assert_int_eq(ty_cluster_refusals(cluster, "world-1", "link_handshake"), 1);
}
END_TEST

START_TEST(a_link_port_takes_nothing_before_the_handshake)
{
    enum {
        LINKS = 4
    };
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_raw *links[LINKS];
    for (size_t i = 0; i < LINKS; i++)
        links[i] = open_link(cluster, "login-1");
    Link__Call call = LINK__CALL__INIT;
    call.user = ann->user;
    call.opcode = ROLE__OP__LIST;

    ty_buf_printf(&links[0]->out, "GET / HTTP/1.0\r\n\r\n");
    memset(ty_envelope_start(&links[1]->out, 0, 100), 0xFF, 100);
    ty_envelope_write(&links[2]->out, &(uint64_t){1}, 1, &(ty_message){.opcode = ROLE__OP__LIST});
    queue_control(links[3], (Link__Control){.kind_case = LINK__CONTROL__KIND_CALL, .call = &call});

    assert_refused(links[0], "does not speak");
    assert_refused(links[1], "does not decode");
    assert_refused(links[2], "does not decode");
    assert_refused(links[3], "handshake");
    ck_assert_int_eq(ty_cluster_refusals(cluster, "login-1", "link_handshake"), LINKS);
    TY_EXPECT_OK(ty_player_call(ann, "role.List", "{}"));
}
END_TEST

START_TEST(a_peer_that_never_shakes_hands_is_closed)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .settings = TY_LIST("TYR_CLUSTER__LEASE_MS=500"));

    ty_raw *link = open_link(cluster, "world-1");

    TY_AWAIT(!gather(link->fd, &link->in));
    ck_assert_uint_eq(ty_buf_size(&link->in), 0);
}
END_TEST

/* Starts a login that the gateway looks for at the test's own address, and returns the gateway's connection. */
static int intercept(ty_cluster *cluster)
{
    ty_cluster_add(cluster, "login-9", TY_LIST("TYR_PROCESS__ADVERTISE=" DETOUR));
    struct sockaddr_in address = {AF_INET, htons(ty_cluster_port(cluster, "login-9", "link")), {inet_addr(DETOUR)}};
    int port = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), fd;
    ck_assert_int_eq(setsockopt(port, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    ck_assert(bind(port, (struct sockaddr *)&address, sizeof address) == 0 && listen(port, 1) == 0);
    TY_AWAIT((fd = accept4(port, NULL, NULL, SOCK_CLOEXEC)) >= 0);
    close(port);
    return fd;
}

static void relay(int from, int to, ty_buf *record)
{
    size_t before = ty_buf_size(record);
    gather(from, record);
    size_t size = ty_buf_size(record) - before;
    ck_assert(!size || write(to, ty_buf_bytes(record) + before, size) == (ssize_t)size);
}

static bool is_linked_through(ty_cluster *cluster, int gateway, ty_raw *login)
{
    relay(gateway, login->fd, &login->out);
    relay(login->fd, gateway, &login->in);
    return links_of(cluster, "gateway-1") == 1;
}

START_TEST(the_secret_never_travels_and_a_recorded_handshake_opens_nothing)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .worlds = TY_NONE, .settings = TY_LIST(ONE_THREAD_EACH));
    int gateway = intercept(cluster);
    ty_raw *login = open_link(cluster, "login-9");

    TY_AWAIT(is_linked_through(cluster, gateway, login));

    const char *path = ty_test_format("%s/tyr.secret", ty_cluster_dir(cluster)), *text = ty_test_read(path);
    ty_secret secret;
    ck_assert_int_eq(ty_secret_load(path, &secret, &(ty_error){0}), TY_OK);
    ck_assert(!holds(&login->out, text, 8) && !holds(&login->out, secret.key, 8));
    ck_assert(!holds(&login->in, text, 8) && !holds(&login->in, secret.key, 8));
    ty_raw *replay = open_link(cluster, "login-9");
    ty_buf_append(&replay->out, ty_buf_bytes(&login->out), ty_buf_size(&login->out));
    assert_refused(replay, "secret");
    close(gateway);
}
END_TEST

START_TEST(a_gateway_does_not_trust_a_backend_that_cannot_prove_the_secret)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = TY_NONE, .worlds = TY_NONE, .settings = TY_LIST(ONE_THREAD_EACH));
    ty_raw impostor = {.fd = intercept(cluster)};
    uint8_t zeros[crypto_auth_BYTES] = {0};
    Link__Challenge challenge = LINK__CHALLENGE__INIT;
    challenge.nonce = (ProtobufCBinaryData){TY_LINK_NONCE_BYTES, zeros};
    Link__Proof proof = LINK__PROOF__INIT;
    proof.mac = (ProtobufCBinaryData){sizeof zeros, zeros};

    queue_control(&impostor, (Link__Control){.kind_case = LINK__CONTROL__KIND_CHALLENGE, .challenge = &challenge});
    queue_control(&impostor, (Link__Control){.kind_case = LINK__CONTROL__KIND_WELCOME, .welcome = &proof});
    ty_raw_flush(&impostor);

    TY_AWAIT(!gather(impostor.fd, &impostor.in));
    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "link_handshake"), 1);
    ck_assert_int_eq(links_of(cluster, "gateway-1"), 0);
    ty_raw_close(&impostor);
}
END_TEST

TY_SUITE("links", &a_cluster_and_its_players_can_use_ipv6, &processes_find_each_other_in_any_order_of_starting,
         &a_gateway_that_is_added_serves_the_same_world, &a_login_that_is_added_gets_its_share,
         &a_world_that_is_added_brings_its_messages_and_takes_over_when_the_first_goes,
         &a_gateway_with_another_secret_is_refused_and_is_not_ready,
         &a_login_with_another_secret_gets_no_work_and_holds_up_no_gateway,
         &a_link_of_another_version_is_refused_with_both_versions_named,
         &a_link_port_takes_nothing_before_the_handshake, &a_peer_that_never_shakes_hands_is_closed,
         &the_secret_never_travels_and_a_recorded_handshake_opens_nothing,
         &a_gateway_does_not_trust_a_backend_that_cannot_prove_the_secret);
