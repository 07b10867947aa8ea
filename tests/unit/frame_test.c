#include "base/memory.h"
#include "tests/suite.h"
#include "wire/frame.h"

#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

enum {
    LIMIT_BYTES = 256 << 10,
    BOTH = TY_FLAG_ZERO_CODED | TY_FLAG_LZ4,
};

static ty_frame_reader reader;
static ty_message message;
static ty_error error;

/* Reads until a message ends, or the bytes do. */
static ty_frame_result read_one(const uint8_t *bytes, size_t size_bytes, size_t limit_bytes)
{
    ty_frame_input input = {bytes, size_bytes, limit_bytes};
    ty_frame_result result;
    do
        result = ty_frame_read(&reader, &input, &message, &error);
    while (result == TY_FRAME_PART);
    return result;
}

static void expect_broken(const uint8_t *bytes, size_t size_bytes, ty_status status, const char *words)
{
    ck_assert_msg(read_one(bytes, size_bytes, 100) == TY_FRAME_BROKEN, "accepted, in place of \"%s\"", words);
    ck_assert_msg(error.status == status && strstr(error.message, words), "\"%s\" is not \"%s\"", error.message, words);
    ty_frame_reader_release(&reader);
}

START_TEST(a_frame_has_the_documented_bytes_and_is_read_in_place)
{
    static const char expected[] = "TY\0\6\1\2\3\4\5\6\0\x20\7\x08\x09\x0ahi";
    ty_buf out = {0};
    ty_message sent = {0x0102, TY_FLAG_NUMBERED, 0x03040506, 0x0708090a, 2, (const uint8_t *)"hi"};
    ty_frame_write(&out, &sent, BOTH);
    ck_assert_uint_eq(ty_buf_size(&out), sizeof expected - 1);
    ck_assert_mem_eq(ty_buf_bytes(&out), expected, sizeof expected - 1);

    ck_assert_int_eq(read_one(BYTES(expected), 2), TY_FRAME_MESSAGE);
    ck_assert(message.opcode == sent.opcode && message.flags == sent.flags && message.sender == sent.sender);
    ck_assert(message.number == sent.number && message.size_bytes == 2);
    ck_assert_ptr_eq(message.body, expected + 16);
    ck_assert_ptr_null(reader.body.block);
    ty_buf_release(&out);
}

START_TEST(the_checksum_is_crc32c_of_all_before_it)
{
    ty_buf out = {0};
    ty_frame_write(&out, &(ty_message){1, TY_FLAG_CHECKSUM, .size_bytes = 9, .body = (const uint8_t *)"123456789"}, 0);
    uint8_t *bytes = ty_buf_bytes(&out);
    uint32_t crc = ~0U;
    for (size_t i = 0; i < 21; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0x82F63B78U;
    }
    ck_assert_uint_eq((uint32_t)bytes[21] << 24 | bytes[22] << 16 | bytes[23] << 8 | bytes[24], ~crc);
    ck_assert_int_eq(read_one(bytes, 25, 9), TY_FRAME_MESSAGE);
    bytes[7] ^= 1;
    expect_broken(bytes, 25, TY_INVALID_ARGUMENT, "checksum");
    ty_buf_release(&out);
}

START_TEST(a_bad_header_is_refused_without_waiting_for_more)
{
    expect_broken(BYTES("G"), TY_INVALID_ARGUMENT, "magic");
    expect_broken(BYTES("TX"), TY_INVALID_ARGUMENT, "magic");
    expect_broken(BYTES("TY\0\5\0\1\0\0\0\0\4\0"), TY_INVALID_ARGUMENT, "unknown flags");
    expect_broken(BYTES("TY\0\5\0\1\0\0\0\0\0\3"), TY_INVALID_ARGUMENT, "unknown flags");
    expect_broken(BYTES("TY\0\7\0\1\0\0\0\0\0\x30"), TY_INVALID_ARGUMENT, "no room");
    expect_broken(BYTES("TY\0\x65\0\1\0\0\0\0\0\0"), TY_RESOURCE_EXHAUSTED, "limit of 100");
    ck_assert_int_eq(read_one(BYTES("TY\0\x64\0\1\0\0\0\0\0\0"), 100), TY_FRAME_INCOMPLETE);
    ck_assert_int_eq(read_one(NULL, 0, 100), TY_FRAME_INCOMPLETE);
}

START_TEST(the_frame_after_more_must_continue_the_same_message)
{
#define FIRST "TY\0\5\0\1\0\0\0\0\1\x20\0\0\0\7x"
    expect_broken(BYTES(FIRST "TY\0\4\0\2\0\0\0\0\0\x20"), TY_INVALID_ARGUMENT, "opcode");
    expect_broken(BYTES(FIRST "TY\0\4\0\1\0\0\0\0\2\x20"), TY_INVALID_ARGUMENT, "flags");
    expect_broken(BYTES(FIRST "TY\0\4\0\1\0\0\0\0\0\x20\0\0\0\6"), TY_INVALID_ARGUMENT, "number");
    expect_broken(BYTES(FIRST "TY\0\x68\0\1\0\0\0\0\0\x20"), TY_RESOURCE_EXHAUSTED, "101 bytes");

    /* The sender and the encryption flags are ignored, so they may differ. */
    ck_assert_int_eq(read_one(BYTES(FIRST "TY\0\5\0\1\0\0\0\5\0\x24\0\0\0\7y"), 2), TY_FRAME_MESSAGE);
    ck_assert_uint_eq(message.size_bytes, 2);
    ck_assert_mem_eq(message.body, "xy", 2);
    ty_frame_reader_release(&reader);
}

