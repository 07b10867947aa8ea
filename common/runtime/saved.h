/* A persistent entity: the part of a role or a zone that mirrors a record in the store.
 *
 * Each module's state is kept packed, as the store has it. A step unpacks what it asks for into its own arena, and an
 * edit is packed again when the step ends. So undoing an edit is forgetting it, modules manage no memory, and fields
 * that this build does not know pass through. */
#ifndef TY_RUNTIME_SAVED_H
#define TY_RUNTIME_SAVED_H

#include "base/log.h"
#include "runtime/entities.h"
#include "runtime/fault.h"
#include "store/store.h"

#include <tyr/state.h>

/* The write of one entity, while it is put together. */
typedef struct ty_draft {
    ty_arena *arena;
    ty_write *write;
    ty_part *parts;
} ty_draft;

/* All but `release` may be NULL. */
typedef struct ty_saved_ops {
    void (*collect)(ty_saved *saved, ty_draft *draft); /* adds the service's own parts to a write */
    void (*committed)(ty_saved *saved);

    /* The store refused a write: what is in memory is worthless, and the service must end the entity. */
    void (*lost)(ty_saved *saved, ty_write_result why);

    /* Its entity has ended and been swept. */
    void (*release)(ty_saved *saved);
} ty_saved_ops;

typedef struct ty_packed_state {
    uint8_t *bytes;
    uint32_t size_bytes;
    uint16_t version; /* of a module's state, as the store has it */
    bool exists, dirty;
} ty_packed_state;

typedef struct ty_holdings {
    ty_stack *stacks;
    uint32_t count, capacity;
    uint32_t ledger_entries; /* since balances were last carried forward */
    ty_buf ledger;           /* the entries that no commit has taken yet; never empty while the stacks are dirty */
} ty_holdings;

/* The parts that Tyr keeps as it does a module's state, in the order of storage.Part. */
typedef enum ty_own_part {
    TY_OWN_UNIQUES,
    TY_OWN_PARCELS,
    TY_OWN_TIMERS,
    TY_OWN_PARTS,
} ty_own_part;

/* What most entities do without. */
typedef struct ty_extras {
    ty_packed_state parts[TY_OWN_PARTS];
    ty_buf outbox;                           /* the parcels that no commit has taken yet */
    uint32_t taken;                          /* from the inbox, since the last write was drafted */
    uint8_t last_starts[9], last_size_bytes; /* the last of them: its id, with the tag */
    bool taking;                             /* the write in flight takes some too */
    bool is_full;                            /* the last look left parcels there for want of room */

    /* For the alarm, once it has had timers. */
    ty_actor *actor;
    ty_saved *saved;
    ty_alarm timers_due;
    bool checks_soon;
} ty_extras;

struct ty_saved {
    ty_node *node; /* NULL until it starts */
    uint64_t id;
    uint64_t user;   /* of a role, else 0 */
    uint64_t awaits; /* the commit that its effects wait for */
    bool started;    /* its `post_load` hooks have run */
    bool frozen;     /* on its way out: only open requests, calls and `save` run */
    bool shielded;   /* no other entity may reach it, so that its wait for commits ends */
    bool looking, looks_again, reindexes, has_wake_ms; /* waking.c's own */
    bool asleep;                                       /* see ty_ticks_set_asleep */
    const ty_saved_ops *ops;
    const ty_kind *kind;
    char key[TY_KEY_BYTES];
    ty_version version;      /* as its latest write leaves it */
    const ty_saved *guard;   /* the entity whose owner alone may write it, or NULL */
    ty_packed_state *states; /* one for each of the kind's */
    ty_holdings holdings;
    ty_extras *extras; /* or NULL */

    /* The service's: a time on the wall clock at which it wants the entity woken, or 0. It goes with each write and
     * take, and is not read back, so set it at every load. Once it has passed, it is due again every two seconds. */
    uint64_t wake_ms;
    LIST_HEAD(, ty_request) open_requests;

    /* The running step's own. */
    struct ty_open_state *open_states;
    struct ty_visit *visit;

    /* The commits' own. */
    struct ty_save_queue *queue;
    TAILQ_ENTRY(ty_saved) in_queue;
    struct ty_set *set; /* those that it must be saved with, or NULL */
    uint64_t due_ms;
    bool in_flight;
};

void ty_saved_init(ty_saved *saved, const ty_saved_ops *ops, const ty_kind *kind, uint64_t id);
void ty_saved_release(ty_saved *saved);

/* The persistent entity that a handle is or lies under, or NULL. */
ty_saved *ty_saved_find(const ty_actor *actor, ty_entity entity);

/* An entity comes in by three steps, of which the first two may be repeated.
 *
 * 1. Read the record, and load it. DATA_LOSS if a part does not decode, and UPDATE_REQUIRED if a newer build wrote it.
 */
ty_status ty_saved_load(ty_saved *saved, const ty_stored *stored, ty_error *error);

/* 2. Raise its epoch, if the record is still as it was read, and write `parts` with that. */
void ty_saved_take(ty_actor *actor, ty_saved *saved, const ty_part *parts, size_t part_count, ty_commit_fn done);

/* 3. Make its entity, and run the modules' hooks. After a failure, end `saved->node` if it is set. */
ty_status ty_saved_start(ty_actor *actor, ty_saved *saved, ty_node *parent, ty_error *error);

/* Has it look at its inbox and its timers, as it does once by itself when it has started. Nothing runs inside this
 * call, or while it is frozen, and it may end at any time. */
void ty_saved_wake(ty_actor *actor, ty_saved *saved);

/* Whether such a look is under way, so that unloading it now would only have it loaded again. */
bool ty_saved_is_busy(const ty_saved *saved);

/* Runs the modules' `save` hooks. */
void ty_saved_prepare(ty_actor *actor, ty_saved *saved);

/* Makes the write of all that has changed, in `arena`, and counts the entity as clean. */
void ty_saved_draft(const ty_actor *actor, ty_saved *saved, ty_arena *arena, ty_write *write);
void ty_draft_add(ty_draft *draft, uint32_t part, const ProtobufCMessage *value);

ty_extras *ty_saved_extras(ty_saved *saved);

/* As ty_read and ty_edit, for one of Tyr's own parts. `ctx->saved` is set. */
void *ty_saved_open_own(ty_ctx *ctx, ty_own_part part, bool edits);

/* Where goods.c keeps its index of the unique items, which is NULL at the start of each step. */
struct ty_unique_entry **ty_saved_unique_entries(ty_ctx *ctx);

/* An own part outside a step, in `arena`. */
const void *ty_saved_peek_own(const ty_saved *saved, ty_own_part part, ty_arena *arena);

/* For the end of a step. */
bool ty_saved_has_edits(const ty_ctx *ctx);
ty_status ty_saved_check_edits(ty_ctx *ctx);
void ty_saved_close_states(ty_ctx *ctx, bool applies_edits);

/* The fields of a line of the log about it. */
static inline ty_log_subject ty_saved_subject(const ty_saved *saved)
{
    return (ty_log_subject){.user = saved->user, .role = saved->user ? saved->id : 0};
}

#define TY_LOG_SAVED(level, saved, ...) ty_log_about(level, (ty_log_subject[]){ty_saved_subject(saved)}, __VA_ARGS__)

#endif
