#include "login-svc/login.h"

#include "base/metrics.h"

#include <inttypes.h>

TY_REFUSALS(throttled, "failed_attempts");

static const char script[] =
#include "login-svc/throttle.lua.h"
    ;

/* Keys are hashed: what a player typed as a name may be a password. */
static void run(ty_ctx *ctx, const char *op, const ty_throttle *throttles, size_t count, ty_redis_fn done)
{
    ty_args args = {0};
    ty_args_text(&args, op);
    for (const ty_throttle *throttle = throttles; throttle < throttles + count; throttle++) {
        const ty_secret *secret = &ctx->actor->backend->service.links.secret;
        uint8_t hash[crypto_generichash_BYTES_MIN];
        char hex[2 * sizeof hash + 1];
        crypto_generichash(hash, sizeof hash, (const uint8_t *)throttle->key, strlen(throttle->key), secret->key,
                           sizeof secret->key);
        ty_args_text(&args, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
        ty_args_number(&args, throttle->free_attempts);
        ty_args_number(&args, throttle->longest_wait_s);
    }
    ty_redis_run_take(ctx->actor->redis, script, &args, done, ctx->request);
}

static void on_counted(const redisReply *reply, const ty_error *failure, void *request)
{
    uint64_t wait_ms = reply ? ty_reply_number(reply) : 0;
    ty_error error;
    if (failure) {
        ty_fail(&error, TY_UNAVAILABLE, "%s", failure->message);
    } else if (wait_ms) {
        ty_metric_add(&throttled, 1);
        ty_fail(&error, TY_RESOURCE_EXHAUSTED, "too many failed attempts; wait %" PRIu64 " s", (wait_ms + 999) / 1000);
    }
    login_call *call = call_of(&((ty_request *)request)->ctx);
    if (call && (failure || wait_ms))
        call->attempt_count = 0;
    ty_request_resume(request, failure || wait_ms ? &error : NULL);
}

ty_status ty_throttle_attempt(ty_ctx *ctx, const ty_throttle *throttles, size_t count, ty_step next, void *data)
{
    TY_TRY(ty_request_wait(ctx, next, data));
    login_call *call = call_of(ctx);
    if (call) {
        call->attempts = ty_arena_copy(&ctx->arena, throttles, count * sizeof *throttles);
        call->attempt_count = count;
    }
    run(ctx, "attempt", throttles, count, on_counted);
    return TY_PENDING;
}

void ty_throttle_clear(ty_ctx *ctx, const ty_throttle *throttles, size_t count)
{
    run(ctx, "clear", throttles, count, NULL);
}

void throttles_refund(ty_ctx *ctx)
{
    const login_call *call = call_of(ctx);
    ty_status status = ctx->error.status;
    if (call->attempt_count &&
        (status == TY_RESOURCE_EXHAUSTED || status == TY_UNAVAILABLE || status == TY_OUTCOME_UNKNOWN))
        run(ctx, "refund", call->attempts, call->attempt_count, NULL);
}
