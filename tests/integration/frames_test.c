/* What a gateway makes of the bytes that a client sends. */
#include "echo.pb-c.h"
#include "tests/integration/player.h"
#include "tests/integration/raw.h"
#include "wire/endian.h"

#include <inttypes.h>
#include <sys/socket.h>

enum {
    LENGTH_AT = 2,
    FLAGS_AT = 10,
    HEADER_BYTES = 12,
    REQUEST = TY_FLAG_NUMBERED | TY_FLAG_JSON,
};

static uint32_t queue_as(ty_raw *raw, ty_message header, const char *body, unsigned compressions)
{
    header.number = ++raw->number;
    header.body = (const uint8_t *)body;
    header.size_bytes = (uint32_t)strlen(body);
    ty_frame_write(&raw->out, &header, compressions);
    return header.number;
}

static ty_message header_of(const ty_raw *raw, const char *name, uint16_t flags)
{
    return (ty_message){.opcode = ty_raw_opcode(raw, name), .flags = flags};
}

static uint16_t queued_flags(const ty_raw *raw)
{
    return ty_be16_read(ty_buf_bytes(&raw->out) + FLAGS_AT);
}

static void assert_echo(ty_raw *raw, uint32_t number, const char *text)
{
    ck_assert(strcmp(ty_json_text(TY_EXPECT_OK(ty_raw_reply(raw, number)), "text"), text) == 0);
}

/* The demo's NPCs are in sight, so a view.Update may come at any time. */
static void read_next_reply(ty_raw *raw)
{
    do
        ck_assert(ty_raw_read(raw));
    while (!(raw->message.flags & TY_FLAG_NUMBERED));
}

static void assert_fifty_echoes(ty_raw *raw, uint32_t first)
{
    for (uint32_t number = first; number < first + 50; number++) {
        read_next_reply(raw);
        ck_assert_uint_eq(raw->message.number, number);
        ck_assert_uint_eq(ty_json_number(ty_raw_answer(raw).body, "text"), number);
    }
}

START_TEST(fifty_frames_in_one_write_get_fifty_replies_in_order)
{
    ty_raw *raw = ty_raw_join(TY_CLUSTER(), "Ann");
    uint32_t first = raw->number + 1;

    for (uint32_t i = 0; i < 50; i++)
        ty_raw_queue(raw, "echo.Echo", "{'text': '%u'}", first + i);

    assert_fifty_echoes(raw, first);
}
END_TEST

START_TEST(a_frame_that_comes_a_byte_at_a_time_is_answered)
{
    ty_cluster *cluster = TY_CLUSTER(.options = TY_LIST("--threads", "1"));
    ty_raw *raw = ty_raw_join(cluster, "Ann"), *other = ty_raw_connect(cluster, NULL);
    uint32_t number = queue_as(raw, header_of(raw, "echo.Echo", REQUEST | TY_FLAG_CHECKSUM), "{\"text\": \"slow\"}", 0);

    ty_layers_encode_take(&raw->layers, &raw->out, &raw->wire);
    for (; ty_buf_size(&raw->wire); ty_buf_consume(&raw->wire, 1)) {
        ck_assert_int_eq(send(raw->fd, ty_buf_bytes(&raw->wire), 1, 0), 1);
        TY_EXPECT_OK(ty_raw_call(other, "session.Ping", "{}")); /* by then the one thread has read the byte */
    }

    assert_echo(raw, number, "slow");
}
END_TEST

static size_t data_bytes(pid_t pid)
{
    const char *line = strstr(ty_test_read(ty_test_format("/proc/%d/status", pid)), "VmData:");
    ck_assert_ptr_nonnull(line);
    return strtoul(line + strlen("VmData:"), NULL, 10) * 1024;
}

