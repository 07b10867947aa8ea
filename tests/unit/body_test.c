#include "base/memory.h"
#include "body_nameless.pb-c.h"
#include "body_sample.pb-c.h"
#include "body_strict.pb-c.h"
#include "tests/suite.h"
#include "wire/body.h"
#include "wire/field.h"
#include "wire/flat.h"
#include "wire/screen.h"
#include "wire/text.h"

#include <math.h>

#define BYTES(literal) (literal), sizeof(literal) - 1

enum {
    NESTING = 32,
};

static const ProtobufCMessageDescriptor *type = &body_sample__all__descriptor;
static ty_arena arena;
static ty_buf out;
static ty_error error;

/* From memory of the exact size, so that a sanitizer sees any read past its end. */
static void *decode(const void *bytes, size_t size_bytes, unsigned flags)
{
    uint8_t *exact = ty_heap_copy(bytes, size_bytes);
    ty_message message = {.flags = flags, .size_bytes = size_bytes, .body = exact};
    void *body = ty_body_decode(type, &message, NESTING, &arena, &error);
    free(exact);
    return body;
}

static void *from_json(const char *text)
{
    return decode(text, strlen(text), TY_FLAG_JSON);
}

static const char *to_json(const void *body)
{
    ck_assert_msg(body, "%s", error.message);
    ty_buf_truncate(&out, 0);
    ck_assert_int_eq(ty_body_encode(&out, body, true, &error), TY_OK);
    return ty_arena_copy(&arena, ty_buf_bytes(&out), ty_buf_size(&out));
}

