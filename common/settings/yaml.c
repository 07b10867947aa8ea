#include "settings/yaml.h"

#include "base/file.h"
#include "wire/text.h"

#include <errno.h>
#include <yaml.h>

enum {
    LARGEST_FILE_BYTES = 1 << 20,
    MAX_NESTING = 32, /* libyaml has no limit, and its time grows with the square of the depth */
};

#define STANDARD_TAGS "tag:yaml.org,2002:"
#define NO_BREAK_SPACE "\u00A0"

typedef struct reading {
    yaml_parser_t parser;
    yaml_event_t event; /* the one in hand */
    const char *text, *source;
    size_t size_bytes;
    bool has_lines;
    ty_arena *arena;
    ty_error *error;
} reading;

static unsigned line_of(const reading *run, yaml_mark_t mark)
{
    return run->has_lines ? (unsigned)mark.line + 1 : 0;
}

static ty_status locate(const reading *run, yaml_mark_t mark)
{
    return ty_value_locate(&(ty_value){.source = run->source, .line = line_of(run, mark)}, run->error);
}

static ty_status refuse(const reading *run, const char *problem)
{
    ty_fail(run->error, TY_INVALID_ARGUMENT, "%s", problem);
    return locate(run, run->event.start_mark);
}

static size_t lines_before(const char *text, size_t offset)
{
    size_t lines = 0;
    for (size_t i = 0; i < offset; i++)
        lines += text[i] == '\n';
    return lines;
}

/* libyaml's words do not name the two causes that cannot be seen: a tab, and a no-break space pasted from a page. */
static ty_status refuse_syntax(const reading *run)
{
    const yaml_parser_t *parser = &run->parser;
    yaml_mark_t mark = parser->problem_mark;
    TY_ASSERT(parser->error != YAML_MEMORY_ERROR);
    ty_fail(run->error, TY_INVALID_ARGUMENT, "not valid YAML: %s", parser->problem);
    const char *said = run->error->message;
    if (parser->error == YAML_READER_ERROR) {
        ty_fail(run->error, TY_INVALID_ARGUMENT, "%s; save it as UTF-8 text", said);
        return locate(run, (yaml_mark_t){.line = lines_before(run->text, parser->problem_offset)});
    }
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        ty_fail(run->error, TY_INVALID_ARGUMENT, "not valid YAML: a tab; indent with spaces");
    else if (parser->context && run->has_lines)
        ty_fail(run->error, TY_INVALID_ARGUMENT, "%s, %s on line %u", said, parser->context,
                line_of(run, parser->context_mark));
    const char *space = memmem(run->text, run->size_bytes, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    if (space)
        ty_fail(run->error, TY_INVALID_ARGUMENT,
                "%s; line %zu has a no-break space (U+00A0), which is no space to YAML", said,
                lines_before(run->text, (size_t)(space - run->text)) + 1);
    return locate(run, mark);
}

static const char *tag_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.tag;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.tag;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.tag;
    default:
        return NULL;
    }
}

static ty_status next_event(reading *run)
{
    yaml_event_t *event = &run->event;
    yaml_event_delete(event);
    if (!yaml_parser_parse(&run->parser, event))
        return refuse_syntax(run);
    if (event->type == YAML_ALIAS_EVENT)
        return refuse(run, "an alias (*name) is not supported; write the value out");
    if (tag_of(event) && strncmp(tag_of(event), STANDARD_TAGS, strlen(STANDARD_TAGS)) != 0)
        return refuse(run, "a tag (!name) is not supported; quote a value that starts with \"!\"");
    if (event->type == YAML_SCALAR_EVENT && !ty_text_is_valid(event->data.scalar.value, event->data.scalar.length))
        return refuse(run, "a key or a value holds a NUL");
    return TY_OK;
}

static const char *copy_scalar(const reading *run)
{
    return ty_arena_copy(run->arena, run->event.data.scalar.value, run->event.data.scalar.length);
}

