/* Two ends of a circuit, and a seeded path between them. */
#include "base/memory.h"
#include "tests/suite.h"
#include "wire/circuit.h"
#include "wire/endian.h"

#include <sodium.h>

enum {
    CLIENT,
    GATEWAY,
    MAX_IN_AIR = 4096,
    NOTE_BYTES = 9, /* a test's message: its kind, its serial, its size, and then bytes that follow from the serial */
    NOTES = 600,
};

typedef struct weather {
    unsigned loss_percent, twin_percent, delay_ms, jitter_ms;
} weather;

typedef struct datagram {
    uint64_t arrives_ms;
    int to;
    size_t size_bytes;
    uint8_t bytes[TY_DATAGRAM_BYTES];
} datagram;

typedef struct path {
    ty_circuit ends[2];
    weather weather;
    unsigned seed;
    uint64_t now_ms;
    datagram *air[MAX_IN_AIR];
    size_t in_air;
    size_t sent[2], sent_bytes[2], resent[2], results[TY_CIRCUIT_NO_ROOM + 1];
} path;

static const ty_ticket ticket = {.circuit = 0x01020304, .expires_ms = 5000, .client_key = {1}, .gateway_key = {2}};
static const uint8_t secret[TY_SEAL_KEY_BYTES] = {3}, nonce[TY_TICKET_NONCE_BYTES] = {4};
static const uint8_t proof[TY_CIRCUIT_PROOF_BYTES] = {5}, filler[TY_CIRCUIT_WINDOW_BYTES];

static unsigned roll(path *way, unsigned sides)
{
    return sides ? (unsigned)rand_r(&way->seed) % sides : 0;
}

static void post(path *way, int from, const uint8_t *bytes, size_t size_bytes)
{
    way->sent[from]++;
    way->sent_bytes[from] += size_bytes;
    if (size_bytes > TY_DATAGRAM_BYTES || way->in_air + 2 > MAX_IN_AIR)
        ck_abort_msg("a datagram of %zu bytes, with %zu in the air", size_bytes, way->in_air);
    for (int copies = 1 + (roll(way, 100) < way->weather.twin_percent); copies; copies--) {
        if (roll(way, 100) < way->weather.loss_percent)
            continue;
        datagram *sent = way->air[way->in_air++] = TY_NEW(datagram);
        *sent = (datagram){way->now_ms + way->weather.delay_ms + roll(way, way->weather.jitter_ms), !from, size_bytes};
        memcpy(sent->bytes, bytes, size_bytes);
    }
}

static void arrive(path *way, datagram *came)
{
    ty_circuit *end = &way->ends[came->to];
    ty_circuit_marks marks;
    ty_circuit_result result = came->bytes[0] == TY_PACKET_REQUEST
                                   ? TY_CIRCUIT_EARLY
                                   : ty_circuit_receive(end, came->bytes, came->size_bytes, way->now_ms, &marks);
    way->results[result]++;
    end->open |= result == TY_CIRCUIT_RESPONSE;
    if (came->to == GATEWAY && !end->open)
        post(way, GATEWAY, came->bytes, ty_circuit_challenge(end, proof, came->bytes));
    free(came);
}

static void flush(path *way, int from)
{
    uint8_t bytes[TY_DATAGRAM_BYTES];
    ty_circuit_marks marks;
    for (size_t size; (size = ty_circuit_send(&way->ends[from], way->now_ms, bytes, &marks));) {
        way->resent[from] += !!(marks.type & TY_PACKET_RESENT);
        post(way, from, bytes, size);
    }
    if (ty_circuit_deadline_ms(&way->ends[from]) <= way->now_ms)
        ck_abort_msg("a deadline that has passed would make a loop spin");
}

/* One millisecond. */
static void step(path *way)
{
    flush(way, CLIENT);
    flush(way, GATEWAY);
    way->now_ms++;
    size_t kept = 0;
    for (size_t i = 0; i < way->in_air; i++) {
        if (way->air[i]->arrives_ms <= way->now_ms)
            arrive(way, way->air[i]);
        else
            way->air[kept++] = way->air[i];
    }
    way->in_air = kept;
}

