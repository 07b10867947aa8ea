/* What reads a player's TCP stream. Each must find the same in it however it is cut, which an input's first byte says.
 */
#include "tests/fuzz/fuzz.h"

#include "gateway-svc/web.h"
#include "net/address.h"
#include "wire/compression.h"
#include "wire/frame.h"
#include "wire/http.h"
#include "wire/layers.h"
#include "wire/packed.h"
#include "wire/proxy.h"

/* Without `random`, all that is left. */
static fuzz_input next_part(fuzz_input *stream, unsigned *random)
{
    return random ? fuzz_cut(stream, random) : fuzz_take(stream, stream->size_bytes);
}

static fuzz_input compressible(void)
{
    uint8_t *bytes = ty_arena_zeroed(&fuzz_memory, 1, 500);
    for (size_t i = 0; i < 200; i++)
        bytes[i] = (uint8_t)(i % 7);
    return (fuzz_input){bytes, 500};
}

/* Frames. */

typedef struct frames {
    fuzz_input messages; /* packed */
    ty_status status;
} frames;

static frames read_frames(fuzz_input stream, size_t limit_bytes, unsigned *random)
{
    ty_frame_reader reader = {0};
    ty_buf unread = {0}, messages = {0};
    ty_error error = {TY_OK};
    while (stream.size_bytes && error.status == TY_OK) {
        fuzz_input part = next_part(&stream, random);
        ty_buf_append(&unread, part.bytes, part.size_bytes);
        part = fuzz_keep(&unread);
        ty_frame_input input = {part.bytes, part.size_bytes, limit_bytes};
        for (ty_frame_result result = TY_FRAME_PART; result == TY_FRAME_PART || result == TY_FRAME_MESSAGE;) {
            const uint8_t *frame = input.bytes;
            ty_message message;
            result = ty_frame_read(&reader, &input, &message, &error);
            TY_ASSERT(ty_buf_size(&reader.body) <= 2 * limit_bytes + 32);
            if (result == TY_FRAME_BROKEN)
                fuzz_check_error(&error);
            if (result != TY_FRAME_MESSAGE)
                continue;
            TY_ASSERT(message.size_bytes <= limit_bytes);
            TY_ASSERT(!(message.flags & (TY_FLAG_COMPRESSION | TY_FLAG_CHECKSUM | TY_FLAG_MORE)));
            ty_frame_shape_read(&reader, &message, frame);
            ty_packed_write(ty_buf_extend(&messages, ty_packed_size(&message)), &message);
        }
        ty_buf_append(&unread, input.bytes, input.size_bytes);
        ty_frame_reader_settle(&reader);
    }
    ty_frame_reader_release(&reader);
    ty_buf_release(&unread);
    return (frames){fuzz_keep(&messages), error.status};
}

static void run_frames(fuzz_input input)
{
    static const size_t limits[] = {0, 16, 4096, 256 << 10};
    unsigned random = fuzz_number(&input, 1), options = fuzz_number(&input, 1);
    size_t limit_bytes = limits[options >> 6];
    frames whole = read_frames(input, limit_bytes, NULL), cut = read_frames(input, limit_bytes, &random);
    TY_ASSERT(whole.status == cut.status && fuzz_same(whole.messages, cut.messages));

    ty_buf written = {0};
    ty_message message;
    for (size_t at = 0; ty_packed_next(whole.messages.bytes, whole.messages.size_bytes, &at, &message);) {
        message.flags |= options & TY_FLAG_CHECKSUM;
        ty_frame_write(&written, &message, options & TY_FLAG_COMPRESSION);
    }
    frames again = read_frames(fuzz_keep(&written), limit_bytes, NULL);
    TY_ASSERT(again.status == TY_OK && fuzz_same(again.messages, whole.messages));
}

