#include "wire/value.h"

#include "base/buf.h"
#include "wire/field.h"
#include "wire/text.h"

enum {
    QUOTED_BYTES = 64,        /* of a key or a value */
    LONGEST_PATH_BYTES = 200, /* so that the problem behind it is never cut off */
};

ty_value *ty_value_add(ty_arena *arena, ty_value *parent, const char *name, ty_value_kind kind)
{
    ty_value *value = ty_arena_zeroed(arena, 1, sizeof *value);
    value->kind = kind;
    value->name = name;
    value->parent = parent;
    if (parent) {
        *(parent->last ? &parent->last->next : &parent->first) = value;
        parent->last = value;
    }
    return value;
}

ty_value *ty_value_find(const ty_value *map, const char *name)
{
    ty_value *item = map && map->kind == TY_VALUE_MAP ? map->first : NULL;
    while (item && !ty_field_name_matches(name, item->name))
        item = item->next;
    return item;
}

static void write_path(ty_buf *out, const ty_value *value)
{
    if (!value->parent)
        return;
    write_path(out, value->parent);
    const char *dot = value->parent->parent ? "." : "";
    if (value->name) {
        ty_buf_printf(out, "%s%.*s", dot, QUOTED_BYTES, value->name);
        return;
    }
    size_t index = 0;
    for (const ty_value *item = value->parent->first; item != value; item = item->next)
        index++;
    ty_buf_printf(out, "%s%zu", dot, index);
}

ty_status ty_value_locate(const ty_value *value, ty_error *error)
{
    if (value->source && value->line)
        ty_fail(error, TY_INVALID_ARGUMENT, "%s:%u: %s", value->source, value->line, error->message);
    else if (value->source)
        ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", value->source, error->message);
    ty_text_mend(error->message);
    return error->status = TY_INVALID_ARGUMENT;
}

ty_status ty_value_refuse(const ty_value *value, ty_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(error, TY_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    ty_buf path = {0};
    write_path(&path, value);
    size_t cut = ty_buf_size(&path) > LONGEST_PATH_BYTES ? ty_buf_size(&path) - LONGEST_PATH_BYTES : 0;
    if (ty_buf_size(&path))
        ty_fail(error, TY_INVALID_ARGUMENT, "%s%s: %s", cut ? "..." : "", (char *)ty_buf_bytes(&path) + cut,
                error->message);
    ty_buf_release(&path);
    return ty_value_locate(value, error);
}

ty_status ty_value_expect(const ty_value *value, const char *what, ty_error *error)
{
    static const char *const kinds[] = {
        [TY_VALUE_NULL] = "null",           [TY_VALUE_STRING] = "this string", [TY_VALUE_INTEGER] = "this number",
        [TY_VALUE_REAL] = "this number",    [TY_VALUE_BOOLEAN] = "a boolean",  [TY_VALUE_LIST] = "a list",
        [TY_VALUE_MAP] = "keys and values",
    };
    if (value->kind == TY_VALUE_TEXT)
        return ty_value_refuse(value, error, "expected %s, not \"%.*s\"", what, QUOTED_BYTES, value->text);
    return ty_value_refuse(value, error, "expected %s, not %s", what, kinds[value->kind]);
}
