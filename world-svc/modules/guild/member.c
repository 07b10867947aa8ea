#include "bag/bag.h"
#include "guild/guild.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum {
    LINE_BYTES = 500,
    ID_BYTES = 8,
};

static const char *channel_of(ty_ctx *ctx, uint64_t guild)
{
    return ty_format(ctx, "guild/%" PRIu64, guild);
}

static ty_status own_guild(ty_ctx *ctx, ty_ref *guild)
{
    *guild = (ty_ref){GUILD, ty_read(ctx, guild__state)->guild};
    return guild->id ? TY_OK : ty_refuse(ctx, TY_FAILED_PRECONDITION, "join a guild first");
}

/* Joining. A guild's id is the hash of its name, so a name needs no index, and its owner decides who was first. */

typedef struct joining {
    uint64_t guild;
    Guild__State *reply;
} joining;

static uint64_t id_of(ty_ctx *ctx, const char *name)
{
    const char *key = ty_name_key(ctx, name);
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)key, strlen(key), NULL, 0);
    uint64_t id = 0;
    for (int i = 0; i < ID_BYTES; i++)
        id = id << 8 | hash[i];
    return id | 1;
}

static ty_status check_is_free(ty_ctx *ctx, uint64_t wanted)
{
    const Guild__State *own = ty_read(ctx, guild__state);
    return !own->guild || own->guild == wanted ? TY_OK
                                               : ty_refuse(ctx, TY_FAILED_PRECONDITION, "leave %s first", own->name);
}

static ty_status enrol(ty_ctx *ctx, uint64_t guild, const char *name)
{
    Guild__Enrolment enrolment = GUILD__ENROLMENT__INIT;
    enrolment.name = (char *)name;
    TY_TRY(ty_parcel_send(ctx, (ty_ref){GUILD, guild}, NULL, &enrolment.base));
    return (*name ? ty_channel_join : ty_channel_leave)(ctx, channel_of(ctx, guild));
}

/* Another request may have joined another guild while this one waited. */
static ty_status on_admitted(ty_ctx *ctx, void *data)
{
    const joining *asked = data;
    TY_TRY(check_is_free(ctx, asked->guild));
    Guild__State *own = ty_edit(ctx, guild__state);
    own->guild = asked->reply->guild = asked->guild;
    own->name = asked->reply->name;
    return enrol(ctx, asked->guild, ty_role_name(ctx));
}

static ty_status apply(ty_ctx *ctx, const char *name, const ProtobufCMessage *request, Guild__State *reply)
{
    joining *asking = ty_alloc(ctx, 1, sizeof *asking);
    *asking = (joining){id_of(ctx, name), reply};
    TY_TRY(check_is_free(ctx, asking->guild));
    return ty_call(ctx, &(ty_call_desc){.to = {GUILD, asking->guild},
                                        .request = request,
                                        .reply = &reply->base,
                                        .next = on_admitted,
                                        .data = asking});
}

static ty_status on_create(ty_ctx *ctx, const Guild__Create *create, Guild__State *reply)
{
    Guild__Create checked = GUILD__CREATE__INIT;
    TY_TRY(ty_name_check(ctx, create->name, &checked.name));
    return apply(ctx, checked.name, &checked.base, reply);
}

static ty_status on_join(ty_ctx *ctx, const Guild__Join *join, Guild__State *reply)
{
    char *name;
    TY_TRY(ty_name_check(ctx, join->name, &name));
    return apply(ctx, name, &join->base, reply);
}

static ty_status on_leave(ty_ctx *ctx, const Guild__Leave *leave, Guild__Done *reply)
{
    (void)leave;
    (void)reply;
    ty_ref guild;
    TY_TRY(own_guild(ctx, &guild));
    guild__state__init(ty_edit(ctx, guild__state));
    return enrol(ctx, guild.id, "");
}

static ty_status on_info(ty_ctx *ctx, const Guild__Info *info, Guild__Hall *reply)
{
    ty_call_desc call = {.request = &info->base, .reply = &reply->base, .next = ty_done};
    TY_TRY(own_guild(ctx, &call.to));
    return ty_call(ctx, &call);
}

/* The bank. */

static ty_status check_amount(ty_ctx *ctx, int64_t count, ty_ref *guild)
{
    return count < 1 ? ty_refuse(ctx, TY_INVALID_ARGUMENT, "the count must be at least 1") : own_guild(ctx, guild);
}

static ty_status check_fits(ty_ctx *ctx, ty_stack stack)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    return bag ? bag->fits(ctx, stack.item, stack.count) : TY_OK;
}

