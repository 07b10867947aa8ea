/* The admin command `delete-account`. The account must be banned for good first: that has ended its session, and one
 * wrong number cannot destroy anything. A world that still has a role finds its next write refused, and drops it. */
#include "login-svc/login.h"

#include "accounts.pb-c.h"
#include "roles.pb-c.h"
#include "runtime/admin_steps.h"

#include <inttypes.h>
#include <tyr/name.h>

typedef struct deletion {
    uint64_t user;
    ty_record *terms, *account, *owned;
    ty_record **records; /* those that are written together */
    size_t n_records, read_count;
} deletion;

static ty_status begin(ty_ctx *ctx, void *data);

/* The user's own record stays, without its name, so that the number is not given again. */
static ty_status read_next_or_erase(ty_ctx *ctx, void *data)
{
    deletion *going = data;
    if (going->read_count < going->n_records)
        return ty_record_read(ctx, going->records[going->read_count++], read_next_or_erase, going);
    for (size_t i = 0; i < going->n_records; i++)
        going->records[i]->value = NULL;
    if (going->owned->value)
        TY_APPEND(ctx, going, records) = going->owned;
    going->owned->value = NULL;
    if (going->account->value) {
        ((Accounts__User *)going->account->value)->name = NULL;
        TY_APPEND(ctx, going, records) = going->account;
    }
    if (!going->n_records)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no such player");
    return ty_records_write(ctx, &(ty_write_desc){.records = going->records,
                                                  .count = going->n_records,
                                                  .next = ty_done,
                                                  .conflict = begin,
                                                  .data = ctx->request->origin});
}

static ty_status list_records(ty_ctx *ctx, void *data)
{
    deletion *going = data;
    const Accounts__User *account = going->account->value;
    const Roles__Owned *owned = going->owned->value;
    if (account && account->name)
        TY_APPEND(ctx, going, records) = stock_name_record(ctx, ty_name_key(ctx, account->name));
    for (size_t i = 0; owned && i < owned->n_roles; i++) {
        TY_APPEND(ctx, going, records) = stock_role_name_record(ctx, ty_name_key(ctx, owned->roles[i]->name));
        TY_APPEND(ctx, going, records) = ty_role_record(ctx, owned->roles[i]->role, "");
    }
    return read_next_or_erase(ctx, going);
}

static ty_status read_roles(ty_ctx *ctx, void *data)
{
    deletion *going = data;
    going->owned = stock_roles_record(ctx, going->user);
    return ty_record_read(ctx, going->owned, list_records, going);
}

static ty_status check_ban(ty_ctx *ctx, void *data)
{
    deletion *going = data;
    const Admin__Terms *terms = going->terms->value;
    if (!terms || !terms->ban || terms->ban->until_ms)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "ban user %" PRIu64 " first, without `seconds`", going->user);
    going->account = stock_user_record(ctx, going->user);
    return ty_record_read(ctx, going->account, read_roles, going);
}

static ty_status begin(ty_ctx *ctx, void *data)
{
    deletion *going = ty_alloc(ctx, 1, sizeof *going);
    going->user = ((const Admin__User *)((ty_admin_call *)data)->request)->user;
    going->terms = terms_record(ctx, going->user);
    return ty_record_read(ctx, going->terms, check_ban, going);
}

static ty_status delete_account(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    return ty_admin_run_steps(call, begin);
}

TY_ADMIN_COMMAND(delete_account, .name = "delete-account",
                 .summary = "erase a banned account's names and roles, for ever", .changes = true,
                 .request = &admin__user__descriptor);
