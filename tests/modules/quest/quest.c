#include "bag/bag.h"
#include "notes.pb-c.h"
#include "quest.pb-c.h"
#include "shop.pb-c.h"

#include <tyr/tyr.h>

enum {
    REWARD_ITEM = 8,
    LARGEST_REWARD = 100,
};

static ty_status create(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "create");
    return TY_OK;
}

static ty_status load(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "load");
    return TY_OK;
}

static ty_status post_load(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "post_load");
    return ty_module_settings(ctx, quest__settings)->closed ? ty_refuse(ctx, TY_PERMISSION_DENIED, "closed") : TY_OK;
}

/* It refuses last, so that there is something to undo. */
static ty_status on_purchase(ty_ctx *ctx, const Shop__Purchase *purchase)
{
    Quest__Progress *progress = ty_edit(ctx, quest__progress);
    progress->spent += (uint32_t)purchase->cost;
    TY_TRY(ty_push(ctx, &progress->base));
    uint32_t budget = ty_module_settings(ctx, quest__settings)->budget;
    return budget && progress->spent > budget ? ty_refuse(ctx, TY_OUT_OF_RANGE, "over the budget") : TY_OK;
}

static ty_status on_sealed(ty_ctx *ctx, const Notes__Sealed *sealed)
{
    (void)sealed;
    Quest__Progress *progress = ty_edit(ctx, quest__progress);
    progress->seals++;
    return ty_push(ctx, &progress->base);
}

static ty_status on_ask(ty_ctx *ctx, const Quest__Ask *ask, Quest__Progress *reply)
{
    (void)ask;
    *reply = *ty_read(ctx, quest__progress);
    return TY_OK;
}

static ty_status on_claim(ty_ctx *ctx, const Quest__Claim *claim, Quest__Progress *reply)
{
    (void)claim;
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    if (!bag)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "there is no bag");
    TY_TRY(bag->put(ctx, REWARD_ITEM, ty_module_settings(ctx, quest__settings)->reward));
    return on_ask(ctx, NULL, reply);
}

static bool check_settings(const Quest__Settings *settings, ty_problem *problem)
{
    *problem = (ty_problem){"reward", "is too generous"};
    return settings->reward <= LARGEST_REWARD;
}

TY_MODULE(.name = "quest", .id = QUEST__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(QUEST__OP__ASK, on_ask, quest__ask, quest__progress),
                              TY_HANDLER(QUEST__OP__CLAIM, on_claim, quest__claim, quest__progress)),
          .pushes = TY_LIST(TY_PUSH(QUEST__OP__PROGRESS, quest__progress)),
          .states = TY_LIST(TY_STATE(.saved = &quest__progress__descriptor, .create = create, .load = load,
                                     .post_load = post_load)),
          .listeners = TY_LIST(TY_LISTENER(on_purchase, shop__purchase), TY_LISTENER(on_sealed, notes__sealed)),
          .settings = &quest__settings__descriptor, .check_settings = TY_VALIDATOR(check_settings, quest__settings));