START_TEST(memory_follows_the_bytes_received)
{
    ck_assert_int_eq(read_one(BYTES("TY\xff\xff\0\1\0\0\0\0\1\0x"), LIMIT_BYTES), TY_FRAME_INCOMPLETE);
    ck_assert_ptr_null(reader.body.block);
    ck_assert_int_eq(read_one(BYTES("TY\0\6\0\1\0\0\0\0\0\2\0\4\0\0\x10x"), LIMIT_BYTES), TY_FRAME_BROKEN);
    ck_assert_ptr_null(reader.body.block);

    ck_assert_int_eq(read_one(BYTES("TY\0\1\0\1\0\0\0\0\1\0x"), LIMIT_BYTES), TY_FRAME_INCOMPLETE);
    ty_frame_reader_settle(&reader);
    ck_assert_uint_le(reader.body.capacity, 128);
    ck_assert_int_eq(read_one(BYTES("TY\0\0\0\1\0\0\0\0\0\0"), LIMIT_BYTES), TY_FRAME_MESSAGE);
    ck_assert(message.size_bytes == 1 && message.body[0] == 'x');
    ty_frame_reader_settle(&reader);
    ck_assert_ptr_null(reader.body.block);
}

START_TEST(a_compressed_body_is_checked_and_bounded)
{
    expect_broken(BYTES("TY\0\2\0\1\0\0\0\0\0\1\0\x65"), TY_RESOURCE_EXHAUSTED, "101 bytes");
    expect_broken(BYTES("TY\0\2\0\1\0\0\0\0\0\1\0\0"), TY_INVALID_ARGUMENT, "zero-coded");
    expect_broken(BYTES("TY\0\2\0\1\0\0\0\0\0\1x\0"), TY_INVALID_ARGUMENT, "zero-coded");
    expect_broken(BYTES("TY\0\6\0\1\0\0\0\0\0\2\xff\xff\xff\xff\x10x"), TY_RESOURCE_EXHAUSTED, "limit of 100");
    expect_broken(BYTES("TY\0\6\0\1\0\0\0\0\0\2\0\0\0\2\x10x"), TY_INVALID_ARGUMENT, "2 bytes that it states");
    expect_broken(BYTES("TY\0\7\0\1\0\0\0\0\0\2\0\0\0\1\x20xy"), TY_INVALID_ARGUMENT, "that it states");
    expect_broken(BYTES("TY\0\3\0\1\0\0\0\0\0\2\0\0\0"), TY_INVALID_ARGUMENT, "too short");
}

START_TEST(the_limit_is_on_the_decoded_size_even_where_compression_grew_the_body)
{
    ck_assert_int_eq(read_one(BYTES("TY\0\5\0\1\0\0\0\0\0\1\0\1x\0\1"), 3), TY_FRAME_MESSAGE);
    ck_assert(message.size_bytes == 3 && message.flags == 0);
    ck_assert_mem_eq(message.body, "\0x\0", 3);
    ck_assert_int_eq(read_one(BYTES("TY\0\6\0\1\0\0\0\0\0\2\0\0\0\1\x10x"), 1), TY_FRAME_MESSAGE);
    ck_assert(message.size_bytes == 1 && message.body[0] == 'x');
    ty_frame_reader_release(&reader);
}

static unsigned compression_of(const uint8_t *body, uint32_t size_bytes, unsigned offered)
{
    ty_buf out = {0};
    ty_frame_write(&out, &(ty_message){.opcode = 1, .size_bytes = size_bytes, .body = body}, offered);
    unsigned compression = ty_buf_bytes(&out)[11] & TY_FLAG_COMPRESSION;
    ck_assert(compression ? ty_buf_size(&out) < 12 + size_bytes : ty_buf_size(&out) == 12 + size_bytes);
    ty_buf_release(&out);
    return compression;
}

START_TEST(the_shortest_offered_form_is_sent)
{
    uint8_t body[1000] = {0};
    ck_assert_uint_eq(compression_of(body, 1000, 0), 0);
    ck_assert_uint_eq(compression_of(body, 1000, TY_FLAG_LZ4), TY_FLAG_LZ4);
    ck_assert_uint_eq(compression_of(body, 1000, BOTH), TY_FLAG_ZERO_CODED);
    memset(body, 'z', sizeof body);
    ck_assert_uint_eq(compression_of(body, 1000, TY_FLAG_ZERO_CODED), 0);
    ck_assert_uint_eq(compression_of(body, 1000, BOTH), TY_FLAG_LZ4);
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof body; i++)
        body[i] = rand_r(&seed);
    ck_assert_uint_eq(compression_of(body, 1000, BOTH), 0);
}

