#include "vault.pb-c.h"

#include <tyr/tyr.h>
#include <unistd.h>

enum {
    FOREVER_MS = 1000000,
    LOOK_AGAIN_MS = 2,
};

static ty_status describe(ty_ctx *ctx, void *data)
{
    Vault__Seen *seen = data;
    const Vault__Saved *saved = ty_read(ctx, vault__saved);
    seen->sum = saved ? saved->sum : 0;
    seen->world = (char *)ty_process_name(ctx);
    seen->caller = ty_caller(ctx).id;
    seen->playing = ty_role_is_playing(ctx);
    seen->zone = ty_zone(ctx);
    seen->instance = ty_instance_id(ctx);
    seen->name = (char *)(ty_role_name(ctx) ? ty_role_name(ctx) : "");
    return TY_OK;
}

static ty_status on_add(ty_ctx *ctx, const Vault__Add *add, Vault__Seen *seen)
{
    ty_edit(ctx, vault__saved)->sum += add->amount;
    return add->amount == 13 ? ty_refuse(ctx, TY_OUT_OF_RANGE, "an unlucky amount") : describe(ctx, seen);
}

static ty_status on_look(ty_ctx *ctx, const Vault__Look *look, Vault__Seen *seen)
{
    (void)look;
    return describe(ctx, seen);
}

static ty_status stall(ty_ctx *ctx, void *data)
{
    ty_log(ctx, TY_LOG_INFO, "stalls after its call");
    return ty_sleep(ctx, FOREVER_MS, ty_done, data);
}

static ty_status note_failure(ty_ctx *ctx, ty_status why, void *seen)
{
    (void)ctx;
    ((Vault__Seen *)seen)->failure = why;
    return TY_OK;
}

static ty_status call(ty_ctx *ctx, const Vault__Call *asked, Vault__Seen *seen, ty_step next)
{
    Vault__Add add = VAULT__ADD__INIT;
    Vault__Look look = VAULT__LOOK__INIT;
    add.amount = asked->add;
    return ty_call(ctx, &(ty_call_desc){.to = {asked->kind, asked->id},
                                        .request = asked->add ? &add.base : &look.base,
                                        .reply = &seen->base,
                                        .next = asked->unawaited ? NULL : next,
                                        .failed = asked->catches ? note_failure : NULL,
                                        .data = seen,
                                        .timeout_ms = asked->timeout_ms});
}

typedef struct pending {
    const Vault__Call *asked;
    Vault__Seen *seen;
} pending;

static ty_status call_when_due(ty_ctx *ctx, void *data)
{
    const pending *due = data;
    if (*due->asked->after && access(due->asked->after, F_OK) != 0)
        return ty_sleep(ctx, LOOK_AGAIN_MS, call_when_due, data);
    return call(ctx, due->asked, due->seen, ty_done);
}

static ty_status on_call(ty_ctx *ctx, const Vault__Call *asked, Vault__Seen *seen)
{
    pending *due = ty_alloc(ctx, 1, sizeof *due);
    *due = (pending){asked, seen};
    return call_when_due(ctx, due);
}

static ty_status on_pay(ty_ctx *ctx, const Vault__Pay *pay, Vault__Seen *seen)
{
    TY_CHECK(ctx, pay->call);
    return call(ctx, pay->call, seen, pay->stall ? stall : ty_done);
}

static ty_status count_visit(ty_ctx *ctx, void *seen)
{
    ty_edit(ctx, vault__saved)->sum++;
    return describe(ctx, seen);
}

static ty_status on_visit(ty_ctx *ctx, const Vault__Visit *visit, Vault__Seen *seen)
{
    (void)visit;
    return ty_as(ctx, ty_entity_parent(ctx, ty_self(ctx)), count_visit, seen);
}

static ty_status on_tune(ty_ctx *ctx, const Vault__Tune *tune, Vault__Seen *seen)
{
    (void)seen;
    return tune->off ? ty_channel_leave(ctx, tune->channel) : ty_channel_join(ctx, tune->channel);
}

static ty_status on_cry(ty_ctx *ctx, const Vault__Cry *cry, Vault__Seen *seen)
{
    (void)seen;
    Vault__Heard heard = VAULT__HEARD__INIT;
    heard.text = cry->text;
    return ty_channel_publish(ctx, cry->channel, &heard.base);
}

TY_MODULE(.name = "vault", .id = VAULT__MODULE__ID, .kinds = TY_LIST("vault"),
          .handlers = TY_LIST(TY_HANDLER(VAULT__OP__CALL, on_call, vault__call, vault__seen),
                              TY_HANDLER(VAULT__OP__PAY, on_pay, vault__pay, vault__seen, .durable = true),
                              TY_HANDLER(VAULT__OP__VISIT, on_visit, vault__visit, vault__seen, .durable = true),
                              TY_HANDLER(VAULT__OP__TUNE, on_tune, vault__tune, vault__seen),
                              TY_HANDLER(VAULT__OP__CRY, on_cry, vault__cry, vault__seen)),
          .callees = TY_LIST(TY_CALLEE("vault", on_add, vault__add, vault__seen, .durable = true, .creates = true),
                             TY_CALLEE("vault", on_look, vault__look, vault__seen),
                             TY_CALLEE("role", on_look, vault__look, vault__seen),
                             TY_CALLEE("zone", on_look, vault__look, vault__seen)),
          .pushes = TY_LIST(TY_PUSH(VAULT__OP__HEARD, vault__heard)),
          .states = TY_LIST(TY_STATE(.kind = "vault", .saved = &vault__saved__descriptor),
                            TY_STATE(.kind = "zone", .saved = &vault__saved__descriptor)));
