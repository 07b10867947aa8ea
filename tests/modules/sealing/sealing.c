#include "sealing.pb-c.h"

#include <tyr/tyr.h>

static ty_status on_ask(ty_ctx *ctx, const Sealing__Ask *ask, Sealing__Ask *reply)
{
    (void)ask;
    reply->encryption = ty_request_encryption(ctx);
    reply->role = ty_role(ctx);
    return TY_OK;
}

TY_MODULE(.name = "sealing", .id = SEALING__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(SEALING__OP__ASK, on_ask, sealing__ask, sealing__ask)));
