#include "runtime/step.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"

#include <sodium.h>
#include <stdio.h>

enum {
    EVENT_DEPTH = 16,
};

TY_METRIC(failed_checks, "tyr_failed_checks_total", "", "Checks that failed in a module.");

/* An array that TY_APPEND made, with room to spare. */
typedef struct ty_grown {
    struct ty_grown *children[2];
    size_t capacity;
    alignas(max_align_t) uint8_t elements[];
} ty_grown;

uint64_t ty_user(const ty_ctx *ctx)
{
    return ctx->blame.user;
}

uint64_t ty_role(const ty_ctx *ctx)
{
    return ctx->blame.role;
}

const char *ty_process_name(const ty_ctx *ctx)
{
    return ctx->actor->backend->service.self.name;
}

unsigned ty_thread(const ty_ctx *ctx)
{
    return ctx->actor->loop->index;
}

const void *ty_module_settings_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    TY_EACH(entry, ctx->actor->registry->modules)
        if (entry->module->settings == type)
            return entry->any;
    return NULL;
}

void *ty_alloc(ty_ctx *ctx, size_t count, size_t size_bytes)
{
    return ty_arena_zeroed(&ctx->arena, count, size_bytes);
}

char *ty_format(ty_ctx *ctx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ty_arena_format_va(&ctx->arena, format, arguments);
    va_end(arguments);
    return text;
}

void *ty_new_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    return ty_body_create(type, &ctx->arena);
}

/* A context's arrays form a tree, in which the bits of a hash of the address choose the way. */
static ty_grown **link_to(ty_ctx *ctx, const void *elements)
{
    ty_grown **link = &ctx->grown;
    for (uint64_t bits = (uintptr_t)elements * 0x9E3779B97F4A7C15; *link && (*link)->elements != elements; bits <<= 1)
        link = &(*link)->children[bits >> 63];
    return link;
}

void *ty_grow(ty_ctx *ctx, void *elements, size_t count, size_t size_bytes)
{
    const ty_grown *known = count ? *link_to(ctx, elements) : NULL;
    if (known && known->capacity > count)
        return elements;
    size_t capacity = TY_MAX(4, 2 * count);
    ty_grown *array = ty_arena_zeroed(&ctx->arena, 1, sizeof *array + capacity * size_bytes);
    array->capacity = capacity;
    if (count)
        memcpy(array->elements, elements, count * size_bytes);
    *link_to(ctx, array->elements) = array;
    return array->elements;
}

uint64_t ty_random_id(void)
{
    uint64_t random;
    randombytes_buf(&random, sizeof random);
    return (random >> 11) + 1;
}

ty_status ty_refuse(ty_ctx *ctx, ty_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&ctx->error, status, format, arguments);
    va_end(arguments);
    return status;
}

ty_status ty_check_failed(ty_ctx *ctx, const char *condition, const char *file, int line)
{
    ty_metric_add(&failed_checks, 1);
    ty_log(ctx, TY_LOG_ERROR, "check failed at %s:%d: %s", file, line, condition);
    return ty_refuse(ctx, TY_INTERNAL, "a check failed in the server");
}

void ty_log(const ty_ctx *ctx, ty_log_level level, const char *format, ...)
{
    ty_log_subject who = ty_blame_subject(&ctx->blame);
    va_list arguments;
    va_start(arguments, format);
    ty_log_about_va(level, &who, format, arguments);
    va_end(arguments);
}

/* Each module has its own copy of a type, perhaps from another build, so the event crosses over as bytes. */
static ty_status tell(ty_ctx *ctx, const ty_entry *entry, const ProtobufCMessage *event)
{
    ty_buf packed = {0};
    ty_body_pack(&packed, event);
    const void *copy = ty_body_unpack(entry->listener->event, ty_buf_bytes(&packed), ty_buf_size(&packed), &ctx->arena);
    ty_buf_release(&packed);
    TY_CHECK(ctx, copy && ctx->event_depth < EVENT_DEPTH);
    const char *emitter = ctx->blame.module;
    ctx->blame.module = entry->module->name;
    ctx->event_depth++;
    ty_status status = entry->listener->run(ctx, copy);
    ctx->event_depth--;
    ctx->blame.module = emitter;
    TY_CHECK(ctx, status != TY_PENDING);
    return status;
}

ty_status ty_emit(ty_ctx *ctx, const ProtobufCMessage *event)
{
    TY_EACH(entry, ctx->actor->registry->listeners)
        if (strcmp(entry->listener->event->name, event->descriptor->name) == 0)
            TY_TRY(tell(ctx, entry, event));
    return TY_OK;
}

const void *ty_interface(const ty_ctx *ctx, const char *name)
{
    TY_EACH(entry, ctx->actor->registry->offers)
        if (strcmp(entry->offer->name, name) == 0)
            return entry->offer->table;
    return NULL;
}
