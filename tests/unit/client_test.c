#include "account.pb-c.h"
#include "base/memory.h"
#include "body_sample.pb-c.h"
#include "chat.pb-c.h"
#include "echo.pb-c.h"
#include "role.pb-c.h"
#include "session.pb-c.h"
#include "tests/suite.h"
#include "tests/unit/fake_gateway.h"
#include "wire/frame.h"

#define OPCODES "{\"opcodes\": {\"account.Guest\": 16, \"role.Leave\": 9, \"echo.Echo\": 256, \"chat.Said\": 305}}"
#define UNAVAILABLE "{\"code\": \"UNAVAILABLE\", \"message\": \"no world\"}"

static ty_client *client;

static void ask(const char *name, uint64_t tag)
{
    ck_assert_int_eq(ty_client_send(client, &(ty_client_request){.name = name, .tag = tag}), TY_OK);
}

static ty_message echo(uint64_t tag)
{
    ask("echo.Echo", tag);
    return fake_receive(ECHO__OP__ECHO);
}

static void answer(uint16_t opcode, unsigned flags, const char *json)
{
    ty_message request = fake_receive(opcode);
    fake_reply(&request, flags, json);
}

static void expect_reply(uint64_t tag, ty_status status)
{
    ty_client_event reply = fake_event(TY_CLIENT_REPLY);
    ck_assert_uint_eq(reply.tag, tag);
    ck_assert_int_eq(reply.status, status);
}

static int accept_and_greet(void)
{
    int gateway = fake_accept();
    answer(SESSION__OP__HELLO, 0, OPCODES);
    return gateway;
}

/* Leaves the client on the first gateway with the token "secret" and stream 7. */
static void start_playing(ty_client_desc desc)
{
    client = fake_start(desc);
    ask("account.Guest", 0);
    ck_assert_int_eq(accept_and_greet(), 0);
    answer(ACCOUNT__OP__GUEST, 0, "{\"token\": \"secret\"}");
    expect_reply(0, TY_OK);
    fake_push(SESSION__OP__OPENED, 0, "{\"stream\": \"7\"}");
    fake_event(TY_CLIENT_OPENED);
}

static ty_message expect_resume(uint64_t stream, uint32_t received)
{
    ty_message request = fake_receive(SESSION__OP__RESUME);
    const Session__Resume *resume = fake_decode(&request, &session__resume__descriptor);
    ck_assert_str_eq(resume->token, "secret");
    ck_assert_uint_eq(resume->stream, stream);
    ck_assert_uint_eq(resume->received, received);
    return request;
}

static ty_message lose_connection_and_expect_resume(uint64_t stream, uint32_t received)
{
    fake_hang_up();
    fake_event(TY_CLIENT_INTERRUPTED);
    accept_and_greet();
    return expect_resume(stream, received);
}

/* A ping goes behind all else that the client wanted to send. */
static void expect_nothing_sent(void)
{
    fake_pass(0);
    fake_pass_to_deadline();
    answer(SESSION__OP__PING, 0, "{}");
}

START_TEST(hello_names_the_build_and_the_encoding)
{
    client = fake_start((ty_client_desc){.build = 42, .json = true, .compression = true});
    fake_accept();
    ty_message request = fake_receive(SESSION__OP__HELLO);
    const Session__Hello *hello = fake_decode(&request, &session__hello__descriptor);
    ck_assert(request.flags & TY_FLAG_JSON);
    ck_assert_uint_eq(hello->version, 1);
    ck_assert_uint_eq(hello->build, 42);
    ck_assert_uint_eq(hello->n_compression, 2);
    fake_stop();
}

