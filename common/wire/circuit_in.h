/* The receiving half of a circuit: which packets have come, the stream put back in order, and the acks that are owed.
 */
#ifndef TY_WIRE_CIRCUIT_IN_H
#define TY_WIRE_CIRCUIT_IN_H

#include "base/buf.h"
#include "wire/circuit_data.h"

enum {
    TY_CIRCUIT_MAX_PIECES = 128, /* that wait behind a gap */
};

typedef struct ty_circuit_in {
    ty_buf bytes; /* in order, for the reader to consume. The peer may send only while it does */
    struct ty_circuit_piece *pieces;
    unsigned piece_count;
    uint64_t delivered, limit; /* offsets in the stream: all before is in order; the peer has been let send up to */
    bool cut;                  /* `delivered` is within a message */

    uint64_t next_id;                       /* above all that have come */
    uint64_t seen[TY_CIRCUIT_HISTORY / 64]; /* a bit for each of the latest ids, at the id modulo the history */
    uint64_t next_volatile_id, newest_ms;
    uint64_t lowest_ids[2]; /* that asked for an ack since the last one, and before that */
    uint64_t ack_ms;
    size_t unacked_bytes;
} ty_circuit_in;

void ty_circuit_in_init(ty_circuit_in *in);
void ty_circuit_in_release(ty_circuit_in *in);

/* The replay window. An id too old to be remembered counts as seen. */
bool ty_circuit_in_has_seen(const ty_circuit_in *in, uint64_t id);
void ty_circuit_in_see(ty_circuit_in *in, uint64_t id, uint64_t now_ms);

/* Has the id named in an ack soon. */
void ty_circuit_in_owe(ty_circuit_in *in, uint64_t id, uint64_t now_ms);

/* Takes the stream's bytes, and widens `data->offset`. False if there is no room for them. */
bool ty_circuit_in_take(ty_circuit_in *in, ty_circuit_data *data, uint64_t now_ms);

/* Then the volatile messages. They are dropped if they are too late or too early, or if nobody reads. */
void ty_circuit_in_take_volatile(ty_circuit_in *in, const ty_circuit_data *data, uint64_t id);

/* When acks must go, if need be by themselves; or TY_CIRCUIT_NEVER. */
uint64_t ty_circuit_in_due_ms(const ty_circuit_in *in);

/* For a packet that leaves now. At least one must have been seen. */
ty_circuit_acks ty_circuit_in_acknowledge(ty_circuit_in *in, uint64_t now_ms);

#endif