static void run(path *way, unsigned duration_ms)
{
    while (duration_ms--)
        step(way);
}

static path *open_path(weather outside, unsigned seed)
{
    ck_assert_int_ge(sodium_init(), 0);
    path *way = TY_NEW(path);
    *way = (path){.weather = outside, .seed = seed, .now_ms = 1000};
    uint8_t sealed[TY_TICKET_BYTES];
    ty_ticket_seal(&ticket, secret, nonce, sealed);
    ty_circuit_init(&way->ends[CLIENT], &ticket, sealed);
    ty_circuit_init(&way->ends[GATEWAY], &ticket, NULL);
    while (!way->ends[GATEWAY].open && way->now_ms < 100000)
        step(way);
    ck_assert(way->ends[GATEWAY].open);
    return way;
}

static void close_path(path *way)
{
    while (way->in_air)
        free(way->air[--way->in_air]);
    ty_circuit_release(&way->ends[CLIENT]);
    ty_circuit_release(&way->ends[GATEWAY]);
    free(way);
}

/* Messages. */

typedef enum note_kind {
    RELIABLE,
    FENCE,
    VOLATILE,
} note_kind;

typedef struct ledger {
    uint8_t kinds[NOTES];
    uint32_t written;
    uint32_t next_reliable, next_volatile; /* nothing of that kind below may still come */
    unsigned volatiles, overtakers;
    ty_buf input;
} ledger;

static void write_note(ty_circuit *end, ledger *book, note_kind kind, uint32_t size_bytes)
{
    uint8_t *note = ty_heap_zeroed(1, size_bytes);
    note[0] = book->kinds[book->written] = kind;
    ty_be32_write(note + 1, book->written);
    ty_be32_write(note + 5, size_bytes);
    for (uint32_t i = NOTE_BYTES; i < size_bytes; i++)
        note[i] = book->written + i / 7;
    book->written++;
    (kind == VOLATILE ? ty_circuit_out_write_volatile : ty_circuit_out_write)(&end->out, note, size_bytes);
    if (kind == FENCE)
        ty_circuit_out_fence(&end->out);
    free(note);
}

static void check_note(ledger *book, const uint8_t *note, uint32_t size_bytes)
{
    uint32_t serial = ty_be32_read(note + 1);
    bool right = serial < book->written && note[0] == book->kinds[serial] && serial >= book->next_reliable;
    for (uint32_t i = NOTE_BYTES; i < size_bytes; i++)
        right &= note[i] == (uint8_t)(serial + i / 7);
    bool overtakes = false;
    for (uint32_t before = book->next_reliable; right && before < serial; before++) {
        overtakes |= book->kinds[before] != VOLATILE;
        right &= book->kinds[before] != FENCE;
    }
    right &= note[0] == VOLATILE ? serial >= book->next_volatile : !overtakes;
    if (!right)
        ck_abort_msg("message %u is damaged or out of turn", serial);
    *(note[0] == VOLATILE ? &book->next_volatile : &book->next_reliable) = serial + 1;
    book->volatiles += note[0] == VOLATILE;
    book->overtakers += overtakes;
}

static void read_notes(ty_circuit *end, ledger *book)
{
    ty_buf *input = &book->input;
    ty_buf_append(input, ty_buf_bytes(&end->in.bytes), ty_buf_size(&end->in.bytes));
    ty_buf_release(&end->in.bytes);
    while (ty_buf_size(input) >= NOTE_BYTES && ty_buf_size(input) >= ty_be32_read(ty_buf_bytes(input) + 5)) {
        uint32_t size_bytes = ty_be32_read(ty_buf_bytes(input) + 5);
        check_note(book, ty_buf_bytes(input), size_bytes);
        ty_buf_consume(input, size_bytes);
    }
    if (!ty_buf_size(input))
        ty_buf_release(input);
}

