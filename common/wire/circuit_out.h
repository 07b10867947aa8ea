/* The sending half of a circuit: what goes into the next packet, what has been lost, and how much may be on its way.
 * Loss is found and the window moved much as in QUIC (RFC 9002): a packet is never sent twice, its bytes are. */
#ifndef TY_WIRE_CIRCUIT_OUT_H
#define TY_WIRE_CIRCUIT_OUT_H

#include "base/buf.h"
#include "wire/circuit_data.h"

typedef struct ty_circuit_out {
    ty_buf stream;                      /* from `acked` on */
    ty_buf volatiles;                   /* not yet sent, each behind its place in the stream */
    ty_buf segments;                    /* the stream from `acked` to `sent`, as it was first cut up */
    ty_buf flights;                     /* packets whose fate is open, by id */
    uint64_t acked, sent, limit, fence; /* offsets in the stream */
    uint64_t first_segment;             /* how many have been acknowledged and forgotten */
    unsigned lost_segments;

    uint64_t next_id;
    uint64_t acked_ids;   /* above the highest id that was acknowledged */
    uint64_t recovery_id; /* the window has already shrunk for losses below it */
    uint64_t asked_ms;    /* when the latest packet left that asks for an ack */
    uint32_t round_trip_us, deviation_us, latest_trip_us;
    uint32_t window_bytes, threshold_bytes, flying_bytes;
    uint32_t since_loss, repeat_credit_bytes;
    unsigned timeouts; /* in a row */
    bool measured, probing;
} ty_circuit_out;

void ty_circuit_out_init(ty_circuit_out *out);
void ty_circuit_out_release(ty_circuit_out *out);

/* Forgets what it knew of the path. */
void ty_circuit_out_restart(ty_circuit_out *out);

/* Queues bytes of the stream. If volatile messages are used, each call must end with a whole message. */
void ty_circuit_out_write(ty_circuit_out *out, const uint8_t *bytes, size_t size_bytes);

/* Queues a message of 1 to TY_CIRCUIT_ROOM_BYTES that is sent once. It may overtake the stream back to the fence. */
void ty_circuit_out_write_volatile(ty_circuit_out *out, const uint8_t *bytes, size_t size_bytes);

/* No later volatile message overtakes what has been written so far. */
void ty_circuit_out_fence(ty_circuit_out *out);

/* What is queued and has not left once yet. */
size_t ty_circuit_out_backlog_bytes(const ty_circuit_out *out);

/* Whether the peer has the whole stream, and nothing waits. */
bool ty_circuit_out_is_done(const ty_circuit_out *out);

/* False if they name a packet that was never sent. Only the peer's newest packet may move the limit. */
bool ty_circuit_out_take_acks(ty_circuit_out *out, const ty_circuit_acks *acks, bool is_newest, uint64_t now_ms);

/* Fills all of `data` but the acks, if anything may be sent now; the packet must then leave under `next_id`. `data`
 * points into the stream, and into `scratch`, which has TY_CIRCUIT_ROOM_BYTES. */
bool ty_circuit_out_next(ty_circuit_out *out, uint64_t now_ms, ty_circuit_data *data, uint8_t *scratch);

/* When time alone will give ty_circuit_out_next something to do, or TY_CIRCUIT_NEVER. */
uint64_t ty_circuit_out_due_ms(const ty_circuit_out *out);

#endif
