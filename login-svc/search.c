/* The admin command `player`. Names and lists of roles are the records of the stock modules `account` and `role`; in a
 * game that has replaced those, it still finds by number. */
#include "login-svc/login.h"

#include "accounts.pb-c.h"
#include "cluster/sessions.h"
#include "roles.pb-c.h"
#include "runtime/admin_steps.h"
#include "storage.pb-c.h"

#include <tyr/name.h>

typedef struct search {
    const Admin__Search *wanted;
    Admin__Player *found;
    ty_request *request;
    ty_record *record; /* the one that is being read */
    ty_standing standing;
    ty_session session;
} search;

static ty_status refuse_unknown(ty_ctx *ctx)
{
    return ty_refuse(ctx, TY_NOT_FOUND, "there is no such player");
}

static ty_status take_session(ty_ctx *ctx, void *data)
{
    const search *going = data;
    Admin__Player *found = going->found;
    if (going->standing != TY_SESSION_CURRENT)
        return found->created_ms || found->n_roles || found->terms || going->wanted->role ? TY_OK : refuse_unknown(ctx);
    found->session = ty_new_of(ctx, &admin__player__session__descriptor);
    found->session->began_ms = going->session.id / 1000;
    found->session->connected_ms = going->session.attachment / 1000;
    found->session->role = going->session.role;
    found->session->may_idle = going->session.may_idle;
    return TY_OK;
}

static void on_session(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    search *going = data;
    going->standing = standing;
    going->session = *session;
    ty_request_resume(going->request, error);
}

static ty_status take_terms(ty_ctx *ctx, void *data)
{
    search *going = data;
    going->found->terms = going->record->value;
    TY_TRY(ty_request_wait(ctx, take_session, going));
    ty_sessions_look(&(ty_directory_call){.redis = ctx->actor->redis, .done = on_session, .data = going},
                     going->found->user);
    return TY_PENDING;
}

static ty_status take_roles(ty_ctx *ctx, void *data)
{
    search *going = data;
    const Roles__Owned *owned = going->record->value;
    for (size_t i = 0; owned && i < owned->n_roles; i++) {
        Admin__Player__Role *role = ty_new_of(ctx, &admin__player__role__descriptor);
        role->role = owned->roles[i]->role;
        role->name = owned->roles[i]->name;
        TY_APPEND(ctx, going->found, roles) = role;
    }
    going->record = terms_record(ctx, going->found->user);
    return ty_record_read(ctx, going->record, take_terms, going);
}

static ty_status take_account(ty_ctx *ctx, void *data)
{
    search *going = data;
    const Accounts__User *account = going->record->value;
    if (account && account->name)
        going->found->name = account->name;
    going->found->created_ms = account ? account->created_s * 1000 : 0;
    going->record = stock_roles_record(ctx, going->found->user);
    return ty_record_read(ctx, going->record, take_roles, going);
}

static ty_status read_account(ty_ctx *ctx, search *going, uint64_t user)
{
    going->found->user = user;
    going->record = stock_user_record(ctx, user);
    return ty_record_read(ctx, going->record, take_account, going);
}

static ty_status take_user(ty_ctx *ctx, void *data)
{
    search *going = data;
    const void *value = going->record->value;
    if (!value)
        return refuse_unknown(ctx);
    if (going->wanted->role)
        return read_account(ctx, going, ((const Storage__Role *)value)->user);
    if (*going->wanted->role_name)
        return read_account(ctx, going, ((const Roles__Name *)value)->user);
    return read_account(ctx, going, ((const Accounts__Credential *)value)->user);
}

static ty_status begin(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = data;
    const Admin__Search *wanted = call->request;
    search *going = ty_alloc(ctx, 1, sizeof *going);
    *going = (search){wanted, call->reply, ctx->request};
    if (wanted->user)
        return read_account(ctx, going, wanted->user);
    const char *key = ty_name_key(ctx, *wanted->role_name ? wanted->role_name : wanted->account_name);
    if (!key)
        return refuse_unknown(ctx);
    if (wanted->role)
        going->record = ty_role_record(ctx, wanted->role, "");
    else if (*wanted->role_name)
        going->record = stock_role_name_record(ctx, key);
    else
        going->record = stock_name_record(ctx, key);
    return ty_record_read(ctx, going->record, take_user, going);
}

static ty_status find_player(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    const Admin__Search *wanted = request;
    if (!!*wanted->account_name + !!*wanted->role_name + !!wanted->user + !!wanted->role != 1)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "give one of account_name, role_name, user and role");
    return ty_admin_run_steps(call, begin);
}

TY_ADMIN_COMMAND(find_player, .name = "player", .summary = "find an account, with its roles, session and ban",
                 .request = &admin__search__descriptor, .reply = &admin__player__descriptor);
