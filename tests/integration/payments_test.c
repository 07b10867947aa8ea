/* The signed callback of the payment module. The test plays the platform. */
#include "tests/integration/game.h"
#include "tests/integration/relay.h"
#include "tests/integration/talk.h"

#include <sodium.h>
#include <unistd.h>

#define SECRET "a secret of the test's"
#define GAME "login: {modules: [account, role]}\nworld: {modules: [echo, bag, payment], http_port: 8080}\n"
#define BY_VARIABLE GAME "modules: {payment: {secret_variable: PAYMENT_SECRET}}\n"

enum {
    GEM = 9,
};

static const char *order(const char *name, uint64_t role, unsigned count)
{
    return ty_test_format("{\"order\": \"%s\", \"role\": \"%" PRIu64 "\", \"items\": [{\"item\": %d, \"count\": %u}]}",
                          name, role, GEM, count);
}

static const char *signature(const char *secret, const char *body)
{
    crypto_auth_hmacsha256_state state;
    uint8_t mac[crypto_auth_hmacsha256_BYTES];
    char hex[2 * sizeof mac + 1];
    crypto_auth_hmacsha256_init(&state, (const uint8_t *)secret, strlen(secret));
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)body, strlen(body));
    crypto_auth_hmacsha256_final(&state, mac);
    return ty_test_format("X-Signature: sha256=%s\r\n", sodium_bin2hex(hex, sizeof hex, mac, sizeof mac));
}

static int post(ty_cluster *cluster, const char *world, const char *header, const char *body)
{
    return ty_talk_post(ty_cluster_port(cluster, world, "http"), "/payments", header, body);
}

static int deliver(ty_cluster *cluster, const char *world, const char *body)
{
    return post(cluster, world, signature(SECRET, body), body);
}

static unsigned code_of(int fd)
{
    return ty_talk_code(ty_talk_hear(fd));
}

/* Parcels wait in one inbox, so once a further order has arrived, no copy of an earlier one is on its way. */
static void expect_gems(ty_cluster *cluster, ty_player *player, uint64_t count)
{
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("last", player->role, 1000000))), 200);
    TY_AWAIT(ty_game_count(player, GEM) >= 1000000);
    ck_assert_uint_eq(ty_game_count(player, GEM), 1000000 + count);
    ty_game_verify_ledger(cluster);
}

START_TEST(an_order_delivered_many_times_at_once_is_granted_once)
{
    ty_cluster *cluster = TY_CLUSTER(.worlds = 2, .yaml = BY_VARIABLE, .settings = TY_LIST("PAYMENT_SECRET=" SECRET));
    ty_player *ann = ty_player_join(cluster, "Ann");
    int callers[40];
    for (size_t i = 0; i < TY_COUNT(callers); i++)
        callers[i] = deliver(cluster, i % 2 ? "world-1" : "world-2", order(i % 4 < 2 ? "A-1" : "订单", ann->role, 5));
    size_t firsts = 0;
    for (size_t i = 0; i < TY_COUNT(callers); i++) {
        const char *response = ty_talk_hear(callers[i]);
        TY_ASSERT_CONTAINS(response, "HTTP/1.1 200 OK");
        firsts += !json_is_true(ty_json_at(ty_talk_json(response), "repeat"));
    }
    ck_assert_uint_eq(firsts, 2);
    ck_assert_uint_eq(ty_json_number(ty_player_push(ann, "payment.Received", 1).body, "items.0.count"), 5);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("A-1", ann->role, 6))), 409);
    expect_gems(cluster, ann, 10);
}
END_TEST

START_TEST(a_role_that_is_away_gets_its_order_although_every_world_has_died)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = BY_VARIABLE, .settings = TY_LIST("PAYMENT_SECRET=" SECRET));
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_game_leave(ann);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("A-1", ann->role, 5))), 200);

    ty_cluster_replace(cluster, "world-1", SIGKILL);

    const char *again = ty_talk_hear(deliver(cluster, "world-1", order("A-1", ann->role, 5)));
    TY_ASSERT_CONTAINS(again, "{\"repeat\":true}");
    TY_EXPECT_OK(ty_game_enter(ann));
    expect_gems(cluster, ann, 5);
}
END_TEST

/* The world dies with the commit either short of the store, or applied and unconfirmed. */
static void cut_the_commit(ty_relay_point point, bool was_stored)
{
    ty_cluster *cluster =
        TY_CLUSTER(.worlds = TY_NONE, .yaml = BY_VARIABLE, .settings = TY_LIST("PAYMENT_SECRET=" SECRET));
    ty_relay *relay = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    uint16_t port = ty_process_reserve_port();
    const char *const *settings =
        TY_LIST(ty_relay_setting(relay, "STORE"), ty_test_format("TYR_WORLD__HTTP_PORT=%u", port));
    ty_game_add(cluster, "world-1", settings);
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *body = order("held-order", ann->role, 5), *header = signature(SECRET, body);
    ty_relay_set_trap(relay, "held-order", point);
    int first = ty_talk_post(port, "/payments", header, body);
    TY_AWAIT(ty_relay_has_caught(relay));
    int second = ty_talk_post(port, "/payments", header, body);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_calls_total") == 2);
    ty_game_catch_up(ann);

    ty_cluster_signal(cluster, "world-1", SIGKILL);
    ty_relay_cut(relay);
    ck_assert_str_eq(ty_talk_hear(first), "");
    ck_assert_str_eq(ty_talk_hear(second), "");

    ty_game_add(cluster, "world-1", settings);
    TY_ASSERT_CONTAINS(ty_talk_hear(ty_talk_post(port, "/payments", header, body)),
                       was_stored ? "\r\n{\"repeat\":true}" : "\r\n{}");
    TY_AWAIT(ty_game_count(ann, GEM) > 0);
    ck_assert_uint_eq(ty_game_count(ann, GEM), 5);
    ty_game_verify_ledger(cluster);
}