static void write_any_note(path *way, int from, ledger *book)
{
    unsigned dice = roll(way, 100);
    if (from == GATEWAY && dice < 40 && book->written < NOTES - 1)
        write_note(&way->ends[from], book, VOLATILE, NOTE_BYTES + roll(way, dice ? 80 : 1100));
    else
        write_note(&way->ends[from], book, dice % 10 ? RELIABLE : FENCE,
                   NOTE_BYTES + roll(way, roll(way, 150) ? (dice < 95 ? 100 : 3000) : 90000));
}

/* Both ends write NOTES messages, and now and then stop reading. Returns the gateway's ledger. */
static ledger converse(path *way)
{
    ledger books[2] = {0};
    uint64_t deaf_until_ms[2] = {0}, end_ms = way->now_ms + 900000;
    while (way->now_ms < end_ms && (books[CLIENT].next_reliable < NOTES || books[GATEWAY].next_reliable < NOTES)) {
        for (int from = CLIENT; from <= GATEWAY; from++) {
            if (books[from].written < NOTES && !roll(way, 12))
                write_any_note(way, from, &books[from]);
            if (way->weather.loss_percent && !roll(way, 5000))
                deaf_until_ms[from] = way->now_ms + roll(way, 3000);
            if (way->now_ms >= deaf_until_ms[from])
                read_notes(&way->ends[!from], &books[from]);
        }
        step(way);
    }
    ck_assert_uint_eq(books[CLIENT].next_reliable, NOTES);
    ck_assert_uint_eq(books[GATEWAY].next_reliable, NOTES);
    ck_assert_uint_eq(way->results[TY_CIRCUIT_MALFORMED] + way->results[TY_CIRCUIT_FORGED], 0);
    return books[GATEWAY];
}

START_TEST(the_stream_arrives_whole_and_in_order_whatever_the_path_does)
{
    size_t overtakers = 0, duplicates = 0, resent = 0;
    for (unsigned seed = 1; seed <= 16; seed++) {
        weather outside = {1 + seed * 7 % 30, seed * 3 % 20, seed * 37 % 120, seed % 3 ? seed * 11 % 90 : 0};
        path *way = open_path(outside, seed);
        overtakers += converse(way).overtakers;
        duplicates += way->results[TY_CIRCUIT_DUPLICATE];
        resent += way->resent[GATEWAY];
        close_path(way);
    }
    ck_assert(overtakers && duplicates && resent);
}

START_TEST(a_clean_path_loses_no_volatile_message_and_resends_nothing)
{
    path *way = open_path((weather){.delay_ms = 30}, 1);
    ledger book = converse(way);
    unsigned volatiles = 0;
    for (size_t i = 0; i < NOTES; i++)
        volatiles += book.kinds[i] == VOLATILE;
    ck_assert_uint_eq(book.volatiles, volatiles);
    ck_assert_uint_eq(book.overtakers + way->resent[CLIENT] + way->resent[GATEWAY], 0);
    run(way, 200);
    const ty_circuit_out *idle = &way->ends[GATEWAY].out;
    ck_assert(!idle->stream.block && !idle->segments.block && !idle->flights.block && !idle->volatiles.block);
    close_path(way);
}

START_TEST(ids_and_offsets_wrap)
{
    static const uint64_t starts[] = {1 << 16, 1 << 24, (uint64_t)1 << 32};
    for (size_t i = 0; i < TY_COUNT(starts); i++) {
        path *way = open_path((weather){0}, 1 + i);
        for (int from = CLIENT; from <= GATEWAY; from++) {
            ty_circuit_out *out = &way->ends[from].out;
            ty_circuit_in *in = &way->ends[!from].in;
            out->next_id = in->next_id = starts[i] - 100;
            out->acked = out->sent = in->delivered = starts[i] - 8192;
            out->limit = in->limit = out->sent + TY_CIRCUIT_WINDOW_BYTES;
        }
        way->weather = (weather){10, 10, 20, 40};
        converse(way);
        ck_assert(way->ends[CLIENT].in.next_id > starts[i] && way->ends[CLIENT].in.delivered > starts[i]);
        close_path(way);
    }
}

