#include "bag/bag.h"
#include "trade.pb-c.h"

#include <inttypes.h>
#include <tyr/tyr.h>

enum {
    MOST_OF_EACH = 16, /* stacks, and unique items, on one side */
};

static ty_status find_partner(ty_ctx *ctx, uint64_t role, ty_entity *partner)
{
    *partner = ty_role_find(ctx, role);
    if (role == ty_role(ctx))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a role cannot trade with itself");
    return *partner ? TY_OK : ty_refuse(ctx, TY_NOT_FOUND, "role %" PRIu64 " is not in this zone", role);
}

/* Rebuilds it, so that no field that a client made up is saved or passed on. */
static ty_status read_goods(ty_ctx *ctx, const Trade__Goods *asked, Trade__Goods **goods)
{
    *goods = ty_new(ctx, trade__goods);
    if (!asked)
        return TY_OK;
    if (asked->n_items > MOST_OF_EACH || asked->n_uniques > MOST_OF_EACH)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "one side has at most %d stacks and %d unique items", MOST_OF_EACH,
                         MOST_OF_EACH);
    for (size_t i = 0; i < asked->n_items; i++) {
        Bag__Stack *stack = ty_new(ctx, bag__stack);
        stack->item = asked->items[i]->item;
        stack->count = asked->items[i]->count;
        if (!stack->item || stack->count < 1 || stack->count > INT64_MAX)
            return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the item and the count must be at least 1");
        TY_APPEND(ctx, *goods, items) = stack;
    }
    (*goods)->uniques = asked->uniques;
    (*goods)->n_uniques = asked->n_uniques;
    return TY_OK;
}

static bool is_empty(const Trade__Goods *goods)
{
    return !goods->n_items && !goods->n_uniques;
}

static ty_status hand_over(ty_ctx *ctx, ty_entity to, const Trade__Goods *goods)
{
    ty_stack *stacks = ty_alloc(ctx, goods->n_items, sizeof *stacks);
    for (size_t i = 0; i < goods->n_items; i++)
        stacks[i] = (ty_stack){goods->items[i]->item, goods->items[i]->count};
    return ty_items_move(ctx, to, &(ty_goods){stacks, goods->n_items, goods->uniques, goods->n_uniques});
}

/* Once all has moved, so that a full bag can swap. The handlers are durable, so a refusal moves it all back. */
static ty_status check_bag(ty_ctx *ctx, const Trade__Goods *got)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    for (size_t i = 0; bag && i < got->n_items; i++)
        TY_TRY(bag->fits(ctx, got->items[i]->item, 0));
    return bag && got->n_uniques ? bag->fits_uniques(ctx, 0) : TY_OK;
}

static ty_status receive(ty_ctx *ctx, void *data)
{
    const Trade__Received *received = data;
    TY_TRY(check_bag(ctx, received->goods));
    return ty_push(ctx, &received->base);
}

static ty_status on_give(ty_ctx *ctx, const Trade__Give *give, Trade__Done *reply)
{
    (void)reply;
    Bag__Stack stack = BAG__STACK__INIT, *stacks = &stack;
    stack.item = give->item;
    stack.count = (uint64_t)give->count;
    Trade__Goods asked = TRADE__GOODS__INIT;
    asked.items = &stacks;
    asked.n_items = give->item || give->count || !give->n_uniques;
    asked.uniques = give->uniques;
    asked.n_uniques = give->n_uniques;

    Trade__Received received = TRADE__RECEIVED__INIT;
    received.from = ty_role(ctx);
    ty_entity taker;
    TY_TRY(read_goods(ctx, &asked, &received.goods));
    TY_TRY(find_partner(ctx, give->to, &taker));
    TY_TRY(hand_over(ctx, taker, received.goods));
    return ty_as(ctx, taker, receive, &received);
}

/* Offers. */

static ty_status find_unique(ty_ctx *ctx, uint64_t id, const ty_unique **unique)
{
    *unique = ty_unique_find(ctx, id);
    if (!*unique)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "role %" PRIu64 " does not hold the unique item %" PRIu64,
                         ty_role(ctx), id);
    return TY_OK;
}

typedef struct proposal {
    Trade__Terms terms;
    const Trade__Offered *shown;
} proposal;

static ty_status note_revisions(ty_ctx *ctx, const Trade__Goods *goods, Trade__Terms *terms)
{
    for (size_t i = 0; i < goods->n_uniques; i++) {
        const ty_unique *unique;
        TY_TRY(find_unique(ctx, goods->uniques[i], &unique));
        TY_APPEND(ctx, terms, revisions) = unique->revision;
    }
    return TY_OK;
}

