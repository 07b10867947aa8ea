/* A short cut past protobuf-c for flat messages: proto3 with only single numbers, strings and bytes set, as most
 * requests, replies and ledger entries are. It takes one pass where protobuf-c and the screen take three or four. Each
 * function gives protobuf-c's result or declines, and so never has to say what is wrong with its input. */
#ifndef TY_WIRE_FLAT_H
#define TY_WIRE_FLAT_H

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

/* The bytes written, or SIZE_MAX if the message is not flat or may need more than `room_bytes`. */
size_t ty_flat_pack(const ProtobufCMessage *message, uint8_t *out, size_t room_bytes);

/* NULL unless the bytes are a flat message that ty_screen_message would pass. */
void *ty_flat_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes, ty_arena *arena);

#endif
