#include "base/memory.h"
#include "tests/suite.h"
#include "wire/endian.h"
#include "wire/http.h"
#include "wire/websocket.h"

#include <stdlib.h>

#define NO_MASK "\0\0\0\0"
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static ty_buf plain, out;
static ty_error error;

static void release(ty_websocket *websocket)
{
    ty_websocket_destroy(websocket);
    ty_buf_release(&plain);
    ty_buf_release(&out);
}

static void append_frame(ty_buf *wire, uint8_t first_byte, const uint8_t *bytes, size_t size_bytes, unsigned *seed)
{
    uint8_t header[14] = {first_byte, 0x80 | (size_bytes < 126 ? size_bytes : size_bytes < 65536 ? 126 : 127)};
    size_t length_bytes = size_bytes < 126 ? 0 : size_bytes < 65536 ? 2 : 8;
    for (size_t i = 0; i < length_bytes; i++)
        header[2 + i] = (uint8_t)(size_bytes >> 8 * (length_bytes - 1 - i));
    uint8_t *mask = header + 2 + length_bytes;
    ty_be32_write(mask, rand_r(seed));
    ty_buf_append(wire, header, 2 + length_bytes + 4);
    for (size_t i = 0; i < size_bytes; i++)
        *ty_buf_extend(wire, 1) = bytes[i] ^ mask[i % 4];
}

START_TEST(the_stream_survives_any_fragments_pings_and_cuts)
{
    static uint8_t stream[200000];
    static const size_t sizes[] = {0, 1, 125, 126, 4096, 65535, 65536};
    for (unsigned round = 0; round < 20; round++) {
        unsigned seed = round;
        ty_buf wire = {0}, pongs = {0};
        for (size_t i = 0; i < sizeof stream; i++)
            stream[i] = (uint8_t)rand_r(&seed);
        bool ended = true;
        for (size_t at = 0, size; at < sizeof stream; at += size) {
            size = sizes[rand_r(&seed) % TY_COUNT(sizes)];
            size = TY_MIN(size, sizeof stream - at);
            uint8_t opcode = ended ? 2 : 0, ping_bytes = rand_r(&seed) % 126;
            ended = rand_r(&seed) % 2;
            append_frame(&wire, opcode | ended << 7, stream + at, size, &seed);
            append_frame(&wire, 0x89, stream, ping_bytes, &seed);
            ty_buf_append(&pongs, (uint8_t[]){0x8a, ping_bytes}, 2);
            ty_buf_append(&pongs, stream, ping_bytes);
        }
        ty_websocket *server = ty_websocket_create(false);

        for (size_t size; ty_buf_size(&wire); ty_buf_consume(&wire, size)) {
            size = 1 + rand_r(&seed) % (round % 2 ? 200 : 20000);
            size = TY_MIN(size, ty_buf_size(&wire));
            if (ty_websocket_decode(server, ty_buf_bytes(&wire), size, 0, &plain, &out, &error) != TY_OK)
                ck_abort_msg("round %u: %s", round, error.message);
        }

        ck_assert(ty_buf_size(&plain) == sizeof stream && memcmp(ty_buf_bytes(&plain), stream, sizeof stream) == 0);
        ck_assert_uint_eq(ty_buf_size(&out), ty_buf_size(&pongs));
        ck_assert(memcmp(ty_buf_bytes(&out), ty_buf_bytes(&pongs), ty_buf_size(&out)) == 0);
        ty_buf_release(&wire);
        ty_buf_release(&pongs);
        release(server);
    }
}
END_TEST