static datagram next_datagram(path *way, int from, ty_circuit_marks *marks)
{
    datagram next = {0};
    next.size_bytes = ty_circuit_send(&way->ends[from], way->now_ms, next.bytes, marks);
    return next;
}

static ty_circuit_result hand(path *way, int to, datagram copy)
{
    ty_circuit_marks marks;
    return ty_circuit_receive(&way->ends[to], copy.bytes, copy.size_bytes, way->now_ms, &marks);
}

START_TEST(a_duplicate_is_dropped_and_acknowledged_again)
{
    path *way = open_path((weather){0}, 1);
    ty_circuit_marks marks;
    ty_circuit_out_write(&way->ends[CLIENT].out, filler, 10);
    datagram twin = next_datagram(way, CLIENT, &marks);
    for (int time = 0; time < 2; time++) {
        ck_assert_int_eq(hand(way, GATEWAY, twin), time ? TY_CIRCUIT_DUPLICATE : TY_CIRCUIT_TAKEN);
        way->now_ms = ty_circuit_deadline_ms(&way->ends[GATEWAY]);
        datagram ack = next_datagram(way, GATEWAY, &marks);
        ck_assert_uint_eq(marks.type, TY_PACKET_DATA);
        ck_assert_uint_eq(ty_circuit_deadline_ms(&way->ends[GATEWAY]), TY_CIRCUIT_NEVER);
        if (time)
            hand(way, CLIENT, ack);
    }
    ck_assert_uint_eq(ty_buf_size(&way->ends[GATEWAY].in.bytes), 10);
    ck_assert(ty_circuit_out_is_done(&way->ends[CLIENT].out));
    close_path(way);
}

START_TEST(a_resend_is_marked_and_timed_from_the_round_trip)
{
    for (unsigned delay_ms = 10; delay_ms <= 250; delay_ms *= 5) {
        path *way = open_path((weather){.delay_ms = delay_ms}, 1);
        ty_circuit *client = &way->ends[CLIENT];
        for (int i = 0; i < 20; i++, run(way, 600))
            ty_circuit_out_write(&client->out, filler, 10);
        ty_circuit_marks lost, again;
        ty_circuit_out_write(&client->out, filler, 10);
        next_datagram(way, CLIENT, &lost);
        uint64_t wait_ms = ty_circuit_deadline_ms(client) - way->now_ms;
        ck_assert_uint_ge(wait_ms, 2 * delay_ms + TY_CIRCUIT_ACK_DELAY_MS);
        ck_assert_uint_le(wait_ms, 2 * delay_ms + TY_CIRCUIT_ACK_DELAY_MS + 10);
        way->now_ms += wait_ms;
        next_datagram(way, CLIENT, &again);
        ck_assert(again.type == (lost.type | TY_PACKET_RESENT) && again.type != lost.type && again.id > lost.id);
        close_path(way);
    }
}

START_TEST(the_window_grows_with_acks_and_a_dead_path_gets_a_trickle)
{
    path *way = open_path((weather){.delay_ms = 50}, 1);
    for (int i = 0; i < 32; i++)
        ty_circuit_out_write(&way->ends[GATEWAY].out, filler, sizeof filler);
    size_t before = way->sent[GATEWAY];
    run(way, 90);
    ck_assert_uint_eq(way->sent[GATEWAY] - before, 10);
    for (int i = 0; i < 1000; i++, step(way))
        ty_buf_release(&way->ends[CLIENT].in.bytes);
    ck_assert_uint_gt(way->ends[CLIENT].in.delivered, 6 * sizeof filler);
    way->weather.loss_percent = 100;
    run(way, 1000);
    before = way->sent[GATEWAY];
    run(way, 10000);
    ck_assert_uint_le(way->sent[GATEWAY] - before, 11);
    ck_assert_uint_eq(way->ends[GATEWAY].out.window_bytes, 4 * TY_DATAGRAM_BYTES);
    way->weather.loss_percent = 0;
    for (int i = 0; i < 20000 && !ty_circuit_out_is_done(&way->ends[GATEWAY].out); i++, step(way))
        ty_buf_release(&way->ends[CLIENT].in.bytes);
    ck_assert_uint_eq(way->ends[CLIENT].in.delivered, 32 * sizeof filler);
    close_path(way);
}

