#include "tests/integration/raw.h"

#include "session.pb-c.h"
#include "tests/integration/bridge.h"
#include "tools/listing.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

enum {
    MESSAGE_BYTES = 16 << 20,
    READ_BYTES = 65536,
    FLAGS_AT = 10,
};

int ty_raw_dial(uint16_t port, const char *from)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(fd, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){TY_PATIENCE_MS / 1000}, sizeof(struct timeval));
    struct sockaddr_in address = {.sin_family = AF_INET};
    if (from) {
        ck_assert_int_eq(inet_pton(AF_INET, from, &address.sin_addr), 1);
        ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    }
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

void ty_raw_close(ty_raw *raw)
{
    if (raw->fd >= 0)
        close(raw->fd);
    raw->fd = -1;
    ty_buf_release(&raw->in);
    ty_buf_release(&raw->out);
    ty_buf_release(&raw->wire);
    ty_layers_release(&raw->layers);
    ty_frame_reader_release(&raw->reader);
}

static void release(void *raw)
{
    ty_raw_close(raw);
    free(raw);
}

static ty_raw *adopt(int fd)
{
    ty_raw *raw = ty_heap_copy(&(ty_raw){.fd = fd}, sizeof *raw);
    ty_test_defer(release, raw);
    return raw;
}

ty_raw *ty_raw_open(uint16_t port, const char *from)
{
    ty_raw *raw = adopt(ty_raw_dial(port, from));
    ck_assert_msg(raw->fd >= 0, "cannot connect to port %u", port);
    return raw;
}

static bool is_web(const char *transport)
{
    return strcmp(transport, "ws") == 0 || strcmp(transport, "wss") == 0;
}

static bool is_tls(const char *transport)
{
    return strcmp(transport, "tls") == 0 || strcmp(transport, "wss") == 0;
}

static void start_tls(ty_raw *raw)
{
    SSL_CTX *trust = ty_tls_client_context(ty_cluster_ca_file(), &raw->end);
    ck_assert_msg(trust, "%s", raw->end.message);
    ty_raw_flush(raw);
    raw->layers.tls = ty_tls_connect(trust, TY_LISTING_HOST, &raw->wire);
    SSL_CTX_free(trust);
    while (!ty_tls_is_ready(raw->layers.tls))
        ck_assert_msg(ty_raw_receive(raw), "the TLS handshake failed: %s", raw->end.message);
    ty_raw_flush(raw);
}

static void start_websocket(ty_raw *raw)
{
    ty_buf_printf(&raw->out,
                  "GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n\r\n",
                  ty_websocket_make_key().text);
    while (!ty_buf_size(&raw->in) || !memmem(ty_buf_bytes(&raw->in), ty_buf_size(&raw->in), "\r\n\r\n", 4))
        ck_assert_msg(ty_raw_receive(raw), "the upgrade was not answered");
    ck_assert_mem_eq(ty_buf_bytes(&raw->in), "HTTP/1.1 101", strlen("HTTP/1.1 101"));
    ty_buf_release(&raw->in);
    raw->layers.websocket = ty_websocket_create(true);
}

ty_raw *ty_raw_wrap(ty_raw *raw, const char *transport)
{
    if (is_tls(transport))
        start_tls(raw);
    if (is_web(transport))
        start_websocket(raw);
    return raw;
}

ty_raw *ty_raw_open_over(ty_cluster *cluster, const char *gateway, const char *transport)
{
    if (strcmp(transport, "udp") == 0)
        return adopt(ty_bridge_open(ty_cluster_address_over(cluster, gateway ? gateway : "gateway-1", transport)));
    const char *port_name = is_web(transport) ? "web" : is_tls(transport) ? "tls" : "tcp";
    uint16_t port = ty_cluster_port(cluster, gateway ? gateway : "gateway-1", port_name);
    return ty_raw_wrap(ty_raw_open(port, NULL), transport);
}

ty_raw *ty_raw_connect(ty_cluster *cluster, const char *gateway)
{
    return ty_raw_hello(ty_raw_open_over(cluster, gateway, ty_listing_transport()));
}

