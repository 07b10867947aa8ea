/* The C client, against a gateway that the input plays. Here is the client's whole operating system, in place of
 * client/system.c, and its connections get no TLS, which is OpenSSL's to parse. */
#include "tests/fuzz/fuzz.h"

#include "account.pb-c.h"
#include "client/system.h"
#include "session.pb-c.h"
#include "wire/circuit.h"
#include "wire/frame.h"
#include "wire/text.h"
#include "wire/tls.h"
#include "wire/websocket.h"

#include <openssl/ssl.h>
#include <tyr/client.h>

/* An input is a byte of options, and steps. Each is one byte, and the client is polled after it. */
typedef enum step {
    MESSAGE,  /* an opcode, flags, a number and a piece follow, which go in whatever the transport needs */
    BYTES,    /* a piece follows, which goes on the TCP stream as it is */
    DATAGRAM, /* a type and a piece follow, which are sealed */
    REQUEST,  /* one byte follows: which the game makes */
    WAIT,     /* one byte follows: how many seconds. Whole ones, so that the client's jitter changes nothing */
    HANG_UP,
    STEPS,
} step;

enum {
    TCP,
    WS,
    UDP,
    TRANSPORTS,
    GIVE_UP_MS = 1000000,
    MOST_REQUESTS = 512,
};

static struct {
    uint64_t now_ms;
    unsigned transport, sockets;
    bool is_down, hung_up, on_udp;
    ty_buf stream;
    fuzz_input datagram;
    uint64_t next_id, offset; /* of the circuit */
    unsigned requests, replies;
    bool answered[MOST_REQUESTS], ended;
} game;

/* The system. */

uint64_t ty_client_system_clock_us(void)
{
    return game.now_ms * 1000;
}

void ty_client_system_add_roots(SSL_CTX *trust)
{
    (void)trust;
}

ty_client_address *ty_client_socket_resolve(const char *host, const char *port, size_t *count, ty_error *error)
{
    (void)host, (void)port, (void)error;
    *count = 1;
    return TY_NEW(ty_client_address);
}

bool ty_client_address_change(ty_client_address *address, const char *host, uint16_t port)
{
    (void)address, (void)port;
    return !*host;
}

ty_status ty_client_socket_open(const ty_client_address *address, intptr_t *handle, ty_error *error)
{
    (void)address;
    if (game.is_down)
        return ty_fail(error, TY_UNAVAILABLE, "refused");
    ty_buf_release(&game.stream);
    game.hung_up = game.on_udp = false;
    *handle = ++game.sockets;
    return TY_OK;
}

ty_status ty_client_socket_open_udp(const ty_client_address *peer, intptr_t *handle, ty_error *error)
{
    TY_TRY(ty_client_socket_open(peer, handle, error));
    game.on_udp = true;
    game.next_id = game.offset = 0;
    return TY_OK;
}

void ty_client_socket_close(intptr_t handle)
{
    TY_ASSERT(handle != TY_CLIENT_NO_SOCKET && game.sockets--);
}

ty_status ty_client_socket_read(intptr_t handle, uint8_t *bytes, size_t *size_bytes, ty_error *error)
{
    (void)handle;
    *size_bytes = TY_MIN(ty_buf_size(&game.stream), TY_CLIENT_READ_BYTES);
    if (!*size_bytes)
        return game.hung_up ? ty_fail(error, TY_UNAVAILABLE, "closed") : TY_OK;
    memcpy(bytes, ty_buf_bytes(&game.stream), *size_bytes);
    ty_buf_consume(&game.stream, *size_bytes);
    return TY_OK;
}

/* Whatever it is told, it says only whole frames. */
ty_status ty_client_socket_write(intptr_t handle, ty_buf *output, ty_error *error)
{
    (void)handle;
    ty_frame_input said = {ty_buf_bytes(output), ty_buf_size(output), 1 << 20};
    for (ty_frame_reader reader = {0}; game.transport != WS && said.size_bytes;)
        TY_ASSERT(ty_frame_read(&reader, &said, &(ty_message){0}, error) == TY_FRAME_MESSAGE);
    ty_buf_truncate(output, 0);
    return TY_OK;
}

ty_status ty_client_socket_receive(intptr_t handle, uint8_t *datagram, size_t *size_bytes, ty_error *error)
{
    (void)handle;
    *size_bytes = TY_MIN(*size_bytes, game.datagram.size_bytes);
    if (*size_bytes)
        memcpy(datagram, game.datagram.bytes, *size_bytes);
    game.datagram.size_bytes = 0;
    return game.hung_up ? ty_fail(error, TY_UNAVAILABLE, "nobody listens") : TY_OK;
}

