/* What travels on a link between a gateway and a backend. Integers are little-endian.
 *
 *   0      4       8
 *   | size | count | count × channel (8 bytes each) | packed message     a request from, or a message to, players
 *   | size | 0     | link.Control                                        all else
 *
 * `size` counts what follows the header. A broadcast is one envelope, with all its recipients behind that gateway. */
#ifndef TY_WIRE_ENVELOPE_H
#define TY_WIRE_ENVELOPE_H

#include "base/buf.h"
#include "wire/packed.h"

enum {
    TY_ENVELOPE_HEADER_BYTES = 8,
};

typedef struct ty_envelope {
    size_t size_bytes; /* with its header */
    uint32_t count;
    const uint8_t *channels;
    ty_message message; /* with a count of 0, only its body is set, to the link.Control */
} ty_envelope;

typedef enum ty_envelope_result {
    TY_ENVELOPE_WHOLE,
    TY_ENVELOPE_INCOMPLETE,
    TY_ENVELOPE_BROKEN,
} ty_envelope_result;

static inline ty_envelope_result ty_envelope_read(const uint8_t *bytes, size_t size_bytes, size_t limit_bytes,
                                                  ty_envelope *envelope)
{
    uint32_t header[2];
    if (size_bytes < sizeof header)
        return TY_ENVELOPE_INCOMPLETE;
    memcpy(header, bytes, sizeof header);
    uint32_t size = le32toh(header[0]), count = le32toh(header[1]);
    if (size > limit_bytes || count > size / sizeof(uint64_t))
        return TY_ENVELOPE_BROKEN;
    if (size_bytes - sizeof header < size)
        return TY_ENVELOPE_INCOMPLETE;
    envelope->size_bytes = sizeof header + size;
    envelope->count = count;
    envelope->channels = bytes + sizeof header;
    if (count == 0) {
        envelope->message = (ty_message){.body = envelope->channels, .size_bytes = size};
        return TY_ENVELOPE_WHOLE;
    }
    size_t listed = count * sizeof(uint64_t);
    bool fits = ty_packed_read(envelope->channels + listed, size - listed, &envelope->message) &&
                ty_packed_size(&envelope->message) == size - listed;
    return fits ? TY_ENVELOPE_WHOLE : TY_ENVELOPE_BROKEN;
}

static inline uint64_t ty_envelope_channel(const ty_envelope *envelope, uint32_t index)
{
    uint64_t channel;
    memcpy(&channel, envelope->channels + index * sizeof channel, sizeof channel);
    return le64toh(channel);
}

/* Appends a header, and returns the room for what follows it. */
static inline uint8_t *ty_envelope_start(ty_buf *out, uint32_t count, size_t size_bytes)
{
    uint8_t *header = ty_buf_extend(out, TY_ENVELOPE_HEADER_BYTES + size_bytes);
    ty_le32_pair_write(header, (uint32_t)size_bytes, count);
    return header + TY_ENVELOPE_HEADER_BYTES;
}

static inline void ty_envelope_write(ty_buf *out, const uint64_t *channels, uint32_t count, const ty_message *message)
{
    uint8_t *at = ty_envelope_start(out, count, count * sizeof *channels + ty_packed_size(message));
    for (uint32_t i = 0; i < count; i++, at += sizeof *channels)
        memcpy(at, &(uint64_t){htole64(channels[i])}, sizeof *channels);
    ty_packed_write(at, message);
}

#endif
