/* The terms on which an account may log in: bans, permissions and the door. They are records, so they last as long as
 * the accounts do. */
#include "login-svc/login.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "cluster/sessions.h"
#include "runtime/admin_steps.h"

#include <inttypes.h>

TY_REFUSALS(banned_logins, "banned");
TY_REFUSALS(shut_out_logins, "door_closed");

ty_record *terms_record(ty_ctx *ctx, uint64_t user)
{
    return ty_record_at(ctx, ty_format(ctx, "admin/%" PRIu64, user), admin__terms);
}

static ty_record *door_record(ty_ctx *ctx)
{
    return ty_record_at(ctx, "admin/door", admin__door);
}

/* A login. */

typedef struct applicant {
    ty_record *record; /* the door, or its terms */
    ty_step next;
    void *data;
} applicant;

static ty_status await_verdict(ty_ctx *ctx, ty_step check, const applicant *waiting)
{
    return ty_record_read(ctx, waiting->record, check, ty_arena_copy(&ctx->arena, waiting, sizeof *waiting));
}

static ty_status check_door(ty_ctx *ctx, void *data)
{
    const applicant *waiting = data;
    const Admin__Door *closed = waiting->record->value;
    if (closed && *closed->text) {
        ty_metric_add(&shut_out_logins, 1);
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "%s", closed->text);
    }
    call_of(ctx)->has_passed_door = true;
    return waiting->next(ctx, waiting->data);
}

ty_status ty_door_pass(ty_ctx *ctx, ty_step next, void *data)
{
    TY_CHECK(ctx, call_of(ctx));
    return call_of(ctx)->has_passed_door ? next(ctx, data)
                                         : await_verdict(ctx, check_door, &(applicant){door_record(ctx), next, data});
}

static ty_status check_terms(ty_ctx *ctx, void *data)
{
    const applicant *waiting = data;
    const Admin__Terms *terms = waiting->record->value ? waiting->record->value : ty_new(ctx, admin__terms);
    ty_status status = ty_sanction_enforce(ctx, terms->ban, "this account is banned");
    ty_metric_add(&banned_logins, status != TY_OK);
    TY_TRY(status);
    call_of(ctx)->grant.may_idle = terms->idle;
    call_of(ctx)->grant.staff = terms->staff;
    return terms->staff ? waiting->next(ctx, waiting->data) : ty_door_pass(ctx, waiting->next, waiting->data);
}

ty_status terms_admit(ty_ctx *ctx, ty_session_desc *session, ty_step next)
{
    return await_verdict(ctx, check_terms, &(applicant){terms_record(ctx, *session->user), next, session});
}

/* Kicks. */

static ty_status check_user(ty_admin_call *call, uint64_t user)
{
    return user ? TY_OK : ty_fail(&call->error, TY_INVALID_ARGUMENT, "user is needed; `player` finds it by a name");
}

static void on_told(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    (void)session;
    ty_request *request = data;
    *(bool *)request->next_data = standing == TY_SESSION_CURRENT;
    ty_request_resume(request, error);
}

static ty_directory_call directory(ty_ctx *ctx)
{
    return (ty_directory_call){.redis = ctx->actor->redis, .done = on_told, .data = ctx->request};
}

static ty_status report_kick(ty_ctx *ctx, void *had_session)
{
    const ty_admin_call *call = ctx->request->origin;
    ((Admin__Kicked *)call->reply)->had_session = *(bool *)had_session;
    return TY_OK;
}

static ty_status expel(ty_ctx *ctx, void *data)
{
    const Admin__User *whom = ((ty_admin_call *)data)->request;
    TY_TRY(ty_request_wait(ctx, report_kick, ty_alloc(ctx, 1, sizeof(bool))));
    ty_directory_call call = directory(ctx);
    ty_sessions_expel(&call, whom->user);
    return TY_PENDING;
}

static ty_status kick(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    TY_TRY(check_user(call, ((const Admin__User *)request)->user));
    return ty_admin_run_steps(call, expel);
}

TY_ADMIN_COMMAND(kick, .name = "kick", .summary = "end a player's session", .changes = true,
                 .request = &admin__user__descriptor, .reply = &admin__kicked__descriptor);

/* Changes to the terms. Each command puts what it sets into its reply, and the rest is kept from the record. */

typedef struct change {
    uint64_t user;
    Admin__Terms *terms;
    ty_record *record;
    ty_record *bans; /* NULL for a change of permissions */
} change;

/* A login that read the terms before the ban may still be on its way, for as long as a request lasts. */
static ty_status bar(ty_ctx *ctx, void *data)
{
    const change *made = data;
    const Admin__Sanction *ban = made->terms->ban;
    uint64_t now_ms = ty_clock_wall_ms(), bar_ms = ban ? ctx->actor->limits->request_ms : 0;
    if (ban && ban->until_ms)
        bar_ms = ban->until_ms > now_ms ? TY_MIN(bar_ms, ban->until_ms - now_ms) : 1;
    TY_TRY(ty_request_wait(ctx, ty_done, ty_alloc(ctx, 1, sizeof(bool))));
    ty_directory_call call = directory(ctx);
    ty_sessions_bar(&call, made->user, bar_ms);
    return TY_PENDING;
}

static ty_status read_terms(ty_ctx *ctx, void *data);

