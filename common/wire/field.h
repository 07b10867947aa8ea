/* What protobuf-c's descriptors leave to be worked out. */
#ifndef TY_WIRE_FIELD_H
#define TY_WIRE_FIELD_H

#include "base/buf.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* The size of one value in its struct or array. */
size_t ty_field_size(const ProtobufCFieldDescriptor *field);

/* Whether it is a `map<,>`, whose entries have the key as their first field and the value as their second. */
bool ty_field_is_map(const ProtobufCFieldDescriptor *field);

/* Appends the lowerCamelCase name that JSON uses. */
void ty_field_json_name(ty_buf *out, const ProtobufCFieldDescriptor *field);

/* Whether `given` is the name `declared` in a .proto, as it stands or in lowerCamelCase. */
bool ty_field_name_matches(const char *declared, const char *given);

/* By either name. NULL if there is none. */
const ProtobufCFieldDescriptor *ty_field_find(const ProtobufCMessageDescriptor *type, const char *name);

#endif
