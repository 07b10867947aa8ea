/* What operators do to roles and zones. A command runs on any world, and calls the entity through the built-in module
 * `notice`, so it is the entity's owner that makes the change.
 *
 *   notices.c   the module, and the commands that mute, grant and announce
 *   pins.c      listing zones, and moving one
 *   inspect.c   showing a role's record
 */
#ifndef TY_WORLD_NOTICES_H
#define TY_WORLD_NOTICES_H

#include "runtime/admin_steps.h"
#include "world-svc/world.h"

extern const ty_module notice_module;

/* On a zone: its `load` hook, and its callees. */
ty_status pins_load(ty_ctx *ctx);
ty_status pins_on_repin(ty_ctx *ctx, const Admin__Repin *repin, Admin__Pin *reply);
ty_status pins_on_where(ty_ctx *ctx, const Admin__Empty *nothing, Admin__Pin *reply);

#endif