START_TEST(each_broken_rule_has_its_close_code)
{
    static const struct {
        const uint8_t *bytes;
        size_t size_bytes;
        unsigned code;
    } cases[] = {
        {BYTES("\x82\x01x"), 1002},
        {BYTES("\xc2\x80" NO_MASK), 1002},
        {BYTES("\x83\x80" NO_MASK), 1002},
        {BYTES("\x8b\x80" NO_MASK), 1002},
        {BYTES("\x80\x80" NO_MASK), 1002},
        {BYTES("\x02\x80" NO_MASK "\x82\x80" NO_MASK), 1002},
        {BYTES("\x09\x80" NO_MASK), 1002},
        {BYTES("\x89\xfe\0\x7e"), 1002},
        {BYTES("\x82\xff\x80\0\0\0\0\0\0\0"), 1002},
        {BYTES("\x81\x81" NO_MASK "x"), 1003},
        {BYTES("\x88\x81" NO_MASK "\3"), 1002},
        {BYTES("\x88\x82" NO_MASK "\3\xed"), 1002},
        {BYTES("\x88\x83" NO_MASK "\3\xe8\xff"), 1007},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ty_websocket *server = ty_websocket_create(false);
        ty_status status = ty_websocket_decode(server, cases[i].bytes, cases[i].size_bytes, 0, &plain, &out, &error);
        ty_websocket_encode(server, BYTES("too late"), &out);

        const uint8_t *close = ty_buf_bytes(&out);
        ck_assert_msg(status == TY_UNAVAILABLE && close[0] == 0x88 && ty_be16_read(close + 2) == cases[i].code,
                      "case %zu", i);
        ck_assert_uint_eq(ty_buf_size(&out), 2 + close[1]);
        ck_assert_uint_eq(ty_buf_size(&plain), 0);
        release(server);
    }
}
END_TEST

START_TEST(a_promised_length_takes_no_memory_and_pings_have_a_rate)
{
    ty_websocket *server = ty_websocket_create(false);
    for (uint64_t now_ms = 0; now_ms < 3000; now_ms += 10)
        ck_assert_int_eq(ty_websocket_decode(server, BYTES("\x89\x80" NO_MASK), now_ms, &plain, &out, &error), TY_OK);
    ck_assert_int_eq(ty_websocket_decode(server, BYTES("\x82\x80" NO_MASK), 2999, &plain, &out, &error),
                     TY_UNAVAILABLE);
    ck_assert(strstr(error.message, "too many pings"));
    release(server);

    server = ty_websocket_create(false);
    ty_websocket_decode(server, BYTES("\x82\xff\x7f\0\0\0\0\0\0\0" NO_MASK "TY"), 0, &plain, &out, &error);
    ck_assert(ty_buf_size(&plain) == 2 && plain.capacity < 4096 && !ty_buf_size(&out));
    release(server);
}
END_TEST

START_TEST(an_http_head_is_read_from_any_cut_and_any_damage_is_survived)
{
    static const char request[] =
        "GET /ws?a HTTP/1.1\r\nEmpty:\r\nupgrade:  websocket \r\nConnection: a, Upgrade\r\n\r\nrest";
    static ty_http_head head;
    size_t head_bytes = strlen(request) - strlen("rest");
    for (size_t cut = 0; cut < head_bytes; cut++)
        ck_assert_int_eq(ty_http_read((const uint8_t *)request, cut, false, &head, &error), TY_PENDING);
    ck_assert_int_eq(ty_http_read(BYTES(request), false, &head, &error), TY_OK);
    ck_assert(head.size_bytes == head_bytes && head.upgrade && !ty_http_header(&head, "Host"));
    ck_assert_str_eq(head.target, "/ws?a");
    ck_assert_str_eq(ty_http_header(&head, "Upgrade"), "websocket");

    ck_assert_int_eq(ty_http_read(BYTES("GET / HTTP/1.1\r\nA: \0b\r\n\r\n"), false, &head, &error),
                     TY_INVALID_ARGUMENT);

    /* The densest heads, at and around the limit. */
    static uint8_t bytes[TY_HTTP_HEAD_BYTES + 2];
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        size_t size_bytes = round % 50 ? sizeof request : sizeof bytes - rand_r(&seed) % 6;
        memset(bytes, 'a', size_bytes);
        memcpy(bytes, request, round % 50 ? sizeof request : rand_r(&seed) % head_bytes);
        for (int i = rand_r(&seed) % 4; i > 0; i--)
            bytes[rand_r(&seed) % size_bytes] = "\r\n: \t"[rand_r(&seed) % 6];
        if (ty_http_read(bytes, size_bytes, false, &head, &error) == TY_OK)
            ck_assert_uint_le(head.size_bytes, size_bytes);
    }
}
END_TEST

TY_SUITE("websocket", &the_stream_survives_any_fragments_pings_and_cuts, &each_broken_rule_has_its_close_code,
         &a_promised_length_takes_no_memory_and_pings_have_a_rate,
         &an_http_head_is_read_from_any_cut_and_any_damage_is_survived);
