#include "world-svc/notices.h"

#include "base/metrics.h"
#include "notice.pb-c.h"
#include "wire/body.h"

#include <tyr/tyr.h>

enum {
    GRANT_ID_BYTES = 64,
    RECEIPT_DAYS = 90,
    DAY_MS = 86400000,
};

TY_REFUSALS(refused_grants, "grants_per_role");

static ty_status call_role(ty_ctx *ctx, uint64_t id, const void *request, void *reply)
{
    if (!id)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "role is needed; `player` finds it by a name");
    return ty_call(ctx, &(ty_call_desc){.to = {"role", id}, .request = request, .reply = reply, .next = ty_done});
}

/* Mutes. */

ty_status ty_role_check_voice(ty_ctx *ctx)
{
    const Admin__Dossier *dossier = role_of(ctx->saved) ? ty_read(ctx, admin__dossier) : NULL;
    return ty_sanction_enforce(ctx, dossier ? dossier->mute : NULL, "you are muted");
}

static ty_status on_voice(ty_ctx *ctx, const Admin__Voice *voice, Admin__Voice *reply)
{
    reply->mute = ty_edit(ctx, admin__dossier)->mute = voice->mute;
    return TY_OK;
}

static ty_status impose_mute(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = data;
    return call_role(ctx, ((const Admin__Mute *)call->request)->role, call->reply, call->reply);
}

static ty_status mute(ty_admin_call *call, const void *request, void *reply)
{
    const Admin__Mute *wanted = request;
    TY_TRY(ty_admin_check_text(call, "reason", wanted->reason));
    ((Admin__Voice *)reply)->mute = ty_sanction_create(call, wanted->reason, wanted->seconds);
    return ty_admin_run_steps(call, impose_mute);
}

TY_ADMIN_COMMAND(mute, .name = "mute", .summary = "keep a role from chatting", .changes = true,
                 .request = &admin__mute__descriptor, .reply = &admin__voice__descriptor);

static ty_status lift_mute(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = data;
    return call_role(ctx, ((const Admin__Role *)call->request)->role, call->reply, call->reply);
}

static ty_status unmute(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    return ty_admin_run_steps(call, lift_mute);
}

TY_ADMIN_COMMAND(unmute, .name = "unmute", .summary = "lift a mute", .changes = true,
                 .request = &admin__role__descriptor, .reply = &admin__voice__descriptor);

/* Grants. The id is saved in the same commit as the items, which is what makes a repeat harmless. */

/* Only age makes room, so no number of other grants can push out an id that may still be sent again. */
static ty_status keep_receipt(ty_ctx *ctx, const Admin__Grant *grant)
{
    Admin__Dossier *dossier = ty_edit(ctx, admin__dossier);
    uint64_t now_ms = ty_clock_wall_ms();
    size_t kept = 0;
    for (size_t i = 0; i < dossier->n_grants; i++)
        if (dossier->grants[i]->at_ms + RECEIPT_DAYS * (uint64_t)DAY_MS > now_ms)
            dossier->grants[kept++] = dossier->grants[i];
    dossier->n_grants = kept;
    if (kept >= ctx->actor->backend->service.values->admin->grants_per_role) {
        ty_metric_add(&refused_grants, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the role has had admin.grants_per_role grants within %d days",
                         RECEIPT_DAYS);
    }
    Admin__Dossier__Receipt *receipt = ty_new_of(ctx, &admin__dossier__receipt__descriptor);
    receipt->at_ms = now_ms;
    receipt->item = grant->item;
    receipt->count = grant->count;
    receipt->id = grant->id;
    TY_APPEND(ctx, dossier, grants) = receipt;
    return TY_OK;
}

static ty_status on_grant(ty_ctx *ctx, const Admin__Grant *grant, Admin__Granted *reply)
{
    const Admin__Dossier *dossier = ty_read(ctx, admin__dossier);
    reply->balance = ty_items_count(ctx, grant->item);
    for (size_t i = 0; i < dossier->n_grants; i++) {
        const Admin__Dossier__Receipt *before = dossier->grants[i];
        if (strcmp(before->id, grant->id) != 0)
            continue;
        reply->repeat = true;
        if (before->item == grant->item && before->count == grant->count)
            return TY_OK;
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "the role was granted other items under that id");
    }
    TY_TRY(keep_receipt(ctx, grant));
    TY_TRY(ty_items_give(ctx, grant->item, grant->count));
    reply->balance += grant->count;
    Notice__Granted granted = NOTICE__GRANTED__INIT;
    granted.item = grant->item;
    granted.count = grant->count;
    return ty_role_is_playing(ctx) ? ty_push(ctx, &granted.base) : TY_OK;
}

static ty_status send_grant(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = data;
    return call_role(ctx, ((const Admin__Grant *)call->request)->role, call->request, call->reply);
}

static ty_status grant_items(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    const Admin__Grant *grant = request;
    if (!grant->item || !grant->count || !*grant->id || strlen(grant->id) > GRANT_ID_BYTES)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "a grant needs an item, a count, and an id of up to %d bytes",
                       GRANT_ID_BYTES);
    return ty_admin_run_steps(call, send_grant);
}

TY_ADMIN_COMMAND(grant_items, .name = "grant", .summary = "give a role items, once for each id", .changes = true,
                 .request = &admin__grant__descriptor, .reply = &admin__granted__descriptor);

/* Announcements. */

static ty_status announce(ty_admin_call *call, const void *request, void *reply)
{
    const ty_actor *actor = call->loop->data;
    Notice__Announced push = NOTICE__ANNOUNCED__INIT;
    push.text = ((const Admin__Announce *)request)->text;
    TY_TRY(ty_admin_check_text(call, "text", push.text));
    ty_buf body = {0};
    ty_body_pack(&body, &push.base);
    audience all = audience_begin(actor, push.base.descriptor, false,
                                  &(ty_message){.opcode = NOTICE__OP__ANNOUNCED,
                                                .body = ty_buf_bytes(&body),
                                                .size_bytes = (uint32_t)ty_buf_size(&body)});
    const ty_resident *each;
    TAILQ_FOREACH(each, &actor->residents.present, in_stage) {
        role *hearer = role_of(&each->saved);
        if (!hearer || !hearer->stream)
            continue;
        audience_add(&all, hearer);
        ((Admin__Announced *)reply)->roles++;
    }
    audience_end(&all);
    ty_buf_release(&body);
    return TY_OK;
}

TY_ADMIN_COMMAND(announce, .name = "announce", .summary = "push a text to all who are playing", .scope = TY_ADMIN_EACH,
                 .changes = true, .each_thread = true, .request = &admin__announce__descriptor,
                 .reply = &admin__announced__descriptor);

const ty_module notice_module = {
    .name = "notice",
    .id = NOTICE__MODULE__ID,
    .pushes = TY_LIST(TY_PUSH(NOTICE__OP__ANNOUNCED, notice__announced), TY_PUSH(NOTICE__OP__GRANTED, notice__granted)),
    .states = TY_LIST(TY_STATE(.saved = &admin__dossier__descriptor),
                      TY_STATE(.kind = "zone", .saved = &admin__pin__descriptor, .load = pins_load)),
    .callees = TY_LIST(TY_CALLEE("role", on_voice, admin__voice, admin__voice, .durable = true),
                       TY_CALLEE("role", on_grant, admin__grant, admin__granted, .durable = true),
                       TY_CALLEE("zone", pins_on_repin, admin__repin, admin__pin, .durable = true),
                       TY_CALLEE("zone", pins_on_where, admin__empty, admin__pin)),
};
