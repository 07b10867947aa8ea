/* The login service: it answers calls, and keeps nothing between them. */
#ifndef TY_LOGIN_H
#define TY_LOGIN_H

#include "admin_game.pb-c.h"
#include "runtime/request.h"

#include <tyr/login.h>

/* Where a request came from, and what its answer takes back. It is the request's `origin`. */
typedef struct login_call {
    uint64_t peer, gateway, channel;
    uint32_t ticket;
    const char *address;
    Link__Grant grant;     /* its `session` is 0 until one is open */
    ty_throttle *attempts; /* those that it has been counted on */
    size_t attempt_count;
    bool has_passed_door;
} login_call;

/* Takes back the attempts of a request that failed through no fault of the client's. */
void throttles_refund(ty_ctx *ctx);

/* Ends a session that reached nobody, if it was opened, and erases the records that were written only for it. */
void grants_abandon(ty_actor *actor, const Link__Grant *grant);

/* The call of a client's request. NULL in any other context, such as a route's. */
static inline login_call *call_of(const ty_ctx *ctx)
{
    return ctx->request && ctx->request->answer == ctx->actor->backend->desc->answer ? ctx->request->origin : NULL;
}

/* terms.c */
ty_record *terms_record(ty_ctx *ctx, uint64_t user);

/* Waits, and refuses if the account is banned or the door is closed. Else notes its permissions in the
 * call's grant, and gives `session` to `next`. */
ty_status terms_admit(ty_ctx *ctx, ty_session_desc *session, ty_step next);

/* stock.c */

/* The records of the stock modules `account` and `role`. A `key` is from ty_name_key. */
ty_record *stock_user_record(ty_ctx *ctx, uint64_t user);
ty_record *stock_name_record(ty_ctx *ctx, const char *key);
ty_record *stock_roles_record(ty_ctx *ctx, uint64_t user);
ty_record *stock_role_name_record(ty_ctx *ctx, const char *key);

/* May wait, and refuses with NOT_FOUND if the user has neither an account nor roles. In a game without the module
 * `account` any number may be a user. */
ty_status stock_require_user(ty_ctx *ctx, uint64_t user, ty_step next, void *data);

/* bans.c */
ty_record *bans_record(ty_ctx *ctx);

/* Changes that record, once it is read. `ban` is NULL for one that is lifted. */
void bans_note(ty_ctx *ctx, ty_record *record, uint64_t user, const Admin__Sanction *ban);

void bans_start(ty_actor *actor);

/* Ends the sessions of the latest bans, as soon as the store answers. */
void bans_enforce(ty_actor *actor);

/* login.c */
extern const ty_backend_desc login_service;

#endif