static ty_status propose(ty_ctx *ctx, void *data)
{
    proposal *made = data;
    TY_TRY(note_revisions(ctx, made->terms.wants, &made->terms));
    return ty_push(ctx, &made->shown->base);
}

/* A random number names the terms: a count could start again after a failover, and name others. */
static ty_status on_offer(ty_ctx *ctx, const Trade__Offer *offer, Trade__Offered *reply)
{
    proposal made = {TRADE__TERMS__INIT, reply};
    ty_entity partner;
    TY_TRY(read_goods(ctx, offer->gives, &made.terms.gives));
    TY_TRY(read_goods(ctx, offer->wants, &made.terms.wants));
    if (is_empty(made.terms.gives) && is_empty(made.terms.wants))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the offer neither gives nor wants anything");
    TY_TRY(find_partner(ctx, offer->to, &partner));
    TY_TRY(note_revisions(ctx, made.terms.gives, &made.terms));
    made.terms.offer = ty_random_id();
    made.terms.to = offer->to;

    reply->offer = made.terms.offer;
    reply->from = ty_role(ctx);
    reply->gives = made.terms.gives;
    reply->wants = made.terms.wants;
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    for (size_t i = 0; bag && i < reply->gives->n_uniques; i++)
        TY_APPEND(ctx, reply, uniques) = bag->show(ctx, ty_unique_find(ctx, reply->gives->uniques[i]));
    TY_TRY(ty_as(ctx, partner, propose, &made));
    *ty_edit(ctx, trade__terms) = made.terms;
    return TY_OK;
}

static ty_status end_offer(ty_ctx *ctx)
{
    if (ty_read(ctx, trade__terms)->to)
        trade__terms__init(ty_edit(ctx, trade__terms));
    return TY_OK;
}

static ty_status on_withdraw(ty_ctx *ctx, const Trade__Withdraw *withdraw, Trade__Done *reply)
{
    (void)withdraw;
    (void)reply;
    return end_offer(ctx);
}

typedef struct deal {
    uint64_t offer, taker;
    ty_entity taker_entity;
    Trade__Terms terms;
} deal;

static ty_status check_revisions(ty_ctx *ctx, const Trade__Goods *goods, const uint64_t *revisions)
{
    for (size_t i = 0; i < goods->n_uniques; i++) {
        const ty_unique *unique;
        TY_TRY(find_unique(ctx, goods->uniques[i], &unique));
        if (unique->revision != revisions[i])
            return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the unique item %" PRIu64 " has changed since the offer",
                             unique->id);
    }
    return TY_OK;
}

static ty_status honour(ty_ctx *ctx, void *data)
{
    deal *struck = data;
    struck->terms = *ty_read(ctx, trade__terms);
    if (struck->terms.to != struck->taker || struck->terms.offer != struck->offer)
        return ty_refuse(ctx, TY_NOT_FOUND, "that offer no longer stands");
    TY_TRY(check_revisions(ctx, struck->terms.gives, struck->terms.revisions));
    TY_TRY(end_offer(ctx));
    return hand_over(ctx, struck->taker_entity, struck->terms.gives);
}

static ty_status on_accept(ty_ctx *ctx, const Trade__Accept *accept, Trade__Done *reply)
{
    (void)reply;
    deal struck = {accept->offer, ty_role(ctx), ty_self(ctx)};
    const Trade__Terms *terms = &struck.terms;
    ty_entity maker;
    TY_TRY(find_partner(ctx, accept->from, &maker));
    TY_TRY(ty_as(ctx, maker, honour, &struck));
    if (terms->wants->n_uniques)
        TY_TRY(check_revisions(ctx, terms->wants, terms->revisions + terms->gives->n_uniques));
    TY_TRY(hand_over(ctx, maker, terms->wants));
    TY_TRY(check_bag(ctx, terms->gives));

    Trade__Received received = TRADE__RECEIVED__INIT;
    received.from = ty_role(ctx);
    received.goods = terms->wants;
    received.offer = terms->offer;
    return ty_as(ctx, maker, receive, &received);
}

TY_MODULE(.name = "trade", .id = TRADE__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(TRADE__OP__GIVE, on_give, trade__give, trade__done, .durable = true),
                              TY_HANDLER(TRADE__OP__OFFER, on_offer, trade__offer, trade__offered),
                              TY_HANDLER(TRADE__OP__ACCEPT, on_accept, trade__accept, trade__done, .durable = true),
                              TY_HANDLER(TRADE__OP__WITHDRAW, on_withdraw, trade__withdraw, trade__done)),
          .pushes = TY_LIST(TY_PUSH(TRADE__OP__RECEIVED, trade__received), TY_PUSH(TRADE__OP__OFFERED, trade__offered)),
          .states = TY_LIST(TY_STATE(.saved = &trade__terms__descriptor, .load = end_offer)));
