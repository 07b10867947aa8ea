#include "runtime/admin_steps.h"

#include "runtime/request.h"
#include "wire/body.h"
#include "wire/json.h"

#include <time.h>

enum {
    TEXT_BYTES = 400,
};

json_t *ty_admin_json(const ProtobufCMessage *message)
{
    ty_buf text = {0};
    json_t *made = NULL;
    if (ty_json_write(&text, message, &(ty_error){0}) == TY_OK)
        made = json_loadb((const char *)ty_buf_bytes(&text), ty_buf_size(&text), 0, NULL);
    ty_buf_release(&text);
    return made;
}

static ty_status run(ty_ctx *ctx, const void *nothing, void *no_reply)
{
    (void)nothing;
    (void)no_reply;
    return ctx->request->next(ctx, ctx->request->origin);
}

/* The request's memory ends before the call is answered, so the reply is written out now. */
static void answer(ty_request *request, const ty_message *reply)
{
    ty_admin_call *call = request->origin;
    if (reply->flags & TY_FLAG_ERROR) {
        call->error = request->ctx.error;
        if (call->error.status == TY_UNAVAILABLE && request->has_written)
            call->error.status = TY_OUTCOME_UNKNOWN;
    } else if (!(call->json = ty_admin_json(call->reply))) {
        ty_fail(&call->error, TY_DATA_LOSS, "a stored text is not UTF-8");
    }
    ty_admin_finish(call, call->json ? TY_OK : call->error.status);
}

ty_status ty_admin_run_steps(ty_admin_call *call, ty_step first)
{
    static const ty_module module = {.name = "admin"};
    static const ty_handler handler = {
        .request = &admin__empty__descriptor, .reply = &admin__empty__descriptor, .run = run};
    ty_actor *actor = call->loop->data;
    if (actor->draining)
        return ty_fail(&call->error, TY_UNAVAILABLE, "%s is draining or reloading", call->service->self.name);
    ty_request *request = ty_request_create(actor, &(ty_entry){&module, .handler = &handler}, &(ty_message){0});
    request->origin = call;
    request->next = first;
    request->answer = answer;
    ty_request_run_take(request, actor->entities.root, &(ty_message){0});
    return TY_PENDING;
}

ty_status ty_admin_check_text(ty_admin_call *call, const char *field, const char *text)
{
    if (!*text || strlen(text) > TEXT_BYTES)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "%s needs 1 to %d bytes", field, TEXT_BYTES);
    return TY_OK;
}

Admin__Sanction *ty_sanction_create(ty_admin_call *call, const char *reason, uint32_t seconds)
{
    Admin__Sanction *made = ty_body_create(&admin__sanction__descriptor, &call->arena);
    made->reason = (char *)reason;
    made->until_ms = seconds ? ty_clock_wall_ms() + seconds * (uint64_t)1000 : 0;
    made->by = (char *)call->caller;
    return made;
}

ty_status ty_sanction_enforce(ty_ctx *ctx, const Admin__Sanction *sanction, const char *what)
{
    if (!sanction || (sanction->until_ms && sanction->until_ms <= ty_clock_wall_ms()))
        return TY_OK;
    char until[48] = "";
    struct tm end;
    if (sanction->until_ms && gmtime_r(&(time_t){(time_t)(sanction->until_ms / 1000)}, &end))
        strftime(until, sizeof until, " until %Y-%m-%d %H:%M:%S UTC", &end);
    return ty_refuse(ctx, TY_PERMISSION_DENIED, "%s%s: %s", what, until, sanction->reason);
}
