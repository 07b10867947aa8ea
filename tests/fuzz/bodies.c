/* The JSON mapping, the check of a binary body's nesting, and the short cut for flat ones. An input is a type, a limit,
 * and a body. */
#include "tests/fuzz/fuzz.h"

#include "body_sample.pb-c.h"
#include "body_strict.pb-c.h"
#include "session.pb-c.h"
#include "storage.pb-c.h"
#include "wire/flat.h"
#include "wire/schema.h"
#include "wire/screen.h"
#include "wire/text.h"

enum {
    TYPES = 4,
    MOST_NESTING = 8,
    AMPLE_NESTING = 256,
};

static const ProtobufCMessageDescriptor *const types[TYPES] = {
    &body_sample__all__descriptor, &body_strict__strict__descriptor, &session__welcome__descriptor,
    &storage__packed__descriptor};

static const struct {
    uint32_t type;
    const char *json;
} examples[] = {
    {0, "{\"anInt32\": -1, \"a_sint32\": \"-2\", \"anSfixed32\": 3.0, \"aUint32\": 4294967295, \"aFixed32\": \"1e3\", "
        "\"anInt64\": \"-9223372036854775808\", \"aSint64\": 7, \"anSfixed64\": \"8\", \"aUint64\": "
        "\"18446744073709551615\", \"aFixed64\": 10, \"aFloat\": 0.1, \"aDouble\": \"-Infinity\", \"flag\": true}"},
    {0,
     "{\"colour\": \"RED\", \"text\": \"\\u00e9\\\"{\", \"data\": \"AAE-_w==\", \"numbers\": [1, \"-2\"], \"texts\": "
     "[\"\", \"a\"], \"colours\": [2, \"RED\", 9], \"chosenNumber\": 0, \"aDouble\": 1.5e300, \"newer\": [[null]]}"},
    {0, "{\"child\": {\"children\": [{\"chosenChild\": {}}, {\"chosenText\": \"a\"}]}, \"byName\": {\"a\": {\"flag\": "
        "true}, \"\": {}}, \"byNumber\": {\"1\": \"a\", \"-2\": \"\"}, \"byFlag\": {\"true\": \"1\"}}"},
    {1, "{\"id\": 1, \"count\": 7, \"name\": \"nobody\"}"},
    {2, "{\"version\": 1, \"opcodes\": {\"echo.Echo\": 256}}"},
    {3, "{\"type\": \"a\", \"value\": \"AAE=\"}"},
};

static void *decode(const ProtobufCMessageDescriptor *type, fuzz_input body, uint16_t flags, unsigned max_nesting)
{
    ty_error error;
    ty_message message = {.flags = flags, .size_bytes = (uint32_t)body.size_bytes, .body = body.bytes};
    void *decoded = ty_body_decode(type, &message, max_nesting, &fuzz_memory, &error);
    if (!decoded)
        fuzz_check_error(&error);
    return decoded;
}

static fuzz_input encode(const ProtobufCMessage *message, bool json)
{
    ty_buf out = {0};
    TY_ASSERT(message && ty_body_encode(&out, message, json, &(ty_error){0}) == TY_OK);
    return fuzz_keep(&out);
}

/* A map's entry is a level, as the map is in JSON. */
static unsigned depth_of(const ProtobufCMessage *message)
{
    unsigned deepest = 0;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *slot = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id))
            continue;
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *inner = repeated ? *(ProtobufCMessage *const *const *)slot : slot;
        for (size_t k = 0; k < (repeated ? *(const size_t *)quantifier : *inner != NULL); k++) {
            unsigned depth = depth_of(inner[k]);
            deepest = TY_MAX(deepest, depth);
        }
    }
    return deepest + 1;
}

/* The check lets a message through at exactly the depth that the decoder finds. */
static const ProtobufCMessage *through_binary(const ProtobufCMessage *message)
{
    fuzz_input packed = encode(message, false);
    unsigned depth = depth_of(message);
    TY_ASSERT(depth == 1 || !decode(message->descriptor, packed, 0, depth - 1));
    const ProtobufCMessage *again = decode(message->descriptor, packed, 0, depth);
    TY_ASSERT(again);
    return again;
}

static const ProtobufCMessage *through_json(const ProtobufCMessage *message)
{
    fuzz_input text = encode(message, true);
    TY_ASSERT(ty_text_is_valid(text.bytes, text.size_bytes) && !memchr(text.bytes, '\n', text.size_bytes));
    const ProtobufCMessage *again = decode(message->descriptor, text, TY_FLAG_JSON, AMPLE_NESTING);
    TY_ASSERT(again);
    return again;
}