static void sow_frames(void)
{
    fuzz_input body = compressible();
    for (unsigned compression = 0; compression < TY_FLAG_COMPRESSION; compression++) {
        fuzz_put_number(0xC0 | TY_FLAG_CHECKSUM | compression, 2);
        ty_frame_write(&fuzz_seed, &(ty_message){1, TY_FLAG_NUMBERED | TY_FLAG_CHECKSUM, 0, 1, 2, body.bytes}, 0);
        ty_frame_write(&fuzz_seed, &(ty_message){256, TY_FLAG_JSON, 7, 0, (uint32_t)body.size_bytes, body.bytes},
                       compression);
        fuzz_sow();
    }
    FUZZ_SOW("\0\x80"
             "TY\0\6\1\0\0\0\0\0\1\x21\0\0\0\1a\0"
             "TY\0\6\1\0\0\0\0\0\0\x21\0\0\0\1\5b");
}

FUZZ_TARGET(frames);

/* Zero-coding and LZ4. */

static ty_status decompress(fuzz_input encoded, unsigned compression, size_t limit_bytes, fuzz_input *body)
{
    ty_buf out = {0};
    ty_error error;
    ty_status status = ty_compression_decode(&out, encoded.bytes, encoded.size_bytes, compression, limit_bytes, &error);
    if (status != TY_OK)
        fuzz_check_error(&error);
    *body = fuzz_keep(&out);
    TY_ASSERT(body->size_bytes <= limit_bytes);
    return status;
}

static void compress(fuzz_input body, unsigned offered)
{
    ty_buf out = {0};
    unsigned compression = ty_compression_encode(&out, body.bytes, body.size_bytes, offered);
    fuzz_input encoded = fuzz_keep(&out), again;
    if (!compression)
        return;
    TY_ASSERT(compression & offered && encoded.size_bytes < body.size_bytes);
    TY_ASSERT(decompress(encoded, compression, body.size_bytes - 1, &again) == TY_RESOURCE_EXHAUSTED);
    TY_ASSERT(decompress(encoded, compression, body.size_bytes, &again) == TY_OK && fuzz_same(again, body));
}

static void run_compression(fuzz_input input)
{
    unsigned offered = 1 + fuzz_number(&input, 1) % TY_FLAG_COMPRESSION;
    unsigned compression = offered == TY_FLAG_LZ4 ? TY_FLAG_LZ4 : TY_FLAG_ZERO_CODED;
    compress(input, offered);
    fuzz_input body;
    if (decompress(input, compression, 16 << 10, &body) != TY_OK)
        return;
    TY_ASSERT(input.size_bytes <= ty_compression_bound(body.size_bytes, compression));
    compress(body, offered);
}

static void sow_compression(void)
{
    fuzz_input body = compressible();
    for (unsigned offered = 1; offered <= TY_FLAG_COMPRESSION; offered++) {
        ty_buf encoded = {0};
        ty_compression_encode(&encoded, body.bytes, body.size_bytes, offered);
        fuzz_put_number(offered - 1, 1);
        fuzz_put(fuzz_keep(&encoded));
        fuzz_sow();
    }
}

FUZZ_TARGET(compression);

/* The PROXY header. */

static void run_proxy(fuzz_input input)
{
    unsigned random = fuzz_number(&input, 1);
    ty_proxy_header whole, early;
    ty_proxy_result result = ty_proxy_read(input.bytes, input.size_bytes, &whole);
    TY_ASSERT(result != TY_PROXY_INCOMPLETE || input.size_bytes < TY_PROXY_HEADER_BYTES);
    if (result == TY_PROXY_WHOLE) {
        TY_ASSERT(whole.size_bytes <= TY_MIN(input.size_bytes, TY_PROXY_HEADER_BYTES));
        TY_ASSERT(*whole.source ? ty_address_parse(whole.source, 0, &(ty_address){0}) : !whole.tls);
    }
    for (fuzz_input rest = input; fuzz_cut(&rest, &random).size_bytes;) {
        fuzz_input start = fuzz_take(&(fuzz_input){input.bytes, input.size_bytes}, input.size_bytes - rest.size_bytes);
        ty_proxy_result so_far = ty_proxy_read(start.bytes, start.size_bytes, &early);
        if (result != TY_PROXY_WHOLE)
            TY_ASSERT(so_far == result || so_far == TY_PROXY_INCOMPLETE);
        else if (start.size_bytes < whole.size_bytes)
            TY_ASSERT(so_far == TY_PROXY_INCOMPLETE);
        else
            TY_ASSERT(so_far == result && early.size_bytes == whole.size_bytes && early.tls == whole.tls &&
                      strcmp(early.source, whole.source) == 0);
    }
}

