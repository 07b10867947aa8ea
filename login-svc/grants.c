#include "login-svc/login.h"

#include "base/memory.h"
#include "cluster/sessions.h"

void grants_abandon(ty_actor *actor, const Link__Grant *grant)
{
    if (grant->session)
        ty_sessions_abandon(&(ty_directory_call){.redis = actor->redis},
                            &(ty_session){.user = grant->user, .id = grant->session});
    if (!grant->n_provisional)
        return;
    ty_write *erasures = ty_heap_zeroed(grant->n_provisional, sizeof *erasures);
    for (size_t i = 0; i < grant->n_provisional; i++)
        erasures[i] = (ty_write){
            .key = grant->provisional[i]->key, .expected.stamp = grant->provisional[i]->stamp, .joins_previous = i > 0};
    ty_store_commit(actor->store, erasures, grant->n_provisional, NULL, NULL);
    free(erasures);
}

static void on_opened(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    static const ty_error ended = {TY_UNAUTHENTICATED, "the token has ended; log in again"};
    ty_request *request = data;
    Link__Grant *grant = &((login_call *)request->origin)->grant;
    if (!error && standing == TY_SESSION_CURRENT) {
        grant->user = session->user;
        grant->session = session->id;
        grant->may_idle = session->may_idle;
        grant->staff = session->staff;
    }
    if (request->answered)
        grants_abandon(request->ctx.actor, grant);
    ty_request_resume(request, error || grant->session ? error : &ended);
}

static ty_status open_session(ty_ctx *ctx, void *data)
{
    const ty_session_desc *desc = data;
    TY_TRY(ty_request_wait(ctx, ty_done, NULL));
    const login_call *call = call_of(ctx);
    *desc->token = ty_alloc(ctx, TY_TOKEN_BYTES, 1);
    ty_sessions_open(&(ty_directory_call){.redis = ctx->actor->redis,
                                          .ttl_s = ctx->actor->backend->service.values->cluster->token_ttl_s,
                                          .gateway = call->gateway,
                                          .channel = call->channel,
                                          .done = on_opened,
                                          .data = ctx->request},
                     &(ty_session){.user = *desc->user, .may_idle = call->grant.may_idle, .staff = call->grant.staff},
                     desc->renews, *desc->token);
    return TY_PENDING;
}

/* A renewal needs no look at the terms: a ban ends the token, and the door is for those who are not playing yet. */
ty_status ty_session_open(ty_ctx *ctx, const ty_session_desc *desc)
{
    if (desc->renews)
        *desc->user = ty_token_user(desc->renews);
    TY_CHECK(ctx, call_of(ctx));
    TY_CHECK(ctx, desc->renews || *desc->user);
    ty_session_desc *kept = ty_arena_copy(&ctx->arena, desc, sizeof *desc);
    return desc->renews ? open_session(ctx, kept) : terms_admit(ctx, kept, open_session);
}
