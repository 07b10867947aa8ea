#include "tools/admin/table.h"

#include "base/arena.h"
#include "base/buf.h"
#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <utf8proc.h>

typedef struct cell {
    const char *text;
    size_t width;
} cell;

static cell make_cell(ty_arena *arena, const char *text)
{
    ty_buf shown = {0};
    size_t width = 0;
    int32_t character;
    for (ssize_t size; *text && (size = utf8proc_iterate((const uint8_t *)text, -1, &character)) > 0; text += size) {
        size_t before = ty_buf_size(&shown);
        bool is_plain = utf8proc_category(character) < UTF8PROC_CATEGORY_ZL && character >= ' ';
        if (is_plain)
            ty_buf_append(&shown, text, (size_t)size);
        else
            ty_buf_printf(&shown, "\\u%04x", (unsigned)character);
        width += is_plain ? (size_t)utf8proc_charwidth(character) : ty_buf_size(&shown) - before;
    }
    cell made = {width ? ty_arena_copy(arena, ty_buf_bytes(&shown), ty_buf_size(&shown)) : "", width};
    ty_buf_release(&shown);
    return made;
}

static cell value_cell(ty_arena *arena, json_t *value)
{
    if (!value || json_is_string(value))
        return make_cell(arena, value ? json_string_value(value) : "-");
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    cell made = make_cell(arena, text);
    free(text);
    return made;
}

/* "uptimeS" becomes "UPTIME S". */
static cell title_cell(ty_arena *arena, const char *key)
{
    char *title = ty_arena_zeroed(arena, 2 * strlen(key) + 1, 1), *end = title;
    for (const unsigned char *letter = (const unsigned char *)key; *letter; letter++) {
        if (isupper(*letter))
            *end++ = ' ';
        *end++ = (char)toupper(*letter);
    }
    return make_cell(arena, title);
}

void ty_admin_print_table(json_t *rows)
{
    json_t *keys = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_update(keys, json_array_get(rows, i));
    ty_arena arena = {0};
    size_t columns = json_object_size(keys), lines = json_array_size(rows) + 1, column = 0;
    cell *cells = ty_arena_zeroed(&arena, lines * columns, sizeof *cells);
    size_t *widths = ty_arena_zeroed(&arena, columns, sizeof *widths);
    for (void *pair = json_object_iter(keys); pair; pair = json_object_iter_next(keys, pair), column++) {
        const char *key = json_object_iter_key(pair);
        for (size_t line = 0; line < lines; line++) {
            cell *made = &cells[line * columns + column];
            *made = line ? value_cell(&arena, json_object_get(json_array_get(rows, line - 1), key))
                         : title_cell(&arena, key);
            widths[column] = TY_MAX(widths[column], made->width);
        }
    }
    for (size_t i = 0; i < lines * columns; i++) {
        if ((i + 1) % columns)
            printf("%s%*s", cells[i].text, (int)(widths[i % columns] - cells[i].width + 2), "");
        else
            puts(cells[i].text);
    }
    ty_arena_release(&arena);
    json_decref(keys);
}
