#include "wire/json.h"

#include <jansson.h>

/* jansson recurses 2,048 levels deep and cannot be told otherwise, so the levels are counted before it starts. */
static bool nests_too_deep(const char *text, size_t size_bytes, unsigned max_nesting)
{
    ptrdiff_t objects = 0, arrays = 0;
    bool in_string = false;
    for (size_t i = 0; i < size_bytes; i++) {
        if (text[i] == '"') {
            in_string = !in_string;
        } else if (in_string) {
            i += text[i] == '\\';
        } else {
            objects += (text[i] == '{') - (text[i] == '}');
            arrays += (text[i] == '[') - (text[i] == ']');
            if (objects > max_nesting || arrays > max_nesting)
                return true;
        }
    }
    return false;
}

/* jansson's own text quotes the token at which it stopped, and that may be a password. */
static const char *describe(const json_error_t *problem)
{
    switch (json_error_code(problem)) {
    case json_error_invalid_utf8:
        return "invalid UTF-8";
    case json_error_premature_end_of_input:
        return "an unexpected end";
    case json_error_end_of_input_expected:
        return "more after the end";
    case json_error_null_character:
    case json_error_null_byte_in_key:
        return "a NUL in a string";
    case json_error_duplicate_key:
        return "a key that is given twice";
    case json_error_numeric_overflow:
        return "a number that is too large (write a 64-bit one as a string)";
    default:
        return "a syntax error";
    }
}

/* Names and strings stay jansson's. */
static ty_value *convert(const ty_binder *binder, ty_arena *arena, ty_value *parent, const char *name, json_t *json)
{
    static const ty_value_kind kinds[] = {
        [JSON_OBJECT] = TY_VALUE_MAP,      [JSON_ARRAY] = TY_VALUE_LIST, [JSON_STRING] = TY_VALUE_STRING,
        [JSON_INTEGER] = TY_VALUE_INTEGER, [JSON_REAL] = TY_VALUE_REAL,  [JSON_TRUE] = TY_VALUE_BOOLEAN,
        [JSON_FALSE] = TY_VALUE_BOOLEAN,   [JSON_NULL] = TY_VALUE_NULL,
    };
    ty_value *value = ty_value_add(arena, parent, name, kinds[json_typeof(json)]);
    if (value->kind == TY_VALUE_STRING)
        value->text = json_string_value(json);
    else if (value->kind == TY_VALUE_INTEGER)
        value->integer = json_integer_value(json);
    else if (value->kind == TY_VALUE_REAL)
        value->real = json_real_value(json);
    else if (value->kind == TY_VALUE_BOOLEAN)
        value->boolean = json_is_true(json);
    if (value->kind == TY_VALUE_STRING && binder->typed_by_hand)
        value->kind = TY_VALUE_TEXT;
    for (size_t i = 0; i < json_array_size(json); i++)
        convert(binder, arena, value, NULL, json_array_get(json, i));
    for (void *pair = json_object_iter(json); pair; pair = json_object_iter_next(json, pair))
        convert(binder, arena, value, json_object_iter_key(pair), json_object_iter_value(pair));
    return value;
}

void *ty_json_read(const ty_binder *binder, const ProtobufCMessageDescriptor *type, const char *text, size_t size_bytes,
                   unsigned max_nesting, ty_error *error)
{
    if (nests_too_deep(text, size_bytes, max_nesting)) {
        ty_fail(error, TY_INVALID_ARGUMENT, "nests deeper than %u levels", max_nesting);
        return NULL;
    }
    json_error_t problem;
    json_t *json = json_loadb(text, size_bytes, JSON_REJECT_DUPLICATES, &problem);
    if (!json) {
        ty_fail(error, TY_INVALID_ARGUMENT, "not a JSON object: %s at byte %d", describe(&problem), problem.position);
        return NULL;
    }
    ty_arena scratch = {0};
    void *message = ty_binder_bind(binder, type, convert(binder, &scratch, NULL, NULL, json), error);
    ty_arena_release(&scratch);
    json_decref(json);
    return message;
}