START_TEST(a_large_message_travels_under_its_name_and_its_reply_decodes)
{
    start_playing((ty_client_desc){0});
    Echo__Echo sent = ECHO__ECHO__INIT;
    sent.text = ty_heap_format("%200000s", "end");
    ck_assert_int_eq(ty_client_send_message(client, &sent.base, 5), TY_OK);
    ty_message request = fake_receive(ECHO__OP__ECHO);
    ck_assert(strcmp(((Echo__Echo *)fake_decode(&request, &echo__echo__descriptor))->text, sent.text) == 0);
    char *json = ty_heap_format("{\"text\": \"%s\"}", sent.text);
    fake_reply(&request, TY_FLAG_COUNTED, json);
    ty_client_event reply = fake_event(TY_CLIENT_REPLY);
    ck_assert_uint_eq(reply.tag, 5);
    ck_assert_str_eq(reply.name, "echo.Echo");
    const Echo__Echo *back = ty_client_decode(client, &reply, &echo__echo__descriptor);
    ck_assert(strcmp(back->text, sent.text) == 0);
    free(json);
    free(sent.text);
    fake_stop();
}

START_TEST(frames_may_be_cut_anywhere)
{
    start_playing((ty_client_desc){0});
    ty_buf frames = {0};
    for (uint32_t sender = 1; sender <= 2; sender++)
        ty_frame_write(&frames, &(ty_message){CHAT__OP__SAID, .sender = sender, .size_bytes = 2, (uint8_t *)"hi"}, 0);
    for (size_t i = 0; i < ty_buf_size(&frames); i++)
        fake_send_bytes(ty_buf_bytes(&frames) + i, 1);
    for (uint32_t sender = 1; sender <= 2; sender++) {
        ty_client_event push = fake_event(TY_CLIENT_PUSH);
        ck_assert_uint_eq(push.sender, sender);
        ck_assert_str_eq(push.name, "chat.Said");
        ck_assert_str_eq((const char *)push.body, "hi");
    }
    ty_buf_release(&frames);
    fake_stop();
}

START_TEST(refusals_come_as_replies_with_their_reason)
{
    start_playing((ty_client_desc){0});
    ask("no.Such", 1);
    ty_client_send(client, &(ty_client_request){.opcode = SESSION__OP__RESUME, .tag = 2});
    ty_client_send(client, &(ty_client_request){.opcode = SESSION__OP__TICKET, .tag = 4});
    ask("echo.Echo", 3);
    answer(SESSION__OP__HELLO, 0, OPCODES);
    answer(ECHO__OP__ECHO, TY_FLAG_ERROR, UNAVAILABLE);
    ty_client_event unknown = fake_event(TY_CLIENT_REPLY);
    ck_assert_int_eq(unknown.status, TY_UNIMPLEMENTED);
    ck_assert_str_eq(unknown.name, "no.Such");
    expect_reply(2, TY_INVALID_ARGUMENT);
    expect_reply(4, TY_INVALID_ARGUMENT);
    ty_client_event refusal = fake_event(TY_CLIENT_REPLY);
    ck_assert_int_eq(refusal.status, TY_UNAVAILABLE);
    ck_assert_str_eq(refusal.text, "no world");
    ck_assert_ptr_null(ty_client_decode(client, &refusal, &echo__echo__descriptor));
    fake_stop();
}

START_TEST(an_unknown_name_waits_for_a_hello_that_was_said_after_it)
{
    start_playing((ty_client_desc){0});
    ask("new.First", 1);
    ty_message hello = fake_receive(SESSION__OP__HELLO);
    ask("new.Second", 2);
    ask("echo.Echo", 3);
    fake_reply(&hello, 0, "{\"opcodes\": {\"new.First\": 5000}}");
    answer(5000, 0, "{}");
    answer(SESSION__OP__HELLO, 0, "{\"opcodes\": {\"new.Second\": 5001}}");
    answer(5001, 0, "{}");
    answer(ECHO__OP__ECHO, 0, "{}");
    for (uint64_t tag = 1; tag <= 3; tag++)
        expect_reply(tag, TY_OK);
    expect_nothing_sent();
    fake_stop();
}