START_TEST(memory_follows_the_bytes_received_and_not_the_length_promised)
{
    enum {
        CLIENTS = 400
    };
    ty_cluster *cluster = TY_CLUSTER(.settings = TY_LIST("TYR_LIMITS__MESSAGE_BEFORE_LOGIN_BYTES=1000000"));
    pid_t gateway = ty_cluster_pid(cluster, "gateway-1");
    ty_raw *clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = ty_raw_hello(ty_raw_open_over(cluster, NULL, "tcp")); /* spares as many handshakes */
    size_t before = data_bytes(gateway);

    for (size_t i = 0; i < CLIENTS; i++) {
        uint32_t ping = ty_raw_queue(clients[i], "session.Ping", "{}");
        size_t start = ty_buf_size(&clients[i]->out);
        ty_raw_queue(clients[i], "session.Ping", "{}");
        ty_be16_write(ty_buf_bytes(&clients[i]->out) + start + LENGTH_AT, UINT16_MAX);
        TY_EXPECT_OK(ty_raw_reply(clients[i], ping));
    }

    ck_assert_int_eq(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_connections"), CLIENTS);
    ck_assert_uint_lt(data_bytes(gateway), before + CLIENTS * UINT16_MAX / 4);
}
END_TEST

START_TEST(a_broken_frame_gets_a_kick_and_then_the_end)
{
    static const struct {
        size_t at;
        uint8_t flipped;
    } damages[] = {
        {0, 0x01},                           /* the magic */
        {1, 0x01},                           /* its second byte */
        {FLAGS_AT, 0x80},                    /* an unknown flag */
        {FLAGS_AT + 1, TY_FLAG_COMPRESSION}, /* an unknown compression */
        {HEADER_BYTES + 5, 0x01},            /* the body, under the checksum */
        {HEADER_BYTES + 6, 0x01},            /* the checksum */
    };
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *bystander = ty_player_join(cluster, "Ann");

    for (size_t i = 0; i < TY_COUNT(damages); i++) {
        ty_raw *raw = ty_raw_connect(cluster, NULL);
        queue_as(raw, header_of(raw, "session.Ping", REQUEST | TY_FLAG_CHECKSUM), "{}", 0);
        ty_buf_bytes(&raw->out)[damages[i].at] ^= damages[i].flipped;
        ck_assert_str_eq(ty_raw_await_end(raw), "BAD_FRAME");
    }

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "bad_frame"), TY_COUNT(damages));
    TY_EXPECT_OK(ty_player_call(bystander, "echo.Echo", "{}"));
    ck_assert_uint_eq(bystander->interrupted, 0);
}
END_TEST

START_TEST(a_frame_after_more_must_go_on_with_the_same_request)
{
    ty_raw *raw = ty_raw_connect(TY_CLUSTER(), NULL);
    ty_raw_queue(raw, "session.Ping", "{");
    ty_be16_write(ty_buf_bytes(&raw->out) + FLAGS_AT, REQUEST | TY_FLAG_MORE);
    ty_raw_queue(raw, "session.Ping", "}");

    ck_assert_str_eq(ty_raw_await_end(raw), "BAD_FRAME");
}
END_TEST

START_TEST(only_public_messages_may_come_before_a_login)
{
    static const char *const names[] = {"role.List", "role.Enter", "role.Leave", "echo.Echo"};
    ty_cluster *cluster = TY_CLUSTER();

    for (size_t i = 0; i < TY_COUNT(names); i++) {
        ty_raw *raw = ty_raw_connect(cluster, NULL);
        ty_raw_queue(raw, names[i], "{}");
        ty_raw_queue(raw, "account.Guest", "{}");
        ck_assert_str_eq(ty_raw_await_end(raw), "NOT_LOGGED_IN");
    }

    ck_assert_int_eq(ty_cluster_refusals(cluster, "gateway-1", "not_logged_in"), TY_COUNT(names));
    ck_assert_int_eq(ty_cluster_metric(cluster, "login-1", "tyr_requests_total"), 0);
}
END_TEST

START_TEST(a_request_that_cannot_be_served_gets_an_error_and_the_connection_stays)
{
    ty_raw *raw = ty_raw_connect(TY_CLUSTER(), NULL);
    ty_message unannounced = {.opcode = 54321, .flags = REQUEST};

    TY_EXPECT(ty_raw_reply(raw, queue_as(raw, unannounced, "{}", 0)), TY_UNIMPLEMENTED);
    ck_assert_uint_eq(raw->message.opcode, unannounced.opcode);
    TY_EXPECT(ty_raw_call(raw, "session.Hello", "{'version': 2}"), TY_UNIMPLEMENTED);
    TY_EXPECT(ty_raw_call(raw, "session.Resume", "{'token': "), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_raw_call(raw, "account.Guest", "{'key': []}"), TY_INVALID_ARGUMENT);

    ty_raw_guest(raw);
    TY_EXPECT(ty_raw_call(raw, "echo.Echo", "{}"), TY_FAILED_PRECONDITION);

    ty_raw_enter(raw, "Ann");
    TY_EXPECT(ty_raw_reply(raw, queue_as(raw, unannounced, "{}", 0)), TY_UNIMPLEMENTED);
    TY_EXPECT(ty_raw_call(raw, "chat.Said", "{'text': 'a push'}"), TY_UNIMPLEMENTED);
    TY_EXPECT(ty_raw_call(raw, "echo.Echo", "{'text': '\xff'}"), TY_INVALID_ARGUMENT);
    ty_message binary = header_of(raw, "echo.Echo", TY_FLAG_NUMBERED);
    TY_EXPECT(ty_raw_reply(raw, queue_as(raw, binary, "\x0a\x7f", 0)), TY_INVALID_ARGUMENT);
    TY_EXPECT(ty_raw_reply(raw, queue_as(raw, binary, "\x0a\x01\xff", 0)), TY_INVALID_ARGUMENT);
    queue_as(raw, header_of(raw, "echo.Echo", TY_FLAG_JSON), "{}", 0);
    TY_ASSERT_CONTAINS(ty_raw_push(raw, "echo.Echo").text, "NUMBERED");

    assert_echo(raw, ty_raw_queue(raw, "echo.Echo", "{'text': 'still here'}"), "still here");
}
END_TEST

