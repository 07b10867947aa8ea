/* For the admin commands of a backend: runs one as a request, so that it may wait for records and calls as a handler
 * does. */
#ifndef TY_RUNTIME_ADMIN_STEPS_H
#define TY_RUNTIME_ADMIN_STEPS_H

#include "admin/commands.h"
#include "admin_game.pb-c.h"

#include <tyr/context.h>

/* A command returns this. `first` gets the call as its data, and the reply may point into the context's memory. */
ty_status ty_admin_run_steps(ty_admin_call *call, ty_step first);

/* A message as the API shows it. NULL if it has a string that is not UTF-8. */
json_t *ty_admin_json(const ProtobufCMessage *message);

/* Refuses a text for players that is empty, or too long for a refusal to carry. */
ty_status ty_admin_check_text(ty_admin_call *call, const char *field, const char *text);

/* A ban or a mute that begins now, in the call's memory. */
Admin__Sanction *ty_sanction_create(ty_admin_call *call, const char *reason, uint32_t seconds);

/* While it is in force, refuses with PERMISSION_DENIED: `what`, until when, and why. It may be NULL. */
ty_status ty_sanction_enforce(ty_ctx *ctx, const Admin__Sanction *sanction, const char *what);

#endif
