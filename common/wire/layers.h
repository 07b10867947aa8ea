/* What may lie between frames and TCP: TLS, WebSocket, or the second inside the first. Both ends use this. */
#ifndef TY_WIRE_LAYERS_H
#define TY_WIRE_LAYERS_H

#include "wire/tls.h"
#include "wire/websocket.h"

/* 0 in a client that is built without wslay and http-parser. The optimiser then removes every call of them. */
#ifndef TY_HAS_WEBSOCKET
#define TY_HAS_WEBSOCKET 1
#endif

/* Zeroed, it passes bytes through. The owner sets `tls` before the first byte, and the caller keeps `now_ms`. */
typedef struct ty_layers {
    ty_tls *tls;
    ty_websocket *websocket;
    uint64_t now_ms;
} ty_layers;

void ty_layers_release(ty_layers *layers);

/* Uses all of `bytes`. Appends what they held to `plain`, even if it then fails, and what the peer must be sent to
 * `out`. TY_CANCELLED if the peer has said that it is done; TY_UNAVAILABLE if the connection is broken. */
ty_status ty_layers_decode(ty_layers *layers, const uint8_t *bytes, size_t size_bytes, ty_buf *plain, ty_buf *out,
                           ty_error *error);

/* Starts WebSocket, and decodes `rest`: what came out of ty_layers_decode behind the HTTP head. */
ty_status ty_layers_upgrade(ty_layers *layers, bool is_client, const ty_buf *rest, ty_buf *plain, ty_buf *out,
                            ty_error *error);

void ty_layers_encode(ty_layers *layers, const uint8_t *bytes, size_t size_bytes, ty_buf *out);

/* The same for all of `plain`, which it releases. */
void ty_layers_encode_take(ty_layers *layers, ty_buf *plain, ty_buf *out);

/* Says goodbye in each layer that has not. `code` is WebSocket's. */
void ty_layers_end(ty_layers *layers, uint16_t code, ty_buf *out);

#endif
