/* Reliable UDP: tickets and addresses with a circuit that the test drives, and play through a router that misbehaves.
 */
#include "client/connection.h"
#include "session.pb-c.h"
#include "tests/integration/example.h"
#include "tests/integration/game.h"
#include "tests/integration/operator.h"
#include "tests/integration/router.h"
#include "wire/body.h"
#include "wire/circuit.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#define GATEWAY "gateway-1"

static int64_t dropped(ty_cluster *cluster, const char *reason)
{
    return ty_cluster_metric(cluster, GATEWAY,
                             ty_test_format("tyr_gateway_datagrams_dropped_total{reason=\"%s\"}", reason));
}

static int64_t metric(ty_cluster *cluster, const char *series)
{
    return ty_cluster_metric(cluster, GATEWAY, series);
}

/* Tickets, on a TLS connection of the test's own. */

typedef struct office {
    ty_client_endpoints endpoints;
    ty_client_connection connection;
    ty_frame_reader reader;
    ty_arena arena;
    ty_buf question;
    ty_message reply;
} office;

static void close_office(void *closing)
{
    office *at = closing;
    ty_client_connection_close(&at->connection);
    ty_client_endpoints_release(&at->endpoints);
    ty_arena_release(&at->arena);
    ty_buf_release(&at->question);
}

static office *visit(ty_cluster *cluster, const char *gateway, const char *transport)
{
    office *at = ty_test_keep(TY_NEW(office));
    ty_error error;
    ty_test_defer(close_office, at);
    const char *address = ty_cluster_address_over(cluster, gateway, transport);
    ck_assert_int_eq(ty_client_endpoints_resolve(&at->endpoints, address, ty_cluster_ca_file(), &error), TY_OK);
    ck_assert_int_eq(ty_client_connection_open(&at->connection, at->endpoints.all, &error), TY_OK);
    return at;
}

static bool is_answered(office *at)
{
    ty_client_connection *connection = &at->connection;
    ty_error error;
    ck_assert_int_eq(connection->endpoint->transport->read(connection, &error), TY_OK);
    ck_assert_int_eq(connection->endpoint->transport->write(connection, &at->question, &error), TY_OK);
    ty_frame_input input = {ty_buf_bytes(&connection->input), ty_buf_size(&connection->input), 4096};
    return input.size_bytes && ty_frame_read(&at->reader, &input, &at->reply, &error) == TY_FRAME_MESSAGE;
}

static const void *ask(office *at, const ProtobufCMessageDescriptor *type)
{
    ty_buf_release(&at->connection.input);
    ty_frame_write(&at->question, &(ty_message){SESSION__OP__TICKET, TY_FLAG_NUMBERED, .number = 1}, 0);
    TY_AWAIT(is_answered(at));
    ck_assert_int_eq(!!(at->reply.flags & TY_FLAG_ERROR), type == &session__error__descriptor);
    return ty_body_decode(type, &at->reply, 1, &at->arena, &(ty_error){0});
}

static int refusal(office *at)
{
    return ((const Session__Error *)ask(at, &session__error__descriptor))->code;
}

/* A client that sends one datagram at a time, each from the socket that the test names. */

typedef struct caller {
    ty_circuit circuit;
    const Session__Circuit *given;
    uint64_t now_ms;
    uint8_t request[TY_DATAGRAM_BYTES], sent[TY_DATAGRAM_BYTES];
    size_t sent_bytes, heard_bytes;
} caller;

static void release_caller(void *released)
{
    ty_circuit_release(&((caller *)released)->circuit);
}

