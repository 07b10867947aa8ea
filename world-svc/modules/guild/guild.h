/* A guild is a persistent entity of its own, and its bank is simply its items. A role asks it things by calls. Whatever
 * changes both goes by parcel, in the commit of the one that decides, so the two agree whatever dies when.
 *
 *   member.c   what runs on a role
 *   hall.c     what runs on a guild
 */
#ifndef GUILD_H
#define GUILD_H

#include "guild.pb-c.h"

#include <tyr/tyr.h>

#define GUILD "guild"

ty_status hall_found(ty_ctx *ctx, const Guild__Create *create, Guild__State *reply);
ty_status hall_admit(ty_ctx *ctx, const Guild__Join *join, Guild__State *reply);
ty_status hall_show(ty_ctx *ctx, const Guild__Info *info, Guild__Hall *reply);
ty_status hall_pay(ty_ctx *ctx, const Guild__Withdraw *withdraw, Guild__Done *reply);
ty_status hall_enrol(ty_ctx *ctx, const ty_parcel *parcel, const Guild__Enrolment *enrolment);

Bag__Stack *guild_show_stack(ty_ctx *ctx, ty_stack stack);

#endif
