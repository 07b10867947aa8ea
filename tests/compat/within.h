/* Whether today's answer still says all that a recorded one did. It may have more fields. */
#ifndef TY_TESTS_WITHIN_H
#define TY_TESTS_WITHIN_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Arrays must be as long. False if either is NULL. */
bool ty_json_is_within(json_t *then, json_t *now);

typedef struct ty_span {
    const uint8_t *bytes;
    size_t size_bytes;
} ty_span;

/* For binary protobuf of any type. The fields whose bits are set in `ignored` are left out. */
bool ty_binary_is_within(ty_span then, ty_span now, uint64_t ignored);

/* All that follows the tag of a field, or no bytes if the message lacks it. */
ty_span ty_binary_field(ty_span message, unsigned number);

#endif