static caller *get_ticket(ty_cluster *cluster, const char *gateway)
{
    caller *who = ty_test_keep(TY_NEW(caller));
    office *at = visit(cluster, gateway, "tls");
    const Session__Circuit *given = who->given = ask(at, &session__circuit__descriptor);
    ty_client_connection_close(&at->connection);
    ty_ticket ticket = {.circuit = given->id};
    memcpy(ticket.client_key, given->client_key.data, TY_SEAL_KEY_BYTES);
    memcpy(ticket.gateway_key, given->gateway_key.data, TY_SEAL_KEY_BYTES);
    ty_circuit_init(&who->circuit, &ticket, given->ticket.data);
    ty_ticket_write_request(given->id, given->ticket.data, who->request);
    ty_test_defer(release_caller, who);
    return who;
}

static int dial(ty_cluster *cluster, const char *from)
{
    return ty_udp_socket(from, ty_cluster_port(cluster, GATEWAY, "udp"));
}

static void throw(int fd, const void *bytes, size_t size_bytes)
{
    ck_assert_int_eq(send(fd, bytes, size_bytes, 0), size_bytes);
}

static void say(caller *who, int fd)
{
    who->sent_bytes = ty_circuit_send(&who->circuit, who->now_ms, who->sent, &(ty_circuit_marks){0});
    ck_assert(who->sent_bytes);
    throw(fd, who->sent, who->sent_bytes);
}

static bool has_mail(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
}

/* Returns the kind of the next datagram. */
static int hear(caller *who, int fd)
{
    uint8_t bytes[TY_DATAGRAM_BYTES];
    ty_circuit_marks marks;
    TY_AWAIT(has_mail(fd));
    who->heard_bytes = recv(fd, bytes, sizeof bytes, 0);
    ck_assert_int_le(ty_circuit_receive(&who->circuit, bytes, who->heard_bytes, who->now_ms, &marks),
                     TY_CIRCUIT_CLOSED);
    return marks.type & TY_PACKET_KIND;
}

static void say_ping(caller *who, int fd)
{
    ty_buf frame = {0};
    ty_frame_write(&frame, &(ty_message){SESSION__OP__PING, TY_FLAG_NUMBERED, .number = 1}, 0);
    ty_circuit_out_write(&who->circuit.out, ty_buf_bytes(&frame), ty_buf_size(&frame));
    ty_buf_release(&frame);
    say(who, fd);
}

static void hear_pong(caller *who, int fd)
{
    while (!ty_buf_size(&who->circuit.in.bytes))
        hear(who, fd);
    ck_assert_mem_eq(ty_buf_bytes(&who->circuit.in.bytes), "TY\0\4\0\2", 6);
    ty_buf_release(&who->circuit.in.bytes);
}

/* What it has just sent is answered with a challenge, and no more bytes. */
static void prove(caller *who, int fd)
{
    ck_assert_int_eq(hear(who, fd), TY_PACKET_CHALLENGE);
    ck_assert_uint_le(who->heard_bytes, who->sent_bytes);
    ck_assert(!has_mail(fd));
    say(who, fd);
}

static caller *open_circuit(ty_cluster *cluster, int fd)
{
    caller *who = get_ticket(cluster, GATEWAY);
    say(who, fd);
    prove(who, fd);
    say_ping(who, fd);
    hear_pong(who, fd);
    return who;
}

static void expect_drop(ty_cluster *cluster, int fd, const void *bytes, size_t size_bytes, const char *reason)
{
    int64_t before = dropped(cluster, reason);
    throw(fd, bytes, size_bytes);
    TY_AWAIT_MSG(dropped(cluster, reason) == before + 1, "not counted as %s", reason);
    ck_assert_msg(!has_mail(fd), "a datagram was answered, though counted as %s", reason);
}

