#include "runtime/step.h"

void ty_ctx_init(ty_ctx *ctx, ty_actor *actor, const ty_module *module)
{
    memset(ctx, 0, offsetof(ty_ctx, error.message));
    ctx->actor = actor;
    ctx->blame.module = module ? module->name : NULL;
}

void ty_step_begin(ty_ctx *ctx, ty_node *node)
{
    ty_fault_halt_if_any();
    ty_saved *saved = node->saved;
    ctx->node = node;
    ctx->saved = saved && !saved->node->ended ? saved : NULL;
    ctx->error.status = TY_OK;
    ctx->blame.entity = saved ? saved->key : node->label;
    if (saved) {
        ctx->blame.user = saved->user;
        ctx->blame.role = saved->user ? saved->id : 0;
    }
    ty_fault_blame(&ctx->blame);
}

static bool has_changed_anything(const ty_ctx *ctx)
{
    return ctx->item_changes || ty_buf_size(&ctx->actor->effects) || ty_saved_has_edits(ctx);
}

ty_status ty_step_end(ty_ctx *ctx, ty_status status)
{
    if (status < TY_PENDING || status > TY_UPDATE_REQUIRED || (status == TY_PENDING && !ctx->request))
        status = ty_check_failed(ctx, "it returns TY_OK or a refusal", __FILE__, __LINE__);
    if (ctx->durable && status == TY_PENDING && has_changed_anything(ctx))
        status = ty_check_failed(ctx, "a durable handler changes nothing before it waits", __FILE__, __LINE__);
    /* Items must not be given while the edit that says so is dropped. */
    bool bad_edit = ctx->open_states && ty_saved_check_edits(ctx) != TY_OK;
    if (bad_edit)
        status = ctx->error.status;
    if (status > TY_OK && ctx->error.status != status)
        ty_fail(&ctx->error, status, "%s", ty_status_name(status));

    if (bad_edit || (ctx->durable && status > TY_OK)) {
        ty_items_undo(ctx);
        ty_buf_release(&ctx->actor->effects);
    } else if (ctx->open_states) {
        ty_saved_apply_edits(ctx);
    }
    ctx->open_states = NULL;
    ctx->item_changes = NULL;
    ty_fault_blame(NULL);
    if (ctx->durable && ctx->saved && status != TY_PENDING)
        ty_commits_await(ctx->actor, ctx->saved);
    if (ctx->actor->effects.block)
        ty_effects_end_step(ctx);
    return status;
}

void ty_callback_begin(ty_ctx *ctx, ty_actor *actor, ty_node *node, const ty_module *module)
{
    ty_ctx_init(ctx, actor, module);
    ty_step_begin(ctx, node);
}

ty_status ty_callback_end(ty_ctx *ctx, ty_status status)
{
    status = ty_step_end(ctx, status);
    if (status != TY_OK)
        ty_log(ctx, TY_LOG_WARNING, "a callback failed: %s", ctx->error.message);
    ty_arena_release(&ctx->arena);
    return status;
}
