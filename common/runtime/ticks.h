/* The beat of one actor, at which its components' `update` runs. Beats are `world.tick_ms` apart whatever the work
 * takes, and one that is missed is not made up for. With nothing to update, no alarm is set. */
#ifndef TY_RUNTIME_TICKS_H
#define TY_RUNTIME_TICKS_H

#include "net/loop.h"

typedef struct ty_actor ty_actor;
typedef struct ty_saved ty_saved;

typedef struct ty_ticks {
    ty_alarm alarm;
    uint32_t period_ms;
    uint64_t offset_ms; /* from the monotonic clock to the wall clock as it was at start-up */
    uint64_t latest, due;
    bool beating;
} ty_ticks;

void ty_ticks_init(ty_actor *actor, uint32_t period_ms);

/* There is something to update. */
void ty_ticks_start(ty_actor *actor);

/* The number of the tick that runs, or else of the last. Beats are counted from 1970, so that processes roughly agree.
 */
uint64_t ty_ticks_latest(ty_actor *actor);

/* From the end of this turn on, the components of a sleeping entity are not updated and cost nothing. Nor are those of
 * the entities under it, but for the persistent ones. */
void ty_ticks_set_asleep(ty_actor *actor, ty_saved *saved, bool asleep);

#endif
