#include "runtime/entities.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/request.h"

TY_REFUSALS(surplus_entities, "entities");

/* It is logged, because a module gets only a handle of 0, and may not look at that. */
ty_status ty_entities_check_room(ty_ctx *ctx, const ty_slots *table)
{
    if (table->count < ctx->actor->limits->entities)
        return TY_OK;
    ty_metric_add(&surplus_entities, 1);
    ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "this thread has as many %s as limits.entities allows",
              table == &ctx->actor->entities.timers ? "timers" : "entities");
    ty_log(ctx, TY_LOG_ERROR, "%s", ctx->error.message);
    return TY_RESOURCE_EXHAUSTED;
}

ty_node *ty_node_create(ty_actor *actor, ty_node *parent)
{
    ty_entities *entities = &actor->entities;
    ty_node *node = TY_NEW(ty_node);
    node->handle = ty_slots_add(&entities->nodes, node);
    entities->last_serial += entities->last_serial == UINT32_MAX ? 2 : 1;
    node->serial = entities->last_serial;
    node->parent = parent;
    if (parent) {
        node->saved = parent->saved;
        node->label = parent->label;
        LIST_INSERT_HEAD(&parent->children, node, in_parent);
    }
    return node;
}

ty_node *ty_node_find(const ty_actor *actor, ty_entity entity)
{
    return ty_slots_find(&actor->entities.nodes, entity);
}

bool ty_node_is_active(const ty_node *node)
{
    return !node->ended && !(node->saved && node->saved->frozen);
}

static bool is_persistent(const ty_node *node)
{
    return node->saved && node->saved->node == node;
}

/* The list of ended entities doubles as the queue of a walk, so a deep tree needs no deep stack. */
void ty_node_end(ty_actor *actor, ty_node *node)
{
    ty_entities *entities = &actor->entities;
    if (node->ended)
        return;
    if (node->parent)
        LIST_REMOVE(node, in_parent);
    STAILQ_INSERT_TAIL(&entities->ended, node, in_ended);
    for (; node; node = STAILQ_NEXT(node, in_ended)) {
        node->ended = true;
        ty_slots_remove(&entities->nodes, node->handle);
        ty_timers_cancel_all(node);
        ty_components_remove_all(actor, node);
        if (is_persistent(node)) {
            ty_commits_forget(actor, node->saved);
            ty_requests_abandon(node->saved);
        }
        ty_node *child;
        LIST_FOREACH(child, &node->children, in_parent)
            STAILQ_INSERT_TAIL(&entities->ended, child, in_ended);
    }
    ty_chore_this_turn(actor->loop, &entities->sweep);
}

static void sweep(ty_chore *chore)
{
    ty_actor *actor = TY_OWNER(chore, ty_actor, entities.sweep);
    ty_components_sweep(actor);
    /* A child still points to its ancestor's persistent part, so all are asked before any is freed. */
    ty_node *node;
    STAILQ_FOREACH(node, &actor->entities.ended, in_ended)
        if (!is_persistent(node))
            node->saved = NULL;
    while ((node = STAILQ_FIRST(&actor->entities.ended))) {
        STAILQ_REMOVE_HEAD(&actor->entities.ended, in_ended);
        if (node->saved)
            node->saved->ops->release(node->saved);
        free(node);
    }
}

void ty_entities_init(ty_actor *actor, uint32_t tick_ms)
{
    ty_entities *entities = &actor->entities;
    entities->nodes.tag = entities->timers.tag = (uint8_t)actor->loop->index;
    ty_ticks_init(actor, tick_ms);
    entities->sweep.run = sweep;
    STAILQ_INIT(&entities->unswept);
    STAILQ_INIT(&entities->ended);
    entities->root = ty_node_create(actor, NULL);
    entities->root->pinned = true;
    ty_components_init(actor);
}

void ty_entities_end(ty_actor *actor)
{
    ty_node *child;
    actor->entities.ending = true;
    while ((child = LIST_FIRST(&actor->entities.root->children)))
        ty_node_end(actor, child);
    ty_timers_cancel_all(actor->entities.root);
    ty_components_remove_all(actor, actor->entities.root);
    sweep(&actor->entities.sweep);
    actor->entities.ending = false;
}

ty_entity ty_self(const ty_ctx *ctx)
{
    return ctx->node->handle;
}

ty_entity ty_entity_create(ty_ctx *ctx, ty_entity parent)
{
    ty_node *under = parent ? ty_node_find(ctx->actor, parent) : ctx->actor->entities.root;
    if (!under || ctx->actor->entities.ending || ty_entities_check_room(ctx, &ctx->actor->entities.nodes) != TY_OK)
        return 0;
    return ty_node_create(ctx->actor, under)->handle;
}

void ty_entity_destroy(ty_ctx *ctx, ty_entity entity)
{
    ty_node *node = ty_node_find(ctx->actor, entity);
    if (node && !node->pinned)
        ty_node_end(ctx->actor, node);
}

ty_entity ty_entity_parent(const ty_ctx *ctx, ty_entity entity)
{
    const ty_node *node = ty_node_find(ctx->actor, entity);
    return node && node->parent ? node->parent->handle : 0;
}

uint32_t ty_entity_serial(const ty_ctx *ctx, ty_entity entity)
{
    const ty_node *node = ty_node_find(ctx->actor, entity);
    return node ? node->serial : 0;
}
