/* Both ends of a circuit, and between them a network that the input runs. It may also speak for either end, with that
 * end's keys. Until it has, each stream must arrive whole and in order, whatever was lost. */
#include "tests/fuzz/fuzz.h"

#include "wire/circuit.h"

/* A step is one byte: its kind, and in the lowest bit the end that it concerns. */
typedef enum step {
    WRITE,          /* a size follows, in one byte */
    WRITE_VOLATILE, /* the same */
    WAIT,           /* a time follows, in one byte */
    SEND,           /* one byte follows, with a bit for each datagram that is lost */
    SEND_AGAIN,     /* one byte follows: how old a datagram */
    READ,
    GARBAGE, /* a piece follows, which is a datagram */
    FORGE,   /* a type, an id beyond the next in one signed byte, and a piece, which is the body */
    STEPS,
} step;

enum {
    KEPT_DATAGRAMS = 16,
    STREAM_LETTERS = 251,
    VOLATILE_LETTER = 255,
    MOST_WRITTEN_BYTES = 2 * TY_CIRCUIT_WINDOW_BYTES,
};

typedef struct end {
    ty_circuit circuit;
    struct end *peer;
    uint64_t written_bytes, read_bytes, sent;
    fuzz_input kept[KEPT_DATAGRAMS];
} end;

static const uint8_t secret[TY_SEAL_KEY_BYTES] = {1}, proof[TY_CIRCUIT_PROOF_BYTES] = {2};
static const ty_ticket ticket = {.circuit = 3, .client_key = {4}, .gateway_key = {5}};
static uint64_t now_ms;
static bool forged;

static bool is_gateway(const end *which)
{
    return !which->circuit.sending.to_gateway;
}

/* With what gateway-svc/udp.c does around a circuit. */
static ty_circuit_result deliver(end *to, fuzz_input sent)
{
    size_t size_bytes = sent.size_bytes;
    uint8_t *datagram = (uint8_t *)fuzz_take(&sent, size_bytes).bytes;
    if (is_gateway(to) && size_bytes == TY_DATAGRAM_BYTES && datagram[0] == TY_PACKET_REQUEST) {
        ty_ticket read;
        if (!ty_ticket_read_request(datagram, secret, &read))
            return TY_CIRCUIT_FORGED;
        TY_ASSERT(read.circuit == ticket.circuit && memcmp(read.client_key, ticket.client_key, TY_SEAL_KEY_BYTES) == 0);
        return deliver(to->peer, (fuzz_input){datagram, ty_circuit_challenge(&to->circuit, proof, datagram)});
    }
    ty_circuit_result result = ty_circuit_receive(&to->circuit, datagram, size_bytes, now_ms, &(ty_circuit_marks){0});
    to->circuit.open |= result == TY_CIRCUIT_RESPONSE;
    TY_ASSERT(ty_buf_size(&to->circuit.in.bytes) <= 2 * TY_CIRCUIT_WINDOW_BYTES + TY_DATAGRAM_BYTES);
    return result;
}

static void send_all(end *from, unsigned losses)
{
    uint8_t datagram[TY_DATAGRAM_BYTES];
    for (size_t size, count = 0; (size = ty_circuit_send(&from->circuit, now_ms, datagram, &(ty_circuit_marks){0}));) {
        TY_ASSERT(count < 1000);
        fuzz_input sent = from->kept[from->sent++ % KEPT_DATAGRAMS] = fuzz_take(&(fuzz_input){datagram, size}, size);
        if (losses >> count++ % 8 & 1)
            continue;
        ty_circuit_result result = deliver(from->peer, sent);
        TY_ASSERT(forged || result == TY_CIRCUIT_TAKEN || result == TY_CIRCUIT_RESPONSE || result == TY_CIRCUIT_EARLY ||
                  result == TY_CIRCUIT_NO_ROOM);
    }
    TY_ASSERT(ty_circuit_deadline_ms(&from->circuit) > now_ms); /* or its owner would spin */
}

static void write_stream(end *from, size_t size_bytes)
{
    uint8_t *bytes = ty_arena_alloc(&fuzz_memory, size_bytes);
    for (size_t i = 0; i < size_bytes; i++)
        bytes[i] = (uint8_t)(from->written_bytes++ % STREAM_LETTERS);
    ty_circuit_out_write(&from->circuit.out, bytes, size_bytes);
}

static void write_volatile(end *from, unsigned size)
{
    uint8_t bytes[TY_CIRCUIT_ROOM_BYTES];
    if (size % 2)
        ty_circuit_out_fence(&from->circuit.out);
    ty_circuit_out_write_volatile(&from->circuit.out, memset(bytes, VOLATILE_LETTER, sizeof bytes),
                                  TY_MIN(1 + 5 * size, sizeof bytes));
}

static void read_stream(end *at)
{
    fuzz_input arrived = fuzz_keep(&at->circuit.in.bytes);
    for (size_t i = 0; i < arrived.size_bytes && !forged; i++)
        TY_ASSERT(arrived.bytes[i] == VOLATILE_LETTER || arrived.bytes[i] == at->read_bytes++ % STREAM_LETTERS);
}

