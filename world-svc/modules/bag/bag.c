#include "bag/bag.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_UNIQUES = 100,
};

static ty_status fits(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    uint64_t capacity = ty_module_settings(ctx, bag__settings)->capacity;
    if (capacity && (count > capacity || ty_items_count(ctx, item) > capacity - count))
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "a bag holds at most %" PRIu64 " of item %u", capacity, item);
    return TY_OK;
}

static ty_status fits_uniques(ty_ctx *ctx, uint64_t count)
{
    uint32_t set = ty_module_settings(ctx, bag__settings)->uniques, most = set ? set : DEFAULT_UNIQUES;
    if (count > most || ty_uniques_count(ctx) > most - count)
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "a bag holds at most %u unique items", most);
    return TY_OK;
}

static ty_status put(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    TY_TRY(fits(ctx, item, count));
    return ty_items_give(ctx, item, count);
}

static ty_status put_weapons(ty_ctx *ctx, uint32_t item, uint32_t damage, uint64_t count)
{
    TY_TRY(fits_uniques(ctx, count));
    Bag__Weapon weapon = BAG__WEAPON__INIT;
    weapon.damage = damage;
    weapon.made_for = (char *)ty_role_name(ctx);
    for (; count; count--)
        TY_TRY(ty_unique_create(ctx, item, &weapon.base, NULL));
    return TY_OK;
}

static Bag__Unique *show(ty_ctx *ctx, const ty_unique *unique)
{
    Bag__Unique *shown = ty_new(ctx, bag__unique);
    shown->id = unique->id;
    shown->item = unique->item;
    shown->weapon = ty_unpack(ctx, &unique->attributes, bag__weapon);
    return shown;
}

static ty_status fill_new_bag(ty_ctx *ctx)
{
    const Bag__Settings *settings = ty_module_settings(ctx, bag__settings);
    for (size_t i = 0; i < settings->n_start; i++)
        TY_TRY(ty_items_give(ctx, settings->start[i]->item, settings->start[i]->count));
    return TY_OK;
}

static ty_status view(ty_ctx *ctx, Bag__State *state)
{
    size_t count;
    const ty_stack *stacks = ty_items(ctx, &count);
    for (size_t i = 0; i < count; i++) {
        Bag__Stack *stack = ty_new(ctx, bag__stack);
        stack->item = stacks[i].item;
        stack->count = stacks[i].count;
        TY_APPEND(ctx, state, items) = stack;
    }
    const ty_unique *uniques = ty_uniques(ctx, &count);
    for (size_t i = 0; i < count; i++)
        TY_APPEND(ctx, state, uniques) = show(ctx, &uniques[i]);
    return TY_OK;
}

static ty_status on_list(ty_ctx *ctx, const Bag__List *list, Bag__State *reply)
{
    (void)list;
    return view(ctx, reply);
}

static bool check_settings(const Bag__Settings *settings, ty_problem *problem)
{
    for (size_t i = 0; i < settings->n_start; i++) {
        if (settings->start[i]->item && settings->start[i]->count <= INT64_MAX)
            continue;
        snprintf(problem->key, sizeof problem->key, "start.%zu", i);
        snprintf(problem->text, sizeof problem->text, "needs an item from 1, and a count below 2^63");
        return false;
    }
    return true;
}

static const bag_interface interface = {put, put_weapons, fits, fits_uniques, show};

TY_MODULE(.name = "bag", .id = BAG__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(BAG__OP__LIST, on_list, bag__list, bag__state)),
          .states = TY_LIST(TY_STATE(.create = fill_new_bag, .client = TY_VIEW(BAG__OP__STATE, view, bag__state))),
          .interfaces = TY_LIST(TY_INTERFACE(BAG_INTERFACE, &interface)), .settings = &bag__settings__descriptor,
          .check_settings = TY_VALIDATOR(check_settings, bag__settings));
