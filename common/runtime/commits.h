/* The group commit of one actor. One commit is in flight while the next forms, so the slower the store, the larger the
 * groups. A commit that fails is sent again, unchanged, until the store answers it. */
#ifndef TY_RUNTIME_COMMITS_H
#define TY_RUNTIME_COMMITS_H

#include "runtime/saved.h"

TAILQ_HEAD(ty_save_queue, ty_saved);

typedef struct ty_commits {
    struct ty_save_queue urgent; /* all go into the next commit */
    struct ty_save_queue soon;   /* by the time they are due */
    struct ty_save_queue doomed; /* a member of their set has ended unsaved, so they are about to be dropped */
    bool preparing;              /* `save` hooks are running */
    uint64_t confirmed;          /* commits are numbered from 1 */
    ty_buf held[2];              /* the effects that wait for a commit, by the parity of its number */

    /* The commit in flight. */
    ty_arena arena;
    ty_write *writes;
    ty_entity *entities;
    size_t count;
    uint64_t sent_ns; /* the first time */
    bool failing;

    ty_chore start;
    ty_alarm due, retry;
    uint32_t save_ms, ledger_entries;
} ty_commits;

void ty_commits_init(ty_actor *actor, uint32_t save_ms, uint32_t ledger_entries);

/* Has the entity saved within `save_ms`; in the next commit; or in the next commit, with its effects held until then.
 */
void ty_commits_save_soon(ty_actor *actor, ty_saved *saved);
void ty_commits_save_now(ty_actor *actor, ty_saved *saved);
void ty_commits_await(ty_actor *actor, ty_saved *saved);

/* The two have changed together: their next writes, and those of all that either is joined to, are one set. */
void ty_commits_join(ty_actor *actor, ty_saved *one, ty_saved *other);

/* For an entity that has ended. Those that it is joined to are lost by the end of the turn. */
void ty_commits_forget(ty_actor *actor, ty_saved *saved);

/* Whether a new durable request could not be confirmed now. */
bool ty_commits_are_stalled(const ty_actor *actor);

/* Sets this thread's share of the gauges. */
void ty_commits_measure(const ty_actor *actor);

/* Whether the store has all of the entity. */
static inline bool ty_saved_is_clean(const ty_saved *saved)
{
    return !saved->queue && !saved->in_flight;
}

/* What `confirmed` will be once the first commit that has not been sent yet is answered. */
static inline uint64_t ty_commits_next(const ty_commits *commits)
{
    return commits->confirmed + (commits->count ? 2 : 1);
}

static inline bool ty_commits_hold_effects(const ty_commits *commits)
{
    return ty_buf_size(&commits->held[0]) || ty_buf_size(&commits->held[1]);
}

/* Where the entity's effects must wait, or NULL if they need not. */
static inline ty_buf *ty_commits_held_for(ty_commits *commits, const ty_saved *saved)
{
    return saved->awaits > commits->confirmed ? &commits->held[saved->awaits % 2] : NULL;
}

#endif