START_TEST(no_delivery_is_answered_before_the_store_has_the_order)
{
    cut_the_commit(TY_RELAY_BEFORE, false);
}
END_TEST

START_TEST(an_order_that_was_stored_and_never_confirmed_is_not_granted_again)
{
    cut_the_commit(TY_RELAY_AFTER, true);
}
END_TEST

START_TEST(a_callback_that_is_not_signed_or_makes_no_sense_grants_nothing)
{
    const char *file = ty_test_write("payment.secret", "the secret before this one\n");
    ty_cluster *cluster = TY_CLUSTER(.yaml = ty_test_format(GAME "modules: {payment: {secret_file: '%s'}}\n", file));
    ty_player *ann = ty_player_join(cluster, "Ann");
    const char *body = order("A-1", ann->role, 5);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", body)), 401);
    ty_test_write("payment.secret", "");
    ck_assert_uint_eq(code_of(post(cluster, "world-1", signature("", body), body)), 503);
    ty_test_write("payment.secret", SECRET "\r\n");
    ck_assert_uint_eq(code_of(post(cluster, "world-1", "", body)), 401);
    ck_assert_uint_eq(code_of(post(cluster, "world-1", "X-Signature: 00\r\n", body)), 401);
    ck_assert_uint_eq(code_of(post(cluster, "world-1", signature(SECRET, body), order("A-1", ann->role, 6))), 401);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", "order=A-1")), 400);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("", ann->role, 5))), 400);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("A-1", ann->role, 0))), 400);
    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("A-1", ann->role + 1, 5))), 404);

    ck_assert_uint_eq(code_of(deliver(cluster, "world-1", order("A-1", ann->role, 7))), 200);
    expect_gems(cluster, ann, 7);
    ck_assert_uint_eq(ty_cluster_logged(cluster, SECRET), 0);
}
END_TEST

START_TEST(a_world_does_not_start_without_a_good_secret)
{
    ty_test_write("tyr.yaml", GAME);
    TY_ASSERT_CONTAINS(TY_RUN("tyr-world", "--check").err, "needs either secret_file or secret_variable");
    ty_test_write("tyr.yaml", BY_VARIABLE);
    TY_ASSERT_CONTAINS(TY_RUN("tyr-world", "--check").err, "secret_variable: names a variable that is not set");
    static const size_t sizes[] = {15, 16, 1024, 1025, 100000};
    for (size_t i = 0; i < TY_COUNT(sizes); i++) {
        const char *secret = ty_test_format("PAYMENT_SECRET=%s", ty_test_repeat("x", sizes[i]));
        ty_outcome checked = ty_process_run(TY_LIST("tyr-world", "--check"), TY_LIST(secret));
        bool fits = sizes[i] >= 16 && sizes[i] <= 1024;
        TY_ASSERT_CONTAINS(fits ? checked.out : checked.err, fits ? "valid" : "16 to 1,024 bytes");
    }
}
END_TEST

static unsigned deliver_sized(ty_cluster *cluster, uint64_t role, size_t name_bytes, size_t stacks)
{
    const char *body = ty_test_format("{\"order\": \"%s\", \"role\": \"%" PRIu64 "\", \"items\": [%s]}",
                                      ty_test_repeat("x", name_bytes), role,
                                      ty_test_repeat(",{\"item\": 9, \"count\": 1}", stacks) + 1);
    return code_of(deliver(cluster, "world-1", body));
}

START_TEST(an_order_has_up_to_200_bytes_and_32_stacks)
{
    ty_cluster *cluster = TY_CLUSTER(.yaml = BY_VARIABLE, .settings = TY_LIST("PAYMENT_SECRET=" SECRET));
    ty_player *ann = ty_player_join(cluster, "Ann");

    ck_assert_uint_eq(deliver_sized(cluster, ann->role, 201, 1), 400);
    ck_assert_uint_eq(deliver_sized(cluster, ann->role, 60000, 1), 400);
    ck_assert_uint_eq(deliver_sized(cluster, ann->role, 1, 33), 400);
    ck_assert_uint_eq(deliver_sized(cluster, ann->role, 1, 2000), 400);
    ck_assert_uint_eq(deliver_sized(cluster, ann->role, 200, 32), 200);

    expect_gems(cluster, ann, 32);
}
END_TEST

TY_SUITE("payments", &an_order_delivered_many_times_at_once_is_granted_once,
         &a_role_that_is_away_gets_its_order_although_every_world_has_died,
         &no_delivery_is_answered_before_the_store_has_the_order,
         &an_order_that_was_stored_and_never_confirmed_is_not_granted_again,
         &a_callback_that_is_not_signed_or_makes_no_sense_grants_nothing, &a_world_does_not_start_without_a_good_secret,
         &an_order_has_up_to_200_bytes_and_32_stacks);