START_TEST(an_unknown_push_waits_for_its_name_and_keeps_its_place)
{
    start_playing((ty_client_desc){0});
    fake_push(5000, TY_FLAG_COUNTED, "{}");
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, "{}");
    answer(SESSION__OP__HELLO, 0, "{\"opcodes\": {\"new.Rang\": 5000}}");
    ck_assert_str_eq(fake_event(TY_CLIENT_PUSH).name, "new.Rang");
    ck_assert_str_eq(fake_event(TY_CLIENT_PUSH).name, "chat.Said");
    fake_push(5001, TY_FLAG_COUNTED, "{}"); /* too soon to ask again */
    ck_assert_str_eq(fake_event(TY_CLIENT_PUSH).name, "");
    lose_connection_and_expect_resume(7, 3);
    fake_stop();
}

START_TEST(a_kick_behind_an_unknown_push_outlives_the_connection)
{
    start_playing((ty_client_desc){0});
    fake_push(5000, 0, "{}");
    fake_receive(SESSION__OP__HELLO);
    fake_push(SESSION__OP__KICKED, 0, "{}");
    fake_hang_up();
    ck_assert_uint_eq(fake_event(TY_CLIENT_PUSH).opcode, 5000);
    ck_assert_int_eq(fake_event(TY_CLIENT_ENDED).status, TY_ABORTED);
    fake_stop();
}

START_TEST(the_oldest_unanswered_request_holds_the_window)
{
    start_playing((ty_client_desc){0});
    ty_message oldest = echo(0);
    for (int i = 1; i < TY_REQUEST_WINDOW; i++) {
        ty_message request = echo(i);
        fake_reply(&request, 0, "{}");
    }
    ask("echo.Echo", TY_REQUEST_WINDOW);
    expect_nothing_sent();
    fake_reply(&oldest, 0, "{}");
    ck_assert_uint_eq(fake_receive(ECHO__OP__ECHO).number, oldest.number + TY_REQUEST_WINDOW);
    fake_stop();
}