ty_raw *ty_raw_hello(ty_raw *raw)
{
    raw->opcodes = ty_json_at(TY_EXPECT_OK(ty_raw_call(raw, "session.Hello", "{'version': 1}")), "opcodes");
    return raw;
}

ty_raw *ty_raw_guest(ty_raw *raw)
{
    json_t *session = TY_EXPECT_OK(ty_raw_call(raw, "account.Guest", "{}"));
    raw->user = ty_json_number(session, "user");
    raw->token = ty_json_text(session, "token");
    return raw;
}

ty_raw *ty_raw_enter(ty_raw *raw, const char *role_name)
{
    raw->role = ty_json_number(TY_EXPECT_OK(ty_raw_call(raw, "role.Create", "{'name': '%s'}", role_name)), "role");
    TY_EXPECT_OK(ty_raw_call(raw, "role.Enter", "{'role': '%" PRIu64 "'}", raw->role));
    return raw;
}

ty_raw *ty_raw_join(ty_cluster *cluster, const char *role_name)
{
    return ty_raw_enter(ty_raw_guest(ty_raw_connect(cluster, NULL)), role_name);
}

uint16_t ty_raw_opcode(const ty_raw *raw, const char *name)
{
    if (strcmp(name, "session.Hello") == 0)
        return SESSION__OP__HELLO;
    json_t *opcode = json_object_get(raw->opcodes, name);
    ck_assert_msg(opcode, "the gateway does not list %s", name);
    return (uint16_t)json_integer_value(opcode);
}

/* Writing */

static uint32_t queue(ty_raw *raw, const char *name, const char *body)
{
    ty_message request = {.opcode = ty_raw_opcode(raw, name),
                          .flags = TY_FLAG_NUMBERED | TY_FLAG_JSON,
                          .number = ++raw->number,
                          .size_bytes = (uint32_t)strlen(body),
                          .body = (const uint8_t *)body};
    ty_frame_write(&raw->out, &request, 0);
    return request.number;
}

uint32_t ty_raw_queue(ty_raw *raw, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *body = ty_json_format_va(format, arguments);
    va_end(arguments);
    return queue(raw, name, body);
}

static bool is_ready(const ty_raw *raw, short events)
{
    return poll(&(struct pollfd){raw->fd, events}, 1, 1) > 0;
}

void ty_raw_flush(ty_raw *raw)
{
    ty_layers_encode_take(&raw->layers, &raw->out, &raw->wire);
    while (ty_buf_size(&raw->wire)) {
        TY_AWAIT(is_ready(raw, POLLOUT));
        ssize_t sent = send(raw->fd, ty_buf_bytes(&raw->wire), ty_buf_size(&raw->wire), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0 || errno != EAGAIN)
            ty_buf_consume(&raw->wire, sent >= 0 ? (size_t)sent : ty_buf_size(&raw->wire));
    }
}

/* Reading */

bool ty_raw_receive(ty_raw *raw)
{
    ty_raw_flush(raw);
    if (raw->end.status != TY_OK)
        return false;
    TY_AWAIT_MSG(is_ready(raw, POLLIN), "nothing came, and the connection stayed open");
    uint8_t chunk[READ_BYTES];
    ssize_t size = recv(raw->fd, chunk, sizeof chunk, 0);
    if (size > 0)
        ty_layers_decode(&raw->layers, chunk, (size_t)size, &raw->in, &raw->wire, &raw->end);
    return size > 0;
}

static void follow_stream(ty_raw *raw)
{
    raw->received += (raw->message.flags & TY_FLAG_COUNTED) != 0;
    if (raw->message.opcode == SESSION__OP__OPENED) {
        raw->stream = ty_json_number(ty_raw_answer(raw).body, "stream");
        raw->received = 0;
    }
}

