/* The audit trail: who asked for which change, and what came of it. Each entry is in the log of the process that took
 * the request, and the latest are in Redis, where the command `audit` reads them. For the main thread. */
#ifndef TY_ADMIN_AUDIT_H
#define TY_ADMIN_AUDIT_H

#include "admin/commands.h"

typedef struct ty_audit_entry ty_audit_entry;

/* Redis keeps `most_entries`. */
void ty_audit_start(ty_admin *admin, ty_loop *loop, const char *process_name, uint32_t most_entries);

/* Records the request before it runs, so that one that ends the process is there too. */
ty_audit_entry *ty_audit_begin(const ty_admin_question *question, const char *address);

/* Records its outcome. While Redis is away, a bounded number of entries wait for it. */
void ty_audit_end_take(ty_audit_entry *entry, const char *outcome);

/* Whether nothing waits for a Redis that answers. */
bool ty_audit_is_idle(void);

#endif
