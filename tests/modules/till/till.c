#include "bag.pb-c.h"
#include "till.pb-c.h"

#include <tyr/tyr.h>

enum {
    GOLD = 1,
    RECEIPT = 8,
    UNLUCKY = 13,
};

static ty_status on_slip(ty_ctx *ctx, const Till__Slip *slip, Till__Done *reply)
{
    (void)reply;
    return ty_items_move(ctx, ty_role_find(ctx, slip->to),
                         &(ty_goods){&(ty_stack){GOLD, slip->count}, 1, slip->uniques, slip->n_uniques});
}

static ty_status on_sharpen(ty_ctx *ctx, const Till__Sharpen *sharpen, Till__Done *reply)
{
    (void)reply;
    Bag__Weapon weapon = BAG__WEAPON__INIT;
    weapon.damage = sharpen->damage;
    return weapon.damage ? ty_unique_change(ctx, sharpen->id, &weapon.base) : ty_unique_destroy(ctx, sharpen->id);
}

static ty_status on_deposit(ty_ctx *ctx, const Till__Deposit *deposit, Till__Done *reply)
{
    (void)reply;
    TY_TRY(ty_parcel_send(ctx, (ty_ref){"till", deposit->till}, &(ty_goods){&(ty_stack){GOLD, deposit->count}, 1},
                          &deposit->base));
    return deposit->refuses ? ty_refuse(ctx, TY_ABORTED, "as asked") : TY_OK;
}

static ty_status take_deposit(ty_ctx *ctx, const ty_parcel *parcel, const Till__Deposit *note)
{
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    TY_TRY(ty_parcel_send(ctx, parcel->from, NULL, &ty_new(ctx, till__receipt)->base));
    return note->count == UNLUCKY && ty_items_count(ctx, GOLD) == UNLUCKY
               ? ty_refuse(ctx, TY_ABORTED, "an unlucky start")
               : TY_OK;
}

static ty_status take_receipt(ty_ctx *ctx, const ty_parcel *parcel, const Till__Receipt *note)
{
    (void)note;
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    return ty_items_give(ctx, RECEIPT, 1);
}

static ty_status send_tip(ty_ctx *ctx, void *role)
{
    TY_TRY(ty_items_give(ctx, RECEIPT, 1));
    return ty_parcel_send(ctx, *(ty_ref *)role, &(ty_goods){&(ty_stack){RECEIPT, 1}, 1}, &ty_new(ctx, till__tip)->base);
}

static ty_status on_tip(ty_ctx *ctx, const Till__Tip *tip, Till__Done *reply)
{
    (void)tip;
    (void)reply;
    return ty_as(ctx, ty_entity_parent(ctx, ty_self(ctx)), send_tip, &(ty_ref){"role", ty_role(ctx)});
}

static ty_status take_tip(ty_ctx *ctx, const ty_parcel *parcel, const Till__Tip *note)
{
    if (ty_parcel_return(ctx, parcel->id) == TY_OK)
        return TY_OK;
    TY_CHECK(ctx, parcel->returned || ty_parcel_send(ctx, parcel->from, NULL, &note->base) == TY_NOT_FOUND);
    return ty_parcel_open(ctx, parcel->id);
}

static ty_status pay(ty_ctx *ctx, uint64_t key)
{
    TY_TRY(ty_items_give(ctx, (uint32_t)key, 1));
    return key == UNLUCKY ? ty_refuse(ctx, TY_ABORTED, "an unlucky timer") : TY_OK;
}

static const ty_schedule payday = {.name = "payday", .fire = pay};

static ty_status on_set(ty_ctx *ctx, const Till__Set *set, Till__Next *reply)
{
    if (set->cancels)
        ty_schedule_cancel(ctx, &payday, set->key);
    else if (*set->time_zone)
        TY_TRY(ty_schedule_daily(ctx, &payday, set->key, &(ty_daily){set->time_zone, (uint8_t)set->hour}));
    else if (set->at_ms)
        TY_TRY(ty_schedule_at(ctx, &payday, set->key, set->at_ms));
    reply->at_ms = ty_schedule_next_ms(ctx, &payday, set->key);
    return set->refuses ? ty_refuse(ctx, TY_ABORTED, "as asked") : TY_OK;
}

static ty_status on_poke(ty_ctx *ctx, const Till__Poke *poke, Till__Done *done)
{
    (void)done;
    return ty_call(ctx, &(ty_call_desc){.to = {"role", poke->to}, .request = &poke->base});
}

static ty_status on_poked(ty_ctx *ctx, const Till__Poke *poke, Till__Done *done)
{
    (void)poke;
    (void)done;
    return ty_items_give(ctx, RECEIPT, 1);
}

TY_MODULE(.name = "till", .id = TILL__MODULE__ID, .kinds = TY_LIST("till"),
          .handlers = TY_LIST(TY_HANDLER(TILL__OP__SLIP, on_slip, till__slip, till__done),
                              TY_HANDLER(TILL__OP__SHARPEN, on_sharpen, till__sharpen, till__done, .durable = true),
                              TY_HANDLER(TILL__OP__DEPOSIT, on_deposit, till__deposit, till__done, .durable = true),
                              TY_HANDLER(TILL__OP__TIP, on_tip, till__tip, till__done, .durable = true),
                              TY_HANDLER(TILL__OP__POKE, on_poke, till__poke, till__done),
                              TY_HANDLER(TILL__OP__SET, on_set, till__set, till__next, .durable = true)),
          .callees = TY_LIST(TY_CALLEE("role", on_poked, till__poke, till__done, .durable = true)),
          .arrivals = TY_LIST(TY_ARRIVAL(take_deposit, till__deposit), TY_ARRIVAL(take_receipt, till__receipt),
                              TY_ARRIVAL(take_tip, till__tip)),
          .schedules = TY_LIST(&payday));