static void assert_replies_in_order(ty_raw *raw, uint32_t first, const ty_status *statuses, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        read_next_reply(raw);
        ck_assert_uint_eq(raw->message.number, first + i);
        TY_EXPECT(ty_raw_answer(raw), statuses[i]);
    }
}

START_TEST(frames_behind_a_login_a_resume_an_enter_or_a_leave_wait_for_its_answer)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_player *earlier = ty_player_join(cluster, "Ann");
    ty_player_close(earlier);
    ty_raw *resuming = ty_raw_connect(cluster, NULL), *logging_in = ty_raw_connect(cluster, NULL);

    uint32_t first = ty_raw_queue(resuming, "session.Resume", "{'token': '%s'}", earlier->token);
    ty_raw_queue(resuming, "session.Ping", "{}");
    ty_raw_queue(resuming, "role.List", "{}");
    assert_replies_in_order(resuming, first, (ty_status[]){TY_OK, TY_OK, TY_OK}, 3);

    first = ty_raw_queue(logging_in, "account.Guest", "{'key': '%s'}", earlier->key);
    ty_raw_queue(logging_in, "role.Enter", "{'role': '%" PRIu64 "'}", earlier->role);
    ty_raw_queue(logging_in, "echo.Echo", "{}");
    ty_raw_queue(logging_in, "role.Leave", "{}");
    ty_raw_queue(logging_in, "echo.Echo", "{}");
    assert_replies_in_order(logging_in, first, (ty_status[]){TY_OK, TY_OK, TY_OK, TY_OK, TY_FAILED_PRECONDITION}, 5);
}
END_TEST

START_TEST(what_a_client_claims_in_a_header_is_ignored)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_raw *raw = ty_raw_join(cluster, "Ann");
    uint32_t entity = ty_raw_call(raw, "echo.Echo", "{}").sender;
    ty_message forged = header_of(raw, "echo.Echo", REQUEST | TY_FLAG_ENCRYPTION | TY_FLAG_ERROR | TY_FLAG_COUNTED);
    forged.sender = ty_player_join(cluster, "Bob")->entity;

    assert_echo(raw, queue_as(raw, forged, "{\"text\": \"me\"}", 0), "me");
    ck_assert_uint_eq(raw->message.sender, entity);
    ck_assert_uint_ne(entity, forged.sender);

    forged.opcode = ty_raw_opcode(raw, "session.Ping");
    TY_EXPECT_OK(ty_raw_reply(raw, queue_as(raw, forged, "{}", 0)));
    ck_assert_uint_eq(raw->frame_flags, REQUEST);
    ck_assert_uint_eq(raw->message.sender, 0);
}
END_TEST

START_TEST(a_reply_has_the_encoding_of_its_request_and_a_push_that_of_hello)
{
    ty_raw *raw = ty_raw_join(TY_CLUSTER(), "Ann");

    TY_EXPECT_OK(ty_raw_reply(raw, queue_as(raw, header_of(raw, "echo.Echo", TY_FLAG_NUMBERED), "\x0a\x02hi", 0)));
    ck_assert_uint_eq(raw->message.size_bytes, 4);
    ck_assert_mem_eq(raw->message.body, "\x0a\x02hi", 4);

    queue_as(raw, header_of(raw, "chat.Say", TY_FLAG_NUMBERED), "\x0a\x02hi", 0);
    ck_assert_str_eq(ty_json_text(ty_raw_push(raw, "chat.Said").body, "text"), "hi");
}
END_TEST