START_TEST(a_small_message_rides_again_only_while_the_path_loses_packets)
{
    path *way = open_path((weather){.delay_ms = 50}, 1);
    ty_circuit *client = &way->ends[CLIENT];
    ty_circuit_marks marks;
    ty_circuit_out_write(&client->out, filler, 50);
    size_t alone_bytes = next_datagram(way, CLIENT, &marks).size_bytes;
    ty_circuit_out_write(&client->out, filler, 50);
    hand(way, GATEWAY, next_datagram(way, CLIENT, &marks));
    ck_assert_uint_eq(ty_buf_size(&way->ends[GATEWAY].in.bytes), 100);
    for (int i = 0; i < 300; i++, run(way, 30))
        ty_circuit_out_write(&client->out, filler, 50);
    ty_circuit_out_write(&client->out, filler, 50);
    ck_assert_uint_le(next_datagram(way, CLIENT, &marks).size_bytes, alone_bytes + 1);
    ck_assert_uint_eq(way->resent[CLIENT], 0);
    close_path(way);
}

START_TEST(no_changed_cut_or_reflected_datagram_is_taken)
{
    path *way = open_path((weather){0}, 1);
    ty_circuit_marks marks;
    ty_circuit_out_write(&way->ends[CLIENT].out, filler, 10);
    datagram real = next_datagram(way, CLIENT, &marks);
    for (size_t bit = 0; bit < 8 * real.size_bytes; bit++) {
        datagram changed = real, cut = real;
        changed.bytes[bit / 8] ^= 1 << bit % 8;
        cut.size_bytes = bit / 8;
        ty_circuit_result result = hand(way, GATEWAY, changed);
        ck_assert(result == TY_CIRCUIT_FORGED || result == TY_CIRCUIT_MALFORMED);
        ck_assert_int_eq(hand(way, GATEWAY, cut), cut.size_bytes < 23 ? TY_CIRCUIT_SHORT : TY_CIRCUIT_FORGED);
    }
    ck_assert_int_eq(hand(way, CLIENT, real), TY_CIRCUIT_FORGED);
    ck_assert_int_eq(hand(way, GATEWAY, real), TY_CIRCUIT_TAKEN);
    close_path(way);
}

START_TEST(a_ticket_opens_only_for_its_gateway_and_its_circuit)
{
    uint8_t sealed[TY_TICKET_BYTES], request[TY_DATAGRAM_BYTES];
    ty_ticket read;
    ty_ticket_seal(&ticket, secret, nonce, sealed);
    ty_ticket_write_request(ticket.circuit, sealed, request);
    ck_assert(ty_ticket_read_request(request, secret, &read));
    ck_assert(read.circuit == ticket.circuit && read.expires_ms == ticket.expires_ms);
    ck_assert_mem_eq(read.client_key, ticket.client_key, TY_SEAL_KEY_BYTES);
    ck_assert_mem_eq(read.gateway_key, ticket.gateway_key, TY_SEAL_KEY_BYTES);
    ck_assert(!ty_ticket_read_request(request, ticket.client_key, &read));
    for (size_t i = TY_SEAL_CIRCUIT_AT; i < 5 + TY_TICKET_BYTES; request[i++] ^= 1) {
        request[i] ^= 1;
        ck_assert(!ty_ticket_read_request(request, secret, &read));
    }
}

