/* The names that players choose: of accounts, roles, guilds. */
#ifndef TYR_NAME_H
#define TYR_NAME_H

#include <tyr/context.h>

/* Refuses with INVALID_ARGUMENT unless `name` is 3 to 16 letters and digits of any script, with up to 3 combining marks
 * on each. Sets `*shown` to its composed form (NFC). */
TY_API ty_status ty_name_check(ty_ctx *ctx, const char *name, char **shown);

/* What names are compared by: NFKC, case-folded. NULL for text that is too long to be a name. */
TY_API char *ty_name_key(ty_ctx *ctx, const char *name);

#endif