#define PROXY_SIGNATURE "\r\n\r\n\0\r\nQUIT\n"

static void sow_proxy(void)
{
    FUZZ_SOW("\1PROXY TCP4 192.0.2.1 192.0.2.2 50000 7000\r\nTY");
    FUZZ_SOW("\1PROXY TCP6 2001:db8::1 ::1 50000 7000\r\n");
    FUZZ_SOW("\1PROXY UNKNOWN\r\n");
    FUZZ_SOW("\1" PROXY_SIGNATURE "\x20\0\0\0");
    FUZZ_SOW("\1" PROXY_SIGNATURE "\x21\x11\0\x18\xc0\0\2\1\xc0\0\2\2\1\1\2\2\4\0\1x\x20\0\5\1\0\0\0\0TY");
    FUZZ_SOW("\1" PROXY_SIGNATURE "\x21\x21\0\x24"
             "0123456789abcdef0123456789abcdef0123");
}

FUZZ_TARGET(proxy);

/* WebSocket's frames. */

typedef struct unframed {
    fuzz_input plain, answers;
    ty_status status;
} unframed;

static unframed unframe(bool is_client, fuzz_input stream, unsigned *random)
{
    ty_layers layers = {0};
    ty_buf plain = {0}, answers = {0};
    ty_error error;
    ty_status status = ty_layers_upgrade(&layers, is_client, &(ty_buf){0}, &plain, &answers, &error);
    while (stream.size_bytes && status == TY_OK) {
        fuzz_input part = next_part(&stream, random);
        status = ty_layers_decode(&layers, part.bytes, part.size_bytes, &plain, &answers, &error);
    }
    if (status != TY_OK)
        fuzz_check_error(&error);
    ty_layers_release(&layers);
    return (unframed){fuzz_keep(&plain), fuzz_keep(&answers), status};
}

static fuzz_input enframe(bool is_client, fuzz_input plain)
{
    ty_layers layers = {.websocket = ty_websocket_create(is_client)};
    ty_buf out = {0};
    ty_layers_encode(&layers, plain.bytes, plain.size_bytes, &out);
    ty_layers_end(&layers, TY_WEBSOCKET_NORMAL, &out);
    ty_layers_release(&layers);
    return fuzz_keep(&out);
}

static void run_websocket(fuzz_input input)
{
    unsigned random = fuzz_number(&input, 1);
    bool is_client = random % 2;
    unframed whole = unframe(is_client, input, NULL), cut = unframe(is_client, input, &random);
    TY_ASSERT(whole.status == cut.status && fuzz_same(whole.plain, cut.plain) && fuzz_same(whole.answers, cut.answers));
    /* The answers are pongs, which may be too many for the peer, and after a failure a close that it accepts. */
    unframed answered = unframe(!is_client, whole.answers, NULL);
    TY_ASSERT(!answered.plain.size_bytes);
    TY_ASSERT(answered.status == (whole.status == TY_OK ? TY_OK : TY_CANCELLED) || whole.answers.size_bytes > 200);
    unframed again = unframe(is_client, enframe(!is_client, input), &random);
    TY_ASSERT(again.status == TY_CANCELLED && fuzz_same(again.plain, input));
}

