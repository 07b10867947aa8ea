/* The world's side of the leaderboard: a role's score is what it has spent in the shop. */
#include "leaderboard.pb-c.h"
#include "scores.pb-c.h"
#include "shop.pb-c.h"

#include <tyr/tyr.h>

/* Nobody waits for the call, and it leaves only if the purchase is stored. */
static ty_status on_purchase(ty_ctx *ctx, const Shop__Purchase *purchase)
{
    Leaderboard__Score score = LEADERBOARD__SCORE__INIT;
    score.role = ty_role(ctx);
    score.name = (char *)ty_role_name(ctx);
    score.points = ty_edit(ctx, scores__saved)->spent += purchase->cost;
    return ty_call(ctx, &(ty_call_desc){.to = {"board", 1}, .request = &score.base});
}

TY_MODULE(.name = "scores", .id = SCORES__MODULE__ID, .listeners = TY_LIST(TY_LISTENER(on_purchase, shop__purchase)),
          .states = TY_LIST(TY_STATE(.saved = &scores__saved__descriptor)));
