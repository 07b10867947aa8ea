#include "wire/circuit_out.h"

#include "base/error.h"
#include "base/memory.h"

enum {
    MAX_SEGMENTS = 256,
    MAX_FLIGHTS = 192, /* within the history of the peer's acks */
    OVERHEAD_BYTES = TY_DATAGRAM_BYTES - TY_CIRCUIT_ROOM_BYTES,
    MIN_WINDOW_BYTES = 4 * TY_DATAGRAM_BYTES,
    FIRST_WINDOW_BYTES = 10 * TY_DATAGRAM_BYTES,
    MAX_WINDOW_BYTES = 2 * TY_CIRCUIT_WINDOW_BYTES,
    FIRST_ROUND_TRIP_US = 100000,
    MAX_ROUND_TRIP_MS = 10000,
    MIN_MARGIN_US = 5000,
    MAX_BACKOFF_MS = 1000,
    BLOCKED_PROBE_MS = 500,
    REORDERED_PACKETS = 3,
    /* A resend costs a round trip, so on a path that loses packets small segments also ride in the next two. */
    REPEATS = 2,
    SMALL_SEGMENT_BYTES = 256,
    REPEAT_PERCENT = 150, /* of the small segments' own bytes */
    CLEAN_PACKETS = 256,  /* acknowledged in a row, after which nothing is repeated */
};

typedef enum segment_state {
    FLYING,
    LOST,
    ACKED,
} segment_state;

typedef struct segment {
    uint64_t offset;
    uint64_t packet; /* the latest that carried it */
    uint16_t size_bytes;
    uint8_t state, repeats;
    bool cut;
} segment;

/* A packet carries segments that follow each other. */
typedef struct flight {
    uint64_t id, sent_ms, first_segment;
    uint16_t segment_count, size_bytes;
    bool settled;
} flight;

typedef struct volatile_header {
    uint64_t place;
    uint16_t slack_bytes, size_bytes;
} volatile_header;

static size_t segment_count(const ty_circuit_out *out)
{
    return ty_buf_size(&out->segments) / sizeof(segment);
}

static segment *segment_at(const ty_circuit_out *out, size_t index)
{
    return (segment *)(void *)ty_buf_bytes(&out->segments) + index;
}

static size_t flight_count(const ty_circuit_out *out)
{
    return ty_buf_size(&out->flights) / sizeof(flight);
}

static flight *flight_at(const ty_circuit_out *out, size_t index)
{
    return (flight *)(void *)ty_buf_bytes(&out->flights) + index;
}

static uint64_t written(const ty_circuit_out *out)
{
    return out->acked + ty_buf_size(&out->stream);
}

/* An idle circuit holds no memory. */
static void consume(ty_buf *buf, size_t size_bytes)
{
    ty_buf_consume(buf, size_bytes);
    if (!ty_buf_size(buf))
        ty_buf_release(buf);
}

void ty_circuit_out_restart(ty_circuit_out *out)
{
    out->round_trip_us = out->latest_trip_us = FIRST_ROUND_TRIP_US;
    out->deviation_us = FIRST_ROUND_TRIP_US / 2;
    out->measured = false;
    out->window_bytes = FIRST_WINDOW_BYTES;
    out->threshold_bytes = MAX_WINDOW_BYTES;
    out->recovery_id = out->next_id;
    out->since_loss = out->timeouts = 0;
}

void ty_circuit_out_init(ty_circuit_out *out)
{
    *out = (ty_circuit_out){.limit = TY_CIRCUIT_WINDOW_BYTES};
    ty_circuit_out_restart(out);
}

void ty_circuit_out_release(ty_circuit_out *out)
{
    ty_buf_release(&out->stream);
    ty_buf_release(&out->volatiles);
    ty_buf_release(&out->segments);
    ty_buf_release(&out->flights);
}

void ty_circuit_out_write(ty_circuit_out *out, const uint8_t *bytes, size_t size_bytes)
{
    ty_buf_append(&out->stream, bytes, size_bytes);
}

void ty_circuit_out_write_volatile(ty_circuit_out *out, const uint8_t *bytes, size_t size_bytes)
{
    TY_ASSERT(size_bytes && size_bytes <= TY_CIRCUIT_ROOM_BYTES);
    volatile_header header = {written(out), (uint16_t)TY_MIN(written(out) - out->fence, UINT16_MAX),
                              (uint16_t)size_bytes};
    ty_buf_append(&out->volatiles, &header, sizeof header);
    ty_buf_append(&out->volatiles, bytes, size_bytes);
}