START_TEST(a_ticket_comes_over_tls_and_works_once_at_one_gateway)
{
    ty_cluster *cluster = TY_GAME(.gateways = 2);
    TY_ADMIN(cluster, "packet-log", "all=true");
    ck_assert_int_eq(refusal(visit(cluster, GATEWAY, "tcp")), TY_FAILED_PRECONDITION);
    office *twice = visit(cluster, GATEWAY, "tls");
    const Session__Circuit *given = ask(twice, &session__circuit__descriptor);
    ck_assert_str_eq(given->host, "");
    ck_assert_uint_eq(given->port, ty_cluster_port(cluster, GATEWAY, "udp"));
    ck_assert_int_eq(refusal(twice), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(ty_cluster_refusals(cluster, GATEWAY, "udp_ticket"), 2);

    int own = dial(cluster, "127.0.0.1"), other = dial(cluster, "127.0.0.2");
    expect_drop(cluster, other, get_ticket(cluster, "gateway-2")->request, TY_DATAGRAM_BYTES, "bad_ticket");
    caller *ann = open_circuit(cluster, own);
    expect_drop(cluster, other, ann->request, TY_DATAGRAM_BYTES, "used_ticket");

    expect_drop(cluster, other, ann->sent, ann->sent_bytes, "duplicate");
    expect_drop(cluster, other, ann->sent, ann->sent_bytes - 1, "forged");
    expect_drop(cluster, other, "", 0, "short");
    expect_drop(cluster, other, ann->sent, 22, "short");
    expect_drop(cluster, other, ann->request, TY_DATAGRAM_BYTES - 1, "short");
    expect_drop(cluster, other, ty_test_repeat("x", 9000), 9000, "malformed");
    expect_drop(cluster, other, ty_test_repeat("x", 100), 100, "unknown_circuit");
    say_ping(ann, own);
    hear_pong(ann, own);

    ty_game_await_log(cluster, "\"id\":1,\"acks\":1,\"reliable\":true}");
    ty_game_await_log(cluster, "\"id\":1,\"reliable\":true,\"duplicate\":true}");
    ty_game_await_log(cluster, "\"ticket\":\"***\",\"clientKey\":\"***\",\"gatewayKey\":\"***\"");
    do
        hear(ann, own); /* it acknowledges nothing more */
    while (!metric(cluster, "tyr_gateway_datagrams_resent_total"));
    ty_game_await_log(cluster, "\"reliable\":true,\"resent\":true}");

    throw(own, ann->sent, ty_circuit_close(&ann->circuit, ann->sent));
    TY_AWAIT(metric(cluster, "tyr_gateway_circuits") == 0);
    expect_drop(cluster, other, ann->request, TY_DATAGRAM_BYTES, "used_ticket");
}

START_TEST(a_ticket_expires_and_a_silent_circuit_ends)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__TICKET_MS=1500", "TYR_LIMITS__SILENCE_MS=1500"));
    int own = dial(cluster, "127.0.0.1"), other = dial(cluster, "127.0.0.1");
    caller *late = get_ticket(cluster, GATEWAY), *slow = get_ticket(cluster, GATEWAY);
    say(slow, other);
    hear(slow, other);
    caller *ann = open_circuit(cluster, own);
    while (!ty_buf_size(&ann->circuit.in.bytes))
        hear(ann, own);
    ck_assert_int_eq(ty_buf_bytes(&ann->circuit.in.bytes)[5], SESSION__OP__INTERRUPTED);
    ann->now_ms += TY_CIRCUIT_ACK_DELAY_MS;
    say(ann, own);
    while (hear(ann, own) != TY_PACKET_CLOSE) {
    }
    expect_drop(cluster, other, late->request, TY_DATAGRAM_BYTES, "expired_ticket");
    say(slow, other);
    TY_AWAIT(dropped(cluster, "expired_ticket") + dropped(cluster, "unknown_circuit") == 2);
    ck_assert_int_eq(metric(cluster, "tyr_gateway_circuits"), 0);
}