START_TEST(the_queue_has_a_bound)
{
    client = fake_start((ty_client_desc){0});
    for (int i = 0; i < 4096; i++)
        ask("echo.Echo", i);
    for (int i = 0; i < 20000; i++)
        ck_assert_int_eq(ty_client_send(client, &(ty_client_request){.name = "echo.Echo"}), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(ty_client_send(client, &(ty_client_request){0}), TY_INVALID_ARGUMENT);
    fake_stop();
}

START_TEST(a_leave_travels_alone_and_its_reply_ends_the_stream)
{
    start_playing((ty_client_desc){0});
    ty_message before = echo(1);
    ask("role.Leave", 2);
    ask("echo.Echo", 3);
    expect_nothing_sent();
    fake_reply(&before, 0, "{}");
    expect_reply(1, TY_OK);
    ty_message leave = fake_receive(ROLE__OP__LEAVE);
    expect_nothing_sent();

    ty_message resume = lose_connection_and_expect_resume(7, 0);
    fake_reply(&leave, TY_FLAG_COUNTED, "{}");
    fake_reply(&resume, 0, "{}");
    expect_reply(2, TY_OK);
    fake_event(TY_CLIENT_BACK);
    fake_receive(ECHO__OP__ECHO);
    lose_connection_and_expect_resume(0, 0);
    fake_stop();
}

START_TEST(after_a_lost_connection_only_the_unanswered_is_sent_again)
{
    start_playing((ty_client_desc){0});
    ty_message answered = echo(1), replayed = echo(2), lost = echo(3);
    fake_reply(&answered, TY_FLAG_COUNTED, "{}");
    fake_push(999, TY_FLAG_COUNTED, "{}");
    fake_push(CHAT__OP__SAID, 0, "{}");
    answer(SESSION__OP__HELLO, 0, OPCODES); /* which does not list 999 either */
    expect_reply(1, TY_OK);
    ck_assert_str_eq(fake_event(TY_CLIENT_PUSH).name, "");
    fake_event(TY_CLIENT_PUSH);

    fake_hang_up();
    ck_assert_ptr_nonnull(strstr(fake_event(TY_CLIENT_INTERRUPTED).text, "127.0.0.1:"));
    ask("echo.Echo", 4);
    ck_assert_int_eq(fake_accept(), 1);
    answer(SESSION__OP__HELLO, 0, "{\"opcodes\": {\"role.Leave\": 9}}"); /* this one has met no world yet */
    ty_message resume = expect_resume(7, 2);
    fake_reply(&replayed, TY_FLAG_COUNTED, "{}");
    fake_reply(&resume, 0, "{}");

    expect_reply(2, TY_OK);
    fake_event(TY_CLIENT_BACK);
    ck_assert_uint_eq(fake_receive(ECHO__OP__ECHO).number, lost.number);
    ck_assert_uint_eq(fake_receive(ECHO__OP__ECHO).number, lost.number + 1);
    fake_stop();
}

START_TEST(a_second_reply_is_counted_and_ignored)
{
    start_playing((ty_client_desc){0});
    ty_message request = echo(1);
    fake_reply(&request, TY_FLAG_COUNTED, "{}");
    fake_reply(&request, TY_FLAG_COUNTED, "{}");
    expect_reply(1, TY_OK);
    lose_connection_and_expect_resume(7, 2);
    fake_stop();
}

START_TEST(without_a_token_it_starts_again)
{
    client = fake_start((ty_client_desc){0});
    ask("account.Guest", 1);
    ask("echo.Echo", 2);
    accept_and_greet();
    uint32_t number = fake_receive(ACCOUNT__OP__GUEST).number;
    expect_nothing_sent();
    accept_and_greet();
    ck_assert_uint_eq(fake_receive(ACCOUNT__OP__GUEST).number, number);
    fake_stop();
}

START_TEST(an_interruption_during_a_resume_needs_another_resume)
{
    start_playing((ty_client_desc){0});
    ty_message request = echo(1);
    fake_push(SESSION__OP__INTERRUPTED, 0, "{}");
    ty_message first = expect_resume(7, 0);
    fake_push(SESSION__OP__OPENED, 0, "{\"stream\": \"8\"}");
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, "{}");
    fake_push(SESSION__OP__INTERRUPTED, 0, "{}");
    fake_reply(&first, 0, "{}");
    fake_pass_to_deadline();
    ty_message second = expect_resume(8, 1);
    fake_reply(&second, 0, "{}");
    ck_assert_uint_eq(fake_receive(ECHO__OP__ECHO).number, request.number);
    fake_event(TY_CLIENT_INTERRUPTED);
    fake_event(TY_CLIENT_OPENED);
    fake_event(TY_CLIENT_PUSH);
    fake_event(TY_CLIENT_BACK);
    ck_assert_uint_eq(fake_events_waiting(), 0);
    fake_stop();
}

START_TEST(a_draining_gateway_is_left_even_during_hello)
{
    client = fake_start((ty_client_desc){0});
    fake_accept();
    fake_receive(SESSION__OP__HELLO);
    fake_push(SESSION__OP__INTERRUPTED, 0, "{\"reconnect\": true}");
    fake_event(TY_CLIENT_INTERRUPTED);
    ck_assert_int_eq(accept_and_greet(), 1);
    fake_event(TY_CLIENT_BACK);
    fake_stop();
}

START_TEST(a_refused_resume_is_repeated_ever_more_slowly_and_then_elsewhere)
{
    start_playing((ty_client_desc){.timeout_ms = 1000});
    fake_push(SESSION__OP__INTERRUPTED, 0, "{}");
    for (uint64_t total_ms = 0, last_ms = 0; total_ms < 1000; total_ms += last_ms) {
        answer(SESSION__OP__RESUME, TY_FLAG_ERROR, UNAVAILABLE);
        uint64_t waited_ms = fake_pass_to_deadline();
        ck_assert(waited_ms > last_ms || waited_ms >= 500);
        last_ms = waited_ms;
    }
    answer(SESSION__OP__RESUME, TY_FLAG_ERROR, UNAVAILABLE);
    ck_assert_int_lt(ty_client_get_interest(client).socket, 0);
    ck_assert_int_eq(accept_and_greet(), 1);
    answer(SESSION__OP__RESUME, 0, "{}");
    fake_event(TY_CLIENT_INTERRUPTED);
    fake_event(TY_CLIENT_BACK);
    fake_stop();
}

