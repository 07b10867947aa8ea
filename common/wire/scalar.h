/* The binder's half that reads one number, boolean, enum, string or run of bytes. */
#ifndef TY_WIRE_SCALAR_H
#define TY_WIRE_SCALAR_H

#include "wire/value.h"

#include <protobuf-c/protobuf-c.h>

/* Writes `value`, as the type of `field`, to `slot`. Strings and bytes are copied into `arena`. */
ty_status ty_scalar_bind(const ProtobufCFieldDescriptor *field, const ty_value *value, void *slot, ty_arena *arena,
                         ty_error *error);

#endif
