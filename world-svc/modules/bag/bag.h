/* What the bag offers other modules: `const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);` */
#ifndef BAG_H
#define BAG_H

#include <tyr/tyr.h>

#define BAG_INTERFACE "bag/1"

typedef struct bag_interface {
    /* Gives the role items, or refuses with RESOURCE_EXHAUSTED if they do not fit. */
    ty_status (*put)(ty_ctx *ctx, uint32_t item, uint64_t count);
} bag_interface;

#endif
