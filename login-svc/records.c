#include "login-svc/login.h"

#include "base/memory.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>

enum {
    KEY_BYTES = 1024, /* every store takes this much, and so many bytes hold the key of any name */
};

typedef struct record {
    ty_record shown;
    char *key;
    const ProtobufCMessageDescriptor *type;
    ty_version version;
    size_t read_bytes; /* so much may be written back, whatever the limit is now */
    ty_request *reader;
} record;

static ty_record *create(ty_ctx *ctx, char *key, const ProtobufCMessageDescriptor *type)
{
    record *made = ty_alloc(ctx, 1, sizeof *made);
    made->key = key;
    made->type = type;
    return &made->shown;
}

ty_record *ty_record_at_of(ty_ctx *ctx, const char *key, const ProtobufCMessageDescriptor *type)
{
    return create(ctx, ty_format(ctx, TY_LOGIN_RECORDS "%s", key), type);
}

ty_record *ty_role_record(ty_ctx *ctx, uint64_t role, const char *name)
{
    ty_record *made = create(ctx, ty_format(ctx, "role:%" PRIu64, role), &storage__role__descriptor);
    Storage__Role *head = made->value = ty_new(ctx, storage__role);
    head->user = ty_user(ctx);
    head->name = ty_format(ctx, "%s", name);
    return made;
}

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    record *read = data;
    ty_ctx *ctx = &read->reader->ctx;
    const ty_bytes *part = stored ? ty_stored_part(stored, STORAGE__PART__VALUE) : NULL;
    read->shown.value = part ? ty_body_unpack(read->type, part->bytes, part->size_bytes, &ctx->arena) : NULL;
    read->read_bytes = part ? part->size_bytes : 0;
    if (stored)
        read->version = stored->version;
    bool damaged = stored ? stored->version.stamp && !read->shown.value : failure->status == TY_DATA_LOSS;
    if (damaged && stored)
        ty_log(ctx, TY_LOG_ERROR, "the record %s does not decode as %s", read->key, read->type->name);
    else if (damaged)
        ty_log(ctx, TY_LOG_ERROR, "%s", failure->message);
    ty_request_resume(read->reader, damaged ? &(ty_error){TY_DATA_LOSS, "a stored record cannot be read"} : failure);
}

ty_status ty_record_read(ty_ctx *ctx, ty_record *wanted, ty_step next, void *data)
{
    TY_TRY(ty_request_wait(ctx, next, data));
    record *read = TY_OWNER(wanted, record, shown);
    read->reader = ctx->request;
    ty_store_read(ctx->actor->store, read->key, false, on_read, read);
    return TY_PENDING;
}

typedef struct writing {
    ty_request *request;
    ty_write_desc desc;
    ty_write *writes;
} writing;

static void note_provisional(ty_ctx *ctx, const ty_write *write)
{
    Link__Grant__Record *noted = ty_new_of(ctx, &link__grant__record__descriptor);
    noted->key = (char *)write->key;
    noted->stamp = write->next.stamp;
    TY_APPEND(ctx, &call_of(ctx)->grant, provisional) = noted;
}

static void on_written(const ty_write_result *results, const ty_error *error, void *data)
{
    const writing *asked = data;
    ty_request *request = asked->request;
    bool done = results && *results == TY_WRITE_DONE;
    for (size_t i = 0; done && i < asked->desc.count; i++) {
        TY_OWNER(asked->desc.records[i], record, shown)->version = asked->writes[i].next;
        if (asked->desc.only_with_session)
            note_provisional(&request->ctx, &asked->writes[i]);
    }
    request->has_written |= done && !asked->desc.only_with_session;
    if (request->answered && call_of(&request->ctx))
        grants_abandon(request->ctx.actor, &call_of(&request->ctx)->grant);
    if (results && !done)
        request->next = asked->desc.conflict;
    if (results && (*results == TY_WRITE_DAMAGED || !request->next))
        ty_request_resume(request, &(ty_error){TY_ABORTED, "a record changed meanwhile, or cannot be written"});
    else
        ty_request_resume(request, error);
}

ty_status ty_records_write(ty_ctx *ctx, const ty_write_desc *desc)
{
    TY_CHECK(ctx, desc->count > 0 && desc->next);
    TY_CHECK(ctx, call_of(ctx) || !desc->only_with_session);
    writing *asked = ty_alloc(ctx, 1, sizeof *asked);
    *asked = (writing){ctx->request, *desc, ty_alloc(ctx, desc->count, sizeof(ty_write))};
    asked->desc.records = ty_arena_copy(&ctx->arena, desc->records, desc->count * sizeof(ty_record *));
    for (size_t i = 0; i < desc->count; i++) {
        const record *written = TY_OWNER(desc->records[i], record, shown);
        if (strlen(written->key) > strlen(TY_LOGIN_RECORDS) + KEY_BYTES)
            return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a record's key has at most %d bytes", KEY_BYTES);
        ty_write *write = &asked->writes[i];
        *write = (ty_write){.key = written->key, .expected = written->version, .joins_previous = i > 0};
        const ProtobufCMessage *value = written->shown.value;
        if (!value)
            continue;
        TY_CHECK(ctx, value->descriptor == written->type && protobuf_c_message_check(value));
        if (protobuf_c_message_get_packed_size(value) > TY_MAX(ctx->actor->limits->state_bytes, written->read_bytes))
            return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s is past limits.state_bytes", written->type->name);
        ty_draft draft = {&ctx->arena, write, ty_alloc(ctx, 1, sizeof(ty_part))};
        ty_draft_add(&draft, STORAGE__PART__VALUE, value);
        write->parts = draft.parts;
        write->next = ty_version_after(written->version);
    }
    TY_TRY(ty_request_wait(ctx, desc->next, desc->data));
    ty_store_commit(ctx->actor->store, asked->writes, desc->count, on_written, asked);
    return TY_PENDING;
}