START_TEST(requests_of_an_ended_session_never_reach_the_next)
{
    start_playing((ty_client_desc){0});
    echo(1);
    ty_message resume = lose_connection_and_expect_resume(7, 0);
    ask("echo.Echo", 2);
    fake_reply(&resume, TY_FLAG_ERROR, "{\"code\": \"UNAUTHENTICATED\"}");
    ck_assert_int_eq(fake_event(TY_CLIENT_LOGGED_OUT).status, TY_UNAUTHENTICATED);
    expect_reply(1, TY_OUTCOME_UNKNOWN);
    expect_reply(2, TY_CANCELLED);
    ask("account.Guest", 3);
    accept_and_greet();
    fake_receive(ACCOUNT__OP__GUEST);
    fake_stop();
}

START_TEST(a_kick_ends_the_client)
{
    start_playing((ty_client_desc){0});
    echo(1);
    fake_push(SESSION__OP__KICKED, 0, "{\"reason\": \"REPLACED\", \"message\": \"logged in elsewhere\"}");
    ck_assert(fake_event(TY_CLIENT_REPLY).abandoned);
    ty_client_event end = fake_event(TY_CLIENT_ENDED);
    ck_assert_int_eq(end.kick_reason, SESSION__KICKED__REASON__REPLACED);
    ck_assert_str_eq(end.text, "kicked (REPLACED): logged in elsewhere");
    ck_assert_int_eq(ty_client_send(client, &(ty_client_request){.name = "echo.Echo"}), TY_FAILED_PRECONDITION);
    ck_assert_int_lt(ty_client_get_interest(client).socket, 0);
    ck_assert_uint_eq(ty_client_get_interest(client).deadline_ms, UINT64_MAX);
    fake_stop();
}

START_TEST(an_old_build_ends_the_client)
{
    client = fake_start((ty_client_desc){0});
    fake_accept();
    answer(SESSION__OP__HELLO, TY_FLAG_ERROR, "{\"code\": \"UPDATE_REQUIRED\"}");
    ck_assert_int_eq(fake_event(TY_CLIENT_ENDED).status, TY_UPDATE_REQUIRED);
    fake_stop();
}

START_TEST(garbage_is_recovered_from_but_a_message_past_the_limit_is_not)
{
    start_playing((ty_client_desc){.message_bytes = 200});
    fake_send_bytes("HTTP/1.1 400 Bad Request\r\n", 26);
    fake_event(TY_CLIENT_INTERRUPTED);
    accept_and_greet();
    char *large = ty_heap_format("%201s", "{}");
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, large);
    ck_assert_int_eq(fake_event(TY_CLIENT_ENDED).status, TY_RESOURCE_EXHAUSTED);
    free(large);
    fake_stop();
}

START_TEST(a_frozen_gateway_is_left_after_an_unanswered_ping_or_hello)
{
    start_playing((ty_client_desc){.ping_ms = 4000, .timeout_ms = 2000});
    ck_assert_uint_eq(fake_pass_to_deadline(), 4000);
    answer(SESSION__OP__PING, 0, "{}");
    fake_pass(3000);
    echo(1);
    ck_assert_uint_eq(fake_pass_to_deadline(), 1000);
    fake_receive(SESSION__OP__PING);
    ck_assert_uint_eq(fake_pass_to_deadline(), 2000);
    fake_event(TY_CLIENT_INTERRUPTED);
    ck_assert_int_eq(fake_accept(), 1);
    fake_receive(SESSION__OP__HELLO);
    ck_assert_uint_eq(fake_pass_to_deadline(), 2000);
    ck_assert_int_lt(ty_client_get_interest(client).socket, 0);
    fake_stop();
}

