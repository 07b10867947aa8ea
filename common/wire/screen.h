/* A walk over a stranger's binary protobuf that refuses what protobuf-c would unpack badly: nesting that overflows the
 * stack, a sub-message sent twice (merging is quadratic), and strings that are not UTF-8 or that a NUL cuts short. */
#ifndef TY_WIRE_SCREEN_H
#define TY_WIRE_SCREEN_H

#include "base/arena.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

/* The message itself is one level of nesting. `arena` is used only for a type with more than 64 fields. */
ty_status ty_screen_message(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes,
                            unsigned max_nesting, ty_arena *arena, ty_error *error);

#endif
