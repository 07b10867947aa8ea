/* It only listens: no other module knows that there are quests. */
#include "bag/bag.h"
#include "npcs.pb-c.h"
#include "quests.pb-c.h"
#include "shop.pb-c.h"

static Quests__Progress *find(const Quests__Saved *saved, uint32_t quest)
{
    for (size_t i = 0; i < saved->n_quests; i++)
        if (saved->quests[i]->quest == quest)
            return saved->quests[i];
    return NULL;
}

static ty_status advance(ty_ctx *ctx, const Quests__Quest *quest, uint32_t steps)
{
    const Quests__Progress *before = find(ty_read(ctx, quests__saved), quest->id);
    if (before && before->done >= quest->count)
        return TY_OK;
    Quests__Saved *saved = ty_edit(ctx, quests__saved);
    if (!before) {
        Quests__Progress *begun = ty_new(ctx, quests__progress);
        begun->quest = quest->id;
        TY_APPEND(ctx, saved, quests) = begun;
    }
    Quests__Progress *progress = find(saved, quest->id);
    progress->done = steps < quest->count - progress->done ? progress->done + steps : quest->count;
    return ty_push(ctx, &progress->base);
}

static ty_status advance_all(ty_ctx *ctx, uint32_t killed, uint32_t bought, uint32_t steps)
{
    size_t count;
    const Quests__Quest *const *quests = ty_table_rows(ctx, quests__quest, &count);
    for (size_t i = 0; i < count; i++)
        if (quests[i]->kill == killed && quests[i]->buy == bought)
            TY_TRY(advance(ctx, quests[i], steps));
    return TY_OK;
}

static ty_status on_slain(ty_ctx *ctx, const Npcs__Slain *slain)
{
    return advance_all(ctx, slain->npc, 0, 1);
}

static ty_status on_purchase(ty_ctx *ctx, const Shop__Purchase *purchase)
{
    return advance_all(ctx, 0, purchase->item, purchase->count);
}

static ty_status view(ty_ctx *ctx, Quests__State *state)
{
    size_t count;
    const Quests__Quest *const *quests = ty_table_rows(ctx, quests__quest, &count);
    for (size_t i = 0; i < count; i++) {
        const Quests__Progress *progress = find(ty_read(ctx, quests__saved), quests[i]->id);
        Quests__State__Entry *entry = ty_new_of(ctx, &quests__state__entry__descriptor);
        entry->quest = (Quests__Quest *)quests[i];
        entry->done = progress ? progress->done : 0;
        entry->claimed = progress && progress->claimed;
        TY_APPEND(ctx, state, quests) = entry;
    }
    return TY_OK;
}

static ty_status on_list(ty_ctx *ctx, const Quests__List *list, Quests__State *reply)
{
    (void)list;
    return view(ctx, reply);
}

static ty_status reward(ty_ctx *ctx, const Quests__Quest *quest)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    uint32_t damage = ty_table_find(ctx, quests__item, quest->reward_item)->damage;
    if (!damage)
        return (bag ? bag->put : ty_items_give)(ctx, quest->reward_item, quest->reward_count);
    return bag ? bag->put_weapons(ctx, quest->reward_item, damage, quest->reward_count)
               : ty_refuse(ctx, TY_FAILED_PRECONDITION, "weapons need the module bag");
}

/* Durable: with a full bag, the quest stays unclaimed. */
static ty_status on_claim(ty_ctx *ctx, const Quests__Claim *claim, Quests__Claimed *reply)
{
    (void)reply;
    const Quests__Quest *quest = ty_table_find(ctx, quests__quest, claim->quest);
    if (!quest)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no quest %u", claim->quest);
    Quests__Progress *progress = find(ty_edit(ctx, quests__saved), quest->id);
    if (progress && progress->claimed)
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "the reward of \"%s\" has been claimed", quest->name);
    if (!progress || progress->done < quest->count)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "\"%s\" is not done yet", quest->name);
    progress->claimed = true;
    return reward(ctx, quest);
}

static bool check_quest(const Quests__Quest *quest, ty_problem *problem)
{
    if (!quest->kill == !quest->buy)
        *problem = (ty_problem){"kill", "a quest has either kill or buy"};
    else if (!quest->count)
        *problem = (ty_problem){"count", "must be above 0"};
    else if (!quest->reward_item || !quest->reward_count)
        *problem = (ty_problem){"reward_item", "a quest needs a reward, with a reward_count above 0"};
    return !*problem->text;
}

TY_MODULE(.name = "quests", .id = QUESTS__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(QUESTS__OP__LIST, on_list, quests__list, quests__state),
                              TY_HANDLER(QUESTS__OP__CLAIM, on_claim, quests__claim, quests__claimed, .durable = true)),
          .pushes = TY_LIST(TY_PUSH(QUESTS__OP__PROGRESS, quests__progress)),
          .states = TY_LIST(TY_STATE(.saved = &quests__saved__descriptor,
                                     .client = TY_VIEW(QUESTS__OP__STATE, view, quests__state))),
          .listeners = TY_LIST(TY_LISTENER(on_slain, npcs__slain), TY_LISTENER(on_purchase, shop__purchase)),
          .tables = TY_LIST(TY_TABLE("quests", quests__quest, .required = TY_LIST("name"), .optional = true,
                                     .references = TY_LIST(TY_REFERENCE("kill", "npcs"), TY_REFERENCE("buy", "items"),
                                                           TY_REFERENCE("reward_item", "items")),
                                     .check = TY_VALIDATOR(check_quest, quests__quest)),
                            TY_TABLE("items", quests__item)));
