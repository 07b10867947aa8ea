#ifndef NPCS_LOOT_H
#define NPCS_LOOT_H

#include "npcs.pb-c.h"

#include <tyr/tyr.h>

/* Draws what `slain->npc` drops, gives it to the role ty_self, and lists it. What does not fit the bag is never made.
 */
void loot_give(ty_ctx *ctx, Npcs__Slain *slain);

#endif
