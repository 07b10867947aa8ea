/* The one loop that drives every bot. */
#ifndef TY_TOOLS_BOT_SWARM_H
#define TY_TOOLS_BOT_SWARM_H

#include "tools/bot/bot.h"

/* Runs the plan to its end, or until SIGINT or SIGTERM. Fails only if it cannot start; how the bots fared is in
 * `tally`. */
ty_status ty_swarm_run(const ty_bot_plan *plan, ty_tally *tally, ty_error *error);

#endif