ty_status ty_client_socket_send(intptr_t handle, const ty_client_address *peer, const uint8_t *datagram,
                                size_t size_bytes, ty_error *error)
{
    (void)handle, (void)peer, (void)datagram, (void)error;
    TY_ASSERT(size_bytes <= TY_DATAGRAM_BYTES);
    return TY_OK;
}

void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms)
{
    (void)handle, (void)write, (void)timeout_ms;
}

/* TLS. */

SSL_CTX *ty_tls_client_context(const char *ca_path, ty_error *error)
{
    (void)ca_path, (void)error;
    return SSL_CTX_new(TLS_client_method());
}

ty_tls *ty_tls_connect(SSL_CTX *context, const char *host, ty_buf *out)
{
    (void)context, (void)host, (void)out;
    return NULL;
}

/* The gateway. Its key is all zeros. */

static void send_datagram(uint8_t type, fuzz_input body)
{
    ty_seal seal = {0};
    uint8_t *datagram = ty_arena_alloc(&fuzz_memory, TY_SEAL_MAX_HEADER_BYTES + body.size_bytes + TY_SEAL_TAG_BYTES);
    memcpy(datagram + ty_seal_header_bytes(&seal), body.bytes, body.size_bytes);
    ty_packet packet = {type, game.next_id++, .size_bytes = body.size_bytes};
    game.datagram = (fuzz_input){datagram, ty_seal_close(&seal, &packet, datagram)};
}

static void send_message(fuzz_input *input)
{
    ty_message message = {.opcode = (uint16_t)fuzz_number(input, 2)};
    message.flags = (uint16_t)fuzz_number(input, 2) & TY_FLAGS_KNOWN;
    message.number = (uint32_t)(int8_t)fuzz_number(input, 1);
    fuzz_input body = fuzz_piece(input);
    message.body = body.bytes;
    message.size_bytes = (uint32_t)body.size_bytes;
    ty_buf written = {0};
    ty_frame_write(&written, &message, 0);
    fuzz_input frame = fuzz_keep(&written);
    if (game.on_udp) {
        ty_circuit_data data = {TY_PACKET_RELIABLE, game.offset, frame.bytes, .stream_bytes = frame.size_bytes};
        uint8_t *packet = ty_arena_alloc(&fuzz_memory, frame.size_bytes + TY_DATAGRAM_BYTES);
        game.offset += frame.size_bytes;
        send_datagram(TY_PACKET_DATA | data.flags, (fuzz_input){packet, ty_circuit_data_write(&data, packet)});
    } else if (game.transport == WS) {
        ty_websocket *websocket = ty_websocket_create(false);
        ty_websocket_encode(websocket, frame.bytes, frame.size_bytes, &game.stream);
        ty_websocket_destroy(websocket);
    } else {
        ty_buf_append(&game.stream, frame.bytes, frame.size_bytes);
    }
}

/* The game. */

static void request(ty_client *client, unsigned which)
{
    static const char *const names[] = {"account.Guest", "echo.Echo", "role.Leave", "session.Hello", "no.Such"};
    ty_client_request asked = {.name = names[which % TY_COUNT(names)], .tag = game.requests};
    if (game.requests < MOST_REQUESTS && ty_client_send(client, &asked) == TY_OK)
        game.requests++;
}

static void poll_client(ty_client *client)
{
    for (ty_client_event event; ty_client_poll(client, &event);) {
        TY_ASSERT(!game.ended);
        TY_ASSERT(ty_text_is_valid(event.text, strlen(event.text)) && ty_text_is_valid(event.name, strlen(event.name)));
        TY_ASSERT(event.status == TY_OK || !event.size_bytes);
        game.ended = event.kind == TY_CLIENT_ENDED;
        if (event.kind == TY_CLIENT_REPLY) {
            TY_ASSERT(event.tag < game.requests && !game.answered[event.tag]);
            game.answered[event.tag] = true;
            game.replies++;
        }
        fuzz_take(&(fuzz_input){event.body ? event.body : (const uint8_t *)"", event.size_bytes}, event.size_bytes);
    }
}

static void take_step(ty_client *client, step kind, fuzz_input *input)
{
    unsigned number = kind >= DATAGRAM && kind <= WAIT ? fuzz_number(input, 1) : 0;
    fuzz_input piece = kind == BYTES || kind == DATAGRAM ? fuzz_piece(input) : FUZZ_LITERAL("");
    if (kind == MESSAGE)
        send_message(input);
    else if (kind == BYTES)
        ty_buf_append(&game.stream, piece.bytes, piece.size_bytes);
    else if (kind == DATAGRAM)
        send_datagram((uint8_t)number, piece);
    else if (kind == REQUEST)
        request(client, number);
    else if (kind == WAIT)
        game.now_ms += number % 32 * 1000ULL;
    else
        game.hung_up = true;
    poll_client(client);
}

