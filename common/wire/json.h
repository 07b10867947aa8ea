/* proto3 JSON, through jansson. body.h is the way in for everyone else. */
#ifndef TY_WIRE_JSON_H
#define TY_WIRE_JSON_H

#include "base/buf.h"
#include "wire/binder.h"

/* Objects may nest `max_nesting` deep, as may the messages that they stand for, and so may arrays. NULL on failure. */
void *ty_json_read(const ty_binder *binder, const ProtobufCMessageDescriptor *type, const char *text, size_t size_bytes,
                   unsigned max_nesting, ty_error *error);

/* Appends one line, without the fields that the binary form leaves out. Nothing if a string is not UTF-8. */
ty_status ty_json_write(ty_buf *out, const ProtobufCMessage *message, ty_error *error);

#endif