static ty_status write_terms(ty_ctx *ctx, void *data)
{
    change *made = data;
    const Admin__Terms *before = made->record->value ? made->record->value : ty_new(ctx, admin__terms);
    if (made->bans) {
        made->terms->idle = before->idle;
        made->terms->staff = before->staff;
        bans_note(ctx, made->bans, made->user, made->terms->ban);
    } else {
        made->terms->ban = before->ban;
    }
    made->record->value = made->terms;
    return ty_records_write(ctx, &(ty_write_desc){.records = (ty_record *[]){made->record, made->bans},
                                                  .count = made->bans ? 2 : 1,
                                                  .next = made->bans ? bar : ty_done,
                                                  .conflict = read_terms,
                                                  .data = made});
}

static ty_status read_bans(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((change *)data)->bans, write_terms, data);
}

/* Of a deleted user of a game's own login, only the terms are left. */
static ty_status require_user(ty_ctx *ctx, void *data)
{
    const change *made = data;
    ty_step next = made->bans ? read_bans : write_terms;
    return made->record->value ? next(ctx, data) : stock_require_user(ctx, made->user, next, data);
}

static ty_status read_terms(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((change *)data)->record, require_user, data);
}

static ty_status change_terms(ty_ctx *ctx, const ty_admin_call *call, uint64_t user, bool is_of_ban)
{
    change *made = ty_alloc(ctx, 1, sizeof *made);
    *made = (change){user, call->reply, terms_record(ctx, user), is_of_ban ? bans_record(ctx) : NULL};
    return read_terms(ctx, made);
}

static ty_status impose_ban(ty_ctx *ctx, void *data)
{
    return change_terms(ctx, data, ((const Admin__Ban *)((ty_admin_call *)data)->request)->user, true);
}

static ty_status ban(ty_admin_call *call, const void *request, void *reply)
{
    const Admin__Ban *wanted = request;
    TY_TRY(check_user(call, wanted->user));
    TY_TRY(ty_admin_check_text(call, "reason", wanted->reason));
    ((Admin__Terms *)reply)->ban = ty_sanction_create(call, wanted->reason, wanted->seconds);
    return ty_admin_run_steps(call, impose_ban);
}

TY_ADMIN_COMMAND(ban, .name = "ban", .summary = "end an account's session, and refuse its logins", .changes = true,
                 .request = &admin__ban__descriptor, .reply = &admin__terms__descriptor);

static ty_status lift_ban(ty_ctx *ctx, void *data)
{
    return change_terms(ctx, data, ((const Admin__User *)((ty_admin_call *)data)->request)->user, true);
}

static ty_status unban(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    TY_TRY(check_user(call, ((const Admin__User *)request)->user));
    return ty_admin_run_steps(call, lift_ban);
}

TY_ADMIN_COMMAND(unban, .name = "unban", .summary = "lift a ban", .changes = true, .request = &admin__user__descriptor,
                 .reply = &admin__terms__descriptor);

static ty_status set_permissions(ty_ctx *ctx, void *data)
{
    return change_terms(ctx, data, ((const Admin__Permit *)((ty_admin_call *)data)->request)->user, false);
}

static ty_status permit(ty_admin_call *call, const void *request, void *reply)
{
    const Admin__Permit *wanted = request;
    Admin__Terms *terms = reply;
    TY_TRY(check_user(call, wanted->user));
    terms->idle = wanted->idle;
    terms->staff = wanted->staff;
    return ty_admin_run_steps(call, set_permissions);
}

TY_ADMIN_COMMAND(permit, .name = "permit", .summary = "set an account's permissions, from its next login on",
                 .changes = true, .request = &admin__permit__descriptor, .reply = &admin__terms__descriptor);

/* The door. */

static ty_status report_door(ty_ctx *ctx, void *data)
{
    const ty_admin_call *call = ctx->request->origin;
    const Admin__Door *stored = ((ty_record *)data)->value;
    if (stored)
        ((Admin__Door *)call->reply)->text = stored->text;
    return TY_OK;
}

static ty_status look_at_door(ty_ctx *ctx, void *data)
{
    (void)data;
    ty_record *door = door_record(ctx);
    return ty_record_read(ctx, door, report_door, door);
}

static ty_status show_door(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    return ty_admin_run_steps(call, look_at_door);
}

TY_ADMIN_COMMAND(show_door, .name = "door", .summary = "show whether new logins are refused",
                 .reply = &admin__door__descriptor);

static ty_status write_door(ty_ctx *ctx, void *data)
{
    ty_record *door = data;
    door->value = ((ty_admin_call *)ctx->request->origin)->reply;
    return ty_records_write(ctx, &(ty_write_desc){.records = &door, .count = 1, .next = ty_done});
}

static ty_status set_door(ty_ctx *ctx, void *data)
{
    (void)data;
    ty_record *door = door_record(ctx);
    return ty_record_read(ctx, door, write_door, door);
}

static ty_status close_door(ty_admin_call *call, const void *request, void *reply)
{
    const Admin__Door *wanted = request;
    TY_TRY(ty_admin_check_text(call, "text", wanted->text));
    ((Admin__Door *)reply)->text = wanted->text;
    return ty_admin_run_steps(call, set_door);
}

TY_ADMIN_COMMAND(close_door, .name = "close-door", .summary = "refuse new logins with a text; players play on",
                 .changes = true, .request = &admin__door__descriptor, .reply = &admin__door__descriptor);

static ty_status open_door(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    return ty_admin_run_steps(call, set_door);
}

TY_ADMIN_COMMAND(open_door, .name = "open-door", .summary = "take new logins again", .changes = true,
                 .reply = &admin__door__descriptor);
