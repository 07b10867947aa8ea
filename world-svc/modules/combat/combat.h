/* What combat offers other modules: `const combat_interface *combat = ty_interface(ctx, COMBAT_INTERFACE);` */
#ifndef COMBAT_H
#define COMBAT_H

#include "combat.pb-c.h"

#include <tyr/tyr.h>

#define COMBAT_INTERFACE "combat/1"

typedef struct combat_interface {
    /* Lets an entity that has a position fight, and be fought. */
    ty_status (*enlist)(ty_ctx *ctx, ty_entity entity, uint32_t health);

    /* Whether an entity fights, lives, and stands outside the safe ground. */
    bool (*is_exposed)(ty_ctx *ctx, ty_entity entity);

    /* As combat.Use, by ty_self. */
    ty_status (*use)(ty_ctx *ctx, uint32_t skill, ty_entity target);
} combat_interface;

#endif
