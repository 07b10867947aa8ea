/* The head of an HTTP/1 request or response. */
#ifndef TY_WIRE_HTTP_H
#define TY_WIRE_HTTP_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TY_HTTP_HEAD_BYTES = 16384,
    TY_HTTP_HEADERS = 100,
};

/* Its strings point into itself. */
typedef struct ty_http_head {
    size_t size_bytes;
    const char *method, *target; /* of a request */
    unsigned status;             /* of a response */
    bool upgrade;                /* it has both an Upgrade header and "Connection: upgrade" */
    size_t header_count;
    struct {
        const char *name, *value;
    } headers[TY_HTTP_HEADERS];
    char text[TY_HTTP_HEAD_BYTES];
} ty_http_head;

/* Reads the head at the start of `bytes`. TY_PENDING: call again with more behind them. TY_RESOURCE_EXHAUSTED past the
 * limits above, and TY_INVALID_ARGUMENT if it is not HTTP. */
ty_status ty_http_read(const uint8_t *bytes, size_t size_bytes, bool is_response, ty_http_head *head, ty_error *error);

/* The value of the first header of that name, in any letter case, or NULL. */
const char *ty_http_header(const ty_http_head *head, const char *name);

#endif
