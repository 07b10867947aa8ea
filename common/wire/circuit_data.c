/* with RELIABLE or VOLATILE   | offset: 3 |
 * with VOLATILE               | size of the stream's bytes: 2 | slack: 2 |
 * with RELIABLE               | bytes of the stream |
 * with VOLATILE               | whole messages |
 * always, read from the end   | earlier: count | newest: 2 | delay: 1 | limit: 1 | count: 1 | */
#include "wire/circuit_data.h"

#include "wire/endian.h"

#include <string.h>

enum {
    OFFSET_BYTES = TY_CIRCUIT_OFFSET_BITS / 8,
    VOLATILE_HEADER_BYTES = 4,
    ACK_BYTES = 5,
};

static uint8_t *append(uint8_t *at, const uint8_t *bytes, size_t size_bytes)
{
    if (size_bytes)
        memcpy(at, bytes, size_bytes);
    return at + size_bytes;
}

size_t ty_circuit_data_write(const ty_circuit_data *data, uint8_t *body)
{
    uint8_t *at = body;
    if (ty_circuit_data_asks(data)) {
        at[0] = (uint8_t)(data->offset >> 16);
        ty_be16_write(at + 1, (uint16_t)data->offset);
        at += OFFSET_BYTES;
    }
    if (data->flags & TY_PACKET_VOLATILE) {
        ty_be16_write(at, (uint16_t)data->stream_bytes);
        ty_be16_write(at + 2, data->slack_bytes);
        at += VOLATILE_HEADER_BYTES;
    }
    at = append(at, data->stream, data->stream_bytes);
    at = append(at, data->volatiles, data->volatile_bytes);
    at = append(at, data->acks.earlier, data->acks.count);
    ty_be16_write(at, data->acks.newest);
    at[2] = data->acks.delay_ms;
    at[3] = data->acks.limit;
    at[4] = data->acks.count;
    return (size_t)(at + ACK_BYTES - body);
}

bool ty_circuit_data_read(const ty_packet *packet, ty_circuit_data *data)
{
    if (packet->size_bytes < ACK_BYTES)
        return false;
    const uint8_t *at = packet->body, *end = at + packet->size_bytes - ACK_BYTES;
    *data = (ty_circuit_data){.flags = packet->type & (uint8_t)~TY_PACKET_KIND,
                              .acks = {ty_be16_read(end), end[2], end[3], end[4]}};
    if (data->acks.count > sizeof data->acks.earlier || data->acks.count > end - at)
        return false;
    end -= data->acks.count;
    memcpy(data->acks.earlier, end, data->acks.count);
    if (!ty_circuit_data_asks(data))
        return at == end && !data->flags;

    bool has_volatiles = data->flags & TY_PACKET_VOLATILE;
    ptrdiff_t header_bytes = OFFSET_BYTES + (has_volatiles ? VOLATILE_HEADER_BYTES : 0);
    if (end - at < header_bytes)
        return false;
    data->offset = (uint32_t)at[0] << 16 | ty_be16_read(at + 1);
    data->stream = at + header_bytes;
    data->stream_bytes = (size_t)(end - data->stream);
    if (!has_volatiles)
        return true;
    size_t both_bytes = data->stream_bytes;
    data->stream_bytes = ty_be16_read(at + OFFSET_BYTES);
    data->slack_bytes = ty_be16_read(at + OFFSET_BYTES + 2);
    if (data->stream_bytes >= both_bytes || (data->stream_bytes && !(data->flags & TY_PACKET_RELIABLE)))
        return false;
    data->volatiles = data->stream + data->stream_bytes;
    data->volatile_bytes = both_bytes - data->stream_bytes;
    return true;
}
