/* This uses wslay's frames, not its events, which would copy each message to the heap and queue pongs without bound. */
#include "wire/websocket.h"

#include "base/memory.h"
#include "wire/base64.h"
#include "wire/endian.h"
#include "wire/text.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <wslay/wslay.h>

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

enum {
    KEY_BYTES = 16,
    KEY_LETTERS = 24,
    CONTROL_BYTES = 125,
    CODE_BYTES = 2,
    MESSAGE_BYTES = UINT16_MAX, /* of those that we send, as some libraries refuse large ones by default */
    IDLE_FRAMES_PER_S = 100,
};

struct ty_websocket {
    wslay_frame_context_ptr frames;
    bool is_client, in_message, closed;
    uint64_t left_bytes; /* of the frame that is arriving */
    uint64_t idle_since_ms;
    unsigned idle_frames; /* those with nothing for the stream, which the limits on the stream never see */
    uint8_t control_bytes, control[CONTROL_BYTES];
    /* During a call. */
    const uint8_t *unread;
    size_t unread_bytes;
    ty_buf *out;
};

static ty_websocket_key spell(const uint8_t *bytes, size_t size_bytes)
{
    ty_websocket_key key = {""};
    ty_buf text = {0};
    ty_base64_encode(&text, bytes, size_bytes);
    memcpy(key.text, ty_buf_bytes(&text), ty_buf_size(&text));
    ty_buf_release(&text);
    return key;
}

ty_websocket_key ty_websocket_make_key(void)
{
    uint8_t bytes[KEY_BYTES];
    TY_ASSERT(RAND_bytes(bytes, sizeof bytes) == 1);
    return spell(bytes, sizeof bytes);
}

ty_websocket_key ty_websocket_accept_key(const char *key)
{
    uint8_t decoded[KEY_LETTERS], digest[SHA_DIGEST_LENGTH];
    size_t size_bytes;
    if (strlen(key) != KEY_LETTERS || !ty_base64_decode(key, decoded, &size_bytes) || size_bytes != KEY_BYTES)
        return (ty_websocket_key){""};
    char joined[KEY_LETTERS + sizeof ACCEPT_SUFFIX];
    snprintf(joined, sizeof joined, "%s" ACCEPT_SUFFIX, key);
    TY_ASSERT(SHA1((const uint8_t *)joined, strlen(joined), digest));
    return spell(digest, sizeof digest);
}

static ssize_t write_out(const uint8_t *bytes, size_t size_bytes, int flags, void *data)
{
    (void)flags;
    ty_buf_append(((ty_websocket *)data)->out, bytes, size_bytes);
    return (ssize_t)size_bytes;
}

static ssize_t read_unread(uint8_t *bytes, size_t room_bytes, int flags, void *data)
{
    (void)flags;
    ty_websocket *websocket = data;
    size_t size_bytes = TY_MIN(room_bytes, websocket->unread_bytes);
    if (!size_bytes)
        return -1;
    memcpy(bytes, websocket->unread, size_bytes);
    websocket->unread += size_bytes;
    websocket->unread_bytes -= size_bytes;
    return (ssize_t)size_bytes;
}

static int make_mask(uint8_t *bytes, size_t size_bytes, void *data)
{
    (void)data;
    return RAND_bytes(bytes, (int)size_bytes) == 1 ? 0 : -1;
}

ty_websocket *ty_websocket_create(bool is_client)
{
    static const struct wslay_frame_callbacks callbacks = {write_out, read_unread, make_mask};
    ty_websocket *websocket = TY_NEW(ty_websocket);
    websocket->is_client = is_client;
    TY_ASSERT(wslay_frame_context_init(&websocket->frames, &callbacks, websocket) == 0);
    return websocket;
}

void ty_websocket_destroy(ty_websocket *websocket)
{
    if (websocket)
        wslay_frame_context_free(websocket->frames);
    free(websocket);
}

/* Sending. */

static void send_frame(ty_websocket *websocket, uint8_t opcode, const uint8_t *bytes, size_t size_bytes)
{
    if (websocket->closed)
        return;
    websocket->closed = opcode == WSLAY_CONNECTION_CLOSE;
    struct wslay_frame_iocb frame = {.fin = 1,
                                     .opcode = opcode,
                                     .payload_length = size_bytes,
                                     .mask = websocket->is_client,
                                     .data = bytes,
                                     .data_length = size_bytes};
    TY_ASSERT(wslay_frame_send(websocket->frames, &frame) == (ssize_t)size_bytes);
}

void ty_websocket_encode(ty_websocket *websocket, const uint8_t *bytes, size_t size_bytes, ty_buf *out)
{
    websocket->out = out;
    for (size_t at = 0; at < size_bytes; at += MESSAGE_BYTES)
        send_frame(websocket, WSLAY_BINARY_FRAME, bytes + at, TY_MIN(size_bytes - at, MESSAGE_BYTES));
}