START_TEST(a_large_message_is_split_and_joined_both_ways)
{
    ty_raw *raw = ty_raw_join(TY_CLUSTER(), "Ann");
    const char *text = ty_test_repeat("0123456789", 20000);

    uint32_t number = queue_as(raw, header_of(raw, "echo.Echo", REQUEST | TY_FLAG_CHECKSUM),
                               ty_test_format("{\"text\": \"%s\"}", text), 0);
    ck_assert(queued_flags(raw) & TY_FLAG_MORE);

    assert_echo(raw, number, text);
    ck_assert_uint_eq(raw->frame_flags & (TY_FLAG_MORE | TY_FLAG_COMPRESSION), TY_FLAG_MORE);
}
END_TEST

START_TEST(the_server_compresses_only_with_what_hello_offered)
{
    static const struct {
        const char *offer;
        unsigned used;
    } cases[] = {{"[]", 0}, {"['ZERO']", 0}, {"['LZ4']", TY_FLAG_LZ4}, {"['ZERO', 'LZ4']", TY_FLAG_LZ4}};
    ty_cluster *cluster = TY_CLUSTER();
    const char *text = ty_test_repeat("abc", 50000);

    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ty_raw *raw = ty_raw_connect(cluster, NULL);
        TY_EXPECT_OK(ty_raw_call(raw, "session.Hello", "{'version': 1, 'compression': %s}", cases[i].offer));
        ty_raw_enter(ty_raw_guest(raw), ty_test_format("Role%zu", i));
        uint32_t number = queue_as(raw, header_of(raw, "echo.Echo", REQUEST),
                                   ty_test_format("{\"text\": \"%s\"}", text), TY_FLAG_LZ4);
        ck_assert_uint_eq(queued_flags(raw) & TY_FLAG_COMPRESSION, TY_FLAG_LZ4);

        assert_echo(raw, number, text);
        ck_assert_uint_eq(raw->frame_flags & TY_FLAG_COMPRESSION, cases[i].used);
    }
}
END_TEST

START_TEST(a_zero_coded_request_is_decoded)
{
    static const uint8_t body[105] = {0x7a, 100, [102] = 0x0a, 1, 'z'}; /* an unknown field of zeros, and the text */
    ty_raw *raw = ty_raw_join(TY_CLUSTER(), "Ann");

    ty_frame_write(&raw->out, &(ty_message){ECHO__OP__ECHO, TY_FLAG_NUMBERED, 0, ++raw->number, sizeof body, body},
                   TY_FLAG_ZERO_CODED);
    ck_assert_uint_eq(queued_flags(raw) & TY_FLAG_COMPRESSION, TY_FLAG_ZERO_CODED);

    TY_EXPECT_OK(ty_raw_reply(raw, raw->number));
    ck_assert_uint_eq(raw->message.size_bytes, 3);
    ck_assert_mem_eq(raw->message.body, "\x0a\x01z", 3);
}
END_TEST

START_TEST(the_library_reads_what_is_compressed_and_then_split)
{
    ty_cluster *cluster = TY_CLUSTER();
    ty_client_desc desc = {.gateways = ty_cluster_address(cluster, NULL), .compression = true};
    ty_player *ann = ty_player_enter(ty_player_guest(ty_player_create(&desc)), "Ann");
    static char noise[100000];
    for (uint32_t i = 0, state = 1; i + 1 < sizeof noise; i++, state = state * 1664525 + 1013904223)
        noise[i] = (char)('a' + (state >> 24) % 26);
    const char *text = ty_test_format("%s%s", noise, ty_test_repeat("a", 100000));

    json_t *reply = TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{'text': '%s'}", text));

    ck_assert(strcmp(ty_json_text(reply, "text"), text) == 0);
}
END_TEST

TY_SUITE("frames", &fifty_frames_in_one_write_get_fifty_replies_in_order,
         &a_frame_that_comes_a_byte_at_a_time_is_answered,
         &memory_follows_the_bytes_received_and_not_the_length_promised, &a_broken_frame_gets_a_kick_and_then_the_end,
         &a_frame_after_more_must_go_on_with_the_same_request, &only_public_messages_may_come_before_a_login,
         &a_request_that_cannot_be_served_gets_an_error_and_the_connection_stays,
         &frames_behind_a_login_a_resume_an_enter_or_a_leave_wait_for_its_answer,
         &what_a_client_claims_in_a_header_is_ignored,
         &a_reply_has_the_encoding_of_its_request_and_a_push_that_of_hello,
         &a_large_message_is_split_and_joined_both_ways, &the_server_compresses_only_with_what_hello_offered,
         &a_zero_coded_request_is_decoded, &the_library_reads_what_is_compressed_and_then_split);
