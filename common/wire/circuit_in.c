#include "wire/circuit_in.h"

#include "base/memory.h"

enum {
    PROMPT_ACK_BYTES = 2 * TY_CIRCUIT_ROOM_BYTES, /* so much means a transfer, whose pace the acks set */
    PROMPT_LIMIT_BYTES = TY_CIRCUIT_WINDOW_BYTES / 4,
    SPARE_ACKS = 4, /* ids that are named once more than needed, as acks get lost too */
};

typedef struct ty_circuit_piece {
    struct ty_circuit_piece *next; /* by offset */
    uint64_t offset;
    size_t size_bytes;
    bool cut;
    uint8_t bytes[];
} piece;

void ty_circuit_in_init(ty_circuit_in *in)
{
    *in = (ty_circuit_in){
        .limit = TY_CIRCUIT_WINDOW_BYTES, .lowest_ids = {UINT64_MAX, UINT64_MAX}, .ack_ms = TY_CIRCUIT_NEVER};
}

static void drop_first_piece(ty_circuit_in *in)
{
    piece *first = in->pieces;
    in->pieces = first->next;
    in->piece_count--;
    free(first);
}

void ty_circuit_in_release(ty_circuit_in *in)
{
    while (in->pieces)
        drop_first_piece(in);
    ty_buf_release(&in->bytes);
}

/* Packets. */

static uint64_t bit_of(uint64_t id)
{
    return (uint64_t)1 << id % 64;
}

static size_t word_of(uint64_t id)
{
    return id % TY_CIRCUIT_HISTORY / 64;
}

bool ty_circuit_in_has_seen(const ty_circuit_in *in, uint64_t id)
{
    return id < in->next_id && (in->next_id - id > TY_CIRCUIT_HISTORY || in->seen[word_of(id)] & bit_of(id));
}

void ty_circuit_in_see(ty_circuit_in *in, uint64_t id, uint64_t now_ms)
{
    if (id >= in->next_id) {
        for (uint64_t missed = id - TY_MIN(id - in->next_id, TY_CIRCUIT_HISTORY); missed < id; missed++)
            in->seen[word_of(missed)] &= ~bit_of(missed);
        in->next_id = id + 1;
        in->newest_ms = now_ms;
    }
    in->seen[word_of(id)] |= bit_of(id);
}

void ty_circuit_in_owe(ty_circuit_in *in, uint64_t id, uint64_t now_ms)
{
    in->lowest_ids[0] = TY_MIN(in->lowest_ids[0], id);
    in->ack_ms = TY_MIN(in->ack_ms, now_ms + TY_CIRCUIT_ACK_DELAY_MS);
}

/* The stream. */

static void deliver(ty_circuit_in *in, uint64_t offset, const uint8_t *bytes, size_t size_bytes, bool cut)
{
    uint64_t end = offset + size_bytes;
    if (end <= in->delivered)
        return;
    ty_buf_append(&in->bytes, bytes + (in->delivered - offset), end - in->delivered);
    in->delivered = end;
    in->cut = cut;
}

static bool keep(ty_circuit_in *in, const ty_circuit_data *data)
{
    piece **place = &in->pieces;
    for (; *place && (*place)->offset <= data->offset; place = &(*place)->next)
        if ((*place)->offset + (*place)->size_bytes >= data->offset + data->stream_bytes)
            return true;
    if (in->piece_count == TY_CIRCUIT_MAX_PIECES)
        return false;
    piece *kept = ty_heap_resize(NULL, 1, sizeof *kept + data->stream_bytes);
    *kept = (piece){*place, data->offset, data->stream_bytes, data->flags & TY_PACKET_CUT};
    memcpy(kept->bytes, data->stream, data->stream_bytes);
    *place = kept;
    in->piece_count++;
    return true;
}

bool ty_circuit_in_take(ty_circuit_in *in, ty_circuit_data *data, uint64_t now_ms)
{
    data->offset = ty_seal_widen((uint32_t)data->offset, TY_CIRCUIT_OFFSET_BITS, in->delivered);
    if (data->offset + data->stream_bytes > in->limit)
        return false;
    bool has_gap = data->offset > in->delivered;
    if (has_gap && data->stream_bytes && !keep(in, data))
        return false;
    in->unacked_bytes += data->stream_bytes + data->volatile_bytes;
    /* A sender that waits for a resend, or has just made one, learns how things stand at once. */
    if (has_gap || data->flags & TY_PACKET_RESENT || in->unacked_bytes >= PROMPT_ACK_BYTES)
        in->ack_ms = now_ms;
    if (!has_gap)
        deliver(in, data->offset, data->stream, data->stream_bytes, data->flags & TY_PACKET_CUT);
    for (; in->pieces && in->pieces->offset <= in->delivered; drop_first_piece(in))
        deliver(in, in->pieces->offset, in->pieces->bytes, in->pieces->size_bytes, in->pieces->cut);
    return true;
}

/* A volatile message is never handed over after one that was sent later: that may have changed what it means. */
void ty_circuit_in_take_volatile(ty_circuit_in *in, const ty_circuit_data *data, uint64_t id)
{
    uint64_t place = data->offset + data->stream_bytes;
    if (id < in->next_volatile_id || in->delivered > place || place - in->delivered > data->slack_bytes || in->cut ||
        ty_buf_size(&in->bytes) >= TY_CIRCUIT_WINDOW_BYTES)
        return;
    in->next_volatile_id = id + 1;
    ty_buf_append(&in->bytes, data->volatiles, data->volatile_bytes);
}

/* Acks. */

static uint64_t possible_limit(const ty_circuit_in *in)
{
    uint64_t limit = in->delivered + TY_CIRCUIT_WINDOW_BYTES - TY_MIN(ty_buf_size(&in->bytes), TY_CIRCUIT_WINDOW_BYTES);
    return TY_MAX(in->limit, limit - limit % TY_CIRCUIT_LIMIT_UNIT);
}

uint64_t ty_circuit_in_due_ms(const ty_circuit_in *in)
{
    return possible_limit(in) - in->limit >= PROMPT_LIMIT_BYTES ? 0 : in->ack_ms;
}

ty_circuit_acks ty_circuit_in_acknowledge(ty_circuit_in *in, uint64_t now_ms)
{
    uint64_t newest = in->next_id - 1, lowest = TY_MIN(newest, TY_MIN(in->lowest_ids[0], in->lowest_ids[1]));
    uint64_t most = TY_MIN(newest, TY_CIRCUIT_HISTORY - 1), wanted = TY_MIN(newest - lowest + SPARE_ACKS, most);
    in->limit = possible_limit(in);
    ty_circuit_acks acks = {.newest = (uint16_t)newest,
                            .delay_ms = (uint8_t)TY_MIN(now_ms - in->newest_ms, TY_CIRCUIT_UNKNOWN_DELAY),
                            .limit = (uint8_t)(in->limit / TY_CIRCUIT_LIMIT_UNIT),
                            .count = (uint8_t)((wanted + 7) / 8)};
    for (unsigned n = 0; n < acks.count * 8U && n < most; n++)
        if (ty_circuit_in_has_seen(in, newest - 1 - n))
            acks.earlier[n / 8] |= (uint8_t)(1U << n % 8);
    in->lowest_ids[1] = in->lowest_ids[0];
    in->lowest_ids[0] = UINT64_MAX;
    in->ack_ms = TY_CIRCUIT_NEVER;
    in->unacked_bytes = 0;
    return acks;
}
