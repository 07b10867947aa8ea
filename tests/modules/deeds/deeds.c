#include "deeds.pb-c.h"

#include <tyr/tyr.h>

static ty_status tell(ty_ctx *ctx, void *deed)
{
    Deeds__News *news = ty_new(ctx, deeds__news);
    news->number = ++ty_edit(ctx, deeds__diary)->news;
    news->tag = ((const Deeds__Deed *)deed)->tag;
    return ty_push(ctx, &news->base);
}

static ty_status carry_out(ty_ctx *ctx, Deeds__Deed *deed)
{
    const ty_goods gold = {&(ty_stack){DEEDS__ITEM__GOLD, deed->count}, 1};
    switch (deed->kind) {
    case DEEDS__DEED__KIND__BUY:
        TY_TRY(ty_items_take(ctx, DEEDS__ITEM__GOLD, deed->count));
        return ty_items_give(ctx, DEEDS__ITEM__POTION, deed->count);
    case DEEDS__DEED__KIND__GIVE:
        TY_TRY(ty_items_move(ctx, ty_role_find(ctx, deed->to), &gold));
        return ty_as(ctx, ty_role_find(ctx, deed->to), tell, deed);
    case DEEDS__DEED__KIND__MAIL:
        return ty_parcel_send(ctx, (ty_ref){"role", deed->to}, &gold, &deed->base);
    default:
        return ty_travel(ctx, (uint32_t)deed->to, deed->instance);
    }
}

static ty_status finish(ty_ctx *ctx, void *data)
{
    Deeds__Deed *deed = data;
    TY_TRY(carry_out(ctx, deed));
    Deeds__Diary *diary = ty_edit(ctx, deeds__diary);
    TY_APPEND(ctx, diary, tags) = deed->tag;
    TY_TRY(tell(ctx, deed));
    return deed->refuses ? ty_refuse(ctx, TY_ABORTED, "as asked") : TY_OK;
}

static ty_status begin(ty_ctx *ctx, Deeds__Deed *deed, Deeds__Done *reply)
{
    TY_CHECK(ctx, deed);
    reply->odd_tag = deed->tag % 2 ? deed->tag : 0;
    return deed->wait_ms ? ty_sleep(ctx, deed->wait_ms, finish, deed) : finish(ctx, deed);
}

static ty_status on_durable(ty_ctx *ctx, const Deeds__Durable *request, Deeds__Done *reply)
{
    return begin(ctx, request->deed, reply);
}

static ty_status on_ordinary(ty_ctx *ctx, const Deeds__Ordinary *request, Deeds__Done *reply)
{
    return begin(ctx, request->deed, reply);
}

static ty_status take_mail(ty_ctx *ctx, const ty_parcel *parcel, const Deeds__Deed *note)
{
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    return tell(ctx, (void *)note);
}

static ty_status fill_purse(ty_ctx *ctx)
{
    return ty_items_give(ctx, DEEDS__ITEM__GOLD, DEEDS__PURSE__FIRST_GOLD);
}

static ty_status show(ty_ctx *ctx, Deeds__Diary *view)
{
    view->news = ty_read(ctx, deeds__diary)->news;
    return TY_OK;
}

TY_MODULE(.name = "deeds", .id = DEEDS__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(DEEDS__OP__DURABLE, on_durable, deeds__durable, deeds__done, .durable = true),
                              TY_HANDLER(DEEDS__OP__ORDINARY, on_ordinary, deeds__ordinary, deeds__done)),
          .pushes = TY_LIST(TY_PUSH(DEEDS__OP__NEWS, deeds__news)),
          .states = TY_LIST(TY_STATE(.saved = &deeds__diary__descriptor, .create = fill_purse,
                                     .client = TY_VIEW(DEEDS__OP__DIARY, show, deeds__diary))),
          .arrivals = TY_LIST(TY_ARRIVAL(take_mail, deeds__deed)));
