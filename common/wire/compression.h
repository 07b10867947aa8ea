/* The two compressions of a body. A `compression` is TY_FLAG_ZERO_CODED, TY_FLAG_LZ4 or 0 for none. */
#ifndef TY_WIRE_COMPRESSION_H
#define TY_WIRE_COMPRESSION_H

#include "base/buf.h"
#include "base/error.h"

/* Fills the empty `out` with the shortest form among `compressions`, and returns which that is. 0 if none is shorter
 * than the body. The caller releases `out` either way. */
unsigned ty_compression_encode(ty_buf *out, const uint8_t *body, size_t size_bytes, unsigned compressions);

/* Appends the decoded body. Nothing is allocated for one of more than `limit_bytes`: that is TY_RESOURCE_EXHAUSTED. */
ty_status ty_compression_decode(ty_buf *out, const uint8_t *bytes, size_t size_bytes, unsigned compression,
                                size_t limit_bytes, ty_error *error);

/* The most that a body of `size_bytes` can take once encoded, by a sender who does not check that it shrank. */
size_t ty_compression_bound(size_t size_bytes, unsigned compression);

#endif
