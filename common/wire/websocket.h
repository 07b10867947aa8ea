/* WebSocket (RFC 6455) without I/O. Its binary messages carry one stream of bytes, cut anywhere, so none is ever joined
 * in memory. */
#ifndef TY_WIRE_WEBSOCKET_H
#define TY_WIRE_WEBSOCKET_H

#include "base/buf.h"
#include "base/error.h"

#include <stdbool.h>

enum {
    TY_WEBSOCKET_NORMAL = 1000,
    TY_WEBSOCKET_GOING_AWAY = 1001,
};

typedef struct ty_websocket ty_websocket;

typedef struct ty_websocket_key {
    char text[32];
} ty_websocket_key;

/* A new Sec-WebSocket-Key, and the Sec-WebSocket-Accept for one. That is empty unless `key` is 16 bytes in base64. */
ty_websocket_key ty_websocket_make_key(void);
ty_websocket_key ty_websocket_accept_key(const char *key);

/* For after the upgrade. */
ty_websocket *ty_websocket_create(bool is_client);
void ty_websocket_destroy(ty_websocket *websocket);

/* Uses all of `bytes`. Appends what they held to `plain`, and pongs to `out`. TY_CANCELLED if the peer has closed, and
 * TY_UNAVAILABLE if it broke a rule; the close frame is then in `out`. */
ty_status ty_websocket_decode(ty_websocket *websocket, const uint8_t *bytes, size_t size_bytes, uint64_t now_ms,
                              ty_buf *plain, ty_buf *out, ty_error *error);

/* Neither appends anything after a close frame. */
void ty_websocket_encode(ty_websocket *websocket, const uint8_t *bytes, size_t size_bytes, ty_buf *out);
void ty_websocket_end(ty_websocket *websocket, uint16_t code, ty_buf *out);

#endif
