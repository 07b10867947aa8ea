/* Checks one entity's ledger against its items. */
#ifndef TY_TOOLS_LEDGER_AUDIT_H
#define TY_TOOLS_LEDGER_AUDIT_H

#include "tools/ledger/estate.h"

/* Each entry must lead from the balance before it to its own, and the last balances must be what is held. The ledger
 * starts from nothing, or from the carried balances that it opens with. DATA_LOSS names the first disagreement. */
ty_status ty_audit(const Storage__Ledger *ledger, const ty_estate *held, ty_error *error);

#endif