void ty_circuit_out_fence(ty_circuit_out *out)
{
    out->fence = written(out);
}

size_t ty_circuit_out_backlog_bytes(const ty_circuit_out *out)
{
    return written(out) - out->sent + ty_buf_size(&out->volatiles);
}

bool ty_circuit_out_is_done(const ty_circuit_out *out)
{
    return !ty_buf_size(&out->stream) && !ty_buf_size(&out->volatiles);
}

/* The fate of packets. */

static void set_state(ty_circuit_out *out, segment *which, segment_state state)
{
    out->lost_segments -= which->state == LOST;
    out->lost_segments += state == LOST;
    which->state = (uint8_t)state;
}

static void settle(ty_circuit_out *out, flight *which, segment_state fate)
{
    which->settled = true;
    out->flying_bytes -= which->size_bytes;
    for (uint64_t n = TY_MAX(which->first_segment, out->first_segment); n < which->first_segment + which->segment_count;
         n++) {
        segment *each = segment_at(out, n - out->first_segment);
        if (fate == ACKED || (each->state == FLYING && each->packet == which->id))
            set_state(out, each, fate);
    }
}

static void on_acked(ty_circuit_out *out, flight *which, bool window_was_used)
{
    settle(out, which, ACKED);
    out->timeouts = 0;
    out->since_loss = TY_MIN(out->since_loss + 1, CLEAN_PACKETS);
    if (which->id < out->recovery_id || !window_was_used)
        return;
    uint32_t growth = which->size_bytes;
    if (out->window_bytes >= out->threshold_bytes)
        growth = growth * TY_DATAGRAM_BYTES / out->window_bytes;
    out->window_bytes = TY_MIN(out->window_bytes + growth, MAX_WINDOW_BYTES);
}

static void on_lost(ty_circuit_out *out, flight *which)
{
    settle(out, which, LOST);
    out->since_loss = 0;
    if (which->id < out->recovery_id)
        return;
    out->recovery_id = out->next_id;
    out->window_bytes = out->threshold_bytes = TY_MAX(out->window_bytes * 7 / 10, MIN_WINDOW_BYTES);
}

static void measure(ty_circuit_out *out, uint64_t elapsed_ms, uint8_t delay_ms)
{
    if (delay_ms == TY_CIRCUIT_UNKNOWN_DELAY)
        return;
    uint32_t trip_us = (uint32_t)TY_MIN(elapsed_ms - TY_MIN(elapsed_ms, delay_ms), MAX_ROUND_TRIP_MS) * 1000;
    uint32_t error_us = TY_MAX(trip_us, out->round_trip_us) - TY_MIN(trip_us, out->round_trip_us);
    out->deviation_us = out->measured ? (3 * out->deviation_us + error_us) / 4 : trip_us / 2;
    out->round_trip_us = out->measured ? (7 * out->round_trip_us + trip_us) / 8 : trip_us;
    out->latest_trip_us = trip_us;
    out->measured = true;
}

/* Of a packet that a later one has overtaken. */
static uint64_t lost_at_ms(const ty_circuit_out *out, const flight *which)
{
    if (which->id + REORDERED_PACKETS < out->acked_ids)
        return 0;
    return which->sent_ms + TY_MAX(out->round_trip_us, out->latest_trip_us) * 9 / 8 / 1000 + 2;
}

/* Finds what is lost, and forgets what is settled: the first flight, if there is one, is then open. */
static void review(ty_circuit_out *out, uint64_t now_ms)
{
    while (flight_count(out)) {
        flight *first = flight_at(out, 0);
        if (!first->settled && (first->id >= out->acked_ids || lost_at_ms(out, first) > now_ms))
            break;
        if (!first->settled)
            on_lost(out, first);
        consume(&out->flights, sizeof(flight));
    }
    while (segment_count(out) && segment_at(out, 0)->state == ACKED) {
        out->acked += segment_at(out, 0)->size_bytes;
        out->first_segment++;
        consume(&out->stream, segment_at(out, 0)->size_bytes);
        consume(&out->segments, sizeof(segment));
    }
}

