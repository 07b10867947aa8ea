/* Tyr's own module in every world: it gives zones a map, and entities a position and sight. */
#ifndef TY_WORLD_SPACE_H
#define TY_WORLD_SPACE_H

#include "world-svc/world.h"

extern const ty_module space_module;

/* A seat has been admitted, and its stream begun. The first time after the role was loaded, it appears in its zone and
 * the modules' `enter` hooks run. Then, and whenever the stream is a new one, its view is reset. Not within a step. */
void space_enter(role *admitted);

#endif
