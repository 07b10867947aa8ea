/* What happens to a persistent entity unasked: parcels come from its inbox, and its stored timers fire. Both are
 * durable steps of its owner, so they happen once for the same reason that a purchase does.
 *
 * Being woken is only a hint, which may come twice or never. The store's index is what does not forget: an entity stays
 * due there until a write of its own says otherwise, and every world polls it.
 *
 *   waking.c     the look at an inbox, the index and the poll
 *   parcels.c    what modules do with parcels
 *   schedules.c  stored timers
 */
#ifndef TY_RUNTIME_WAKING_H
#define TY_RUNTIME_WAKING_H

#include "runtime/saved.h"

typedef struct ty_wake_poll {
    ty_alarm ask;
    uint32_t every_ms;
} ty_wake_poll;

/* Starts the poll, on one actor of a process. */
void ty_waking_poll(ty_actor *actor, uint32_t every_ms);

/* Whether a durable step that nobody asked for may run now. */
bool ty_waking_may_run(const ty_actor *actor, const ty_saved *saved);

/* For an entity that has started. */
void ty_waking_look(ty_actor *actor, ty_saved *saved);

/* A step has changed one of Tyr's own parts. */
void ty_waking_note_edit(ty_actor *actor, ty_saved *saved, ty_own_part part);

/* Adds to a write what it has to say about the inbox and the index. */
void ty_waking_collect(const ty_actor *actor, ty_saved *saved, ty_arena *arena, ty_write *write);

/* The store has confirmed a write. `saved` is NULL if its entity has ended since. */
void ty_waking_settle(ty_actor *actor, ty_saved *saved, const ty_write *write);

/* parcels.c */
void ty_parcels_collect(ty_saved *saved, ty_draft *draft);

/* Adds a parcel from the inbox to the entity's, and tells the modules. False if there is no room, or it is damaged. */
bool ty_parcels_receive(ty_actor *actor, ty_saved *saved, const ty_bytes *packed);

/* Tells them again of those whose news they have not accepted. */
void ty_parcels_offer_again(ty_actor *actor, ty_saved *saved);

/* schedules.c */

/* Has the timers that are due fired soon, and the others in their time. */
void ty_schedules_check(ty_actor *actor, ty_saved *saved);

/* When the entity is to be woken for its timers, or 0. */
uint64_t ty_schedules_next_ms(const ty_actor *actor, const ty_saved *saved);

#endif
