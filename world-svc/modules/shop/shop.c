#include "bag/bag.h"
#include "shop.pb-c.h"

#include <tyr/tyr.h>

static ty_status hand_over(ty_ctx *ctx, const Shop__Item *item, uint32_t count)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    if (!item->damage)
        return (bag ? bag->put : ty_items_give)(ctx, item->id, count);
    return bag ? bag->put_weapons(ctx, item->id, item->damage, count)
               : ty_refuse(ctx, TY_FAILED_PRECONDITION, "weapons need the module bag");
}

/* Durable: if the bag is full or a listener refuses, the payment is undone too. */
static ty_status on_buy(ty_ctx *ctx, const Shop__Buy *buy, Shop__Bought *reply)
{
    (void)reply;
    const Shop__Settings *settings = ty_module_settings(ctx, shop__settings);
    const Shop__Item *item = ty_table_find(ctx, shop__item, buy->item);
    if (!item || !item->price)
        return ty_refuse(ctx, TY_NOT_FOUND, "item %u is not for sale", buy->item);
    if (buy->count < 1)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the count must be at least 1");

    Shop__Purchase purchase = SHOP__PURCHASE__INIT;
    purchase.item = item->id;
    purchase.count = (uint32_t)buy->count;
    purchase.cost = (uint64_t)item->price * purchase.count;
    TY_TRY(ty_items_take(ctx, settings->currency, purchase.cost));
    TY_TRY(hand_over(ctx, item, purchase.count));
    return ty_emit(ctx, &purchase.base);
}

static ty_status on_list(ty_ctx *ctx, const Shop__List *list, Shop__Catalogue *reply)
{
    (void)list;
    reply->items = (Shop__Item **)ty_table_rows(ctx, shop__item, &reply->n_items);
    reply->currency = ty_module_settings(ctx, shop__settings)->currency;
    return TY_OK;
}

static bool check_settings(const Shop__Settings *settings, ty_problem *problem)
{
    if (!settings->currency)
        *problem = (ty_problem){"currency", "must name the item that prices are in"};
    return settings->currency != 0;
}

TY_MODULE(.name = "shop", .id = SHOP__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(SHOP__OP__BUY, on_buy, shop__buy, shop__bought, .durable = true),
                              TY_HANDLER(SHOP__OP__LIST, on_list, shop__list, shop__catalogue)),
          .tables = TY_LIST(TY_TABLE("items", shop__item, .required = TY_LIST("name", "price"))),
          .settings = &shop__settings__descriptor, .check_settings = TY_VALIDATOR(check_settings, shop__settings));