static void forge(end *from, fuzz_input *input)
{
    uint8_t datagram[TY_DATAGRAM_BYTES], written[TY_DATAGRAM_BYTES];
    ty_packet packet = {.type = (uint8_t)fuzz_number(input, 1),
                        .body = datagram + ty_seal_header_bytes(&from->circuit.sending)};
    packet.id = from->peer->circuit.in.next_id + (uint64_t)(int8_t)fuzz_number(input, 1);
    fuzz_input body = fuzz_piece(input);
    packet.size_bytes = TY_MIN(body.size_bytes, (size_t)(datagram + sizeof datagram - packet.body) - TY_SEAL_TAG_BYTES);
    memcpy(packet.body, body.bytes, packet.size_bytes);
    body = fuzz_take(&body, packet.size_bytes);
    ty_circuit_data data;
    if (ty_circuit_data_read(&(ty_packet){packet.type, 0, (uint8_t *)body.bytes, body.size_bytes}, &data))
        TY_ASSERT(fuzz_same((fuzz_input){written, ty_circuit_data_write(&data, written)}, body));
    read_stream(from->peer);
    forged = true;
    deliver(from->peer, (fuzz_input){datagram, ty_seal_close(&from->circuit.sending, &packet, datagram)});
}

static void take_step(end *at, step kind, fuzz_input *input)
{
    unsigned number = kind < READ ? fuzz_number(input, 1) : 0;
    if (kind == WRITE && at->written_bytes < MOST_WRITTEN_BYTES)
        write_stream(at, 1 + number * number / 2);
    else if (kind == WRITE_VOLATILE && is_gateway(at))
        write_volatile(at, number);
    else if (kind == WAIT)
        now_ms += number * number / 16;
    else if (kind == SEND)
        send_all(at, number);
    else if (kind == SEND_AGAIN && at->kept[(at->sent - 1 - number) % KEPT_DATAGRAMS].bytes)
        deliver(at->peer, at->kept[(at->sent - 1 - number) % KEPT_DATAGRAMS]);
    else if (kind == READ)
        read_stream(at);
    else if (kind == GARBAGE)
        TY_ASSERT(deliver(at, fuzz_piece(input)) > TY_CIRCUIT_CLOSED);
    else if (kind == FORGE)
        forge(at, input);
}

static void run_datagrams(fuzz_input input)
{
    end ends[] = {{.peer = &ends[1]}, {.peer = &ends[0]}};
    uint8_t sealed[TY_TICKET_BYTES];
    ty_ticket_seal(&ticket, secret, (uint8_t[TY_TICKET_NONCE_BYTES]){0}, sealed);
    ty_circuit_init(&ends[0].circuit, &ticket, sealed);
    ty_circuit_init(&ends[1].circuit, &ticket, NULL);
    now_ms = 1;
    forged = false;
    send_all(&ends[0], 0);
    TY_ASSERT(ends[0].circuit.open && ends[1].circuit.open);
    while (input.size_bytes) {
        unsigned code = fuzz_number(&input, 1);
        take_step(&ends[code % 2], code / 2 % STEPS, &input);
    }
    for (int round = 0;
         !forged && !(ty_circuit_out_is_done(&ends[0].circuit.out) && ty_circuit_out_is_done(&ends[1].circuit.out));
         round++, now_ms += 100) {
        TY_ASSERT(round < 1000);
        send_all(&ends[round % 2], 0);
        read_stream(&ends[1 - round % 2]);
    }
    for (end *each = ends; each < ends + 2; each++) {
        read_stream(each);
        TY_ASSERT(forged || each->read_bytes == each->peer->written_bytes);
        ty_circuit_release(&each->circuit);
    }
}

static void put_step(step kind, unsigned at, unsigned number)
{
    fuzz_put_number(2 * kind + at, 1);
    if (kind < READ)
        fuzz_put_number(number, 1);
}

static void put_forgery(unsigned at, ty_circuit_data data)
{
    uint8_t body[TY_DATAGRAM_BYTES];
    put_step(FORGE, at, 0);
    fuzz_put_number((TY_PACKET_DATA | data.flags) << 8, 2);
    fuzz_put_piece((fuzz_input){body, ty_circuit_data_write(&data, body)});
}

static void sow_datagrams(void)
{
    for (unsigned at = 0; at < 2; at++) {
        put_step(WRITE, at, 100);
        put_step(WRITE_VOLATILE, at, 2);
        put_step(WRITE, at, 3);
        put_step(SEND, at, 0x05);
        put_step(WAIT, at, 30);
        put_step(SEND, !at, 0);
        put_step(SEND_AGAIN, at, 1);
        put_step(READ, !at, 0);
        put_step(GARBAGE, at, 0);
        fuzz_put_piece(FUZZ_LITERAL("\4 long enough for a header and a tag"));
        fuzz_sow();
        const uint8_t *bytes = (const uint8_t *)"abc";
        put_step(WRITE, !at, 100);
        put_step(SEND, !at, 0xFF);
        put_forgery(at, (ty_circuit_data){.acks = {.newest = 4, .limit = 65, .count = 1, .earlier = {5}}});
        put_forgery(at, (ty_circuit_data){TY_PACKET_RELIABLE | TY_PACKET_CUT, 3, bytes, .stream_bytes = 3});
        put_forgery(at, (ty_circuit_data){TY_PACKET_RELIABLE | at * TY_PACKET_VOLATILE, 0, bytes, bytes, 3, at});
        put_step(SEND, !at, 0);
        fuzz_sow();
    }
}

FUZZ_TARGET(datagrams);