static ty_status on_deposit(ty_ctx *ctx, const Guild__Deposit *deposit, Guild__Done *reply)
{
    (void)reply;
    ty_ref guild = {0};
    TY_TRY(check_amount(ctx, deposit->count, &guild));
    ty_goods goods = {.stacks = &(ty_stack){deposit->item, (uint64_t)deposit->count}, .stack_count = 1};
    return ty_parcel_send(ctx, guild, &goods, &ty_new(ctx, guild__goods)->base);
}

static ty_status on_withdraw(ty_ctx *ctx, const Guild__Withdraw *withdraw, Guild__Done *reply)
{
    (void)reply;
    ty_call_desc call = {.request = &withdraw->base, .next = ty_done};
    TY_TRY(check_amount(ctx, withdraw->count, &call.to));
    TY_TRY(check_fits(ctx, (ty_stack){withdraw->item, (uint64_t)withdraw->count}));
    return ty_call(ctx, &call);
}

/* A guild takes whatever comes. What a role no longer has room for goes back to the bank. */
static ty_status on_goods(ty_ctx *ctx, const ty_parcel *parcel, const Guild__Goods *note)
{
    (void)note;
    if (!ty_role(ctx))
        return ty_parcel_open(ctx, parcel->id);
    Guild__Paid *paid = ty_new(ctx, guild__paid);
    for (size_t i = 0; i < parcel->stack_count; i++) {
        if (check_fits(ctx, parcel->stacks[i]) != TY_OK)
            return ty_parcel_return(ctx, parcel->id);
        TY_APPEND(ctx, paid, items) = guild_show_stack(ctx, parcel->stacks[i]);
    }
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    return ty_push(ctx, &paid->base);
}

/* Chat. */

static ty_status on_say(ty_ctx *ctx, const Guild__Say *say, Guild__Done *reply)
{
    (void)reply;
    ty_ref guild;
    TY_TRY(own_guild(ctx, &guild));
    if (strlen(say->text) > LINE_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a line has at most %d bytes", LINE_BYTES);
    TY_TRY(ty_role_check_voice(ctx));
    Guild__Said said = GUILD__SAID__INIT;
    said.role = ty_role(ctx);
    said.name = (char *)ty_role_name(ctx);
    said.text = say->text;
    return ty_channel_publish(ctx, channel_of(ctx, guild.id), &said.base);
}

static ty_status listen_in(ty_ctx *ctx)
{
    uint64_t guild = ty_read(ctx, guild__state)->guild;
    return guild ? ty_channel_join(ctx, channel_of(ctx, guild)) : TY_OK;
}

static ty_status view(ty_ctx *ctx, Guild__State *state)
{
    *state = *ty_read(ctx, guild__state);
    return TY_OK;
}

TY_MODULE(.name = "guild", .id = GUILD__MODULE__ID, .kinds = TY_LIST(GUILD),
          .handlers = TY_LIST(
              TY_HANDLER(GUILD__OP__CREATE, on_create, guild__create, guild__state, .durable = true, .exclusive = true),
              TY_HANDLER(GUILD__OP__JOIN, on_join, guild__join, guild__state, .durable = true, .exclusive = true),
              TY_HANDLER(GUILD__OP__LEAVE, on_leave, guild__leave, guild__done, .durable = true),
              TY_HANDLER(GUILD__OP__INFO, on_info, guild__info, guild__hall),
              TY_HANDLER(GUILD__OP__DEPOSIT, on_deposit, guild__deposit, guild__done, .durable = true),
              TY_HANDLER(GUILD__OP__WITHDRAW, on_withdraw, guild__withdraw, guild__done, .durable = true),
              TY_HANDLER(GUILD__OP__SAY, on_say, guild__say, guild__done)),
          .callees = TY_LIST(TY_CALLEE(GUILD, hall_found, guild__create, guild__state, .durable = true,
                                       .creates = true),
                             TY_CALLEE(GUILD, hall_admit, guild__join, guild__state),
                             TY_CALLEE(GUILD, hall_show, guild__info, guild__hall),
                             TY_CALLEE(GUILD, hall_pay, guild__withdraw, guild__done, .durable = true)),
          .arrivals = TY_LIST(TY_ARRIVAL(hall_enrol, guild__enrolment), TY_ARRIVAL(on_goods, guild__goods)),
          .pushes = TY_LIST(TY_PUSH(GUILD__OP__SAID, guild__said), TY_PUSH(GUILD__OP__PAID, guild__paid)),
          .states = TY_LIST(TY_STATE(.saved = &guild__state__descriptor, .enter = listen_in,
                                     .client = TY_VIEW(GUILD__OP__STATE, view, guild__state)),
                            TY_STATE(.kind = GUILD, .saved = &guild__charter__descriptor)),
          .settings = &guild__settings__descriptor);
