/* Tyr's own module in every world: it gives zones a map, and entities a position and sight. */
#ifndef TY_WORLD_SPACE_H
#define TY_WORLD_SPACE_H

#include "world-svc/world.h"

extern const ty_module space_module;

#endif