static bool names(const ty_circuit_acks *acks, uint64_t below_newest)
{
    uint64_t n = below_newest - 1;
    return !below_newest || (n / 8 < acks->count && acks->earlier[n / 8] >> n % 8 & 1);
}

bool ty_circuit_out_take_acks(ty_circuit_out *out, const ty_circuit_acks *acks, bool is_newest, uint64_t now_ms)
{
    uint16_t age = (uint16_t)(out->next_id - 1 - acks->newest);
    if (age >= out->next_id)
        return false;
    uint64_t newest = out->next_id - 1 - age;
    uint64_t more_bytes = (uint64_t)(uint8_t)(acks->limit - out->limit / TY_CIRCUIT_LIMIT_UNIT) * TY_CIRCUIT_LIMIT_UNIT;
    if (is_newest && out->limit + more_bytes <= out->sent + TY_CIRCUIT_WINDOW_BYTES)
        out->limit += more_bytes;
    bool window_was_used = out->flying_bytes >= out->window_bytes / 2;
    for (size_t i = 0; i < flight_count(out) && flight_at(out, i)->id <= newest; i++) {
        flight *each = flight_at(out, i);
        if (each->settled || !names(acks, newest - each->id))
            continue;
        if (each->id == newest)
            measure(out, now_ms - each->sent_ms, acks->delay_ms);
        on_acked(out, each, window_was_used);
    }
    out->acked_ids = TY_MAX(out->acked_ids, newest + 1);
    review(out, now_ms);
    return true;
}

/* Time. */

/* With nothing in flight it still asks while the limit holds it up, as the ack that raised that may have been lost. */
static uint64_t timeout_ms(const ty_circuit_out *out)
{
    if (!flight_count(out))
        return out->sent == out->limit && written(out) > out->sent ? out->asked_ms + BLOCKED_PROBE_MS
                                                                   : TY_CIRCUIT_NEVER;
    uint64_t wait_ms = (out->round_trip_us + TY_MAX(4 * out->deviation_us, MIN_MARGIN_US)) / 1000;
    wait_ms += TY_CIRCUIT_ACK_DELAY_MS;
    return out->asked_ms + TY_MAX(wait_ms, TY_MIN(wait_ms << TY_MIN(out->timeouts, 8), MAX_BACKOFF_MS));
}

uint64_t ty_circuit_out_due_ms(const ty_circuit_out *out)
{
    if (flight_count(out) && flight_at(out, 0)->id < out->acked_ids)
        return TY_MIN(lost_at_ms(out, flight_at(out, 0)), timeout_ms(out));
    return timeout_ms(out);
}

/* Silence is no proof of loss, so only the oldest bytes go again, and their ack tells the fate of the rest. */
static void time_out(ty_circuit_out *out)
{
    out->probing = true;
    if (flight_count(out) && ++out->timeouts > 2)
        out->window_bytes = MIN_WINDOW_BYTES;
    if (segment_count(out))
        set_state(out, segment_at(out, 0), LOST);
}

/* The next packet. Each of these adds segments to `packet`, whose `first_segment` is an index until it leaves. */

static void add_lost(ty_circuit_out *out, flight *packet, ty_circuit_data *data)
{
    size_t index = 0;
    while (segment_at(out, index)->state != LOST)
        index++;
    packet->first_segment = index;
    for (; index < segment_count(out); index++, packet->segment_count++) {
        const segment *each = segment_at(out, index);
        if (each->state != LOST || data->stream_bytes + each->size_bytes > TY_CIRCUIT_ROOM_BYTES)
            break;
        data->stream_bytes += each->size_bytes;
    }
    data->flags |= TY_PACKET_RESENT;
}

static bool peek_volatile(const ty_circuit_out *out, volatile_header *header)
{
    if (ty_buf_size(&out->volatiles))
        memcpy(header, ty_buf_bytes(&out->volatiles), sizeof *header);
    return ty_buf_size(&out->volatiles) > 0;
}

