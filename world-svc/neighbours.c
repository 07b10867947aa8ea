#include "world-svc/world.h"

#include <tyr/world.h>

ty_entity ty_role_find(const ty_ctx *ctx, uint64_t role_id)
{
    const world *home = ctx->actor->data;
    ty_saved *own = ctx->node->saved;
    const role *found;
    HASH_FIND(hh, home->roles, &role_id, sizeof role_id, found);
    if (!own || !found || !found->saved.node)
        return 0;
    const ty_node *place = role_of(own) ? own->node->parent : own->node;
    return found->saved.node->parent == place ? found->saved.node->handle : 0;
}
