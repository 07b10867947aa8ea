/* Sets what the bots were told against what the store holds. */
#ifndef TY_CHAOS_ACCOUNTS_H
#define TY_CHAOS_ACCOUNTS_H

#include "base/error.h"

/* The paths of files. */
typedef struct ty_accounts {
    const char *journals[2]; /* as tools/bot/demo.h describes */
    const char *ledger;      /* what `tyr ledger show --json` printed */
    const char *totals;      /* and `tyr ledger total --json` */
} ty_accounts;

/* Prints a summary if they agree. Otherwise it names the first difference. */
ty_status ty_accounts_check(const ty_accounts *files, ty_error *error);

#endif