static bool is_null(const yaml_event_t *event)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    if (event->type != YAML_SCALAR_EVENT || !event->data.scalar.plain_implicit)
        return false;
    const char *const *spelling = spellings;
    while (*spelling && strcmp(*spelling, (const char *)event->data.scalar.value) != 0)
        spelling++;
    return *spelling;
}

/* Starts at a value's first event, and stops at its last. */
static ty_status read_value(reading *run, ty_value *value, unsigned level)
{
    if (run->event.type == YAML_SCALAR_EVENT) {
        value->kind = is_null(&run->event) ? TY_VALUE_NULL : TY_VALUE_TEXT;
        value->text = value->kind == TY_VALUE_TEXT ? copy_scalar(run) : NULL;
        return TY_OK;
    }
    if (level > MAX_NESTING) {
        ty_fail(run->error, TY_INVALID_ARGUMENT, "nests deeper than %d levels", MAX_NESTING);
        return locate(run, run->event.start_mark);
    }
    value->kind = run->event.type == YAML_MAPPING_START_EVENT ? TY_VALUE_MAP : TY_VALUE_LIST;
    for (;;) {
        TY_TRY(next_event(run));
        if (run->event.type == YAML_MAPPING_END_EVENT || run->event.type == YAML_SEQUENCE_END_EVENT)
            return TY_OK;
        if (value->kind == TY_VALUE_MAP && run->event.type != YAML_SCALAR_EVENT)
            return refuse(run, "a key must be a name, not a list or a map");
        ty_value *item = ty_value_add(run->arena, value, NULL, TY_VALUE_NULL);
        item->source = run->source;
        item->line = line_of(run, run->event.start_mark);
        if (value->kind == TY_VALUE_MAP) {
            item->name = copy_scalar(run);
            TY_TRY(next_event(run));
        }
        TY_TRY(read_value(run, item, level + 1));
    }
}

/* A `---` with nothing behind it, before or after the settings, starts an empty document, and is harmless. */
static ty_status read_stream(reading *run, ty_value *into)
{
    for (;;) {
        TY_TRY(next_event(run));
        if (run->event.type == YAML_STREAM_END_EVENT)
            return TY_OK;
        if (run->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        TY_TRY(next_event(run));
        if (is_null(&run->event))
            continue;
        if (into->kind != TY_VALUE_NULL)
            return refuse(run, "a second document starts here; remove the \"---\" above it");
        into->line = line_of(run, run->event.start_mark);
        TY_TRY(read_value(run, into, 1));
    }
}

static ty_status read_yaml(reading *run, ty_value *into)
{
    TY_ASSERT(yaml_parser_initialize(&run->parser));
    yaml_parser_set_input_string(&run->parser, (const unsigned char *)run->text, run->size_bytes);
    ty_status status = read_stream(run, into);
    yaml_event_delete(&run->event);
    yaml_parser_delete(&run->parser);
    return status;
}

ty_status ty_yaml_read_file(ty_value *into, ty_arena *arena, ty_error *error)
{
    ty_buf text = {0};
    int problem = ty_file_load(&text, into->source, LARGEST_FILE_BYTES);
    reading run = {.text = (const char *)ty_buf_bytes(&text),
                   .size_bytes = ty_buf_size(&text),
                   .source = into->source,
                   .has_lines = true,
                   .arena = arena,
                   .error = error};
    ty_status status;
    if (problem == EFBIG)
        status = ty_value_refuse(into, error, "is larger than %d bytes", LARGEST_FILE_BYTES);
    else if (problem)
        status = ty_value_refuse(into, error, "cannot be read: %s", strerror(problem));
    else
        status = read_yaml(&run, into);
    ty_buf_release(&text);
    return status;
}

ty_status ty_yaml_read_text(ty_value *into, const char *text, ty_arena *arena, ty_error *error)
{
    reading run = {.text = text, .size_bytes = strlen(text), .source = into->source, .arena = arena, .error = error};
    return read_yaml(&run, into);
}