static void sow_websocket(void)
{
    for (unsigned is_client = 0; is_client < 2; is_client++) {
        fuzz_put_number(is_client, 1);
        fuzz_put(enframe(!is_client, compressible()));
        fuzz_sow();
    }
    FUZZ_SOW("\1\x02\1a\x89\2hi\x8a\0\x80\1b\x82\x7f\0\0\0\0\0\1\0\0abc");
    FUZZ_SOW("\0\x89\x81mask!\x88\x84\0\0\0\0\x03\xe9no");
}

FUZZ_TARGET(websocket);

/* The gateway's web port: the upgrade, and requests for files. Its folder cannot exist, so no path is looked up. */

static fuzz_input answer(const gateway *own, fuzz_input stream, unsigned *random, size_t *left_bytes)
{
    ty_buf request = {0}, response = {0};
    web_outcome outcome = WEB_INCOMPLETE;
    while (stream.size_bytes && outcome == WEB_INCOMPLETE) {
        fuzz_input part = next_part(&stream, random);
        ty_buf_append(&request, part.bytes, part.size_bytes);
        outcome = web_answer(own, &request, &response, &(web_file){0});
    }
    *left_bytes = outcome == WEB_UPGRADED ? ty_buf_size(&request) + stream.size_bytes : 0;
    ty_buf_release(&request);
    fuzz_input said = fuzz_keep(&response);
    ty_http_head head = {0};
    TY_ASSERT(ty_http_read(said.bytes, said.size_bytes, true, &head, &(ty_error){0}) ==
              (outcome == WEB_INCOMPLETE ? TY_PENDING : TY_OK));
    TY_ASSERT((head.status == 101) == (outcome == WEB_UPGRADED));
    return fuzz_take(&said, strlen("HTTP/1.1 101"));
}

static void run_upgrade(fuzz_input input)
{
    unsigned random = fuzz_number(&input, 1);
    Settings__Gateway settings = SETTINGS__GATEWAY__INIT;
    settings.origins = (char *[]){"https://game.example"};
    settings.n_origins = random % 2;
    gateway own = {.service.values = &(Settings__Settings){.gateway = &settings}, .web_folder = "/dev/null/web"};
    size_t whole_left_bytes, cut_left_bytes;
    fuzz_input whole = answer(&own, input, NULL, &whole_left_bytes),
               cut = answer(&own, input, &random, &cut_left_bytes);
    TY_ASSERT(fuzz_same(whole, cut) && whole_left_bytes == cut_left_bytes);
}

#define UPGRADE                                                                       \
    "GET /ws?a HTTP/1.1\r\nUpgrade: websocket\r\nConnection: keep-alive, Upgrade\r\n" \
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n"

static void sow_upgrade(void)
{
    FUZZ_SOW("\0" UPGRADE "Host: [::1]:80\r\nOrigin: http://[::1]\r\n\r\n\x82\x80mask");
    FUZZ_SOW("\1" UPGRADE "Host: a\r\nOrigin: https://game.example\r\n\r\n");
    FUZZ_SOW("\0HEAD /a/%2e%2E/b%20c/ HTTP/1.0\r\nIf-None-Match: \"1\"\r\nEmpty:\r\n\r\n");
    fuzz_put_number(0, 1);
    ty_buf_printf(&fuzz_seed, "GET / HTTP/1.1\r\n");
    for (int i = 0; i < TY_HTTP_HEADERS; i++)
        ty_buf_printf(&fuzz_seed, "a:\r\n");
    ty_buf_printf(&fuzz_seed, "%01000d\r\n", 0); /* one name too many, which turns out to be none */
    fuzz_sow();
    fuzz_add_words("POST CONNECT %00 \r\n \r\n\t Content-Length:1\r\n Transfer-Encoding:chunked\r\n http://a/");
}

FUZZ_TARGET(upgrade);
