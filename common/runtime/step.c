#include "runtime/step.h"

#include "runtime/items.h"

enum {
    VISIT_DEPTH = 16,
};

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
    ctx->origin = ctx->saved;
    ctx->asked_for_a_save = false;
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

static void visit(ty_ctx *ctx, ty_saved *saved)
{
    if (!saved || saved->visit)
        return;
    saved->visit = ty_arena_alloc(&ctx->arena, sizeof *saved->visit);
    *saved->visit = (ty_visit){ctx->visits, saved, .changed = !ctx->visits && ctx->asked_for_a_save};
    ctx->visits = saved->visit;
}

/* The entity of the blame stays, since a fault is recorded against the request that was running. */
ty_status ty_as(ty_ctx *ctx, ty_entity entity, ty_step function, void *data)
{
    ty_node *node = ty_node_find(ctx->actor, entity);
    if (!node)
        return ty_refuse(ctx, TY_NOT_FOUND, "the other entity is gone");
    TY_CHECK(ctx, ctx->event_depth < VISIT_DEPTH);
    ty_saved *saved = node->saved;
    if (saved && saved != ctx->saved) {
        if ((saved->frozen && !saved->visit) || ctx->actor->commits.preparing)
            return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%s %s", saved->key,
                             saved->frozen ? "is leaving" : "cannot be reached from a `save` hook");
        if (saved->shielded && !saved->visit)
            return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%s is busy letting its player in", saved->key);
        visit(ctx, ctx->origin);
        visit(ctx, saved);
    }
    ty_node *caller = ctx->node;
    ty_saved *callers = ctx->saved;
    uint64_t user = ctx->blame.user, role = ctx->blame.role;
    ctx->node = node;
    ctx->saved = saved;
    ctx->blame.user = saved ? saved->user : 0;
    ctx->blame.role = ctx->blame.user ? saved->id : 0;
    ctx->event_depth++;
    ty_status status = function(ctx, data);
    ctx->event_depth--;
    ctx->node = caller;
    ctx->saved = callers;
    ctx->blame.user = user;
    ctx->blame.role = role;
    TY_CHECK(ctx, status != TY_PENDING);
    return status;
}

/* Those that changed are joined, and with them the role of a request, whose number must be saved with what it did.
 * Where the step follows from something unconfirmed, all that it reached are joined, and wait for the next commit. */
static void join_visited(ty_ctx *ctx)
{
    ty_commits *commits = &ctx->actor->commits;
    ty_items_note_changes(ctx);
    bool any_changed = false, any_waits = false, a_changed_one_waits = false;
    for (const ty_visit *each = ctx->visits; each; each = each->next) {
        bool waits = ty_commits_held_for(commits, each->saved);
        any_changed |= each->changed;
        any_waits |= waits;
        a_changed_one_waits |= waits && each->changed;
    }
    bool origin_waits = ctx->origin && ty_commits_held_for(commits, ctx->origin);
    bool joins_all =
        ctx->durable || (ctx->request ? any_waits : origin_waits && (any_changed || ctx->actor->effects.block));
    ty_saved *first = NULL;
    for (const ty_visit *each = ctx->visits; each; each = each->next) {
        if (!joins_all && !each->changed && !(any_changed && ctx->request && each->saved == ctx->origin))
            continue;
        if (first)
            ty_commits_join(ctx->actor, first, each->saved);
        else
            first = each->saved;
    }
    for (const ty_visit *each = ctx->visits; each; each = each->next)
        if (joins_all || (a_changed_one_waits && each->changed && first->set))
            ty_commits_await(ctx->actor, each->saved);
}

static void end_visits(ty_ctx *ctx)
{
    for (const ty_visit *each = ctx->visits; each; each = each->next)
        each->saved->visit = NULL;
    ctx->visits = NULL;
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

    bool undoes = bad_edit || (ctx->durable && status > TY_OK);
    if (undoes) {
        ty_items_undo(ctx, NULL);
        ty_buf_release(&ctx->actor->effects);
    }
    if (ctx->open_states)
        ty_saved_close_states(ctx, !undoes);
    if (ctx->visits && !undoes && !(ctx->durable && status == TY_PENDING))
        join_visited(ctx);
    end_visits(ctx);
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
