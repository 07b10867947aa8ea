/* The entities of one actor, with their components and timers. An entity or a component that ends is unreachable at
 * once, but is disposed of and freed only by a sweep at the end of the turn, so nothing changes under an iterator. */
#ifndef TY_RUNTIME_ENTITIES_H
#define TY_RUNTIME_ENTITIES_H

#include "base/arena.h"
#include "base/slots.h"
#include "net/loop.h"
#include "runtime/registry.h"
#include "runtime/ticks.h"

#include <stdalign.h>

typedef struct ty_actor ty_actor;
typedef struct ty_saved ty_saved;

/* An entity. */
typedef struct ty_node {
    ty_entity handle;
    uint32_t serial;
    bool pinned, ended;
    ty_saved *saved;   /* itself, or its nearest ancestor, that is persistent; or NULL */
    const char *label; /* without one, what a fault is blamed on: its first component's name, or an ancestor's */
    struct ty_node *parent;
    LIST_HEAD(, ty_node) children;
    LIST_ENTRY(ty_node) in_parent;
    STAILQ_ENTRY(ty_node) in_ended;
    struct ty_instance *components;
    LIST_HEAD(, ty_running_timer) timers;
} ty_node;

/* A component. */
typedef struct ty_instance {
    struct ty_pool *pool;
    ty_node *node;
    struct ty_instance *next; /* of its entity, or of the pool's free ones */
    bool initialized, removed, unswept, updates;
    TAILQ_ENTRY(ty_instance) in_updating;
    STAILQ_ENTRY(ty_instance) in_unswept;
    alignas(max_align_t) uint8_t self[];
} ty_instance;

typedef struct ty_pool {
    const ty_entry *type;
    ty_arena memory; /* of its own, so that an update pass walks neighbouring components */
    ty_instance *free;
    TAILQ_HEAD(, ty_instance) updating;
    ty_entity singleton;
} ty_pool;

typedef struct ty_entities {
    ty_slots nodes, timers;
    ty_node *root;
    uint32_t last_serial;
    bool ending;    /* all are, so `dispose` can make nothing new */
    ty_pool *pools; /* one for each of the registry's components */
    STAILQ_HEAD(, ty_instance) unswept;
    STAILQ_HEAD(, ty_node) ended;
    ty_chore sweep;
    ty_ticks ticks;
} ty_entities;

void ty_entities_init(ty_actor *actor, uint32_t tick_ms);

/* Ends every entity, and runs the components' `dispose` now. */
void ty_entities_end(ty_actor *actor);

/* Refuses once `table`, the actor's entities or its timers, has reached `limits.entities`. */
ty_status ty_entities_check_room(ty_ctx *ctx, const ty_slots *table);

ty_node *ty_node_create(ty_actor *actor, ty_node *parent);
void ty_node_end(ty_actor *actor, ty_node *node);
ty_node *ty_node_find(const ty_actor *actor, ty_entity entity);

/* As ty_component_find. */
void *ty_node_component(const ty_node *node, const ty_component *type);

/* Whether its timers, updates and messages run: it has not ended, and is not on its way to another owner. */
bool ty_node_is_active(const ty_node *node);

/* Between the files that implement the above. */
void ty_components_init(ty_actor *actor);
void ty_components_release(ty_actor *actor); /* once all entities have ended */
ty_status ty_components_attach(ty_ctx *ctx, ty_node *node, const ty_entry *type, const ty_params *params);
void ty_components_remove_all(ty_actor *actor, ty_node *node);
void ty_components_sweep(ty_actor *actor);
void ty_components_review(ty_actor *actor, ty_node *node);       /* the sweep decides anew whether they are updated */
bool ty_components_update(ty_actor *actor, uint32_t elapsed_ms); /* false if there was none */
void ty_timers_cancel_all(ty_node *node);

#endif
