/* Frames: how messages travel between a client and a gateway. */
#ifndef TY_WIRE_FRAME_H
#define TY_WIRE_FRAME_H

#include "base/buf.h"
#include "base/error.h"
#include "wire/message.h"

#include <stdbool.h>

/* Joins the frames of one direction of one connection. Zeroed, it is ready. Between messages it holds no memory, once
 * ty_frame_reader_settle has been called. */
typedef struct ty_frame_reader {
    ty_buf body; /* of a message that was split or compressed */
    uint32_t number;
    uint16_t opcode, flags;
    bool joining;
    uint32_t compressed_bytes; /* of the latest message that was compressed */
} ty_frame_reader;

typedef enum ty_frame_result {
    TY_FRAME_MESSAGE,    /* one frame was used, and it ended a message */
    TY_FRAME_PART,       /* one frame was used, and its message goes on */
    TY_FRAME_INCOMPLETE, /* nothing was used: call again with more bytes behind these */
    TY_FRAME_BROKEN,     /* `error` says why: TY_RESOURCE_EXHAUSTED past the limit, else TY_INVALID_ARGUMENT */
} ty_frame_result;

typedef struct ty_frame_input {
    const uint8_t *bytes; /* both move past the frame that was used */
    size_t size_bytes;
    size_t limit_bytes; /* of a body, once joined and decompressed. A header that promises more is refused at once */
} ty_frame_input;

/* Reads at most one frame. The message is joined, verified and decompressed, and its flags have no MORE, CHECKSUM or
 * compression left. Its body points into the input or the reader, until the next call with that reader. */
ty_frame_result ty_frame_read(ty_frame_reader *reader, ty_frame_input *input, ty_message *message, ty_error *error);

/* Gives back the memory of the last message, and keeps that of a half-joined one. */
void ty_frame_reader_settle(ty_frame_reader *reader);
void ty_frame_reader_release(ty_frame_reader *reader);

/* Appends `message` as one frame or more. `compressions` holds TY_FLAG_ZERO_CODED and TY_FLAG_LZ4 as far as the peer
 * accepts them; one is used only where it saves bytes. With TY_FLAG_CHECKSUM in the message each frame gets one. */
void ty_frame_write(ty_buf *out, const ty_message *message, unsigned compressions);

/* How a message travels, for a log. */
typedef struct ty_frame_shape {
    unsigned flags;    /* with the compression, CHECKSUM, and MORE if it takes several frames */
    size_t body_bytes; /* once compressed */
} ty_frame_shape;

/* Of the message that has just been read, with `frame` as its last; and of one that ty_frame_write would write. */
ty_frame_shape ty_frame_shape_read(const ty_frame_reader *reader, const ty_message *message, const uint8_t *frame);
ty_frame_shape ty_frame_shape_written(const ty_message *message, unsigned compressions);

#endif
