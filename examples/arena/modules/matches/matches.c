/* The world's side of the matchmaker: a role goes to its match, and the first to get there makes the instance. */
#include "matches.pb-c.h"
#include "matchmaker.pb-c.h"

#include <tyr/tyr.h>

static ty_status on_match(ty_ctx *ctx, const ty_parcel *parcel, const Matchmaker__Match *match)
{
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    if (!ty_role_is_playing(ctx))
        return TY_OK;
    Matches__Found found = MATCHES__FOUND__INIT;
    found.instance = match->instance;
    found.roles = match->roles;
    found.n_roles = match->n_roles;
    TY_TRY(ty_push(ctx, &found.base));
    return ty_travel(ctx, match->zone, match->instance);
}

TY_MODULE(.name = "matches", .id = MATCHES__MODULE__ID, .arrivals = TY_LIST(TY_ARRIVAL(on_match, matchmaker__match)),
          .pushes = TY_LIST(TY_PUSH(MATCHES__OP__FOUND, matches__found)));
