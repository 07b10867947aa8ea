/* ty_fetch: a module's request to another server. */
#ifndef TY_RUNTIME_HTTP_FETCH_H
#define TY_RUNTIME_HTTP_FETCH_H

#include "runtime/backend.h"

/* As ty_calls_end_orphans. */
void ty_fetches_end_orphans(ty_actor *actor);

#endif
