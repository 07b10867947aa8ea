/* What the admin commands know of the records that the stock modules `account` and `role` keep. */
#include "login-svc/login.h"

#include "accounts.pb-c.h"
#include "roles.pb-c.h"

#include <inttypes.h>

ty_record *stock_user_record(ty_ctx *ctx, uint64_t user)
{
    return ty_record_at(ctx, ty_format(ctx, "user/%" PRIu64, user), accounts__user);
}

ty_record *stock_name_record(ty_ctx *ctx, const char *key)
{
    return ty_record_at(ctx, ty_format(ctx, "name/%s", key), accounts__credential);
}

ty_record *stock_roles_record(ty_ctx *ctx, uint64_t user)
{
    return ty_record_at(ctx, ty_format(ctx, "roles/%" PRIu64, user), roles__owned);
}

ty_record *stock_role_name_record(ty_ctx *ctx, const char *key)
{
    return ty_record_at(ctx, ty_format(ctx, "role-name/%s", key), roles__name);
}

typedef struct inquiry {
    ty_record *account, *roles;
    ty_step next;
    void *data;
} inquiry;

static ty_status on_roles_read(ty_ctx *ctx, void *data)
{
    const inquiry *asked = data;
    return asked->roles->value ? asked->next(ctx, asked->data)
                               : ty_refuse(ctx, TY_NOT_FOUND, "there is no such player");
}

/* A game's own login, beside the stock one, makes users that have only roles. */
static ty_status on_account_read(ty_ctx *ctx, void *data)
{
    const inquiry *asked = data;
    return asked->account->value ? asked->next(ctx, asked->data)
                                 : ty_record_read(ctx, asked->roles, on_roles_read, data);
}

ty_status stock_require_user(ty_ctx *ctx, uint64_t user, ty_step next, void *data)
{
    inquiry *asked = ty_alloc(ctx, 1, sizeof *asked);
    *asked = (inquiry){stock_user_record(ctx, user), stock_roles_record(ctx, user), next, data};
    /* Not the registry: a process of a game's own service answers admin commands too. */
    const Settings__Login *login = ctx->actor->backend->service.values->login;
    for (size_t i = 0; i < login->n_modules; i++)
        if (strcmp(login->modules[i], "account") == 0)
            return ty_record_read(ctx, asked->account, on_account_read, asked);
    return next(ctx, data);
}
