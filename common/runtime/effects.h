/* Effects are what a step sends: pushes, replies and letters. Those of an entity with an unconfirmed durable change
 * are held, in order, until the store has it. If the entity is lost meanwhile, they never happen. */
#ifndef TY_RUNTIME_EFFECTS_H
#define TY_RUNTIME_EFFECTS_H

#include "base/buf.h"
#include "runtime/entities.h"
#include "wire/message.h"

typedef struct ty_effect {
    void (*run)(ty_actor *actor, const struct ty_effect *effect, const ty_message *message);
    void (*then)(void); /* for `run` to use */
    ty_entity target;
    const ProtobufCMessageDescriptor *type; /* of a body that is binary, and may have to become JSON */
    ty_entity cause;
    bool passes; /* never held */
} ty_effect;

/* Adds an effect to the running step, with `body` packed. Sets its `type`. */
ty_status ty_effect_add(ty_ctx *ctx, ty_effect *effect, uint16_t opcode, const ProtobufCMessage *body);

/* How many effects of the running step have this `run`, `target` and opcode. */
size_t ty_effects_count(const ty_actor *actor, const ty_effect *like, uint16_t opcode);

/* Outside a step: runs the effect now, or holds it behind the commit that `cause` awaits. */
void ty_effect_follow(ty_actor *actor, const ty_saved *cause, const ty_effect *effect, const ty_message *message);

void ty_effects_end_step(ty_ctx *ctx);

/* Runs the effects that were held for a commit, and releases `held`. */
void ty_effects_run_held(ty_actor *actor, ty_buf *held);

#endif