/* It has the key. Most of what it sends is nearly right, so that it gets past the parser. */
static datagram make_up(path *way, int from)
{
    const ty_circuit *victim = &way->ends[!from];
    const ty_seal *seal = &way->ends[from].sending;
    datagram made = {0};
    uint8_t *body = made.bytes + ty_seal_header_bytes(seal);
    ty_circuit_data data = {
        .flags = roll(way, 16) << 4 | TY_PACKET_RELIABLE,
        .offset = victim->in.delivered + roll(way, roll(way, 50) ? 70000 : 3) - 1,
        .stream = filler,
        .stream_bytes = roll(way, 1000),
        .volatiles = filler,
        .volatile_bytes = roll(way, 100),
        .slack_bytes = roll(way, 65536),
        .acks = {victim->out.next_id - roll(way, 40), roll(way, 256), roll(way, 256), roll(way, 33)}};
    for (size_t i = 0; i < data.acks.count; i++)
        data.acks.earlier[i] = roll(way, 256);
    ty_packet packet = {.type = roll(way, 20) ? TY_PACKET_DATA | data.flags : roll(way, 256),
                        .id = victim->in.next_id + roll(way, 300) - TY_MIN(victim->in.next_id, 200),
                        .size_bytes = ty_circuit_data_write(&data, body)};
    if (!roll(way, 10))
        packet.size_bytes = roll(way, 12);
    if (!roll(way, 10))
        body[roll(way, 8)] = roll(way, 256);
    made.size_bytes = ty_seal_close(seal, &packet, made.bytes);
    return made;
}

START_TEST(a_peer_that_sends_anything_costs_bounded_memory)
{
    for (int from = CLIENT; from <= GATEWAY; from++) {
        path *way = open_path((weather){0}, 7);
        ty_circuit *victim = &way->ends[!from];
        way->weather.loss_percent = 100;
        bool bounded = true;
        for (int turn = 0; turn < 30000; turn++, way->now_ms += roll(way, 5)) {
            way->results[hand(way, !from, make_up(way, from))]++;
            if (ty_circuit_out_backlog_bytes(&victim->out) < 2000)
                ty_circuit_out_write(&victim->out, filler, 1 + roll(way, turn % 2000 < 1000 ? 4 : 3000));
            if (turn % 5000 == 0)
                ty_buf_release(&victim->in.bytes);
            flush(way, !from);
            bounded &= victim->in.piece_count <= TY_CIRCUIT_MAX_PIECES &&
                       ty_buf_size(&victim->in.bytes) <= 2 * TY_CIRCUIT_WINDOW_BYTES + TY_DATAGRAM_BYTES &&
                       ty_buf_size(&victim->out.segments) + ty_buf_size(&victim->out.flights) <= 16384 &&
                       ty_buf_size(&victim->out.stream) <= 256 * TY_DATAGRAM_BYTES;
        }
        ck_assert(bounded);
        ck_assert(way->results[TY_CIRCUIT_TAKEN] > 1000 && way->results[TY_CIRCUIT_NO_ROOM] > 1000 &&
                  way->results[TY_CIRCUIT_MALFORMED] > 1000 && way->results[TY_CIRCUIT_DUPLICATE] > 100);
        close_path(way);
    }
}

TY_SUITE("circuit", &the_stream_arrives_whole_and_in_order_whatever_the_path_does,
         &a_clean_path_loses_no_volatile_message_and_resends_nothing, &ids_and_offsets_wrap,
         &a_duplicate_is_dropped_and_acknowledged_again, &a_resend_is_marked_and_timed_from_the_round_trip,
         &the_window_grows_with_acks_and_a_dead_path_gets_a_trickle,
         &a_small_message_rides_again_only_while_the_path_loses_packets, &no_changed_cut_or_reflected_datagram_is_taken,
         &a_ticket_opens_only_for_its_gateway_and_its_circuit, &a_peer_that_sends_anything_costs_bounded_memory);
