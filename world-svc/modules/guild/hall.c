#include "guild/guild.h"

enum {
    DEFAULT_MEMBERS = 200,
};

Bag__Stack *guild_show_stack(ty_ctx *ctx, ty_stack stack)
{
    Bag__Stack *shown = ty_new(ctx, bag__stack);
    shown->item = stack.item;
    shown->count = stack.count;
    return shown;
}

ty_status hall_found(ty_ctx *ctx, const Guild__Create *create, Guild__State *reply)
{
    Guild__Charter *charter = ty_edit(ctx, guild__charter);
    if (charter->founder && charter->founder != ty_caller(ctx).id)
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "that name is taken");
    if (!charter->founder)
        charter->name = create->name;
    charter->founder = ty_caller(ctx).id;
    return hall_admit(ctx, NULL, reply);
}

static bool has_member(const Guild__Charter *charter, uint64_t role)
{
    for (size_t i = 0; i < charter->n_members; i++)
        if (charter->members[i]->role == role)
            return true;
    return false;
}

/* Roles that ask at the same moment may take it a little past its size. */
ty_status hall_admit(ty_ctx *ctx, const Guild__Join *join, Guild__State *reply)
{
    (void)join;
    const Guild__Charter *charter = ty_read(ctx, guild__charter);
    uint32_t most = ty_module_settings(ctx, guild__settings)->members;
    if (!charter->founder)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no such guild");
    if (charter->n_members >= (most ? most : DEFAULT_MEMBERS) && !has_member(charter, ty_caller(ctx).id))
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s is full", charter->name);
    reply->name = charter->name;
    return TY_OK;
}

ty_status hall_enrol(ty_ctx *ctx, const ty_parcel *parcel, const Guild__Enrolment *enrolment)
{
    Guild__Charter *charter = ty_edit(ctx, guild__charter);
    size_t kept = 0;
    for (size_t i = 0; i < charter->n_members; i++)
        if (charter->members[i]->role != parcel->from.id)
            charter->members[kept++] = charter->members[i];
    charter->n_members = kept;
    if (*enrolment->name) {
        Guild__Member *member = ty_new(ctx, guild__member);
        member->role = parcel->from.id;
        member->name = enrolment->name;
        TY_APPEND(ctx, charter, members) = member;
    }
    return ty_parcel_open(ctx, parcel->id);
}

ty_status hall_show(ty_ctx *ctx, const Guild__Info *info, Guild__Hall *reply)
{
    (void)info;
    const Guild__Charter *charter = ty_read(ctx, guild__charter);
    reply->name = charter->name;
    reply->members = charter->members;
    reply->n_members = charter->n_members;
    size_t count;
    const ty_stack *stacks = ty_items(ctx, &count);
    for (size_t i = 0; i < count; i++)
        TY_APPEND(ctx, reply, bank) = guild_show_stack(ctx, stacks[i]);
    return TY_OK;
}

/* It trusts the caller's own state for membership, as the enrolment may still be on its way. */
ty_status hall_pay(ty_ctx *ctx, const Guild__Withdraw *withdraw, Guild__Done *reply)
{
    (void)reply;
    ty_goods goods = {.stacks = &(ty_stack){withdraw->item, (uint64_t)withdraw->count}, .stack_count = 1};
    return ty_parcel_send(ctx, ty_caller(ctx), &goods, &ty_new(ctx, guild__goods)->base);
}
