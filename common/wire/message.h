/* A whole message, apart from how it travels. */
#ifndef TY_WIRE_MESSAGE_H
#define TY_WIRE_MESSAGE_H

#include <stddef.h>
#include <stdint.h>

enum {
    TY_PROTOCOL_VERSION = 1,
    TY_FIRST_MODULE_OPCODE = 16, /* those below are the gateway's */
    TY_FIRST_GAME_OPCODE = 256,
    TY_REQUEST_WINDOW = 256, /* a client sends number n only once all up to n - 256 are answered */
};

enum {
    TY_FLAG_ZERO_CODED = 0x0001,
    TY_FLAG_LZ4 = 0x0002,
    TY_FLAG_COMPRESSION = 0x0003,
    TY_FLAG_TLS = 0x0004,
    TY_FLAG_SEALED = 0x0008,
    TY_FLAG_ENCRYPTION = 0x000C,
    TY_FLAG_CHECKSUM = 0x0010,
    TY_FLAG_NUMBERED = 0x0020,
    TY_FLAG_ERROR = 0x0040,
    TY_FLAG_COUNTED = 0x0080,
    TY_FLAG_MORE = 0x0100,
    TY_FLAG_JSON = 0x0200,
    TY_FLAGS_KNOWN = 0x03FF,
};

typedef struct ty_message {
    uint16_t opcode, flags;
    uint32_t sender;
    uint32_t number; /* with TY_FLAG_NUMBERED, else 0 */
    uint32_t size_bytes;
    const uint8_t *body; /* borrowed; may be NULL when empty */
} ty_message;

#endif
