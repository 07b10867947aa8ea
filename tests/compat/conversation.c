#include "tests/compat/conversation.h"

#include "tests/compat/within.h"
#include "tests/integration/example.h"

#define VARIES "# varies:"

enum {
    HEADER_BYTES = 12,
    LENGTH_AT = 2,
    FLAGS_AT = 10,
    SWAPS = 32,
    SHORTEST_ID_BYTES = 6, /* anything shorter could be in a frame by chance */
};

typedef struct talk {
    const char *text; /* of the page */
    ty_raw *raw;
    struct {
        ty_span then, now;
    } swaps[SWAPS];
    size_t swap_count;
} talk;

static void send_step(talk *run, const ty_example_step *step)
{
    uint8_t bytes[2 * TY_EXAMPLE_BYTES];
    size_t size = step->size_bytes;
    memcpy(bytes, step->bytes, size);
    for (size_t i = 0; i < run->swap_count; i++) {
        ty_span then = run->swaps[i].then, now = run->swaps[i].now;
        uint8_t *at = memmem(bytes, size, then.bytes, then.size_bytes);
        if (!at)
            continue;
        ck_assert_uint_le(size + now.size_bytes, sizeof bytes);
        memmove(at + now.size_bytes, at + then.size_bytes, bytes + size - at - then.size_bytes);
        memcpy(at, now.bytes, now.size_bytes);
        size += now.size_bytes - then.size_bytes;
        bytes[LENGTH_AT] = (size - HEADER_BYTES) >> 8;
        bytes[LENGTH_AT + 1] = size - HEADER_BYTES;
    }
    ty_buf_append(&run->raw->out, bytes, size);
    ty_raw_flush(run->raw);
}

static ty_span keep(ty_span span)
{
    return (ty_span){ty_test_keep(ty_heap_copy(span.bytes, span.size_bytes)), span.size_bytes};
}

/* False if today's message lacks the field. */
static bool swap(talk *run, ty_span then, ty_span now)
{
    ck_assert_uint_lt(run->swap_count, SWAPS);
    if (then.size_bytes >= SHORTEST_ID_BYTES && now.size_bytes) {
        run->swaps[run->swap_count].then = keep(then);
        run->swaps[run->swap_count++].now = keep(now);
    }
    return now.size_bytes > 0;
}

static ty_span json_field(json_t *body, const char *name)
{
    char *text = ty_test_keep(json_dumps(json_object_get(body, name), JSON_ENCODE_ANY));
    return (ty_span){(const uint8_t *)text, text ? strlen(text) : 0};
}

static bool json_agrees(talk *run, ty_span then, ty_span now, char *varying)
{
    json_t *old = ty_json_parse(then.bytes, then.size_bytes), *new = ty_json_parse(now.bytes, now.size_bytes);
    for (const char *name; (name = strtok_r(varying, " ", &varying)); json_object_del(old, name))
        if (!swap(run, json_field(old, name), json_field(new, name)))
            return false;
    return ty_json_is_within(old, new);
}

static bool binary_agrees(talk *run, ty_span then, ty_span now, char *varying)
{
    uint64_t ignored = 0;
    for (unsigned number; (number = strtoul(varying, &varying, 10)); ignored |= 1ULL << number)
        if (!swap(run, ty_binary_field(then, number), ty_binary_field(now, number)))
            return false;
    return ty_binary_is_within(then, now, ignored);
}

static char *varying_in(const char *text, unsigned line)
{
    while (--line)
        text = strchr(text, '\n') + 1;
    char *own = ty_test_keep(strndup(text, strcspn(text, "\n"))), *mark = strstr(own, VARIES);
    return mark ? mark + strlen(VARIES) : strchr(own, '\0');
}

static void expect_step(talk *run, const ty_example_step *step)
{
    ty_frame_reader reader = {0};
    ty_frame_input input = {step->bytes, step->size_bytes, UINT16_MAX};
    ty_message then;
    ty_error error = {0};
    ck_assert_msg(ty_frame_read(&reader, &input, &then, &error) == TY_FRAME_MESSAGE && !input.size_bytes,
                  "%s:%u: this is no longer a frame: %s", step->page, step->line, error.message);
    const ty_message *now = &run->raw->message;
    do
        ck_assert_msg(ty_raw_read(run->raw), "%s:%u: the connection ended", step->page, step->line);
    while (now->opcode != then.opcode || now->number != then.number);

    ty_span old = {then.body, then.size_bytes}, new = {now->body, now->size_bytes};
    char *varying = varying_in(run->text, step->line);
    if (run->raw->frame_flags != (step->bytes[FLAGS_AT] << 8 | step->bytes[FLAGS_AT + 1]) ||
        !now->sender != !then.sender ||
        !(then.flags & TY_FLAG_JSON ? json_agrees : binary_agrees)(run, old, new, varying))
        ty_example_expect(step, ty_buf_bytes(&run->raw->in), run->raw->used_bytes);
    ty_frame_reader_release(&reader);
}

void ty_conversation_play(const char *page, const char *const *settings)
{
    talk run = {.text = ty_test_read(page)};
    const char *yaml = strstr(run.text, "```yaml\n");
    size_t connections = ty_test_count(run.text, "```wire ");
    ck_assert_msg(yaml && connections, "%s has no conversation", page);
    yaml = strchr(yaml, '\n') + 1;
    ty_cluster *cluster = TY_CLUSTER(.yaml = ty_test_keep(strndup(yaml, strcspn(yaml, "`"))), .settings = settings);
    for (size_t i = 1; i <= connections; i++) {
        const ty_example *example = ty_example_read_in(page, ty_test_format("%zu", i));
        run.raw = ty_raw_open_over(cluster, NULL, "tcp");
        for (const ty_example_step *step = example->steps; step < example->steps + example->count; step++)
            (step->from_client ? send_step : expect_step)(&run, step);
        ty_raw_close(run.raw);
    }
}
