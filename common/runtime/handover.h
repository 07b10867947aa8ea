/* How a backend lets go of all that it runs, for a drain or a reload: requests end, what they sent to other entities
 * arrives, entities are saved, and gateways are told to ask for their roles again.
 *
 * A drain then closes the links. A reload keeps them, and holds back what comes meanwhile. */
#ifndef TY_RUNTIME_HANDOVER_H
#define TY_RUNTIME_HANDOVER_H

#include "runtime/backend.h"

void ty_handover_init(ty_actor *actor);

/* Tells a gateway that has just linked, if a drain is under way. */
void ty_handover_greet(ty_peer *peer);

/* On each thread. A drain waits for a reload that has begun. */
void ty_handover_drain(ty_loop *loop);

/* On each thread. Once none of them runs anything, `stopped` is called on each, and calls ty_handover_resume. */
void ty_handover_pause(ty_actor *actor, void (*stopped)(ty_loop *loop));
void ty_handover_resume(ty_actor *actor);

/* Keeps a gateway's call until the actor resumes. */
void ty_handover_defer(ty_peer *peer, const Link__Control *control);

#endif
