/* The persistent entities that one actor has in memory, of every kind, and the one way in which each comes and goes.
 *
 *   in    read its record → locate it, or its host → take it, by raising its epoch → run the modules' hooks
 *   out   freeze it → its requests end and their commits are confirmed → save it → strike it off the directory
 *
 * A guest lives on its host's thread and is written under its host's epoch, as a role is in its zone. */
#ifndef TY_RUNTIME_RESIDENTS_H
#define TY_RUNTIME_RESIDENTS_H

#include "cluster/owners.h"
#include "runtime/saved.h"

#include <uthash.h>

typedef struct ty_resident ty_resident;

/* What its key says: KIND:ID, or KIND:ID/INSTANCE. */
typedef struct ty_identity {
    const ty_kind *kind;
    uint64_t id, instance;
} ty_identity;

/* What a service adds to a kind of its own. All but `create` and `destroy` may be NULL. */
typedef struct ty_kind_ops {
    ty_resident *(*create)(ty_actor *actor); /* zeroed */
    void (*destroy)(ty_resident *resident);
    bool weighed;          /* those that are no instance are spread evenly */
    uint32_t take_empties; /* a part that is good for one owner only, or 0 */

    /* Whether there can be one with that id that is no instance. */
    bool (*may_exist)(const ty_actor *actor, uint64_t id);

    /* Its record has been read, and may not exist. Sets `host`, if it has one. */
    ty_status (*load)(ty_resident *resident, const ty_stored *stored, ty_identity *host, ty_error *error);
    void (*elsewhere)(ty_resident *resident, const ty_owner *owner); /* `ending` follows */
    void (*starting)(ty_resident *resident);                         /* before the modules' hooks */
    void (*arrived)(ty_resident *resident);
    bool (*is_needed)(const ty_resident *resident); /* or else it leaves once it is idle */
    void (*collect)(ty_resident *resident, ty_draft *draft);
    void (*committed)(ty_resident *resident);

    /* It is no longer to be found. `error` is set if it could not come in; `has_left` says whether all is saved. */
    void (*ending)(ty_resident *resident, const ty_error *error);
} ty_kind_ops;

typedef enum ty_stage {
    TY_LOADING, /* a call to Redis or the store, or a host that is loading, holds a pointer to it */
    TY_PRESENT,
    TY_LEAVING,
} ty_stage;

TAILQ_HEAD(ty_resident_list, ty_resident);

struct ty_resident {
    TAILQ_ENTRY(ty_resident) in_host;
    ty_stage stage;
    bool hands_over; /* it is leaving for another owner, not for want of use */
    bool parting;    /* and has begun its last write: nothing more may happen to it */
    bool has_left, restless, taking;
    ty_saved saved;
    ty_actor *actor;
    uint64_t instance;
    uint64_t heir; /* the process that is to have it next, or 0 */
    ty_resident *host;
    struct ty_resident_list guests; /* those that are still loading too */
    ty_buf letters;                 /* that wait for it to load */
    uint64_t idle_at_ms, frozen_at_ms;
    TAILQ_ENTRY(ty_resident) in_stage; /* among those present or those leaving */
    UT_hash_handle hh;
};

typedef struct ty_residents {
    ty_resident *by_key;
    struct ty_resident_list present; /* by the time they count as idle */
    struct ty_resident_list leaving;
    ty_alarm idle_check;
    ty_chore settle;
    uint32_t idle_ms;
    unsigned doubts; /* those of which it is not known whether they outlasted a lease that ended */
} ty_residents;

typedef struct ty_key {
    char text[TY_KEY_BYTES];
} ty_key;

ty_key ty_identity_key(const ty_identity *identity);

/* False unless it is a key, and the registry has its kind. */
bool ty_identity_parse(const ty_registry *registry, const char *key, ty_identity *identity);

static inline ty_resident *ty_resident_of(const ty_saved *saved)
{
    return saved ? (ty_resident *)(void *)((char *)saved - offsetof(ty_resident, saved)) : NULL;
}

void ty_residents_init(ty_actor *actor, uint32_t idle_ms);
ty_resident *ty_residents_find(const ty_actor *actor, const char *key);

/* The resident, which starts loading if it is not here. */
ty_resident *ty_residents_get(ty_actor *actor, const ty_identity *identity);

/* Puts off the time at which it counts as idle. */
void ty_resident_touch(ty_resident *resident);

/* Saves it and its guests, and then ends them. Does nothing unless it is present. An instance that leaves without
 * handing over is erased. */
void ty_resident_leave(ty_resident *resident, bool hands_over);

/* Of one that is leaving: whether it still waits for a request, of its own or of those that leave with it. That request
 * may be calling any of them, or an entity that waits for them in turn, so they serve calls meanwhile. */
bool ty_resident_lingers(const ty_resident *leaving);

/* Ends it and its guests unsaved. Nothing may hold a pointer to it. */
void ty_resident_end(ty_resident *resident, const ty_error *error);

/* Looks at those that are leaving, at the end of the turn. Call it when a request of one has ended. */
void ty_residents_settle(ty_actor *actor);

/* For the drain: has all leave, and returns whether they have. */
bool ty_residents_hand_over(ty_actor *actor);

/* After a lease has ended: ends those that have been dealt to another thread. */
void ty_residents_verify(ty_actor *actor);

/* Between the files that implement the above. */
extern const ty_saved_ops ty_resident_saved_ops;
const ty_kind_ops *ty_resident_ops(const ty_resident *resident);
bool ty_residents_are_dealt_here(const ty_actor *actor, const ty_owner *owner);

#endif
