#include "npcs/loot.h"

#include "bag/bag.h"

#include <sodium.h>

static ty_status give(ty_ctx *ctx, const Npcs__Drop *drop)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    uint32_t damage = ty_table_find(ctx, npcs__item, drop->item)->damage;
    if (!bag)
        return damage ? TY_FAILED_PRECONDITION : ty_items_give(ctx, drop->item, drop->count);
    return damage ? bag->put_weapons(ctx, drop->item, damage, drop->count) : bag->put(ctx, drop->item, drop->count);
}

void loot_give(ty_ctx *ctx, Npcs__Slain *slain)
{
    size_t count;
    const Npcs__Drop *const *drops = ty_table_rows(ctx, npcs__drop, &count);
    for (size_t i = 0; i < count; i++) {
        const Npcs__Drop *drop = drops[i];
        if (drop->npc != slain->npc || randombytes_uniform(100) >= drop->percent || give(ctx, drop) != TY_OK)
            continue;
        Npcs__Slain__Loot *loot = ty_new_of(ctx, &npcs__slain__loot__descriptor);
        loot->item = drop->item;
        loot->count = drop->count;
        TY_APPEND(ctx, slain, loot) = loot;
    }
}