static void run_client(fuzz_input input)
{
    static const char *const gateways[] = {[TCP] = "a:1", [WS] = "ws://a", [UDP] = "udp://a:1"};
    unsigned options = fuzz_number(&input, 1);
    memset(&game, 0, sizeof game);
    game.now_ms = 1000;
    game.transport = options % TRANSPORTS;
    ty_client *client = ty_client_create(&(ty_client_desc){
        .gateways = gateways[game.transport], .json = options & 0x80, .give_up_ms = GIVE_UP_MS, .message_bytes = 1000});
    poll_client(client);
    while (input.size_bytes)
        take_step(client, fuzz_number(&input, 1) % STEPS, &input);
    /* With the cluster gone it gives up, and by then every request has had its one reply. */
    game.is_down = game.hung_up = true;
    for (int i = 0; i < 4; i++, game.now_ms += GIVE_UP_MS)
        poll_client(client);
    TY_ASSERT(game.ended && game.replies == game.requests);
    ty_client_destroy(client);
    TY_ASSERT(!game.sockets);
    ty_buf_release(&game.stream);
}

enum {
    OWN = 0xFF, /* the number of the library's own requests */
};

static void put_step(step kind, unsigned number)
{
    fuzz_put_number(kind << 8 | number, 2);
}

static void put_message(unsigned opcode, unsigned flags, unsigned number, const ProtobufCMessageDescriptor *type,
                        const char *json)
{
    fuzz_put_number(MESSAGE, 1);
    fuzz_put_number(opcode << 16 | flags | (number ? TY_FLAG_NUMBERED : 0), 4);
    fuzz_put_number(number, 1);
    fuzz_put_piece(fuzz_packed(type, json));
}

#define ZEROS "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" /* 32 of them */

/* Up to the reply to Hello. */
static void put_connection(unsigned transport)
{
    if (transport == WS) {
        ty_buf head = {0};
        ty_buf_printf(
            &head, "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n",
            ty_websocket_accept_key(ty_websocket_make_key().text).text);
        fuzz_put_number(BYTES, 1);
        fuzz_put_piece(fuzz_keep(&head));
    } else if (transport == UDP) {
        put_message(SESSION__OP__TICKET, 0, 1, &session__circuit__descriptor,
                    "{\"clientKey\": \"" ZEROS "\", \"gatewayKey\": \"" ZEROS "\", \"ticket\": \"" ZEROS ZEROS ZEROS
                    "AAAAAAAAAAAAAAAAAAAAA\"}");
        put_step(DATAGRAM, TY_PACKET_CHALLENGE);
        fuzz_put_piece(FUZZ_LITERAL("12345678"));
    }
    put_message(SESSION__OP__HELLO, 0, OWN, &session__welcome__descriptor,
                "{\"opcodes\": {\"account.Guest\": 16, \"role.Leave\": 9, \"echo.Echo\": 256}}");
}

static void sow_client(void)
{
    for (unsigned transport = 0; transport < TRANSPORTS; transport++) {
        fuzz_put_number(transport, 1);
        put_connection(transport);
        put_step(REQUEST, 0);
        put_message(ACCOUNT__OP__GUEST, 0, 1, &account__session__descriptor, "{\"token\": \"secret\"}");
        put_message(SESSION__OP__OPENED, 0, 0, &session__opened__descriptor, "{\"stream\": 7}");
        put_step(REQUEST, 1);
        put_message(300, TY_FLAG_COUNTED, 0, &session__ping__descriptor, "{}");
        put_message(SESSION__OP__HELLO, 0, OWN, &session__welcome__descriptor, "{\"opcodes\": {\"a.B\": 300}}");
        put_message(SESSION__OP__INTERRUPTED, 0, 0, &session__interrupted__descriptor, "{}");
        put_message(SESSION__OP__RESUME, TY_FLAG_ERROR, OWN, &session__error__descriptor, "{\"code\": 14}");
        fuzz_put_number(HANG_UP, 1);
        put_step(WAIT, 1);
        put_connection(transport);
        put_message(SESSION__OP__RESUME, 0, OWN, &session__resumed__descriptor, "{}");
        put_message(256, TY_FLAG_COUNTED, 2, &session__ping__descriptor, "{}");
        put_step(WAIT, 5);
        put_message(SESSION__OP__KICKED, 0, 0, &session__kicked__descriptor, "{\"reason\": 4, \"message\": \"a\"}");
        fuzz_sow();
    }
}

FUZZ_TARGET(client);
