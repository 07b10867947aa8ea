/* Entities, their components, and timers. An entity belongs to one thread. Other threads reach it with ty_send; every
 * other function here finds only the entities of the calling thread. None of this is saved, or undone by a refusal. */
#ifndef TYR_ENTITY_H
#define TYR_ENTITY_H

#include <tyr/context.h>

/* A handle: safe to keep and to pass to another thread of the process. A stale one finds nothing. 0 is no entity. */
typedef uint64_t ty_entity;

/* Names a persistent entity, wherever it is and whether or not it is loaded: {"role", id}. */
typedef struct ty_ref {
    const char *kind;
    uint64_t id;
} ty_ref;

/* The entity that this context runs on: the role in a world's handler, the thread's root in a login's. */
TY_API ty_entity ty_self(const ty_ctx *ctx);

/* A new, empty entity under `parent` (0: the thread's root), with which it ends. 0 if the parent is gone, or
 * past `limits.entities`. */
TY_API ty_entity ty_entity_create(ty_ctx *ctx, ty_entity parent);

/* Ends an entity and its children. Their handles are stale at once; their components are disposed of when the running
 * callback has returned. Roles, zones, roots and the entities of singletons belong to Tyr, and are left alone. */
TY_API void ty_entity_destroy(ty_ctx *ctx, ty_entity entity);

/* The parent, and the number by which clients know it. 0 for a stale handle. A role's parent is its zone. */
TY_API ty_entity ty_entity_parent(const ty_ctx *ctx, ty_entity entity);
TY_API uint32_t ty_entity_serial(const ty_ctx *ctx, ty_entity entity);

/* Runs `function` now, inside this callback, with `entity` as ty_self, and returns what it does. It may not wait.
 * Persistent entities that one callback changes are saved together or not at all, a durable refusal undoes them all,
 * and what they send waits for the same commit. Refuses, without running it, with NOT_FOUND for a stale handle, and
 * with FAILED_PRECONDITION inside a `save` hook, for an entity that is leaving this thread, and for a role whose player
 * such calls have kept from connecting, until the player is in: usually one commit. */
TY_API ty_status ty_as(ty_ctx *ctx, ty_entity entity, ty_step function, void *data);

/* Borrowed for the call of `awake`. */
typedef struct ty_params {
    const int64_t *integers;
    size_t integer_count;
    const char *const *strings;
    size_t string_count;
    uint64_t reserved[2];
} ty_params;

typedef enum ty_scope {
    TY_SCOPE_ENTITY = 0,  /* any entity may have one */
    TY_SCOPE_THREAD = 1,  /* a singleton: Tyr creates one on each thread at start-up */
    TY_SCOPE_PROCESS = 2, /* a singleton: Tyr creates one at start-up */
} ty_scope;

/* A type of component: a plain struct, taken from a pool, that opts in to systems by setting their fields. Its
 * callbacks run with its entity as ty_self. */
typedef struct ty_component {
    const char *name; /* unique in the service, such as "pets.Follower" */
    size_t size_bytes;
    ty_scope scope;
    ty_status (*awake)(ty_ctx *ctx, void *self, const ty_params *params); /* zeroed from the pool. May refuse */
    void (*initialize)(ty_ctx *ctx, void *self);                  /* at the end of the loop's turn that added it */
    void (*update)(ty_ctx *ctx, void *self, uint32_t elapsed_ms); /* at each tick, unless its zone is empty */
    ty_list messages;                                             /* of TY_RECEIVER */
    void (*dispose)(ty_ctx *ctx, void *self);                     /* before it goes back to the pool */
    uint64_t reserved[8];
} ty_component;

/* Adds a component, and returns what its `awake` does. `params` may be NULL. NOT_FOUND for a stale entity,
 * ALREADY_EXISTS if it has one of that type, INVALID_ARGUMENT for a singleton or a type that no module lists. On an
 * entity outside the caller's own role or zone, `awake` finds no saved state and no items; `initialize` does. */
TY_API ty_status ty_component_add(ty_ctx *ctx, ty_entity entity, const ty_component *type, const ty_params *params);

/* The entity's component of that type, or NULL. Valid until the running callback returns. */
TY_API void *ty_component_find(const ty_ctx *ctx, ty_entity entity, const ty_component *type);

/* It is gone at once, and is disposed of when the running callback has returned. */
TY_API void ty_component_remove(ty_ctx *ctx, ty_entity entity, const ty_component *type);

/* Asks for a new entity with the component of that name, on the next thread in turn. NOT_FOUND for an unknown name,
 * INVALID_ARGUMENT for a singleton, INTERNAL while such entities are quarantined for their faults. To hear back from
 * it, pass a handle among the integers. */
TY_API ty_status ty_spawn(ty_ctx *ctx, const char *component, const ty_params *params);

/* The entity of a singleton component: this thread's, or the process's. 0 if there is none of that name. */
TY_API ty_entity ty_singleton(const ty_ctx *ctx, const char *component);

/* Sends a copy of `message` to the components of an entity on any thread of this process. It arrives in a later turn,
 * in the order sent, or not at all if the entity is gone. Like a push, this and ty_spawn wait for a commit that is
 * under way, and are undone when a durable handler refuses. RESOURCE_EXHAUSTED if that thread is too far behind. */
TY_API ty_status ty_send(ty_ctx *ctx, ty_entity to, const ProtobufCMessage *message);

/* The monotonic clock, in milliseconds, for durations within one process. Unlike the system's, a test can move it. */
TY_API uint64_t ty_steady_ms(const ty_ctx *ctx);

typedef uint64_t ty_timer;

typedef struct ty_timer_desc {
    uint64_t after_ms;
    uint64_t every_ms; /* 0: once */
    void (*fire)(ty_ctx *ctx, uint64_t argument);
    uint64_t argument;
    uint64_t reserved[2];
} ty_timer_desc;

/* A timer of ty_self, which ends with that entity. It follows the monotonic clock. 0 if the entity is ending, or
 * past `limits.entities`. */
TY_API ty_timer ty_timer_start(ty_ctx *ctx, const ty_timer_desc *desc);

/* Does nothing for a timer that has ended. */
TY_API void ty_timer_cancel(ty_ctx *ctx, ty_timer timer);

#endif