static void run_json(fuzz_input input)
{
    const ProtobufCMessageDescriptor *type = types[fuzz_number(&input, 1) % TYPES];
    unsigned max_nesting = 1 + fuzz_number(&input, 1) % MOST_NESTING;
    const ProtobufCMessage *message = decode(type, input, TY_FLAG_JSON, max_nesting);
    if (!message)
        return;
    TY_ASSERT(depth_of(message) <= max_nesting);
    TY_ASSERT(fuzz_same(encode(through_json(message), true), encode(message, true)));
    TY_ASSERT(fuzz_same(encode(through_json(message), false), encode(message, false)));
    TY_ASSERT(fuzz_same(encode(through_binary(message), false), encode(message, false)));
}

static void sow_bodies(bool json)
{
    for (size_t i = 0; i < TY_COUNT(examples); i++) {
        uint32_t type = examples[i].type;
        const char *text = examples[i].json;
        fuzz_put_number(type, 1);
        fuzz_put_number(3, 1);
        fuzz_put(json ? (fuzz_input){(const uint8_t *)text, strlen(text)} : fuzz_packed(types[type], text));
        fuzz_sow();
    }
}

static void sow_json(void)
{
    sow_bodies(true);
    fuzz_add_names(types[0]);
    fuzz_add_words(
        "null true false \"NaN\" \"Infinity\" -0.0 1e-45 3.4028235e38 \\u0000 \\ud83d {\"child\": [{ }] \":");
}

FUZZ_TARGET(json);

/* The packet log builds its own descriptors from a description, and must show what the real ones would. */
static void compare_with_schema(size_t type, fuzz_input body, const ProtobufCMessage *message)
{
    static ty_schema *schema;
    if (!schema) {
        json_t *description = json_object();
        for (size_t i = 0; i < TYPES; i++)
            ty_schema_describe(description, (uint16_t)i, types[i], NULL);
        schema = ty_schema_create(description);
        json_decref(description);
    }
    ty_buf shown = {0};
    ty_message sent = {.opcode = (uint16_t)type, .size_bytes = (uint32_t)body.size_bytes, .body = body.bytes};
    TY_ASSERT(!ty_schema_show(schema, types[type]->name, &sent, true, AMPLE_NESTING, &shown));
    TY_ASSERT(fuzz_same(fuzz_keep(&shown), encode(message, true)));
}

static void run_nesting(fuzz_input input)
{
    size_t type = fuzz_number(&input, 1) % TYPES;
    unsigned max_nesting = 1 + fuzz_number(&input, 1) % MOST_NESTING;
    const ProtobufCMessage *message = decode(types[type], input, 0, max_nesting);
    if (!message)
        return;
    TY_ASSERT(depth_of(message) <= max_nesting);
    TY_ASSERT(fuzz_same(encode(through_binary(message), false), encode(message, false)));
    /* JSON drops unknown fields, a NaN's bits and a map's repeated keys, but only once. */
    const ProtobufCMessage *plain = through_json(message);
    TY_ASSERT(fuzz_same(encode(through_json(plain), false), encode(plain, false)));
    compare_with_schema(type, input, message);
}

static void sow_nesting(void)
{
    FUZZ_SOW("\0\1\x5d\0\0\0\x80\x61\0\0\0\0\0\0\0\x80"); /* minus zero */
    sow_bodies(false);
}

FUZZ_TARGET(nesting);

/* The short cut gives what protobuf-c does, or declines. */

static fuzz_input pack_slowly(const ProtobufCMessage *message)
{
    uint8_t *bytes = ty_arena_alloc(&fuzz_memory, protobuf_c_message_get_packed_size(message));
    return (fuzz_input){bytes, protobuf_c_message_pack(message, bytes)};
}

static void run_flat(fuzz_input input)
{
    const ProtobufCMessageDescriptor *type = types[fuzz_number(&input, 1) % TYPES];
    size_t room_bytes = UINT8_MAX - fuzz_number(&input, 1);
    const ProtobufCMessage *quick = ty_flat_unpack(type, input.bytes, input.size_bytes, &fuzz_memory);
    if (ty_screen_message(type, input.bytes, input.size_bytes, 2, &fuzz_memory, &(ty_error){0}) != TY_OK) {
        TY_ASSERT(!quick);
        return;
    }
    ProtobufCMessage *slow = protobuf_c_message_unpack(type, NULL, input.size_bytes, input.bytes);
    TY_ASSERT(slow || !quick);
    if (!slow)
        return;
    fuzz_input packed = pack_slowly(slow);
    if (quick)
        TY_ASSERT(fuzz_same(pack_slowly(quick), packed) && fuzz_same(encode(quick, true), encode(slow, true)));
    uint8_t *room = ty_arena_alloc(&fuzz_memory, room_bytes);
    size_t size_bytes = ty_flat_pack(slow, room, room_bytes);
    TY_ASSERT(size_bytes == SIZE_MAX || fuzz_same((fuzz_input){room, size_bytes}, packed));
    protobuf_c_message_free_unpacked(slow, NULL);
}

static void sow_flat(void)
{
    sow_bodies(false);
}

FUZZ_TARGET(flat);
