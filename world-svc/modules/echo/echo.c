#include "echo.pb-c.h"

#include <tyr/tyr.h>

static ty_status on_echo(ty_ctx *ctx, const Echo__Echo *echo, Echo__Echo *reply)
{
    (void)ctx;
    reply->text = echo->text;
    return TY_OK;
}

static ty_status on_where(ty_ctx *ctx, const Echo__Where *where, Echo__Place *reply)
{
    (void)where;
    reply->world = (char *)ty_process_name(ctx);
    reply->zone = ty_zone(ctx);
    return TY_OK;
}

TY_MODULE(.name = "echo", .id = ECHO__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(ECHO__OP__ECHO, on_echo, echo__echo, echo__echo),
                              TY_HANDLER(ECHO__OP__WHERE, on_where, echo__where, echo__place)));