START_TEST(so_many_circuits_wait_for_a_proof_and_further_tickets_for_room)
{
    ty_cluster *cluster =
        TY_GAME(.options = TY_LIST("--threads", "1"),
                .settings = TY_LIST("TYR_LIMITS__CLIENTLESS_CIRCUITS=2", "TYR_LIMITS__TICKET_MS=60000"));
    int own = dial(cluster, "127.0.0.1"), other = dial(cluster, "127.0.0.1");
    caller *waiting = NULL, *surplus = NULL;
    for (int i = 0; i < 2; i++) {
        say(waiting = get_ticket(cluster, GATEWAY), own);
        ck_assert_int_eq(hear(waiting, own), TY_PACKET_CHALLENGE);
    }

    for (int i = 0; i < 30; i++) {
        surplus = get_ticket(cluster, GATEWAY);
        expect_drop(cluster, other, surplus->request, TY_DATAGRAM_BYTES, "limit");
    }

    say(waiting, own);
    say_ping(waiting, own);
    hear_pong(waiting, own);
    say(surplus, other);
    ck_assert_int_eq(hear(surplus, other), TY_PACKET_CHALLENGE);
    throw(own, waiting->sent, ty_circuit_close(&waiting->circuit, waiting->sent)); /* or the drain waits for it */
}

START_TEST(an_address_gets_only_a_challenge_until_it_is_proven_and_within_its_limit)
{
    ty_cluster *cluster =
        TY_GAME(.options = TY_LIST("--threads", "4"), .settings = TY_LIST("TYR_LIMITS__CONNECTIONS_PER_ADDRESS=2"));
    int home = dial(cluster, "127.0.0.2");
    caller *ann = get_ticket(cluster, GATEWAY);
    say(ann, home);
    hear(ann, home);
    ty_circuit_send(&ann->circuit, 0, ann->sent, &(ty_circuit_marks){0}); /* a response that gets lost */
    say_ping(ann, home);
    prove(ann, home);
    ck_assert_int_eq(dropped(cluster, "unproven"), 1);
    say_ping(ann, home);
    hear_pong(ann, home);

    /* The kernel alone would give most of these addresses to other threads. */
    for (int moves = 1; moves <= 8; moves++) {
        int away = dial(cluster, ty_test_format("127.0.1.%d", moves));
        say_ping(ann, away);
        hear_pong(ann, home);
        prove(ann, away);
        TY_AWAIT(metric(cluster, "tyr_gateway_circuit_moves_total") == moves);
        home = away;
    }

    int first = dial(cluster, "127.0.0.3"), second = dial(cluster, "127.0.0.3"), third = dial(cluster, "127.0.0.3");
    say_ping(ann, first);
    hear_pong(ann, home);
    ck_assert_int_eq(hear(ann, first), TY_PACKET_CHALLENGE);
    say(ann, second);
    TY_AWAIT(dropped(cluster, "bad_proof") == 1);

    open_circuit(cluster, first);
    open_circuit(cluster, second);
    caller *extra = get_ticket(cluster, GATEWAY);
    say(extra, third);
    prove(extra, third);
    say_ping(ann, third);
    hear_pong(ann, home);
    prove(ann, third);
    TY_AWAIT(dropped(cluster, "limit") == 2);
    ck_assert(!has_mail(third));
    ck_assert_int_eq(metric(cluster, "tyr_gateway_circuits"), 3);
}

/* Checks a datagram against the manual, and gives it to the other end, which unseals it in place. */
static void expect_step(size_t index, uint8_t *datagram, size_t size_bytes, ty_circuit *to, uint64_t now_ms)
{
    ty_example_expect(&ty_example_read("udp-sealed")->steps[index], datagram, size_bytes);
    ck_assert_int_le(ty_circuit_receive(to, datagram, size_bytes, now_ms, &(ty_circuit_marks){0}), TY_CIRCUIT_CLOSED);
    ty_example_expect(&ty_example_read("udp-plain")->steps[index], datagram, size_bytes - TY_SEAL_TAG_BYTES);
}

