#include "cellar.pb-c.h"

#include <string.h>
#include <tyr/tyr.h>

typedef struct keeping {
    ty_record *record;
    Cellar__Keep *reply;
} keeping;

static char *text_of(ty_ctx *ctx, size_t size_bytes)
{
    return memset(ty_alloc(ctx, size_bytes + 1, 1), 'x', size_bytes);
}

static ty_status on_read(ty_ctx *ctx, void *data)
{
    const keeping *work = data;
    const Cellar__Kept *kept = work->record->value;
    TY_CHECK(ctx, kept);
    work->reply->text_bytes = (uint32_t)strlen(kept->text);
    return TY_OK;
}

static ty_status on_written(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((keeping *)data)->record, on_read, data);
}

static ty_status on_keep(ty_ctx *ctx, const Cellar__Keep *keep, Cellar__Keep *reply)
{
    keeping *work = ty_alloc(ctx, 1, sizeof *work);
    *work = (keeping){ty_record_at(ctx, text_of(ctx, keep->key_bytes), cellar__kept), reply};
    Cellar__Kept *kept = work->record->value = ty_new(ctx, cellar__kept);
    kept->text = text_of(ctx, keep->text_bytes);
    return ty_records_write(ctx,
                            &(ty_write_desc){.records = &work->record, .count = 1, .next = on_written, .data = work});
}

TY_MODULE(.name = "cellar", .id = CELLAR__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(CELLAR__OP__KEEP, on_keep, cellar__keep, cellar__keep)));