static void expect_refused(const void *body, const char *words)
{
    ck_assert_msg(!body, "accepted, in place of \"%s\"", words);
    ck_assert_int_eq(error.status, TY_INVALID_ARGUMENT);
    ck_assert_msg(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
    ck_assert(ty_text_is_valid(error.message, strlen(error.message)));
}

/* The tests write ' for ". */
static const char *quoted(const char *text)
{
    char *json = ty_arena_copy(&arena, text, strlen(text));
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

START_TEST(json_is_read_in_every_spelling_and_written_in_one)
{
    static const char *const cases[][2] = {
        {"", "{}"},
        {"{'anInt32':0,'text':'','flag':false,'numbers':[],'byName':{},'data':''}", "{}"},
        {"{'text':null,'child':null,'numbers':null,'byName':null,'chosenText':null}", "{}"},
        {"{'newer':{'a':[1,null]},'flag':true}", "{'flag':true}"},
        {"{'an_int32':'-2147483648','aUint32':4294967295}", "{'anInt32':-2147483648,'aUint32':4294967295}"},
        {"{'anInt32':1e3,'aSint32':5.0,'aUint32':'2e2'}", "{'anInt32':1000,'aSint32':5,'aUint32':200}"},
        {"{'anInt64':-9223372036854775808}", "{'anInt64':'-9223372036854775808'}"},
        {"{'aUint64':'18446744073709551615'}", "{'aUint64':'18446744073709551615'}"},
        {"{'aFloat':0.1,'aDouble':'2.5e-3'}", "{'aFloat':0.1,'aDouble':0.0025}"},
        {"{'aFloat':3.4028235e38,'aDouble':3}", "{'aFloat':3.4028235e38,'aDouble':3.0}"},
        {"{'aDouble':0.30000000000000004}", "{'aDouble':0.30000000000000004}"},
        {"{'aFloat':'NaN','aDouble':'-Infinity'}", "{'aFloat':'NaN','aDouble':'-Infinity'}"},
        {"{'colour':2,'colours':['RED',0,'2',77]}",
         "{'colour':'DARK_GREEN','colours':['RED','NO_COLOUR','DARK_GREEN',77]}"},
        {"{'text':'\\u00e9\\ud83d\\ude00\\n[{\\''}", "{'text':'é😀\\n[{\\''}"},
        {"{'data':'Zm9vYg'}", "{'data':'Zm9vYg=='}"},
        {"{'data':'-_8='}", "{'data':'+/8='}"},
        {"{'child':{},'children':[{},{'flag':true}]}", "{'child':{},'children':[{},{'flag':true}]}"},
        {"{'by_name':{'a_b':{},'':{}}}", "{'byName':{'a_b':{},'':{}}}"},
        {"{'byNumber':{'-1':'x','0':''},'byFlag':{'false':1}}",
         "{'byNumber':{'-1':'x','0':''},'byFlag':{'false':'1'}}"},
        {"{'chosenNumber':0,'chosenText':null}", "{'chosenNumber':0}"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++)
        ck_assert_str_eq(to_json(from_json(quoted(cases[i][0]))), quoted(cases[i][1]));
}

START_TEST(bad_json_is_refused_with_its_place_and_cause)
{
    static const char *const cases[][2] = {
        {"{", "an unexpected end"},
        {"{} {}", "more after the end"},
        {"null", "not a JSON object"},
        {"[]", "expected keys and values, not a list"},
        {"{'text':7}", "body_sample.All: text: expected a string"},
        {"{'text':'\xff'}", "invalid UTF-8"},
        {"{'text':'\\ud800'}", "syntax error"},
        {"{'text':'a\\u0000b'}", "NUL"},
        {"{'flag':true,'flag':true}", "twice"},
        {"{'anInt32':1,'an_int32':1}", "an_int32: is given twice"},
        {"{'flag':'true'}", "true or false"},
        {"{'flag':1}", "true or false"},
        {"{'anInt32':2147483648}", "from -2147483648 to 2147483647"},
        {"{'anInt32':-2147483649}", "whole number"},
        {"{'anInt32':1.5}", "whole number"},
        {"{'anInt32':''}", "whole number"},
        {"{'anInt32':' 1'}", "whole number"},
        {"{'anInt32':true}", "whole number"},
        {"{'aUint32':-1}", "from 0 to 4294967295"},
        {"{'aUint64':'-1'}", "whole number"},
        {"{'aUint64':'18446744073709551616'}", "whole number"},
        {"{'aUint64':'00000000000000000000000000000000000000777'}", "whole number"},
        {"{'aUint64':18446744073709551615}", "as a string"},
        {"{'anInt64':9007199254740993.0}", "whole number"},
        {"{'aFloat':1e39}", "3.4e38"},
        {"{'aDouble':'1e999'}", "a number"},
        {"{'aDouble':'0x10'}", "a number"},
        {"{'colour':'GREEN'}", "nearest valid one is DARK_GREEN"},
        {"{'data':'Z'}", "base64"},
        {"{'data':'Zg=x'}", "base64"},
        {"{'data':'Z!=='}", "base64"},
        {"{'numbers':1}", "expected a list"},
        {"{'children':[null]}", "children.0: expected keys and values, not null"},
        {"{'children':[{},{'child':{'texts':['a',2]}}]}", "children.1.child.texts.1: expected a string"},
        {"{'byName':[]}", "keys and values"},
        {"{'byNumber':{'x':''}}", "byNumber.x: expected a whole number"},
        {"{'byNumber':{'1':'','2':'','01':''}}", "byNumber.01: is given twice"},
        {"{'byNumber':{'1':null}}", "not null"},
        {"{'chosenNumber':1,'chosenText':''}", "together with \"chosen_number\""},
        {"{'byName':{'xx界界界界界界界界界界界界界界界界界界界界界界':1}}", "expected keys and values"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++)
        expect_refused(from_json(quoted(cases[i][0])), cases[i][1]);
}

START_TEST(an_error_never_quotes_a_json_string)
{
    static const char *const bodies[] = {
        "{'text':'hunter2",       "{'text' 'hunter2'}",    "{'text':hunter2}",     "{'text':'hunter2\\x'}",
        "{'text':'hunter2\xff'}", "{'anInt32':'hunter2'}", "{'colour':'hunter2'}", "{'data':'hunter2!'}",
        "{'child':'hunter2'}",    "{'texts':'hunter2'}",   "{'flag':'hunter2'}",   "'hunter2'",
    };
    for (size_t i = 0; i < TY_COUNT(bodies); i++) {
        ck_assert_ptr_null(from_json(quoted(bodies[i])));
        ck_assert_msg(!strstr(error.message, "hunter"), "%s", error.message);
    }
}

START_TEST(bad_binary_is_refused_with_its_cause)
{
    expect_refused(decode(BYTES("\x7a\x7fshort"), 0), "field 15 is cut short");
    expect_refused(decode(BYTES("\x7a\2\xc3\x28"), 0), "text: is not UTF-8");
    expect_refused(decode(BYTES("\x7a\3\xed\xa0\x80"), 0), "not UTF-8");
    expect_refused(decode(BYTES("\x7a\2\xc0\x80"), 0), "not UTF-8");
    expect_refused(decode(BYTES("\x7a\x09pass\0word"), 0), "NUL");
    expect_refused(decode(BYTES("\x8a\1\4\xa2\1\1\xff"), 0), "texts: is not UTF-8");
    expect_refused(decode(BYTES("\x6a\0"), 0), "flag: has the wire type");
    expect_refused(decode(BYTES("\0\0"), 0), "no valid number");
    expect_refused(decode(BYTES("\x0b"), 0), "malformed");
    expect_refused(decode(BYTES("\x08\x80"), 0), "cut short");
    expect_refused(decode(BYTES("\x9a\1\1\x80"), 0), "packed list");
    /* protobuf-c would drop the top bits of this key, and take it for `text`. */
    expect_refused(decode(BYTES("\xfa\x80\x80\x80\x80\1\1\xff"), 0), "no valid number");
}

START_TEST(a_sub_message_sent_twice_is_not_merged)
{
    expect_refused(decode(BYTES("\x8a\1\0\x08\1\x8a\1\0"), 0), "child: is given twice");
    expect_refused(decode(BYTES("\xc2\x3e\0\xc2\x3e\0"), 0), "chosen_child: is given twice");
    ck_assert_str_eq(to_json(decode(BYTES("\x92\1\0\x92\1\0\x08\1\x08\2"), 0)),
                     quoted("{'anInt32':2,'children':[{},{}]}"));
}

START_TEST(what_another_build_may_send_passes)
{
    static const char unknown[] = "\xf8\x07\1\xfa\x07\1\xff";
    const ProtobufCMessage *body = decode(BYTES(unknown), 0);
    ck_assert_ptr_nonnull(body);
    ty_body_pack(&out, body);
    ck_assert_uint_eq(ty_buf_size(&out), sizeof unknown - 1);
    ck_assert_mem_eq(ty_buf_bytes(&out), unknown, sizeof unknown - 1);

    ck_assert_str_eq(to_json(decode(BYTES("\x70\x63"), 0)), quoted("{'colour':99}"));
    ck_assert_str_eq(to_json(decode(BYTES("\x98\1\2\x9a\1\1\4"), 0)), quoted("{'numbers':['1','2']}"));
    ck_assert_str_eq(to_json(decode(BYTES("\xb2\1\0"), 0)), quoted("{'byName':{'':{}}}"));
    ck_assert_str_eq(to_json(decode(BYTES("\xba\1\3\x12\1x\xba\1\3\x12\1y"), 0)), quoted("{'byNumber':{'0':'y'}}"));
}

static BodySample__All *chain(unsigned levels)
{
    BodySample__All *body = ty_body_create(type, &arena);
    if (levels > 1) {
        body->n_children = 1;
        body->children = ty_arena_alloc(&arena, sizeof(void *));
        body->children[0] = chain(levels - 1);
    }
    return body;
}

static void *round_trip(const void *body, bool json)
{
    ty_buf_truncate(&out, 0);
    ck_assert_int_eq(ty_body_encode(&out, body, json, &error), TY_OK);
    return decode(ty_buf_bytes(&out), ty_buf_size(&out), json ? TY_FLAG_JSON : 0);
}

START_TEST(both_encodings_nest_equally_deep)
{
    for (int json = 0; json < 2; json++) {
        ck_assert_ptr_nonnull(round_trip(chain(NESTING), json));
        expect_refused(round_trip(chain(NESTING + 1), json), "deeper than 32");
        expect_refused(round_trip(chain(1000), json), "deeper than 32");
    }
    char brackets[10001] = {0};
    expect_refused(from_json(memset(brackets, '[', sizeof brackets - 1)), "deeper than 32");
    ck_assert_ptr_nonnull(from_json(ty_arena_format(&arena, "{\"text\":\"\\\"%s\"}", brackets)));
}

START_TEST(a_flood_of_empty_sub_messages_is_cut_off)
{
    enum {
        COUNT = 80000
    };
    BodySample__All *flood = ty_body_create(type, &arena), *empty = ty_body_create(type, &arena);
    flood->children = ty_arena_zeroed(&arena, COUNT, sizeof(void *));
    while (flood->n_children < COUNT)
        flood->children[flood->n_children++] = empty;
    for (int json = 0; json < 2; json++) {
        size_t before = arena.used_bytes;
        expect_refused(round_trip(flood, json), "bytes of memory");
        ck_assert_uint_lt(arena.used_bytes - before, (1 << 20) + 33 * ty_buf_size(&out));
    }
    ty_buf_truncate(&out, 0);
    ty_body_pack(&out, &flood->base);
    const BodySample__All *trusted = ty_body_unpack(type, ty_buf_bytes(&out), ty_buf_size(&out), &arena);
    ck_assert_uint_eq(trusted->n_children, COUNT);
}

START_TEST(proto2_keeps_presence_defaults_and_required_fields)
{
    type = &body_strict__strict__descriptor;
    const BodyStrict__Strict *body = from_json("{\"id\":0}");
    ck_assert_str_eq(to_json(body), "{\"id\":0}");
    ck_assert(!body->has_count && body->count == 7 && strcmp(body->name, "nobody") == 0);
    const char *zeros = quoted("{'id':1,'count':0,'name':''}");
    ck_assert_str_eq(to_json(round_trip(from_json(zeros), false)), zeros);
    expect_refused(from_json(""), "\"id\" is missing");
    expect_refused(from_json("{\"id\":null}"), "\"id\" is missing");
    expect_refused(decode(BYTES("\x10\1"), 0), "required field");
    type = &body_sample__all__descriptor;
}

START_TEST(a_type_without_names_is_refused)
{
    ck_assert_int_eq(ty_body_check_type(type, &error), TY_OK);
    ck_assert_int_eq(ty_body_check_type(&body_nameless__nameless__descriptor, &error), TY_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(error.message, "CODE_SIZE"));
}

START_TEST(text_that_is_not_utf8_fails_a_json_body_but_not_an_error)
{
    BodySample__All *body = chain(2);
    body->children[0]->text = "\xff";
    ty_buf_truncate(&out, 0);
    ck_assert_int_eq(ty_body_encode(&out, &body->base, true, &error), TY_INTERNAL);
    ck_assert_uint_eq(ty_buf_size(&out), 0);

    ty_body_encode_error(&out, TY_NOT_FOUND, "é\xff\xc3", true);
    ty_body_encode_error(&out, TY_NOT_FOUND, "\xff", false);
    ty_buf_append(&out, "", 1);
    ck_assert_str_eq((char *)ty_buf_bytes(&out), "{\"code\":\"NOT_FOUND\",\"message\":\"é??\"}\x08\5\x12\1?");
}

static void *random_message(const ProtobufCMessageDescriptor *of, unsigned *seed, int levels);

static void random_value(const ProtobufCFieldDescriptor *field, void *slot, unsigned *seed, int levels)
{
    static char *const texts[] = {"", "a", "\"\\/\t\1", "naïve 世界 😀", "null", "12", "a longer run of plain text"};
    uint8_t *bytes = ty_arena_alloc(&arena, 16);
    for (size_t i = 0; i < 16; i++)
        bytes[i] = rand_r(seed) % 2 ? rand_r(seed) : -(rand_r(seed) % 2);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(void **)slot = random_message(field->descriptor, seed, levels - 1);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)slot = texts[rand_r(seed) % TY_COUNT(texts)];
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)slot = (ProtobufCBinaryData){rand_r(seed) % 17, bytes};
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        *(protobuf_c_boolean *)slot = rand_r(seed) % 2;
    else
        memcpy(slot, bytes, ty_field_size(field));
    /* JSON has one NaN. */
    if (field->type == PROTOBUF_C_TYPE_FLOAT && isnan(*(float *)slot))
        *(float *)slot = NAN;
    if (field->type == PROTOBUF_C_TYPE_DOUBLE && isnan(*(double *)slot))
        *(double *)slot = NAN;
}

static void *random_message(const ProtobufCMessageDescriptor *of, unsigned *seed, int levels)
{
    char *body = ty_body_create(of, &arena);
    bool is_entry = of != type;
    for (const ProtobufCFieldDescriptor *field = of->fields; field < of->fields + of->n_fields; field++) {
        if (!is_entry && (rand_r(seed) % 3 || (field->type == PROTOBUF_C_TYPE_MESSAGE && levels <= 0)))
            continue;
        size_t count = 1;
        char *slot = body + field->offset;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(size_t *)(body + field->quantifier_offset) = ty_field_is_map(field) ? 1 : rand_r(seed) % 4;
            slot = *(char **)slot = ty_arena_zeroed(&arena, count, ty_field_size(field));
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            *(uint32_t *)(body + field->quantifier_offset) = field->id;
        }
        for (size_t i = 0; i < count; i++)
            random_value(field, slot + i * ty_field_size(field), seed, levels);
    }
    return body;
}

START_TEST(any_message_survives_both_encodings)
{
    for (unsigned round = 0; round < 1000; round++) {
        unsigned seed = round;
        const ProtobufCMessage *body = random_message(type, &seed, 3);
        ty_buf original = {0};
        ty_body_pack(&original, body);
        for (int json = 0; json < 2; json++) {
            const ProtobufCMessage *back = round_trip(body, json);
            ck_assert_msg(back, "round %u: %s", round, error.message);
            ty_buf_truncate(&out, 0);
            ty_body_pack(&out, back);
            ck_assert_msg(ty_buf_size(&out) == ty_buf_size(&original) &&
                              memcmp(ty_buf_bytes(&out), ty_buf_bytes(&original), ty_buf_size(&out)) == 0,
                          "round %u differs, json %d", round, json);
        }
        ty_buf_release(&original);
        ty_arena_release(&arena);
    }
}

static ProtobufCBinaryData packed_by_protobuf_c(const ProtobufCMessage *body)
{
    uint8_t *bytes = ty_arena_alloc(&arena, protobuf_c_message_get_packed_size(body));
    return (ProtobufCBinaryData){protobuf_c_message_pack(body, bytes), bytes};
}

static bool has_bytes(ProtobufCBinaryData expected, const uint8_t *bytes, size_t size_bytes)
{
    return expected.len == size_bytes && memcmp(expected.data, bytes, size_bytes) == 0;
}

/* Mostly flat, with zeroes of both signs among its numbers. */
static BodySample__All *random_flat_message(unsigned *seed)
{
    BodySample__All *body = random_message(type, seed, 0);
    if (rand_r(seed) % 8)
        body->n_numbers = body->n_texts = body->n_colours = 0;
    if (rand_r(seed) % 8 == 0)
        body->a_double = body->a_float = -0.0F;
    body->flag *= rand_r(seed);
    return body;
}

START_TEST(the_short_cut_packs_as_protobuf_c_does_within_its_room)
{
    unsigned taken = 0;
    for (unsigned round = 0; round < 5000; round++) {
        unsigned seed = round;
        BodySample__All *body = random_flat_message(&seed);
        size_t room_bytes = rand_r(&seed) % 160;
        uint8_t *exact = ty_heap_zeroed(room_bytes, 1);
        size_t size = ty_flat_pack(&body->base, exact, room_bytes);
        taken += size != SIZE_MAX;
        ck_assert_msg(size == SIZE_MAX || has_bytes(packed_by_protobuf_c(&body->base), exact, size), "round %u", round);
        free(exact);

        BodySample__All parent = BODY_SAMPLE__ALL__INIT;
        parent.child = body;
        ty_buf_truncate(&out, 0);
        ty_body_pack_field(&out, 17, &body->base);
        ck_assert_msg(has_bytes(packed_by_protobuf_c(&parent.base), ty_buf_bytes(&out), ty_buf_size(&out)), "round %u",
                      round);
        ty_arena_release(&arena);
    }
    ck_assert(taken > 1000 && taken < 4000);
}

START_TEST(the_short_cut_unpacks_only_what_the_screen_passes_and_as_protobuf_c_does)
{
    unsigned taken = 0;
    for (unsigned round = 0; round < 20000; round++) {
        unsigned seed = round;
        ProtobufCBinaryData wire = packed_by_protobuf_c(&random_flat_message(&seed)->base);
        for (int damage = rand_r(&seed) % 3; damage && wire.len; damage--)
            wire.data[rand_r(&seed) % wire.len] ^= 1 << rand_r(&seed) % 8;
        if (round % 2)
            wire.len = rand_r(&seed) % (wire.len + 1);
        uint8_t *exact = ty_heap_copy(wire.data, wire.len);
        const ProtobufCMessage *flat = ty_flat_unpack(type, exact, wire.len, &arena);
        free(exact);
        if (flat) {
            taken++;
            ck_assert_int_eq(ty_screen_message(type, wire.data, wire.len, NESTING, &arena, &error), TY_OK);
            ProtobufCMessage *whole = protobuf_c_message_unpack(type, NULL, wire.len, wire.data);
            ProtobufCBinaryData again = packed_by_protobuf_c(flat);
            ck_assert_msg(whole && has_bytes(packed_by_protobuf_c(whole), again.data, again.len), "round %u", round);
            protobuf_c_message_free_unpacked(whole, NULL);
        }
        ty_arena_release(&arena);
    }
    ck_assert(taken > 1000 && taken < 19000);
}

START_TEST(a_damaged_body_is_refused_or_fit_for_a_handler)
{
    unsigned accepted = 0, refused = 0;
    for (unsigned round = 0; round < 10000; round++) {
        unsigned seed = round;
        bool json = round % 2;
        ty_buf_truncate(&out, 0);
        ck_assert_int_eq(ty_body_encode(&out, random_message(type, &seed, 2), json, &error), TY_OK);
        for (int hits = 0; hits < 2 && ty_buf_size(&out); hits++)
            ty_buf_bytes(&out)[rand_r(&seed) % ty_buf_size(&out)] ^= 1 << rand_r(&seed) % 8;
        const void *body = decode(ty_buf_bytes(&out), ty_buf_size(&out), json ? TY_FLAG_JSON : 0);
        if (body)
            ck_assert_ptr_nonnull(round_trip(body, true));
        else
            expect_refused(body, "body_sample.All: ");
        ++*(body ? &accepted : &refused);
        ty_arena_release(&arena);
    }
    ck_assert(accepted > 1000 && refused > 1000);
}

TY_SUITE("body", &json_is_read_in_every_spelling_and_written_in_one, &bad_json_is_refused_with_its_place_and_cause,
         &an_error_never_quotes_a_json_string, &bad_binary_is_refused_with_its_cause,
         &a_sub_message_sent_twice_is_not_merged, &what_another_build_may_send_passes,
         &both_encodings_nest_equally_deep, &a_flood_of_empty_sub_messages_is_cut_off,
         &proto2_keeps_presence_defaults_and_required_fields, &a_type_without_names_is_refused,
         &text_that_is_not_utf8_fails_a_json_body_but_not_an_error, &any_message_survives_both_encodings,
         &the_short_cut_packs_as_protobuf_c_does_within_its_room,
         &the_short_cut_unpacks_only_what_the_screen_passes_and_as_protobuf_c_does,
         &a_damaged_body_is_refused_or_fit_for_a_handler);