bool ty_raw_read(ty_raw *raw)
{
    ty_raw_flush(raw);
    raw->frame_flags = 0;
    for (;;) {
        ty_buf_consume(&raw->in, raw->used_bytes);
        const uint8_t *frame = ty_buf_bytes(&raw->in);
        ty_frame_input input = {frame, ty_buf_size(&raw->in), MESSAGE_BYTES};
        ty_error error;
        ty_frame_result result = ty_frame_read(&raw->reader, &input, &raw->message, &error);
        if (result == TY_FRAME_BROKEN)
            ck_abort_msg("the server sent a broken frame: %s", error.message);
        raw->used_bytes = ty_buf_size(&raw->in) - input.size_bytes;
        if (raw->used_bytes)
            raw->frame_flags |= (uint16_t)(frame[FLAGS_AT] << 8 | frame[FLAGS_AT + 1]);
        if (result == TY_FRAME_MESSAGE) {
            follow_stream(raw);
            return true;
        }
        if (result == TY_FRAME_INCOMPLETE && !ty_raw_receive(raw))
            return false;
    }
}

static ty_status status_named(const char *name)
{
    const ProtobufCEnumValue *code = protobuf_c_enum_descriptor_get_value_by_name(&session__code__descriptor, name);
    ck_assert_msg(code, "\"%s\" is not a status", name);
    return (ty_status)code->value;
}

ty_answer ty_raw_answer(const ty_raw *raw)
{
    const ty_message *message = &raw->message;
    ty_answer answer = {.name = ty_test_format("opcode %u", message->opcode), .text = "", .sender = message->sender};
    if (message->flags & TY_FLAG_JSON)
        answer.body = ty_json_parse(message->body, message->size_bytes);
    if (!(message->flags & TY_FLAG_ERROR))
        return answer;
    if (message->flags & TY_FLAG_JSON) {
        answer.status = status_named(ty_json_text(answer.body, "code"));
        answer.text = ty_json_text(answer.body, "message");
        return answer;
    }
    Session__Error *error = session__error__unpack(NULL, message->size_bytes, message->body);
    ck_assert_ptr_nonnull(error);
    answer.status = (ty_status)error->code;
    answer.text = ty_test_format("%s", error->message);
    session__error__free_unpacked(error, NULL);
    return answer;
}

ty_answer ty_raw_reply(ty_raw *raw, uint32_t number)
{
    do
        ck_assert_msg(ty_raw_read(raw), "the connection ended before the reply to request %u", number);
    while (!(raw->message.flags & TY_FLAG_NUMBERED) || raw->message.number != number);
    return ty_raw_answer(raw);
}

ty_answer ty_raw_push(ty_raw *raw, const char *name)
{
    uint16_t opcode = ty_raw_opcode(raw, name);
    do
        ck_assert_msg(ty_raw_read(raw), "the connection ended before %s", name);
    while ((raw->message.flags & TY_FLAG_NUMBERED) || raw->message.opcode != opcode);
    return ty_raw_answer(raw);
}

ty_answer ty_raw_call(ty_raw *raw, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *body = ty_json_format_va(format, arguments);
    va_end(arguments);
    ty_answer answer = ty_raw_reply(raw, queue(raw, name, body));
    answer.name = name;
    return answer;
}

ty_answer ty_raw_resume(ty_raw *raw, const ty_raw *from)
{
    raw->token = from->token;
    raw->user = from->user;
    raw->role = from->role;
    raw->stream = from->stream;
    raw->received = from->received;
    raw->number = TY_MAX(raw->number, from->number);
    return ty_raw_call(raw, "session.Resume", "{'token': '%s', 'stream': '%" PRIu64 "', 'received': %u}", raw->token,
                       raw->stream, raw->received);
}

static const char *kick_reason(const ty_raw *raw)
{
    if (raw->message.flags & TY_FLAG_JSON)
        return ty_json_text(ty_raw_answer(raw).body, "reason");
    Session__Kicked *kicked = session__kicked__unpack(NULL, raw->message.size_bytes, raw->message.body);
    ck_assert_ptr_nonnull(kicked);
    int reason = (int)kicked->reason;
    session__kicked__free_unpacked(kicked, NULL);
    return protobuf_c_enum_descriptor_get_value(&session__kicked__reason__descriptor, reason)->name;
}

const char *ty_raw_await_end(ty_raw *raw)
{
    const char *reason = "";
    while (ty_raw_read(raw))
        reason = raw->message.opcode == SESSION__OP__KICKED ? kick_reason(raw) : "";
    return reason;
}
