/* Types that have travelled as JSON show a body as the generated ones do. */
#include "base/memory.h"
#include "body_sample.pb-c.h"
#include "tests/suite.h"
#include "wire/schema.h"

#include <stdlib.h>

enum {
    OPCODE = 300,
    NESTING = 32,
};

static const ProtobufCMessageDescriptor *const type = &body_sample__all__descriptor;

static const char sample[] =
    "{\"anInt32\":-1,\"aSint32\":-2,\"anSfixed32\":-3,\"aUint32\":4,\"aFixed32\":5,\"anInt64\":\"-6\",\"aSint64\":\"-"
    "7\","
    "\"anSfixed64\":\"-8\",\"aUint64\":\"9\",\"aFixed64\":\"10\",\"aFloat\":0.1,\"aDouble\":1.5,\"flag\":true,"
    "\"colour\":\"DARK_GREEN\",\"text\":\"é\",\"data\":\"AQI=\",\"child\":{\"chosenNumber\":0},"
    "\"children\":[{\"chosenText\":\"a\"},{}],\"numbers\":[\"1\",\"-1\"],\"texts\":[\"\",\"b\"],\"colours\":[\"RED\",9]"
    ","
    "\"byName\":{\"\":{},\"k\":{\"flag\":true}},\"byNumber\":{\"0\":\"\"},\"byFlag\":{\"true\":\"1\"},"
    "\"chosenChild\":{\"text\":\"c\"}}";

static ty_arena arena;

static ty_schema *make_schema(const char *secret)
{
    json_t *description = json_object();
    ty_schema_describe(description, OPCODE, type, NULL);
    if (secret)
        ty_schema_mark_secret(description, type->name, secret);
    ty_schema *schema = ty_schema_create(description);
    json_decref(description);
    return schema;
}

static const char *take_text(ty_buf *text)
{
    const char *copy = ty_buf_size(text) ? ty_arena_copy(&arena, ty_buf_bytes(text), ty_buf_size(text)) : "";
    ty_buf_release(text);
    return copy;
}

static const char *shown(const ty_schema *schema, const ty_message *message)
{
    ty_buf text = {0};
    ty_schema_show(schema, type->name, message, true, NESTING, &text);
    return take_text(&text);
}

static const char *decoded(const ty_message *message)
{
    ty_buf text = {0};
    const void *body = ty_body_decode(type, message, NESTING, &arena, &(ty_error){0});
    if (body)
        ty_body_encode(&text, body, true, &(ty_error){0});
    return take_text(&text);
}

static ty_message as_json(const char *text)
{
    return (ty_message){.opcode = OPCODE, .flags = TY_FLAG_JSON, .size_bytes = strlen(text), .body = (uint8_t *)text};
}

static ty_message as_binary(const char *text)
{
    ty_message json = as_json(text);
    ty_buf packed = {0};
    ty_body_pack(&packed, ty_body_decode(type, &json, NESTING, &arena, &(ty_error){0}));
    size_t size = ty_buf_size(&packed);
    return (ty_message){.opcode = OPCODE, .size_bytes = size, .body = (const uint8_t *)take_text(&packed)};
}

START_TEST(every_kind_of_field_is_shown_from_either_encoding)
{
    ty_schema *schema = make_schema(NULL);
    ty_message json = as_json(sample), binary = as_binary(sample);

    ck_assert_str_eq(shown(schema, &json), sample);
    ck_assert_str_eq(shown(schema, &binary), sample);

    ck_assert_str_eq(ty_schema_show(schema, "other.Name", &json, true, NESTING, &(ty_buf){0}), "its type is not known");
    ty_schema_destroy(schema);
}

START_TEST(a_damaged_body_is_shown_as_the_generated_type_would_have_it)
{
    ty_schema *schema = make_schema(NULL);
    ty_message whole = as_binary(sample), damaged = whole;
    unsigned seed = 1, decodable = 0;
    for (int round = 0; round < 3000; round++) {
        uint8_t *bytes = ty_arena_copy(&arena, whole.body, whole.size_bytes);
        for (int changes = 1 + round % 3; changes; changes--)
            bytes[rand_r(&seed) % whole.size_bytes] = rand_r(&seed);
        damaged.body = bytes;
        ck_assert_str_eq(shown(schema, &damaged), decoded(&damaged));
        decodable += *decoded(&damaged) != '\0';
    }
    ck_assert_uint_gt(decodable, 300);
    ty_schema_destroy(schema);
}

START_TEST(a_secret_is_masked_at_every_depth)
{
    ty_schema *schema = make_schema("texts");
    ty_message message = as_binary("{\"texts\":[\"a\"],\"byName\":{\"k\":{\"text\":\"b\",\"texts\":[\"c\"]}}}");

    ck_assert_str_eq(shown(schema, &message),
                     "{\"texts\":\"***\",\"byName\":{\"k\":{\"text\":\"b\",\"texts\":\"***\"}}}");
    ty_schema_destroy(schema);
}

TY_SUITE("schema", &every_kind_of_field_is_shown_from_either_encoding,
         &a_damaged_body_is_shown_as_the_generated_type_would_have_it, &a_secret_is_masked_at_every_depth);
