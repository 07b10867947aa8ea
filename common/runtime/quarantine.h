/* What the cluster's recent faults forbid, so that one bug cannot end one process after another. Any thread may call.
 */
#ifndef TY_RUNTIME_QUARANTINE_H
#define TY_RUNTIME_QUARANTINE_H

#include "cluster/members.h"
#include "runtime/fault.h"

/* Takes a list of ty_fault_record, unless it knows a later one. */
void ty_quarantine_learn(const ty_fault_list *faults);

/* Refuses the request that caused a fault, and one whose opcode has caused `limit` of them. */
ty_status ty_quarantine_check_request(const ty_blame *blame, unsigned limit, ty_error *error);

/* Refuses an entity that has caused `limit` faults outside requests. One that is not persistent, nor part of one that
 * is, goes by the name of its first component. */
ty_status ty_quarantine_check_entity(const char *key, unsigned limit, ty_error *error);

#endif
