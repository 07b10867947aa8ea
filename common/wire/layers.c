#include "wire/layers.h"

static bool has_websocket(const ty_layers *layers)
{
    return TY_HAS_WEBSOCKET && layers->websocket;
}

void ty_layers_release(ty_layers *layers)
{
    ty_tls_destroy(layers->tls);
    if (has_websocket(layers))
        ty_websocket_destroy(layers->websocket);
    *layers = (ty_layers){0};
}

/* Where WebSocket writes: straight to `out`, or to `inner`, which must then be sealed. */
static ty_buf *inner_or(const ty_layers *layers, ty_buf *inner, ty_buf *out)
{
    return layers->tls ? inner : out;
}

static void seal_take(ty_layers *layers, ty_buf *inner, ty_buf *out)
{
    if (!inner->block)
        return;
    ty_tls_encode(layers->tls, ty_buf_bytes(inner), ty_buf_size(inner), out);
    ty_buf_release(inner);
}

static ty_status unframe(ty_layers *layers, const uint8_t *bytes, size_t size_bytes, ty_buf *plain, ty_buf *out,
                         ty_error *error)
{
    if (!has_websocket(layers)) {
        ty_buf_append(plain, bytes, size_bytes);
        return TY_OK;
    }
    ty_buf inner = {0};
    ty_status status = ty_websocket_decode(layers->websocket, bytes, size_bytes, layers->now_ms, plain,
                                           inner_or(layers, &inner, out), error);
    seal_take(layers, &inner, out);
    return status;
}

ty_status ty_layers_decode(ty_layers *layers, const uint8_t *bytes, size_t size_bytes, ty_buf *plain, ty_buf *out,
                           ty_error *error)
{
    if (!layers->tls)
        return unframe(layers, bytes, size_bytes, plain, out, error);
    if (!has_websocket(layers))
        return ty_tls_decode(layers->tls, bytes, size_bytes, plain, out, error);
    ty_buf opened = {0};
    ty_status outer = ty_tls_decode(layers->tls, bytes, size_bytes, &opened, out, error);
    ty_status inner = unframe(layers, ty_buf_bytes(&opened), ty_buf_size(&opened), plain, out, error);
    ty_buf_release(&opened);
    return inner != TY_OK ? inner : outer;
}

ty_status ty_layers_upgrade(ty_layers *layers, bool is_client, const ty_buf *rest, ty_buf *plain, ty_buf *out,
                            ty_error *error)
{
    TY_ASSERT(TY_HAS_WEBSOCKET);
    layers->websocket = ty_websocket_create(is_client);
    return unframe(layers, ty_buf_bytes(rest), ty_buf_size(rest), plain, out, error);
}

void ty_layers_encode(ty_layers *layers, const uint8_t *bytes, size_t size_bytes, ty_buf *out)
{
    if (has_websocket(layers)) {
        ty_buf inner = {0};
        ty_websocket_encode(layers->websocket, bytes, size_bytes, inner_or(layers, &inner, out));
        seal_take(layers, &inner, out);
    } else if (layers->tls) {
        ty_tls_encode(layers->tls, bytes, size_bytes, out);
    } else {
        ty_buf_append(out, bytes, size_bytes);
    }
}

void ty_layers_encode_take(ty_layers *layers, ty_buf *plain, ty_buf *out)
{
    ty_layers_encode(layers, ty_buf_bytes(plain), ty_buf_size(plain), out);
    ty_buf_release(plain);
}

void ty_layers_end(ty_layers *layers, uint16_t code, ty_buf *out)
{
    ty_buf inner = {0};
    if (has_websocket(layers))
        ty_websocket_end(layers->websocket, code, inner_or(layers, &inner, out));
    seal_take(layers, &inner, out);
    if (layers->tls)
        ty_tls_end(layers->tls, out);
}