START_TEST(the_manual_shows_what_travels)
{
    static const ty_ticket ticket = {.circuit = 0x01020304, .client_key = {1}, .gateway_key = {2}};
    static const uint8_t ping[16] = {'T', 'Y', 0, 4, 0, 2, [11] = 0x20, [15] = 1}, push[12] = {'T', 'Y', 0, 0, 1, 0x2c};
    uint8_t bytes[TY_DATAGRAM_BYTES] = {0}, proof[TY_CIRCUIT_PROOF_BYTES] = {5};
    ty_circuit client, gateway;
    ty_circuit_marks marks;
    ty_circuit_init(&client, &ticket, bytes);
    ty_circuit_init(&gateway, &ticket, NULL);
    ck_assert_uint_eq(ty_circuit_challenge(&gateway, proof, bytes), TY_CIRCUIT_CHALLENGE_BYTES);
    expect_step(0, bytes, TY_CIRCUIT_CHALLENGE_BYTES, &client, 0);
    expect_step(1, bytes, ty_circuit_send(&client, 0, bytes, &marks), &gateway, 0);
    gateway.open = true;
    ty_circuit_out_write(&client.out, ping, sizeof ping);
    expect_step(2, bytes, ty_circuit_send(&client, 0, bytes, &marks), &gateway, 0);
    ty_circuit_out_write(&gateway.out, ping, sizeof ping);
    ty_circuit_out_fence(&gateway.out);
    ty_circuit_out_write_volatile(&gateway.out, push, sizeof push);
    expect_step(3, bytes, ty_circuit_send(&gateway, 5, bytes, &marks), &client, 5);
    expect_step(4, bytes, ty_circuit_send(&client, 45, bytes, &marks), &gateway, 45);
    expect_step(5, bytes, ty_circuit_close(&client, bytes), &gateway, 45);
    ty_circuit_release(&client);
    ty_circuit_release(&gateway);
}

/* Through the router, with the client library. */

static ty_cluster *behind(ty_router *router)
{
    const char *port = ty_test_format("TYR_GATEWAY__UDP_ADVERTISE_PORT=%u", router->port);
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST(port, "TYR_GATEWAY__UDP_ADVERTISE=" TY_ROUTER_HOST));
    router->gateway_port = ty_cluster_port(cluster, GATEWAY, "udp");
    return cluster;
}

static unsigned slowdown = 1;

static uint64_t slowed_clock_ms(void)
{
    static uint64_t real_ns, slowed_ns;
    uint64_t passed_ns = ty_clock_ns() - real_ns;
    real_ns += passed_ns;
    slowed_ns += passed_ns / slowdown;
    return slowed_ns / 1000000;
}

/* A client tries UDP for a second at most, so its clock is slow until it is in. */
static ty_player *join(ty_cluster *cluster, const char *name, uint32_t timeout_ms)
{
    ty_client_desc desc = {.gateways = ty_cluster_address_over(cluster, GATEWAY, "udp"),
                           .timeout_ms = timeout_ms,
                           .clock_ms = slowed_clock_ms};
    slowdown = 20;
    ty_player *player = ty_player_enter(ty_player_guest(ty_player_create(&desc)), name);
    slowdown = 1;
    return player;
}

static ty_player *join_over_tcp(ty_cluster *cluster, const char *name)
{
    ty_client_desc desc = {.gateways = ty_cluster_address_over(cluster, GATEWAY, "tcp")};
    return ty_player_enter(ty_player_guest(ty_player_create(&desc)), name);
}

static void echo(ty_player *player, size_t size_bytes)
{
    const char *text = ty_test_repeat("0123456789", size_bytes / 10);
    ck_assert(
        !strcmp(ty_json_text(TY_EXPECT_OK(ty_player_call(player, "echo.Echo", "{'text':'%s'}", text)), "text"), text));
}

