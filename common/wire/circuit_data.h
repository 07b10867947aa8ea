/* The body of a DATA packet: a piece of the stream, volatile messages, and acknowledgements. */
#ifndef TY_WIRE_CIRCUIT_DATA_H
#define TY_WIRE_CIRCUIT_DATA_H

#include "wire/circuit_seal.h"

enum {
    TY_CIRCUIT_WINDOW_BYTES = 64 << 10, /* of the stream, beyond what its reader has taken */
    TY_CIRCUIT_LIMIT_UNIT = 1024,
    TY_CIRCUIT_HISTORY = 256, /* packets that a receiver remembers, and that one ack can name */
    TY_CIRCUIT_ACK_DELAY_MS = 40,
    TY_CIRCUIT_UNKNOWN_DELAY = 255,
    TY_CIRCUIT_OFFSET_BITS = 24,
    /* For the stream and volatile messages together, whatever else the datagram holds: a piece always fits again. */
    TY_CIRCUIT_ROOM_BYTES =
        TY_DATAGRAM_BYTES - TY_SEAL_MAX_HEADER_BYTES - TY_SEAL_TAG_BYTES - 12 - TY_CIRCUIT_HISTORY / 8,
};

#define TY_CIRCUIT_NEVER UINT64_MAX

typedef struct ty_circuit_acks {
    uint16_t newest;  /* the end of the highest id received */
    uint8_t delay_ms; /* since that came */
    uint8_t limit;    /* the peer may send the stream up to here: in TY_CIRCUIT_LIMIT_UNIT, modulo 256 */
    uint8_t count;    /* of the bytes in `earlier` */
    uint8_t earlier[TY_CIRCUIT_HISTORY / 8]; /* bit n, counted from the lowest of the first byte: id newest - 1 - n */
} ty_circuit_acks;

typedef struct ty_circuit_data {
    uint8_t flags;   /* TY_PACKET_RELIABLE and the like */
    uint64_t offset; /* of `stream`. Only TY_CIRCUIT_OFFSET_BITS travel */
    const uint8_t *stream, *volatiles;
    size_t stream_bytes, volatile_bytes;
    uint16_t slack_bytes; /* the volatile messages follow `stream`, and may overtake this much of what precedes them */
    ty_circuit_acks acks;
} ty_circuit_data;

/* Returns the body's size. */
size_t ty_circuit_data_write(const ty_circuit_data *data, uint8_t *body);

/* False if it is malformed. `data` points into the packet. */
bool ty_circuit_data_read(const ty_packet *packet, ty_circuit_data *data);

/* Whether the packet is to be acknowledged. One that has only acks is not. */
static inline bool ty_circuit_data_asks(const ty_circuit_data *data)
{
    return data->flags & (TY_PACKET_RELIABLE | TY_PACKET_VOLATILE);
}

#endif