/* Sizes gather round those at which a message needs one more frame. */
static ty_message random_message(unsigned *seed, uint8_t *body)
{
    static const uint32_t sizes[] = {0, 0, 10, 120, 1000, 65520, 131045, LIMIT_BYTES - 19};
    ty_message made = {.opcode = rand_r(seed), .sender = rand_r(seed), .body = body};
    made.flags = rand_r(seed) & TY_FLAGS_KNOWN & ~(TY_FLAG_COMPRESSION | TY_FLAG_MORE);
    made.number = made.flags & TY_FLAG_NUMBERED ? rand_r(seed) : 0;
    made.size_bytes = sizes[rand_r(seed) % TY_COUNT(sizes)] + rand_r(seed) % 20;
    int zeros_in_four = rand_r(seed) % 5;
    for (uint32_t i = 0; i < made.size_bytes; i++)
        body[i] = rand_r(seed) % 4 < zeros_in_four ? 0 : rand_r(seed);
    return made;
}

static void expect_same(const ty_message *sent)
{
    ck_assert(message.opcode == sent->opcode && message.sender == sent->sender && message.number == sent->number &&
              message.flags == (sent->flags & ~TY_FLAG_CHECKSUM) && message.size_bytes == sent->size_bytes &&
              (!sent->size_bytes || memcmp(message.body, sent->body, sent->size_bytes) == 0));
}

START_TEST(messages_survive_being_cut_anywhere)
{
    enum {
        MESSAGES = 8
    };
    static uint8_t bodies[MESSAGES][LIMIT_BYTES];
    for (unsigned round = 0; round < 40; round++) {
        unsigned seed = round;
        ty_message sent[MESSAGES];
        ty_buf stream = {0}, unread = {0};
        for (size_t i = 0; i < MESSAGES; i++) {
            sent[i] = random_message(&seed, bodies[i]);
            ty_frame_write(&stream, &sent[i], rand_r(&seed) & BOTH);
        }
        size_t received = 0, longest_cut = (size_t)1 << round % 21;
        while (ty_buf_size(&stream)) {
            size_t cut = 1 + rand_r(&seed) % TY_MIN(longest_cut, ty_buf_size(&stream));
            ty_buf_append(&unread, ty_buf_bytes(&stream), cut);
            ty_buf_consume(&stream, cut);
            ty_frame_input input = {ty_buf_bytes(&unread), ty_buf_size(&unread), LIMIT_BYTES};
            for (ty_frame_result got;
                 (got = ty_frame_read(&reader, &input, &message, &error)) != TY_FRAME_INCOMPLETE;) {
                ck_assert_msg(got != TY_FRAME_BROKEN && received < MESSAGES, "round %u: %s", round, error.message);
                if (got == TY_FRAME_MESSAGE)
                    expect_same(&sent[received++]);
            }
            ty_buf_consume(&unread, ty_buf_size(&unread) - input.size_bytes);
            ty_frame_reader_settle(&reader);
        }
        ck_assert(received == MESSAGES && !ty_buf_size(&unread) && !reader.body.block);
        ty_buf_release(&stream);
        ty_buf_release(&unread);
    }
}

START_TEST(a_damaged_frame_never_gives_more_than_the_limit)
{
    uint8_t body[300] = {[100] = 1, [200] = 2};
    unsigned seed = 1, refused = 0, too_large = 0;
    for (int round = 0; round < 20000; round++) {
        ty_buf out = {0};
        ty_frame_write(&out, &(ty_message){.opcode = 1, .size_bytes = sizeof body, .body = body}, round % 3);
        size_t size = ty_buf_size(&out);
        uint8_t *exact = ty_heap_copy(ty_buf_bytes(&out), size);
        for (int hits = 0; hits < 2; hits++)
            exact[rand_r(&seed) % size] = rand_r(&seed);
        ty_frame_result result = read_one(exact, size, sizeof body);
        refused += result == TY_FRAME_BROKEN;
        too_large += result == TY_FRAME_MESSAGE && message.size_bytes > sizeof body;
        ty_frame_reader_release(&reader);
        ty_buf_release(&out);
        free(exact);
    }
    ck_assert_uint_eq(too_large, 0);
    ck_assert_uint_gt(refused, 1000);
}

TY_SUITE("frame", &a_frame_has_the_documented_bytes_and_is_read_in_place, &the_checksum_is_crc32c_of_all_before_it,
         &a_bad_header_is_refused_without_waiting_for_more, &the_frame_after_more_must_continue_the_same_message,
         &memory_follows_the_bytes_received, &a_compressed_body_is_checked_and_bounded,
         &the_limit_is_on_the_decoded_size_even_where_compression_grew_the_body, &the_shortest_offered_form_is_sent,
         &messages_survive_being_cut_anywhere, &a_damaged_frame_never_gives_more_than_the_limit);
