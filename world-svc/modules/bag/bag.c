#include "bag/bag.h"

#include "bag.pb-c.h"

#include <inttypes.h>
#include <stdio.h>

static ty_status put(ty_ctx *ctx, uint32_t item, uint64_t count)
{
    uint64_t capacity = ty_module_settings(ctx, bag__settings)->capacity;
    if (capacity && (count > capacity || ty_items_count(ctx, item) > capacity - count))
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "a bag holds at most %" PRIu64 " of item %u", capacity, item);
    return ty_items_give(ctx, item, count);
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
    return TY_OK;
}

static ty_status on_list(ty_ctx *ctx, const Bag__List *list, Bag__State *reply)
{
    (void)list;
    return view(ctx, reply);
}

static bool check_settings(const Bag__Settings *settings, ty_settings_problem *problem)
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

static const bag_interface interface = {.put = put};

TY_MODULE(.name = "bag", .id = BAG__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(BAG__OP__LIST, on_list, bag__list, bag__state)),
          .states = TY_LIST(TY_STATE(.create = fill_new_bag, .client = TY_VIEW(BAG__OP__STATE, view, bag__state))),
          .interfaces = TY_LIST(TY_INTERFACE(BAG_INTERFACE, &interface)), .settings = &bag__settings__descriptor,
          .check_settings = TY_SETTINGS_CHECK(check_settings, bag__settings));
