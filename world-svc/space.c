#include "world-svc/space.h"

#include "runtime/step.h"
#include "world-svc/atlas.h"

static const ty_component player_type = {.name = "view.Player"};

void space_enter(role *admitted)
{
    ty_actor *actor = admitted->world->actor;
    ty_node *node = admitted->resident.saved.node;
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, node, &space_module);
    bool is_new = ty_component_add(&ctx, node->handle, &player_type, NULL) == TY_OK;
    ty_callback_end(&ctx, TY_OK);
    TY_EACH(entry, admitted->resident.saved.kind->states) {
        if (!is_new || !entry->state->enter)
            continue;
        ty_callback_begin(&ctx, actor, node, entry->module);
        ty_callback_end(&ctx, entry->state->enter(&ctx));
    }
}

const ty_module space_module = {
    .name = "view", .id = VIEW__MODULE__ID, .components = TY_LIST(&player_type), .tables = TY_LIST(&atlas_table)};