static void add_new(ty_circuit_out *out, flight *packet, ty_circuit_data *data)
{
    volatile_header header;
    uint64_t boundary = peek_volatile(out, &header) ? header.place : written(out);
    uint64_t end = TY_MIN(boundary, TY_MIN(out->limit, out->sent + TY_CIRCUIT_ROOM_BYTES));
    packet->first_segment = segment_count(out);
    if (end == out->sent || segment_count(out) == MAX_SEGMENTS)
        return;
    segment added = {.offset = out->sent, .size_bytes = (uint16_t)(end - out->sent), .cut = end != boundary};
    ty_buf_append(&out->segments, &added, sizeof added);
    out->sent = end;
    packet->segment_count = 1;
    data->stream_bytes = added.size_bytes;
    if (added.size_bytes <= SMALL_SEGMENT_BYTES)
        out->repeat_credit_bytes =
            TY_MIN(out->repeat_credit_bytes + added.size_bytes * (uint32_t)REPEAT_PERCENT / 100, TY_CIRCUIT_ROOM_BYTES);
}

static void add_volatiles(ty_circuit_out *out, ty_circuit_data *data, uint8_t *scratch)
{
    data->volatiles = scratch;
    for (volatile_header header; peek_volatile(out, &header) && header.place == out->sent;) {
        if (data->stream_bytes + data->volatile_bytes + header.size_bytes > TY_CIRCUIT_ROOM_BYTES)
            break;
        memcpy(scratch + data->volatile_bytes, ty_buf_bytes(&out->volatiles) + sizeof header, header.size_bytes);
        consume(&out->volatiles, sizeof header + header.size_bytes);
        data->volatile_bytes += header.size_bytes;
        data->slack_bytes = header.slack_bytes; /* the last one's is the least */
        data->flags |= TY_PACKET_VOLATILE;
    }
}

static void add_repeats(ty_circuit_out *out, flight *packet, ty_circuit_data *data)
{
    for (; out->since_loss < CLEAN_PACKETS && packet->first_segment; packet->first_segment--) {
        segment *before = segment_at(out, packet->first_segment - 1);
        size_t room_bytes = TY_CIRCUIT_ROOM_BYTES - data->stream_bytes - data->volatile_bytes;
        if (before->state == ACKED || before->repeats == REPEATS || before->size_bytes > SMALL_SEGMENT_BYTES ||
            before->size_bytes > TY_MIN(room_bytes, out->repeat_credit_bytes))
            break;
        before->repeats++;
        out->repeat_credit_bytes -= before->size_bytes;
        data->stream_bytes += before->size_bytes;
        packet->segment_count++;
    }
}

static void launch(ty_circuit_out *out, flight *packet, ty_circuit_data *data)
{
    data->offset = packet->segment_count ? segment_at(out, packet->first_segment)->offset : out->sent;
    for (size_t i = 0; i < packet->segment_count; i++) {
        segment *each = segment_at(out, packet->first_segment + i);
        set_state(out, each, FLYING);
        each->packet = packet->id;
        if (each->cut && i + 1 == packet->segment_count)
            data->flags |= TY_PACKET_CUT;
    }
    if (data->stream_bytes)
        data->stream = ty_buf_bytes(&out->stream) + (data->offset - out->acked);
    if (data->stream_bytes || !data->volatile_bytes)
        data->flags |= TY_PACKET_RELIABLE;
    packet->first_segment += out->first_segment;
    packet->size_bytes = (uint16_t)(data->stream_bytes + data->volatile_bytes + OVERHEAD_BYTES);
    ty_buf_append(&out->flights, packet, sizeof *packet);
    out->flying_bytes += packet->size_bytes;
    out->asked_ms = packet->sent_ms;
    out->probing = false;
}

bool ty_circuit_out_next(ty_circuit_out *out, uint64_t now_ms, ty_circuit_data *data, uint8_t *scratch)
{
    review(out, now_ms);
    if (now_ms >= timeout_ms(out))
        time_out(out);
    if (out->probing && flight_count(out) == MAX_FLIGHTS) {
        on_lost(out, flight_at(out, 0));
        review(out, now_ms);
    }
    if (!out->probing && (out->flying_bytes >= out->window_bytes || flight_count(out) == MAX_FLIGHTS))
        return false;
    flight packet = {.id = out->next_id, .sent_ms = now_ms};
    if (out->lost_segments) {
        add_lost(out, &packet, data);
    } else {
        add_new(out, &packet, data);
        add_volatiles(out, data, scratch);
        if (!data->stream_bytes && !data->volatile_bytes && !out->probing)
            return false;
        add_repeats(out, &packet, data);
    }
    launch(out, &packet, data);
    return true;
}