START_TEST(a_gateway_that_may_hold_frames_gets_longer)
{
    start_playing((ty_client_desc){.timeout_ms = 2000});
    ask("role.Leave", 1);
    fake_receive(ROLE__OP__LEAVE);
    fake_pass_to_deadline();
    fake_receive(SESSION__OP__PING);
    ck_assert_uint_eq(fake_pass_to_deadline(), 12000);
    fake_event(TY_CLIENT_INTERRUPTED);
    accept_and_greet();
    expect_resume(7, 0);
    ck_assert_uint_eq(fake_pass_to_deadline(), 12000);
    ck_assert_int_lt(ty_client_get_interest(client).socket, 0);
    fake_stop();
}

START_TEST(a_client_that_only_listens_still_pings)
{
    start_playing((ty_client_desc){0});
    for (int second = 0; second < 30; second++) {
        fake_push(CHAT__OP__SAID, 0, "{}");
        fake_pass(1000);
    }
    fake_receive(SESSION__OP__PING);
    fake_stop();
}

static void expect_ack(uint32_t received)
{
    ty_message message = fake_receive(SESSION__OP__ACK);
    const Session__Ack *ack = fake_decode(&message, &session__ack__descriptor);
    ck_assert_uint_eq(ack->stream, 7);
    ck_assert_uint_eq(ack->received, received);
}

START_TEST(it_acknowledges_after_a_second_or_many_bytes)
{
    start_playing((ty_client_desc){0});
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, "{}");
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, "{}");
    ck_assert_uint_eq(fake_pass_to_deadline(), 1000);
    expect_ack(2);
    char *large = ty_heap_format("%40000s", "{}");
    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, large);
    expect_ack(3);
    free(large);
    fake_stop();
}

START_TEST(it_passes_over_a_dead_gateway_and_gives_up_when_told_to)
{
    client = fake_start((ty_client_desc){.give_up_ms = 5000});
    fake_refuse_connections(0);
    ck_assert_int_eq(accept_and_greet(), 1);
    ck_assert_ptr_nonnull(strstr(fake_event(TY_CLIENT_INTERRUPTED).text, "refused"));
    fake_event(TY_CLIENT_BACK);
    fake_refuse_connections(1);
    fake_hang_up();
    fake_event(TY_CLIENT_INTERRUPTED);
    uint64_t waited_ms = 0;
    while (!fake_events_waiting())
        waited_ms += fake_pass_to_deadline();
    ck_assert_uint_eq(waited_ms, 5000);
    ck_assert_int_eq(fake_event(TY_CLIENT_ENDED).status, TY_UNAVAILABLE);
    fake_stop();
}

START_TEST(a_malformed_address_is_named)
{
    const char *const addresses[] = {"", "127.0.0.1", ":7000", "127.0.0.1:0", "127.0.0.1:65536", "127.0.0.1:http"};
    for (size_t i = 0; i < TY_COUNT(addresses); i++) {
        client = ty_client_create(&(ty_client_desc){.gateways = addresses[i]});
        ty_client_event event;
        ck_assert(ty_client_poll(client, &event));
        ck_assert_int_eq(event.kind, TY_CLIENT_ENDED);
        ck_assert_int_eq(event.status, TY_INVALID_ARGUMENT);
        ck_assert_ptr_nonnull(strstr(event.text, addresses[i]));
        ck_assert(!ty_client_poll(client, &event));
        ty_client_destroy(client);
    }
}

START_TEST(a_request_may_have_16_mib)
{
    client = fake_start((ty_client_desc){0});
    size_t most_bytes = 16 << 20;
    ty_client_request request = {.name = "echo.Echo", .body = ty_heap_zeroed(most_bytes, 1)};
    for (int i = 0; i < 3; i++) {
        request.size_bytes = (size_t[]){most_bytes, most_bytes + 1, SIZE_MAX}[i];
        ck_assert_int_eq(ty_client_send(client, &request), i ? TY_INVALID_ARGUMENT : TY_OK);
    }
    free((void *)request.body);
    fake_stop();
}
END_TEST

