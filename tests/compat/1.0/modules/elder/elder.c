/* A login module that believes any name, and counts its visits. */
#include "account.pb-c.h"
#include "elder.pb-c.h"

#include <tyr/tyr.h>

/* "account/1", as the release's account/interface.h has it. */
typedef struct accounts {
    ty_status (*log_in)(ty_ctx *ctx, const char *identity, uint64_t *user, char **token);
} accounts;

typedef struct visit {
    ty_throttle throttle;
    ty_record *record;
    void *reply;
} visit;

static ty_status begin(ty_ctx *ctx, const char *name, void *reply, ty_step next)
{
    char *shown;
    TY_TRY(ty_name_check(ctx, name, &shown));
    const char *key = ty_format(ctx, "1025/%s", ty_name_key(ctx, shown));
    visit *own = ty_alloc(ctx, 1, sizeof *own);
    *own = (visit){{.key = key, .free_attempts = 9, .longest_wait_s = 1}, ty_record_at(ctx, key, elder__visits), reply};
    return ty_record_read(ctx, own->record, next, own);
}

static ty_status log_in(ty_ctx *ctx, void *data)
{
    const visit *own = data;
    ty_throttle_clear(ctx, &own->throttle, 1);
    const accounts *stock = ty_interface(ctx, "account/1");
    Account__Session *session = own->reply;
    return stock->log_in(ctx, own->throttle.key, &session->user, &session->token);
}

static ty_status refuse(ty_ctx *ctx, void *data)
{
    return ty_refuse(ctx, TY_ABORTED, "another login came between");
}

static ty_status count(ty_ctx *ctx, void *data)
{
    visit *own = data;
    Elder__Visits *visits = own->record->value = own->record->value ? own->record->value : ty_new(ctx, elder__visits);
    visits->count++;
    return ty_records_write(
        ctx, &(ty_write_desc){.records = &own->record, .count = 1, .next = log_in, .conflict = refuse, .data = own});
}

static ty_status throttle(ty_ctx *ctx, void *data)
{
    return ty_throttle_attempt(ctx, &((visit *)data)->throttle, 1, count, data);
}

static ty_status on_login(ty_ctx *ctx, const Elder__Login *login, Account__Session *reply)
{
    return begin(ctx, login->name, reply, throttle);
}

static ty_status answer(ty_ctx *ctx, void *data)
{
    const visit *own = data;
    TY_CHECK(ctx, ty_user(ctx) && own->record->value);
    ((Elder__Visits *)own->reply)->count = ((Elder__Visits *)own->record->value)->count;
    return TY_OK;
}

static ty_status on_ask(ty_ctx *ctx, const Elder__Ask *ask, Elder__Visits *reply)
{
    return begin(ctx, ask->name, reply, answer);
}

TY_MODULE(.name = "elder", .id = 1025,
          .handlers = TY_LIST(TY_HANDLER(4200, on_login, elder__login, account__session, .before_login = true),
                              TY_HANDLER(4201, on_ask, elder__ask, elder__visits)));
