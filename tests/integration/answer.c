#include "tests/integration/answer.h"

#include <stdio.h>

json_t *ty_answer_expect(ty_answer answer, ty_status status, const char *file, int line)
{
    ck_assert_msg(answer.status == status, "%s:%d: %s gave %s, not %s: %s", file, line, answer.name,
                  ty_status_name(answer.status), ty_status_name(status), answer.text);
    return answer.body;
}

json_t *ty_json_at(json_t *value, const char *path)
{
    while (*path) {
        size_t size = strcspn(path, ".");
        value =
            json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10)) : json_object_getn(value, path, size);
        path += size + (path[size] == '.');
    }
    return value;
}

uint64_t ty_json_number(json_t *value, const char *path)
{
    value = ty_json_at(value, path);
    return json_is_string(value) ? strtoull(json_string_value(value), NULL, 10) : (uint64_t)json_integer_value(value);
}

const char *ty_json_text(json_t *value, const char *path)
{
    value = ty_json_at(value, path);
    return json_is_string(value) ? json_string_value(value) : "";
}

static void release(void *value)
{
    json_decref(value);
}

json_t *ty_json_parse(const void *bytes, size_t size_bytes)
{
    json_t *value = json_loadb(bytes, size_bytes, JSON_ALLOW_NUL, NULL);
    ty_test_defer(release, value);
    return value;
}

const char *ty_json_format_va(const char *format, va_list arguments)
{
    char *text;
    ck_assert_int_ge(vasprintf(&text, format, arguments), 0);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return ty_test_keep(text);
}

const char *ty_json_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = ty_json_format_va(format, arguments);
    va_end(arguments);
    return text;
}
