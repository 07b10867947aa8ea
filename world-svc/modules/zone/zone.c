#include "zone.pb-c.h"

#include <tyr/tyr.h>

/* Durable, so that a role is where its client was told, whatever dies next. */
static ty_status on_travel(ty_ctx *ctx, const Zone__Travel *travel, Zone__Travelled *reply)
{
    (void)reply;
    return ty_travel(ctx, travel->zone, travel->instance);
}

static ty_status on_list(ty_ctx *ctx, const Zone__List *list, Zone__Atlas *reply)
{
    (void)list;
    reply->zones = (Zone__Destination **)ty_table_rows(ctx, zone__destination, &reply->n_zones);
    return TY_OK;
}

TY_MODULE(.name = "zone", .id = ZONE__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(ZONE__OP__TRAVEL, on_travel, zone__travel, zone__travelled, .durable = true),
                              TY_HANDLER(ZONE__OP__LIST, on_list, zone__list, zone__atlas)),
          .tables = TY_LIST(TY_TABLE("zones", zone__destination, .optional = true)));
