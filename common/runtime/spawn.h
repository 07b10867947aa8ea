/* Creating entities by the name of a component: singletons and the YAML's `spawn` list at start-up, and ty_spawn. */
#ifndef TY_RUNTIME_SPAWN_H
#define TY_RUNTIME_SPAWN_H

#include "runtime/backend.h"

ty_status ty_spawn_check_settings(const ty_game *game, ty_error *error);

/* On the main thread, while the others do not run, so that every thread finds every singleton from its first turn. */
ty_status ty_spawn_at_start(ty_backend *backend, ty_error *error);

#endif
