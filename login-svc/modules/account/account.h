#ifndef ACCOUNT_H
#define ACCOUNT_H

#include "account.pb-c.h"
#include "accounts.pb-c.h"

#include <tyr/tyr.h>

/* A login on its way through its steps. */
typedef struct attempt {
    ty_session_desc session;
    ty_record *credential;
    bool is_guest, is_outside;
} attempt;

/* Steps that take an attempt. The first gives its credential, which must be new, a new user, and goes on to the second,
 * which logs the credential's user in. */
ty_status account_create(ty_ctx *ctx, void *data);
ty_status account_log_in(ty_ctx *ctx, void *data);

ty_record *account_user_record(ty_ctx *ctx, uint64_t user);

ty_status account_on_claim(ty_ctx *ctx, const Account__Claim *request, Account__Claimed *reply);
ty_status account_on_register(ty_ctx *ctx, const Account__Register *request, Account__Session *reply);
ty_status account_on_login(ty_ctx *ctx, const Account__Login *request, Account__Session *reply);

#endif
