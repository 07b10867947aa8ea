/* What accounts offer other ways of logging in: `const account_interface *accounts = ty_interface(ctx,
 * ACCOUNT_INTERFACE);` */
#ifndef ACCOUNT_INTERFACE_H
#define ACCOUNT_INTERFACE_H

#include <tyr/tyr.h>

#define ACCOUNT_INTERFACE "account/1"

typedef struct account_interface {
    /* Logs the client in to the account of an identity that the caller has verified, such as "steam/7656", and makes
     * that account at its first login. It waits, and is the handler's last step. `user` and `token` are fields of the
     * reply, such as those of account.Session. */
    ty_status (*log_in)(ty_ctx *ctx, const char *identity, uint64_t *user, char **token);
} account_interface;

#endif
