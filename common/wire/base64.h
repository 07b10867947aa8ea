/* Base64 (RFC 4648), in which JSON and YAML spell a `bytes` field. libsodium's decoder takes one form at a time, and
 * refuses spare bits that are not zero. */
#ifndef TY_WIRE_BASE64_H
#define TY_WIRE_BASE64_H

#include "base/buf.h"

#include <stdbool.h>

/* Appends the standard alphabet, padded. */
void ty_base64_encode(ty_buf *out, const uint8_t *bytes, size_t size_bytes);

/* Reads the standard or the URL alphabet, padded or not. `out` has room for strlen(text) bytes. */
bool ty_base64_decode(const char *text, uint8_t *out, size_t *size_bytes);

#endif