static void send_close(ty_websocket *websocket, uint16_t code, const char *reason)
{
    uint8_t body[CONTROL_BYTES];
    ty_be16_write(body, code);
    size_t reason_bytes = strnlen(reason, CONTROL_BYTES - CODE_BYTES);
    memcpy(body + CODE_BYTES, reason, reason_bytes);
    send_frame(websocket, WSLAY_CONNECTION_CLOSE, body, CODE_BYTES + reason_bytes);
}

void ty_websocket_end(ty_websocket *websocket, uint16_t code, ty_buf *out)
{
    websocket->out = out;
    send_close(websocket, code, "");
}

/* Receiving. */

static ty_status refuse(ty_websocket *websocket, uint16_t code, const char *reason, ty_error *error)
{
    send_close(websocket, code, reason);
    return ty_fail(error, TY_UNAVAILABLE, "WebSocket failed: %s", reason);
}

static ty_status start_frame(ty_websocket *websocket, const struct wslay_frame_iocb *frame, uint64_t now_ms,
                             ty_error *error)
{
    bool is_control = wslay_is_ctrl_frame(frame->opcode);
    if (frame->rsv || frame->opcode > (is_control ? WSLAY_PONG : WSLAY_BINARY_FRAME))
        return refuse(websocket, WSLAY_CODE_PROTOCOL_ERROR, "a reserved bit or opcode is used", error);
    if (frame->mask == websocket->is_client)
        return refuse(websocket, WSLAY_CODE_PROTOCOL_ERROR, "a client must mask, and a server must not", error);
    if (!is_control && (frame->opcode == WSLAY_CONTINUATION_FRAME) != websocket->in_message)
        return refuse(websocket, WSLAY_CODE_PROTOCOL_ERROR, "a fragment is out of order", error);
    if (frame->opcode == WSLAY_TEXT_FRAME)
        return refuse(websocket, WSLAY_CODE_UNSUPPORTED_DATA, "messages must be binary", error);
    if (now_ms - websocket->idle_since_ms >= 1000) {
        websocket->idle_since_ms = now_ms;
        websocket->idle_frames = 0;
    }
    if ((is_control || !frame->payload_length) && ++websocket->idle_frames > IDLE_FRAMES_PER_S)
        return refuse(websocket, WSLAY_CODE_POLICY_VIOLATION, "too many pings or empty frames", error);
    if (!is_control)
        websocket->in_message = !frame->fin;
    websocket->left_bytes = frame->payload_length;
    websocket->control_bytes = 0;
    return TY_OK;
}

static bool may_travel(unsigned code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

static ty_status answer_close(ty_websocket *websocket, ty_error *error)
{
    size_t size_bytes = websocket->control_bytes;
    unsigned code = size_bytes >= CODE_BYTES ? ty_be16_read(websocket->control) : WSLAY_CODE_NO_STATUS_RCVD;
    if (size_bytes && !may_travel(code))
        return refuse(websocket, WSLAY_CODE_PROTOCOL_ERROR, "the close code is invalid", error);
    if (size_bytes && !ty_text_is_valid(websocket->control + CODE_BYTES, size_bytes - CODE_BYTES))
        return refuse(websocket, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "the close reason is not text", error);
    send_frame(websocket, WSLAY_CONNECTION_CLOSE, websocket->control, TY_MIN(size_bytes, CODE_BYTES));
    return ty_fail(error, TY_CANCELLED, "the WebSocket was closed with code %u", code);
}

static ty_status take_piece(ty_websocket *websocket, const struct wslay_frame_iocb *piece, ty_buf *plain,
                            ty_error *error)
{
    websocket->left_bytes -= piece->data_length;
    if (!wslay_is_ctrl_frame(piece->opcode)) {
        ty_buf_append(plain, piece->data, piece->data_length);
        return TY_OK;
    }
    TY_ASSERT(websocket->control_bytes + piece->data_length <= CONTROL_BYTES);
    memcpy(websocket->control + websocket->control_bytes, piece->data, piece->data_length);
    websocket->control_bytes += (uint8_t)piece->data_length;
    if (!websocket->left_bytes && piece->opcode == WSLAY_PING)
        send_frame(websocket, WSLAY_PONG, websocket->control, websocket->control_bytes);
    return !websocket->left_bytes && piece->opcode == WSLAY_CONNECTION_CLOSE ? answer_close(websocket, error) : TY_OK;
}

ty_status ty_websocket_decode(ty_websocket *websocket, const uint8_t *bytes, size_t size_bytes, uint64_t now_ms,
                              ty_buf *plain, ty_buf *out, ty_error *error)
{
    websocket->unread = bytes;
    websocket->unread_bytes = size_bytes;
    websocket->out = out;
    for (;;) {
        struct wslay_frame_iocb piece;
        ssize_t result = wslay_frame_recv(websocket->frames, &piece);
        if (result == WSLAY_ERR_WANT_READ)
            return TY_OK;
        if (result < 0)
            return refuse(websocket, WSLAY_CODE_PROTOCOL_ERROR, "a frame's header is invalid", error);
        if (!websocket->left_bytes)
            TY_TRY(start_frame(websocket, &piece, now_ms, error));
        TY_TRY(take_piece(websocket, &piece, plain, error));
    }
}
