#include "runtime/entities.h"

#include "base/memory.h"
#include "runtime/step.h"

typedef struct ty_running_timer {
    ty_alarm alarm;
    ty_timer handle;
    ty_timer_desc desc;
    ty_actor *actor;
    ty_node *node;
    const char *module;
    LIST_ENTRY(ty_running_timer) in_node;
} running_timer;

static void destroy(running_timer *timer)
{
    ty_alarm_cancel(&timer->alarm);
    ty_slots_remove(&timer->actor->entities.timers, timer->handle);
    LIST_REMOVE(timer, in_node);
    free(timer);
}

void ty_timers_cancel_all(ty_node *node)
{
    for (running_timer *timer = LIST_FIRST(&node->timers), *next; timer; timer = next) {
        next = LIST_NEXT(timer, in_node);
        destroy(timer);
    }
}

static void ring(ty_alarm *alarm)
{
    running_timer *timer = TY_OWNER(alarm, running_timer, alarm), rung = *timer;
    if (rung.desc.every_ms)
        ty_alarm_set(alarm, rung.desc.every_ms);
    else
        destroy(timer);
    if (!ty_node_is_active(rung.node))
        return;
    ty_ctx ctx;
    ty_callback_begin(&ctx, rung.actor, rung.node, NULL);
    ctx.blame.module = rung.module;
    rung.desc.fire(&ctx, rung.desc.argument);
    ty_callback_end(&ctx, TY_OK);
}

uint64_t ty_steady_ms(const ty_ctx *ctx)
{
    return ty_loop_now_ms(ctx->actor->loop);
}

ty_timer ty_timer_start(ty_ctx *ctx, const ty_timer_desc *desc)
{
    if (ctx->node->ended || ctx->actor->entities.ending ||
        ty_entities_check_room(ctx, &ctx->actor->entities.timers) != TY_OK)
        return 0;
    running_timer *timer = TY_NEW(running_timer);
    *timer = (running_timer){.desc = *desc, .actor = ctx->actor, .node = ctx->node, .module = ctx->blame.module};
    timer->handle = ty_slots_add(&ctx->actor->entities.timers, timer);
    LIST_INSERT_HEAD(&ctx->node->timers, timer, in_node);
    ty_alarm_init(&timer->alarm, ctx->actor->loop, ring);
    /* At least a millisecond: a timer that starts another at once must not keep the turn from ending. */
    ty_alarm_set(&timer->alarm, TY_MAX(desc->after_ms, 1));
    return timer->handle;
}

void ty_timer_cancel(ty_ctx *ctx, ty_timer timer)
{
    running_timer *found = ty_slots_find(&ctx->actor->entities.timers, timer);
    if (found)
        destroy(found);
}
