/* One scripted player's life: log in as a guest, make a role, enter, follow the scenario, and leave. */
#ifndef TY_TOOLS_BOT_BOT_H
#define TY_TOOLS_BOT_BOT_H

#include "tools/bot/tally.h"
#include "tools/gateways.h"

#include <stdio.h>
#include <tyr/bot.h>

typedef struct ty_bot_plan {
    const ty_scenario *scenario;
    ty_gateways gateways;
    uint32_t count, seed, ramp_per_s;
    uint32_t duration_ms; /* 0: until a signal */
    uint32_t patience_ms;
    FILE *journal; /* or NULL */
    bool quiet;
} ty_bot_plan;

/* `plan` and `tally` must outlive it. */
ty_bot *ty_bot_create(const ty_bot_plan *plan, ty_tally *tally, uint32_t index);
void ty_bot_destroy(ty_bot *bot);

/* Does what is due, and says what it waits for. Once the bot is done, that is nothing. */
ty_client_interest ty_bot_step(ty_bot *bot);

/* Makes its next steps finish what is in flight, audit, and leave. */
void ty_bot_finish(ty_bot *bot);
bool ty_bot_is_done(const ty_bot *bot);

#endif
