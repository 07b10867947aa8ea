#include "torn.pb-c.h"

#include <tyr/tyr.h>

static ty_status on_write(ty_ctx *ctx, const Torn__Write *request, Torn__Write *reply)
{
    (void)request;
    (void)reply;
    ty_record *record = ty_record_at(ctx, "63900/torn", torn__record);
    record->value = ty_new(ctx, torn__record);
    return ty_records_write(ctx, &(ty_write_desc){.records = &record, .count = 1, .next = ty_done});
}

TY_MODULE(.name = "torn", .id = TORN__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(TORN__OP__WRITE, on_write, torn__write, torn__write)));
