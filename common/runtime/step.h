/* A step is one uninterrupted run of module code. What it changes and what it sends are gathered, and take effect
 * together when it ends; or not at all, if it is durable and refuses. Steps never nest. */
#ifndef TY_RUNTIME_STEP_H
#define TY_RUNTIME_STEP_H

#include "runtime/backend.h"
#include "runtime/effects.h"
#include "runtime/saved.h"

/* A persistent entity that the running step has reached with ty_as, or started from. */
typedef struct ty_visit {
    struct ty_visit *next;
    ty_saved *saved;
    bool changed;
} ty_visit;

struct ty_ctx {
    ty_actor *actor;
    ty_node *node;
    ty_saved *saved;     /* whose state it reads and changes, or NULL */
    ty_saved *origin;    /* the same, outside ty_as */
    ty_request *request; /* NULL outside a handler */
    bool durable;
    bool asked_for_a_save; /* before any visit */
    ty_blame blame;
    ty_arena arena;
    struct ty_open_state *open_states;
    struct ty_item_change *item_changes; /* newest first */
    ty_visit *visits;                    /* NULL until it reaches a second entity */
    struct ty_grown *grown;
    unsigned event_depth;
    ty_error error; /* last, and cleared only as far as its status */
};

static inline void ty_step_note_change(ty_saved *saved)
{
    if (saved->visit)
        saved->visit->changed = true;
}

void ty_ctx_init(ty_ctx *ctx, ty_actor *actor, const ty_module *module);

void ty_step_begin(ty_ctx *ctx, ty_node *node);

/* `status` is what the module's code returned. The result may be worse; unless it is TY_OK or TY_PENDING, `error` has
 * its text. Once a durable step has ended, what follows from its entity waits for the next commit. */
ty_status ty_step_end(ty_ctx *ctx, ty_status status);

/* A step outside any request, with its context on the caller's stack. A refusal is logged, as nobody else hears it. */
void ty_callback_begin(ty_ctx *ctx, ty_actor *actor, ty_node *node, const ty_module *module);
ty_status ty_callback_end(ty_ctx *ctx, ty_status status);

#endif