START_TEST(an_unknown_push_holds_back_at_most_1_mib)
{
    start_playing((ty_client_desc){0});
    char *large = ty_heap_format("%32000s", "{}");
    fake_push(5000, TY_FLAG_COUNTED, "{}");
    for (int i = 0; i < 32; i++)
        fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, large);
    ck_assert_uint_eq(fake_events_waiting(), 0);

    for (int i = 32; i < 200; i++)
        fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, large);

    ck_assert_str_eq(fake_event(TY_CLIENT_PUSH).name, "");
    ck_assert_uint_eq(fake_events_waiting(), 200);
    free(large);
    fake_stop();
}
END_TEST

START_TEST(a_message_from_the_server_may_have_message_bytes)
{
    start_playing((ty_client_desc){.message_bytes = 200});
    char *large = ty_heap_format("%200s", "{}");

    fake_push(CHAT__OP__SAID, TY_FLAG_COUNTED, large);
    ck_assert_uint_eq(fake_event(TY_CLIENT_PUSH).size_bytes, 200);
    fake_send_bytes("TY\xff\xff\1\x31\0\0\0\0\1\0", 12); /* the first of several full frames */

    ck_assert_int_eq(fake_event(TY_CLIENT_ENDED).status, TY_RESOURCE_EXHAUSTED);
    free(large);
    fake_stop();
}
END_TEST

static bool decodes_nested(unsigned levels)
{
    ty_buf json = {0};
    for (unsigned i = 1; i < levels; i++)
        ty_buf_printf(&json, "{\"child\":");
    ty_buf_printf(&json, "{");
    memset(ty_buf_extend(&json, levels), '}', levels);
    ty_client_event event = {.json = true, .body = ty_buf_bytes(&json), .size_bytes = ty_buf_size(&json)};
    bool decodes = ty_client_decode(client, &event, &body_sample__all__descriptor);
    ty_buf_release(&json);
    return decodes;
}

START_TEST(a_body_from_the_server_may_nest_64_deep)
{
    client = fake_start((ty_client_desc){0});
    ck_assert(decodes_nested(64));
    ck_assert(!decodes_nested(65));
    ck_assert(!decodes_nested(100000));
    fake_stop();
}
END_TEST

TY_SUITE("client", &hello_names_the_build_and_the_encoding,
         &a_large_message_travels_under_its_name_and_its_reply_decodes, &frames_may_be_cut_anywhere,
         &refusals_come_as_replies_with_their_reason, &the_oldest_unanswered_request_holds_the_window,
         &an_unknown_name_waits_for_a_hello_that_was_said_after_it,
         &an_unknown_push_waits_for_its_name_and_keeps_its_place,
         &a_kick_behind_an_unknown_push_outlives_the_connection, &the_queue_has_a_bound,
         &a_leave_travels_alone_and_its_reply_ends_the_stream,
         &after_a_lost_connection_only_the_unanswered_is_sent_again, &a_second_reply_is_counted_and_ignored,
         &without_a_token_it_starts_again, &an_interruption_during_a_resume_needs_another_resume,
         &a_draining_gateway_is_left_even_during_hello,
         &a_refused_resume_is_repeated_ever_more_slowly_and_then_elsewhere,
         &requests_of_an_ended_session_never_reach_the_next, &a_kick_ends_the_client, &an_old_build_ends_the_client,
         &garbage_is_recovered_from_but_a_message_past_the_limit_is_not,
         &a_frozen_gateway_is_left_after_an_unanswered_ping_or_hello, &a_gateway_that_may_hold_frames_gets_longer,
         &a_client_that_only_listens_still_pings, &it_acknowledges_after_a_second_or_many_bytes,
         &it_passes_over_a_dead_gateway_and_gives_up_when_told_to, &a_malformed_address_is_named,
         &a_request_may_have_16_mib, &an_unknown_push_holds_back_at_most_1_mib,
         &a_message_from_the_server_may_have_message_bytes, &a_body_from_the_server_may_nest_64_deep);
