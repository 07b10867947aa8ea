/* Starts the programs of a plan stage by stage, keeps them running and listed, and stops them on a signal. */
#ifndef TY_TOOLS_UP_SUPERVISOR_H
#define TY_TOOLS_UP_SUPERVISOR_H

#include "tools/up/plan.h"

/* Returns when all have ended: false if the cluster did not start or did not stop cleanly, and the log says why.
 * `on_ready` runs once, when the listing has first been written. */
bool ty_supervise(ty_plan *plan, void (*on_ready)(const ty_plan *plan));

#endif
