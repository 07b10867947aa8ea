/* The texts that modules meet in HTTP: URLs, forms and JSON. */
#include "runtime/step.h"
#include "wire/body.h"
#include "wire/text.h"

#include <event2/http.h>
#include <stdlib.h>
#include <tyr/http.h>

char *ty_http_escape(ty_ctx *ctx, const char *text)
{
    char *encoded = evhttp_uriencode(text, -1, false);
    TY_ASSERT(encoded);
    char *kept = ty_format(ctx, "%s", encoded);
    free(encoded);
    return kept;
}

static char *decode(ty_ctx *ctx, const char *encoded, size_t size_bytes)
{
    char *decoded = evhttp_uridecode(ty_arena_copy(&ctx->arena, encoded, size_bytes), true, &size_bytes);
    TY_ASSERT(decoded);
    char *kept = ty_text_is_valid(decoded, size_bytes) ? ty_format(ctx, "%s", decoded) : NULL;
    free(decoded);
    return kept;
}

char *ty_http_field(ty_ctx *ctx, const char *fields, const char *name)
{
    for (const char *at = fields ? fields + (*fields == '?') : ""; *at; at += *at == '&') {
        const char *field = at;
        size_t name_bytes = strcspn(field, "=&");
        at += strcspn(at, "&");
        const char *found = decode(ctx, field, name_bytes), *value = field + name_bytes + (field[name_bytes] == '=');
        if (found && strcmp(found, name) == 0)
            return decode(ctx, value, (size_t)(at - value));
    }
    return NULL;
}

ty_status ty_from_json(ty_ctx *ctx, ProtobufCMessage *message, const char *json, size_t size_bytes)
{
    TY_CHECK(ctx, size_bytes <= UINT32_MAX);
    TY_TRY(ty_body_check_type(message->descriptor, &ctx->error));
    ty_message text = {.flags = TY_FLAG_JSON, .body = (const uint8_t *)json, .size_bytes = (uint32_t)size_bytes};
    const void *read =
        ty_body_decode(message->descriptor, &text, ctx->actor->limits->nesting, &ctx->arena, &ctx->error);
    if (!read)
        return ctx->error.status;
    memcpy(message, read, message->descriptor->sizeof_message);
    return TY_OK;
}

char *ty_to_json(ty_ctx *ctx, const ProtobufCMessage *message)
{
    ty_buf text = {0};
    ty_error error;
    bool written = ty_body_check_type(message->descriptor, &error) == TY_OK &&
                   ty_body_encode(&text, message, true, &error) == TY_OK;
    char *kept = written ? ty_arena_copy(&ctx->arena, ty_buf_bytes(&text), ty_buf_size(&text)) : NULL;
    ty_buf_release(&text);
    return kept;
}
