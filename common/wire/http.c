#include "wire/http.h"

#include "base/memory.h"

#include <http_parser.h>
#include <string.h>
#include <strings.h>

/* The parser gets all bytes in one call, so it gives each item in one piece, which is copied behind those before. */
typedef struct reading {
    ty_http_head *head;
    const char *end;
    size_t used_bytes;
    bool whole, too_many, wants_value;
} reading;

/* There is room: on the wire, each item was followed by at least one byte that is not copied. */
static const char *keep(reading *run, const char *at, size_t size_bytes)
{
    while (size_bytes && (at[size_bytes - 1] == ' ' || at[size_bytes - 1] == '\t'))
        size_bytes--;
    TY_ASSERT(run->used_bytes + size_bytes < sizeof run->head->text);
    char *copy = memcpy(run->head->text + run->used_bytes, at, size_bytes);
    copy[size_bytes] = '\0';
    run->used_bytes += size_bytes + 1;
    return copy;
}

static int on_target(http_parser *parser, const char *at, size_t size_bytes)
{
    reading *run = parser->data;
    run->head->target = keep(run, at, size_bytes);
    return 0;
}

static int on_name(http_parser *parser, const char *at, size_t size_bytes)
{
    reading *run = parser->data;
    ty_http_head *head = run->head;
    if (at + size_bytes == run->end)
        return 0; /* it is cut off, and may turn out to be no name */
    run->too_many = head->header_count == TY_HTTP_HEADERS;
    if (run->too_many)
        return -1;
    head->headers[head->header_count].name = keep(run, at, size_bytes);
    head->headers[head->header_count++].value = "";
    run->wants_value = true;
    return 0;
}

/* A second value is a folded line, which HTTP no longer allows. The parser lets a NUL through as a
 * value's first byte. */
static int on_value(http_parser *parser, const char *at, size_t size_bytes)
{
    reading *run = parser->data;
    ty_http_head *head = run->head;
    if (!run->wants_value || memchr(at, '\0', size_bytes))
        return -1;
    run->wants_value = false;
    head->headers[head->header_count - 1].value = keep(run, at, size_bytes);
    return 0;
}

static int on_end(http_parser *parser)
{
    enum {
        STOP_HERE = 2
    };
    reading *run = parser->data;
    run->whole = true;
    run->head->upgrade = parser->upgrade;
    return STOP_HERE;
}

ty_status ty_http_read(const uint8_t *bytes, size_t size_bytes, bool is_response, ty_http_head *head, ty_error *error)
{
    static const http_parser_settings settings = {
        .on_url = on_target, .on_header_field = on_name, .on_header_value = on_value, .on_headers_complete = on_end};
    if (!size_bytes)
        return TY_PENDING;
    head->header_count = 0;
    head->target = "";
    reading run = {head, (const char *)bytes + size_bytes};
    http_parser parser = {.data = &run};
    http_parser_init(&parser, is_response ? HTTP_RESPONSE : HTTP_REQUEST);
    /* One less, for the NUL behind an item that is cut off. */
    head->size_bytes =
        http_parser_execute(&parser, &settings, (const char *)bytes, TY_MIN(size_bytes, TY_HTTP_HEAD_BYTES - 1));
    if (!run.too_many && parser.http_errno != HPE_OK)
        return ty_fail(error, TY_INVALID_ARGUMENT, "this is not HTTP: %s", http_errno_description(parser.http_errno));
    if (run.too_many || (!run.whole && size_bytes >= TY_HTTP_HEAD_BYTES))
        return ty_fail(error, TY_RESOURCE_EXHAUSTED, "an HTTP head must stay below %d bytes and %d headers",
                       TY_HTTP_HEAD_BYTES, TY_HTTP_HEADERS + 1);
    head->method = http_method_str(parser.method);
    head->status = parser.status_code;
    return run.whole ? TY_OK : TY_PENDING;
}

const char *ty_http_header(const ty_http_head *head, const char *name)
{
    for (size_t i = 0; i < head->header_count; i++)
        if (strcasecmp(head->headers[i].name, name) == 0)
            return head->headers[i].value;
    return NULL;
}
