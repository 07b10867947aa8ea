/* Bodies: a protobuf message to and from its binary or its proto3 JSON form. */
#ifndef TY_WIRE_BODY_H
#define TY_WIRE_BODY_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "wire/message.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* Refuses a type that was generated without its names, or that holds one. All else here needs them, so a type from
 * outside Tyr goes through this once. */
ty_status ty_body_check_type(const ProtobufCMessageDescriptor *type, ty_error *error);

/* A message with every field at its default. */
void *ty_body_create(const ProtobufCMessageDescriptor *type, ty_arena *arena) __attribute__((returns_nonnull));

/* Decodes a stranger's body, in the encoding that its flags name, into `arena`. Time and memory are linear in its size.
 * NULL with TY_INVALID_ARGUMENT in `error` if it does not decode, nests deeper than `max_nesting`, or has a string with
 * invalid UTF-8 or a NUL. An empty JSON body is `{}`. Unknown fields pass in both encodings, so that a newer client
 * works with an older server. A binary body costs no call to malloc. Also refused: a singular sub-message that comes
 * twice, and a body that takes more of `arena` than 1 MiB and 32 times its size. As anywhere in protobuf-c, an enum may
 * hold any number, an absent sub-message is NULL, and a binary map may repeat a key. */
void *ty_body_decode(const ProtobufCMessageDescriptor *type, const ty_message *message, unsigned max_nesting,
                     ty_arena *arena, ty_error *error);

/* Unpacks binary that Tyr wrote itself, without those checks. NULL if it does not decode. */
void *ty_body_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes, ty_arena *arena);

/* Appends the binary form, with no call to malloc where `out` has room. */
void ty_body_pack(ty_buf *out, const ProtobufCMessage *body);

/* The same, as the field `id` of the message that `out` is the start of, or as one more element of that field. */
void ty_body_pack_field(ty_buf *out, uint32_t id, const ProtobufCMessage *body);

/* Appends the JSON or the binary form. Fails, and appends nothing, only for JSON with a string that is not UTF-8. */
ty_status ty_body_encode(ty_buf *out, const ProtobufCMessage *body, bool json, ty_error *error);

/* Appends a `session.Error`. Bytes of `text` that are not UTF-8 become '?'. */
void ty_body_encode_error(ty_buf *out, ty_status status, const char *text, bool json);

#endif
