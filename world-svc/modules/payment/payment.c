/* The order's entity, which grants once, and the role, which opens the parcel. */
#include "payment/payment.h"

#include <string.h>

typedef struct delivery {
    const Orders__Order *order;
    Orders__Granted *reply;
} delivery;

static bool is_same(const Orders__Order *a, const Orders__Order *b)
{
    bool same = strcmp(a->order, b->order) == 0 && a->role == b->role && a->n_items == b->n_items;
    for (size_t i = 0; same && i < a->n_items; i++)
        same = a->items[i]->item == b->items[i]->item && a->items[i]->count == b->items[i]->count;
    return same;
}

/* Even this reply waits for the commit of the first delivery, if that is still under way. */
static ty_status answer_repeat(ty_ctx *ctx, const delivery *again)
{
    again->reply->repeat = true;
    if (is_same(ty_read(ctx, orders__order), again->order))
        return TY_OK;
    ty_log(ctx, TY_LOG_ERROR, "the order %s came with another role or other items than were granted",
           again->order->order);
    return ty_refuse(ctx, TY_ALREADY_EXISTS, "that order was granted with another role or other items");
}

static bool is_granted(ty_ctx *ctx)
{
    return *ty_read(ctx, orders__order)->order;
}

/* Another delivery may have been granted during the wait. */
static ty_status grant(ty_ctx *ctx, void *data)
{
    if (is_granted(ctx))
        return answer_repeat(ctx, data);
    const Orders__Order *order = ((const delivery *)data)->order;
    ty_stack *stacks = ty_alloc(ctx, order->n_items, sizeof *stacks);
    for (size_t i = 0; i < order->n_items; i++) {
        stacks[i] = (ty_stack){order->items[i]->item, order->items[i]->count};
        TY_TRY(ty_items_give(ctx, stacks[i].item, stacks[i].count));
    }
    *ty_edit(ctx, orders__order) = *order;
    Orders__Note note = ORDERS__NOTE__INIT;
    note.order = order->order;
    return ty_parcel_send(ctx, (ty_ref){"role", order->role}, &(ty_goods){stacks, order->n_items}, &note.base);
}

static ty_status on_order(ty_ctx *ctx, const Orders__Order *order, Orders__Granted *reply)
{
    delivery *came = ty_alloc(ctx, 1, sizeof *came);
    *came = (delivery){order, reply};
    return is_granted(ctx) ? answer_repeat(ctx, came)
                           : ty_parcel_check_address(ctx, (ty_ref){"role", order->role}, grant, came);
}

/* What was paid for goes past the bag's capacity. */
static ty_status on_arrival(ty_ctx *ctx, const ty_parcel *parcel, const Orders__Note *note)
{
    Payment__Received *received = ty_new(ctx, payment__received);
    received->order = note->order;
    for (size_t i = 0; i < parcel->stack_count; i++) {
        Payment__Goods *goods = ty_new(ctx, payment__goods);
        goods->item = parcel->stacks[i].item;
        goods->count = parcel->stacks[i].count;
        TY_APPEND(ctx, received, items) = goods;
    }
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    TY_TRY(ty_push(ctx, &received->base));
    return ty_emit(ctx, &received->base);
}

TY_MODULE(.name = "payment", .id = PAYMENT__MODULE__ID,
          .routes = TY_LIST(TY_ROUTE("POST", "/payments", payment_on_callback)), .kinds = TY_LIST(PAYMENT_ORDER),
          .states = TY_LIST(TY_STATE(.kind = PAYMENT_ORDER, .saved = &orders__order__descriptor)),
          .callees = TY_LIST(TY_CALLEE(PAYMENT_ORDER, on_order, orders__order, orders__granted, .durable = true,
                                       .creates = true)),
          .arrivals = TY_LIST(TY_ARRIVAL(on_arrival, orders__note)),
          .pushes = TY_LIST(TY_PUSH(PAYMENT__OP__RECEIVED, payment__received)),
          .settings = &orders__settings__descriptor,
          .check_settings = TY_VALIDATOR(payment_check_settings, orders__settings));
