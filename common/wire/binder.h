/* The one binder: turns named values into any protobuf message through its descriptor. JSON bodies, settings and table
 * rows all come through here, so they share their rules and their errors. */
#ifndef TY_WIRE_BINDER_H
#define TY_WIRE_BINDER_H

#include "wire/value.h"

#include <protobuf-c/protobuf-c.h>

typedef struct ty_binder {
    ty_arena *arena;    /* receives the message, which keeps nothing of the values */
    size_t limit_bytes; /* of what one message may take from the arena. 0: no limit */
    bool skip_unknown;  /* else an unknown key is refused, and the nearest valid one named */
    bool typed_by_hand; /* JSON's strings are TY_VALUE_TEXT, as from a command line */
} ty_binder;

/* Binds a map, or for all defaults a null. It recurses as deep as the values nest, so their reader bounds that. NULL
 * on failure, with TY_INVALID_ARGUMENT and the place in `error`. */
void *ty_binder_bind(const ty_binder *binder, const ProtobufCMessageDescriptor *type, const ty_value *value,
                     ty_error *error);

#endif
