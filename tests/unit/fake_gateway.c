#include "tests/unit/fake_gateway.h"

#include "base/memory.h"
#include "wire/body.h"
#include "wire/frame.h"

#include <check.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    GATEWAYS = 2,
    MAX_BODY_BYTES = 1 << 20,
    MAX_NESTING = 32,
    LOOK_AGAIN_MS = 1,
};

static struct {
    ty_client *client;
    uint64_t now_ms;
    int listeners[GATEWAYS], connection;
    ty_buf input, events;
    ty_frame_reader reader;
    ty_arena arena;
} fake;

static uint64_t read_clock_ms(void)
{
    return fake.now_ms;
}

static unsigned listen_anywhere(int *listener)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    *listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    ck_assert_int_eq(bind(*listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(*listener, 8), 0);
    ck_assert_int_eq(getsockname(*listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    return ntohs(address.sin_port);
}

ty_client *fake_start(ty_client_desc desc)
{
    memset(&fake, 0, sizeof fake);
    fake.now_ms = 1000000;
    fake.connection = -1;
    unsigned first = listen_anywhere(&fake.listeners[0]), second = listen_anywhere(&fake.listeners[1]);
    desc.gateways = ty_arena_format(&fake.arena, "127.0.0.1:%u, 127.0.0.1:%u", first, second);
    desc.clock_ms = read_clock_ms;
    return fake.client = ty_client_create(&desc);
}

void fake_hang_up(void)
{
    if (fake.connection >= 0)
        close(fake.connection);
    fake.connection = -1;
    ty_buf_release(&fake.input);
}

void fake_refuse_connections(int gateway)
{
    /* Unlike a close, this keeps the port from going to another program. */
    shutdown(fake.listeners[gateway], SHUT_RD);
}

void fake_stop(void)
{
    ty_client_destroy(fake.client);
    fake_hang_up();
    for (int i = 0; i < GATEWAYS; i++)
        close(fake.listeners[i]);
    ty_buf_release(&fake.events);
    ty_frame_reader_release(&fake.reader);
    ty_arena_release(&fake.arena);
}

static void poll_client(void)
{
    for (ty_client_event event; ty_client_poll(fake.client, &event);) {
        event.text = ty_arena_format(&fake.arena, "%s", event.text);
        event.name = ty_arena_format(&fake.arena, "%s", event.name);
        event.body = ty_arena_copy(&fake.arena, event.size_bytes ? (const void *)event.body : "", event.size_bytes);
        ty_buf_append(&fake.events, &event, sizeof event);
    }
}

void fake_pass(uint32_t duration_ms)
{
    fake.now_ms += duration_ms;
    poll_client();
}

uint64_t fake_pass_to_deadline(void)
{
    uint64_t deadline_ms = ty_client_get_interest(fake.client).deadline_ms;
    ck_assert_uint_ne(deadline_ms, UINT64_MAX);
    uint64_t duration_ms = deadline_ms > fake.now_ms ? deadline_ms - fake.now_ms : 0;
    fake_pass((uint32_t)duration_ms);
    return duration_ms;
}

int fake_accept(void)
{
    fake_hang_up();
    for (;;) {
        poll_client();
        for (int i = 0; i < GATEWAYS; i++) {
            fake.connection = accept(fake.listeners[i], NULL, NULL);
            if (fake.connection >= 0) {
                setsockopt(fake.connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
                return i;
            }
        }
        if (ty_client_get_interest(fake.client).socket < 0)
            fake_pass_to_deadline();
        else
            ty_client_wait(fake.client, LOOK_AGAIN_MS);
    }
}

static void read_more(void)
{
    do
        poll_client();
    while (poll(&(struct pollfd){.fd = fake.connection, .events = POLLIN}, 1, LOOK_AGAIN_MS) < 1);
    uint8_t bytes[4096];
    ssize_t size = recv(fake.connection, bytes, sizeof bytes, 0);
    ck_assert_msg(size > 0, "the client closed the connection");
    ty_buf_append(&fake.input, bytes, (size_t)size);
}

ty_message fake_receive(uint16_t opcode)
{
    ty_message message;
    for (ty_frame_result result = TY_FRAME_PART; result != TY_FRAME_MESSAGE;) {
        if (result == TY_FRAME_INCOMPLETE || !ty_buf_size(&fake.input))
            read_more();
        ty_error error;
        ty_frame_input input = {ty_buf_bytes(&fake.input), ty_buf_size(&fake.input), MAX_BODY_BYTES};
        result = ty_frame_read(&fake.reader, &input, &message, &error);
        ck_assert_msg(result != TY_FRAME_BROKEN, "%s", error.message);
        ty_buf_consume(&fake.input, ty_buf_size(&fake.input) - input.size_bytes);
    }
    ck_assert_uint_eq(message.opcode, opcode);
    message.body = ty_arena_copy(&fake.arena, message.size_bytes ? (const void *)message.body : "", message.size_bytes);
    return message;
}

void *fake_decode(const ty_message *message, const ProtobufCMessageDescriptor *type)
{
    ty_error error;
    void *body = ty_body_decode(type, message, MAX_NESTING, &fake.arena, &error);
    ck_assert_msg(body, "%s", error.message);
    return body;
}

static bool client_has_read_all(void)
{
    int unsent = 0, unread = 0, client_socket = (int)ty_client_get_interest(fake.client).socket;
    return client_socket < 0 || (ioctl(fake.connection, SIOCOUTQNSD, &unsent) == 0 && !unsent &&
                                 ioctl(client_socket, FIONREAD, &unread) == 0 && !unread);
}

void fake_send_bytes(const void *bytes, size_t size_bytes)
{
    for (size_t sent = 0; sent < size_bytes || !client_has_read_all();) {
        ssize_t size = send(fake.connection, (const char *)bytes + sent, size_bytes - sent, MSG_DONTWAIT);
        if (size > 0) {
            sent += (size_t)size;
            poll(&(struct pollfd){.fd = (int)ty_client_get_interest(fake.client).socket, .events = POLLIN}, 1, -1);
        }
        poll_client();
    }
}

static void send_message(uint16_t opcode, unsigned flags, uint32_t number, const char *json)
{
    ty_message message = {.opcode = opcode,
                          .flags = (uint16_t)(flags | TY_FLAG_JSON),
                          .number = number,
                          .size_bytes = (uint32_t)strlen(json),
                          .body = (const uint8_t *)json};
    ty_buf frames = {0};
    ty_frame_write(&frames, &message, 0);
    fake_send_bytes(ty_buf_bytes(&frames), ty_buf_size(&frames));
    ty_buf_release(&frames);
}

void fake_reply(const ty_message *request, unsigned flags, const char *json)
{
    ck_assert(request->flags & TY_FLAG_NUMBERED);
    send_message(request->opcode, flags | TY_FLAG_NUMBERED, request->number, json);
}

void fake_push(uint16_t opcode, unsigned flags, const char *json)
{
    send_message(opcode, flags, 0, json);
}

size_t fake_events_waiting(void)
{
    poll_client();
    return ty_buf_size(&fake.events) / sizeof(ty_client_event);
}

ty_client_event fake_event(ty_client_event_kind kind)
{
    while (!fake_events_waiting())
        ty_client_wait(fake.client, LOOK_AGAIN_MS);
    ty_client_event event;
    memcpy(&event, ty_buf_bytes(&fake.events), sizeof event);
    ty_buf_consume(&fake.events, sizeof event);
    ck_assert_msg(event.kind == kind, "event %d came instead of %d: %s %s", event.kind, kind, event.name, event.text);
    return event;
}
