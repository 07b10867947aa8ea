/* What the bag offers other modules: `const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);` */
#ifndef BAG_H
#define BAG_H

#include "bag.pb-c.h"

#include <tyr/tyr.h>

#define BAG_INTERFACE "bag/1"

typedef struct bag_interface {
    /* Gives the role items, or refuses with RESOURCE_EXHAUSTED if they do not fit. */
    ty_status (*put)(ty_ctx *ctx, uint32_t item, uint64_t count);

    /* The same for new weapons, which are unique items. */
    ty_status (*put_weapons)(ty_ctx *ctx, uint32_t item, uint32_t damage, uint64_t count);

    /* Refuses with RESOURCE_EXHAUSTED unless so many more fit. With a count of 0, it checks what the role has now. */
    ty_status (*fits)(ty_ctx *ctx, uint32_t item, uint64_t count);
    ty_status (*fits_uniques)(ty_ctx *ctx, uint64_t count);

    /* A unique item as clients see it. */
    Bag__Unique *(*show)(ty_ctx *ctx, const ty_unique *unique);
} bag_interface;

#endif
