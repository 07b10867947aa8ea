#include "runtime/entities.h"

#include "base/memory.h"
#include "runtime/quarantine.h"
#include "runtime/step.h"

static const ty_component *type_of(const ty_instance *instance)
{
    return instance->pool->type->component;
}

static void sweep_later(ty_actor *actor, ty_instance *instance)
{
    if (!instance->unswept)
        STAILQ_INSERT_TAIL(&actor->entities.unswept, instance, in_unswept);
    instance->unswept = true;
    ty_chore_this_turn(actor->loop, &actor->entities.sweep);
}

static ty_instance **link_to(ty_node *node, const ty_component *type)
{
    ty_instance **link = &node->components;
    while (*link && type_of(*link) != type)
        link = &(*link)->next;
    return link;
}

static void give_back(ty_instance *instance)
{
    instance->next = instance->pool->free;
    instance->pool->free = instance;
}

/* It runs inside its caller's step, which reaches the saved state of another entity only through ty_as. */
static ty_status awake(ty_ctx *ctx, ty_instance *instance, const ty_params *params)
{
    ty_node *caller = ctx->node;
    ty_saved *saved = ctx->saved;
    const char *calling_module = ctx->blame.module;
    ctx->node = instance->node;
    ctx->saved = instance->node->saved == saved ? saved : NULL;
    ctx->blame.module = instance->pool->type->module->name;
    ty_status status = type_of(instance)->awake(ctx, instance->self, params);
    ctx->node = caller;
    ctx->saved = saved;
    ctx->blame.module = calling_module;
    return status;
}

ty_status ty_components_attach(ty_ctx *ctx, ty_node *node, const ty_entry *type, const ty_params *params)
{
    const ty_component *component = type->component;
    if (*link_to(node, component))
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "the entity already has a %s", component->name);
    if (!node->saved && !node->label && node->parent) {
        TY_TRY(ty_quarantine_check_entity(component->name, ctx->actor->limits->faults, &ctx->error));
        node->label = component->name;
    }
    ty_pool *pool = &ctx->actor->entities.pools[type - ctx->actor->registry->components.at];
    size_t size = sizeof(ty_instance) + component->size_bytes;
    ty_instance *instance = pool->free ? pool->free : ty_arena_alloc(&pool->memory, size);
    pool->free = pool->free ? pool->free->next : NULL;
    memset(instance, 0, size);
    instance->pool = pool;
    instance->node = node;

    ty_status status = component->awake ? awake(ctx, instance, params ? params : &(ty_params){0}) : TY_OK;
    if (status != TY_OK) {
        give_back(instance);
        return status;
    }
    /* Its own `awake` may have ended the entity, or added another of its type. */
    ty_instance **link = link_to(node, component);
    instance->removed = node->ended || *link;
    if (!instance->removed)
        *link = instance;
    sweep_later(ctx->actor, instance);
    return TY_OK;
}

ty_status ty_component_add(ty_ctx *ctx, ty_entity entity, const ty_component *type, const ty_params *params)
{
    ty_node *node = ty_node_find(ctx->actor, entity);
    if (!node || ctx->actor->entities.ending)
        return ty_refuse(ctx, TY_NOT_FOUND, "the entity for a %s is gone", type->name);
    TY_EACH(entry, ctx->actor->registry->components)
        if (entry->component == type && type->scope == TY_SCOPE_ENTITY)
            return ty_components_attach(ctx, node, entry, params);
    return ty_refuse(ctx, TY_INVALID_ARGUMENT, "%s is a singleton, or is in no module's `components`", type->name);
}

void *ty_node_component(const ty_node *node, const ty_component *type)
{
    ty_instance *instance = *link_to((ty_node *)node, type);
    return instance ? instance->self : NULL;
}

void *ty_component_find(const ty_ctx *ctx, ty_entity entity, const ty_component *type)
{
    const ty_node *node = ty_node_find(ctx->actor, entity);
    return node ? ty_node_component(node, type) : NULL;
}

/* It keeps its `next`, so a walk of the entity's components that stands on it can go on. */
static void remove_at(ty_actor *actor, ty_instance **link)
{
    ty_instance *instance = *link;
    *link = instance->next;
    instance->removed = true;
    sweep_later(actor, instance);
}

void ty_component_remove(ty_ctx *ctx, ty_entity entity, const ty_component *type)
{
    ty_node *node = ty_node_find(ctx->actor, entity);
    if (node && *link_to(node, type))
        remove_at(ctx->actor, link_to(node, type));
}

void ty_components_remove_all(ty_actor *actor, ty_node *node)
{
    while (node->components)
        remove_at(actor, &node->components);
}

static void call(ty_actor *actor, ty_instance *instance, void (*system)(ty_ctx *, void *))
{
    if (!system)
        return;
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, instance->node, instance->pool->type->module);
    system(&ctx, instance->self);
    ty_callback_end(&ctx, TY_OK);
}

void ty_components_review(ty_actor *actor, ty_node *node)
{
    for (ty_instance *instance = node->components; instance; instance = instance->next)
        if (type_of(instance)->update)
            sweep_later(actor, instance);
}

static void list_for_updates(ty_actor *actor, ty_instance *instance)
{
    const ty_saved *saved = instance->node->saved;
    bool updates = !instance->removed && type_of(instance)->update && !(saved && saved->asleep);
    if (instance->updates && !updates)
        TAILQ_REMOVE(&instance->pool->updating, instance, in_updating);
    if (updates && !instance->updates) {
        TAILQ_INSERT_TAIL(&instance->pool->updating, instance, in_updating);
        ty_ticks_start(actor);
    }
    instance->updates = updates;
}

void ty_components_sweep(ty_actor *actor)
{
    ty_entities *entities = &actor->entities;
    ty_instance *instance;
    while ((instance = STAILQ_FIRST(&entities->unswept))) {
        STAILQ_REMOVE_HEAD(&entities->unswept, in_unswept);
        instance->unswept = false;
        list_for_updates(actor, instance);
        if (instance->removed) {
            call(actor, instance, type_of(instance)->dispose);
            give_back(instance);
        } else if (!instance->initialized) {
            instance->initialized = true;
            call(actor, instance, type_of(instance)->initialize);
        }
    }
}

bool ty_components_update(ty_actor *actor, uint32_t elapsed_ms)
{
    ty_entities *entities = &actor->entities;
    bool any = false;
    for (ty_pool *pool = entities->pools; pool < entities->pools + actor->registry->components.count; pool++) {
        ty_instance *instance;
        TAILQ_FOREACH(instance, &pool->updating, in_updating) {
            any = true;
            if (instance->removed || !ty_node_is_active(instance->node))
                continue;
            ty_ctx ctx;
            ty_callback_begin(&ctx, actor, instance->node, pool->type->module);
            pool->type->component->update(&ctx, instance->self, elapsed_ms);
            ty_callback_end(&ctx, TY_OK);
        }
    }
    return any;
}

void ty_components_release(ty_actor *actor)
{
    for (size_t i = 0; i < actor->registry->components.count; i++)
        ty_arena_release(&actor->entities.pools[i].memory);
    free(actor->entities.pools);
}

void ty_components_init(ty_actor *actor)
{
    const ty_entries *types = &actor->registry->components;
    actor->entities.pools = ty_heap_zeroed(types->count, sizeof(ty_pool));
    for (size_t i = 0; i < types->count; i++) {
        actor->entities.pools[i].type = &types->at[i];
        TAILQ_INIT(&actor->entities.pools[i].updating);
    }
}
