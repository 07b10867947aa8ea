/* Calls between persistent entities. A letter goes through Redis, where one script finds the owner and publishes to its
 * thread, so nobody keeps a route that could go stale. Every letter is answered. One that finds its entity elsewhere,
 * or changing hands, is bounced, and the caller sends it again until its deadline.
 *
 *   calls.c     the caller's side, and the way of a letter
 *   callees.c   the entity's side
 */
#ifndef TY_RUNTIME_CALLS_H
#define TY_RUNTIME_CALLS_H

#include "runtime/residents.h"

typedef enum ty_flush {
    TY_NOT_FLUSHED,
    TY_FLUSHING,
    TY_FLUSHED,
} ty_flush;

typedef struct ty_calls {
    ty_slots open;
    size_t open_bytes;
    unsigned awaited; /* open calls that are more than a wake, and answers that Redis has yet to confirm */
    uint32_t turn;
    bool subscribed;
    ty_flush flush;
    ty_post_channel channel;
} ty_calls;

/* A message on the thread's own channel. */
void ty_calls_hear(ty_actor *actor, const uint8_t *bytes, size_t size_bytes);

/* Has an entity loaded wherever it belongs, and look at its inbox and timers. It may fail, silently. */
void ty_calls_wake(ty_actor *actor, const char *key);

/* Ends the calls whose requests are over, as those of a dropped entity are. They may never even have been sent. */
void ty_calls_end_orphans(ty_actor *actor);

/* For the drain, once all residents have left: whether every letter to this thread, and from it, has been answered. */
bool ty_calls_flush(ty_actor *actor);

/* For a resident with letters that wait: whether one of them makes its record. */
bool ty_calls_would_create(const ty_resident *loading);

/* Serves those letters, now that it has come in, or answers them with `error`, or bounces them. */
void ty_calls_open_letters(ty_resident *resident, const ty_error *error);

/* Between the two files. */
void ty_callees_receive(ty_actor *actor, const Link__Letter *letter);
void ty_calls_answer(ty_actor *actor, uint64_t member, unsigned thread, const ty_buf *answer);

#endif
