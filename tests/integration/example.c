#include "tests/integration/example.h"

#include <ctype.h>

static void add_byte(ty_example_step *step, unsigned byte, bool is_any)
{
    ck_assert_uint_lt(step->size_bytes, TY_EXAMPLE_BYTES);
    step->is_any[step->size_bytes] = is_any;
    step->bytes[step->size_bytes++] = (uint8_t)byte;
}

/* Each returns where it stopped. */

static const char *read_text(ty_example_step *step, const char *at, unsigned line)
{
    for (; *at != '"'; at++) {
        ck_assert_msg(*at && *at != '\n', "%s:%u: a quote is not closed", step->page, line);
        bool escaped = *at == '\\';
        at += escaped;
        add_byte(step, escaped && *at == 'r' ? '\r' : escaped && *at == 'n' ? '\n' : (uint8_t)*at, false);
    }
    return at + 1;
}

static const char *read_line(ty_example_step *step, const char *at, unsigned line)
{
    while (at += strspn(at, " "), *at != '\n' && *at != '#') {
        if (*at == '"') {
            at = read_text(step, at + 1, line);
            continue;
        }
        bool is_any = at[0] == '?' && at[1] == '?';
        ck_assert_msg(is_any || (isxdigit(at[0]) && isxdigit(at[1])), "%s:%u: '%.2s' is no byte", step->page, line, at);
        add_byte(step, is_any ? 0 : strtoul((char[]){at[0], at[1], '\0'}, NULL, 16), is_any);
        at += 2;
    }
    return strchrnul(at, '\n');
}

const ty_example *ty_example_read(const char *name)
{
    return ty_example_read_in("docs/protocol.md", name);
}

const ty_example *ty_example_read_in(const char *page, const char *name)
{
    const char *text = ty_test_read(page), *fence = ty_test_format("```wire %s\n", name), *at = strstr(text, fence);
    ck_assert_msg(at, "%s has no example %s", page, name);
    at += strlen(fence);
    unsigned line = 1 + ty_test_count(text, "\n") - ty_test_count(at, "\n");
    ty_example *example = ty_test_keep(TY_NEW(ty_example));
    for (; *at != '`'; line++) {
        if (*at == '>' || *at == '<') {
            ck_assert_uint_lt(example->count, TY_EXAMPLE_STEPS);
            example->steps[example->count++] =
                (ty_example_step){.from_client = *at++ == '>', .page = page, .line = line};
        }
        ck_assert_msg(example->count, "%s:%u: an example starts with > or <", page, line);
        at = read_line(&example->steps[example->count - 1], at, line) + 1;
    }
    return example;
}

void ty_example_expect(const ty_example_step *step, const uint8_t *bytes, size_t size_bytes)
{
    bool same = size_bytes == step->size_bytes;
    const char *spelt = "";
    for (size_t i = 0; i < TY_MIN(size_bytes, TY_EXAMPLE_BYTES); i++) {
        same = same && (step->is_any[i] || step->bytes[i] == bytes[i]);
        spelt = ty_test_format("%s %02x", spelt, bytes[i]);
    }
    ck_assert_msg(same, "%s:%u: the bytes are%.1500s", step->page, step->line, spelt);
}

void ty_example_play(const char *name, ty_raw *raw)
{
    const ty_example *example = ty_example_read(name);
    ty_buf_consume(&raw->in, raw->used_bytes);
    raw->used_bytes = 0;
    for (const ty_example_step *step = example->steps; step < example->steps + example->count; step++) {
        if (step->from_client) {
            ty_buf_append(&raw->out, step->bytes, step->size_bytes);
            ty_raw_flush(raw);
            continue;
        }
        while (ty_buf_size(&raw->in) < step->size_bytes && ty_raw_receive(raw))
            ;
        ty_example_expect(step, ty_buf_bytes(&raw->in), TY_MIN(ty_buf_size(&raw->in), step->size_bytes));
        ty_buf_consume(&raw->in, step->size_bytes);
    }
    ck_assert_msg(!ty_buf_size(&raw->in), "the server sent more than the example %s shows", name);
}