START_TEST(play_goes_on_when_the_address_changes_on_a_narrow_and_lossy_path)
{
    ty_router *router = ty_router_create();
    ty_cluster *cluster = behind(router);
    ty_player *ann = join(cluster, "Ann", TY_PATIENCE_MS);
    router->loss_percent = 5;
    for (int moves = 1; moves <= 3; moves++) {
        size_t bought = ty_player_send(ann, "shop.Buy", "{'item': 2, 'count': 1}");
        ty_players_poll(0);
        router->address++;
        echo(ann, 100000);
        TY_EXPECT_OK(ty_player_reply(ann, bought));
        ck_assert_int_eq(metric(cluster, "tyr_gateway_circuit_moves_total"), moves);
    }
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 3);

    /* One that only listens has nothing to say from its new address, but for the keep-alive. */
    ty_player *bob = join_over_tcp(cluster, "Bob");
    router->address++;
    TY_EXPECT_OK(ty_player_call(bob, "chat.Say", "{'text': 'are you there?'}"));
    ty_player_push(ann, "chat.Said", 0);
    ck_assert_uint_eq(ann->interrupted, 0);
    ck_assert_uint_eq(router->too_large, 0);
    ck_assert_int_gt(metric(cluster, "tyr_gateway_datagrams_resent_total"), 0);
}

/* Each pushes a volatile notes.Faint, and then a counted notes.Loud. */
static void shout_twice(ty_player *who, unsigned first_bytes, unsigned second_bytes)
{
    ty_player_send(who, "notes.Shout", "{'pushBytes': %u}", first_bytes);
    TY_EXPECT_OK(ty_player_call(who, "notes.Shout", "{'pushBytes': %u}", second_bytes));
}

START_TEST(a_volatile_push_passes_a_gap_but_not_its_own_kind)
{
    ty_router *router = ty_router_create();
    ty_cluster *cluster = behind(router);
    ty_player *bob = join_over_tcp(cluster, "Bob"), *ann = join(cluster, "Ann", TY_PATIENCE_MS);
    TY_EXPECT_OK(ty_player_call(bob, "notes.Shout", "{'pushBytes': 1}"));
    ty_game_catch_up(ann);

    router->gap_lasts = 2;
    shout_twice(bob, 700, 700);
    ck_assert_uint_lt(ty_player_push(ann, "notes.Faint", 2).order, ty_player_push(ann, "notes.Loud", 1).order);
    ty_game_catch_up(ann);

    /* The first is too large for a datagram, so it is in the stream, as a view.Update that resets would be. */
    router->gap_lasts = 1;
    shout_twice(bob, 1500, 700);
    ty_player_push(ann, "notes.Loud", 4);
    ck_assert_uint_eq(ty_player_seen(ann, "notes.Faint"), 4);
    ck_assert_uint_eq(strlen(ty_json_text(ty_player_push(ann, "notes.Faint", 3).body, "text")), 1500);
}

START_TEST(a_client_falls_back_to_tls_where_udp_is_blocked)
{
    ty_router *router = ty_router_create();
    ty_cluster *cluster = behind(router);
    ty_player *ann = join(cluster, "Ann", 1500);
    ck_assert_int_eq(metric(cluster, "tyr_gateway_circuits"), 1);
    router->loss_percent = 100;
    size_t bought = ty_player_send(ann, "shop.Buy", "{'item': 2, 'count': 1}");

    ty_player *bob = ty_player_create(&(ty_client_desc){ty_cluster_address_over(cluster, GATEWAY, "udp")});
    echo(ty_player_enter(ty_player_guest(bob), "Bob"), 10);
    ck_assert_uint_eq(bob->interrupted, 0);

    TY_EXPECT_OK(ty_player_reply(ann, bought));
    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 1);
    ck_assert(ann->interrupted == 1 && ann->opened == 1);
}

TY_SUITE("udp", &the_manual_shows_what_travels, &a_ticket_comes_over_tls_and_works_once_at_one_gateway,
         &a_ticket_expires_and_a_silent_circuit_ends, &so_many_circuits_wait_for_a_proof_and_further_tickets_for_room,
         &an_address_gets_only_a_challenge_until_it_is_proven_and_within_its_limit,
         &play_goes_on_when_the_address_changes_on_a_narrow_and_lossy_path,
         &a_volatile_push_passes_a_gap_but_not_its_own_kind, &a_client_falls_back_to_tls_where_udp_is_blocked);
