#include "runtime/spawn.h"

#include "base/memory.h"
#include "runtime/post.h"
#include "runtime/quarantine.h"
#include "runtime/step.h"
#include "wire/body.h"

#include <stdio.h>

/* The entity, or 0 with `error` set. */
static ty_entity spawn(ty_actor *actor, const ty_entry *type, const Settings__Spawn *with, ty_error *error)
{
    ty_ctx ctx;
    ty_ctx_init(&ctx, actor, type->module);
    if (ty_entities_check_room(&ctx, &actor->entities.nodes) != TY_OK) {
        *error = ctx.error;
        return 0;
    }
    ty_node *node = ty_node_create(actor, actor->entities.root);
    node->label = type->component->name;
    node->pinned = type->component->scope != TY_SCOPE_ENTITY;
    ty_params params = {with->integers, with->n_integers, (const char *const *)with->strings, with->n_strings};
    ty_step_begin(&ctx, node);
    if (ty_callback_end(&ctx, ty_components_attach(&ctx, node, type, &params)) == TY_OK)
        return node->handle;
    *error = ctx.error;
    ty_node_end(actor, node);
    return 0;
}

static ty_status refuse(const ty_game *game, size_t index, const ty_error *problem, ty_error *error)
{
    char key[64];
    snprintf(key, sizeof key, "%s.spawn.%zu", game->settings.section, index);
    return ty_settings_refuse(game->file, key, problem->message, error);
}

/* The first place in the list that names the component, or the list's length. */
static size_t find_listed(const ty_backend_settings *settings, const char *component)
{
    size_t index = 0;
    while (index < settings->spawn_count && strcmp(settings->spawns[index]->component, component) != 0)
        index++;
    return index;
}

ty_status ty_spawn_check_settings(const ty_game *game, ty_error *error)
{
    for (size_t i = 0; i < game->settings.spawn_count; i++) {
        const Settings__Spawn *listed = game->settings.spawns[i];
        const ty_entry *type = ty_registry_component(&game->registry, listed->component);
        ty_error problem = {TY_OK};
        if (!type)
            ty_fail(&problem, TY_NOT_FOUND, "no loaded module has a component \"%s\"", listed->component);
        else if (type->component->scope != TY_SCOPE_ENTITY &&
                 (listed->count != 1 || find_listed(&game->settings, listed->component) != i))
            ty_fail(&problem, TY_INVALID_ARGUMENT, "%s is a singleton, so it is listed once, with no count",
                    listed->component);
        if (problem.status != TY_OK)
            return refuse(game, i, &problem, error);
    }
    return TY_OK;
}

static ty_actor *actor_at(const ty_backend *backend, unsigned turn)
{
    return backend->service.loops[turn % backend->service.self.threads]->data;
}

static ty_status spawn_singleton(ty_backend *backend, size_t index, unsigned *turn, ty_error *error)
{
    static const Settings__Spawn no_params = SETTINGS__SPAWN__INIT;
    const ty_entry *type = &backend->game.registry.components.at[index];
    size_t listed = find_listed(&backend->game.settings, type->component->name);
    const Settings__Spawn *with =
        listed < backend->game.settings.spawn_count ? backend->game.settings.spawns[listed] : &no_params;
    bool on_each_thread = type->component->scope == TY_SCOPE_THREAD;
    for (unsigned i = 0; i < (on_each_thread ? backend->service.self.threads : 1); i++) {
        ty_actor *actor = actor_at(backend, on_each_thread ? i : (*turn)++);
        ty_error problem = {TY_OK};
        ty_entity entity = spawn(actor, type, with, &problem);
        if (!entity) {
            ty_fail(&problem, problem.status, "%s did not start: %s", type->component->name, problem.message);
            return refuse(&backend->game, listed, &problem, error);
        }
        *(on_each_thread ? &actor->entities.pools[index].singleton : &backend->process_singletons[index]) = entity;
    }
    return TY_OK;
}

ty_status ty_spawn_at_start(ty_backend *backend, ty_error *error)
{
    const ty_entries *types = &backend->game.registry.components;
    free(backend->process_singletons);
    backend->process_singletons = ty_heap_zeroed(types->count, sizeof(ty_entity));
    unsigned turn = 0;
    for (size_t i = 0; i < types->count; i++)
        if (types->at[i].component->scope != TY_SCOPE_ENTITY)
            TY_TRY(spawn_singleton(backend, i, &turn, error));
    for (size_t i = 0; i < backend->game.settings.spawn_count; i++) {
        const Settings__Spawn *listed = backend->game.settings.spawns[i];
        const ty_entry *type = ty_registry_component(&backend->game.registry, listed->component);
        ty_error problem;
        for (uint32_t made = 0; type->component->scope == TY_SCOPE_ENTITY && made < listed->count; made++)
            if (!spawn(actor_at(backend, turn++), type, listed, &problem))
                return refuse(&backend->game, i, &problem, error);
    }
    return TY_OK;
}

ty_entity ty_singleton(const ty_ctx *ctx, const char *component)
{
    const ty_actor *actor = ctx->actor;
    const ty_entry *type = ty_registry_component(actor->registry, component);
    if (!type)
        return 0;
    ptrdiff_t index = type - actor->registry->components.at;
    return type->component->scope == TY_SCOPE_THREAD ? actor->entities.pools[index].singleton
                                                     : actor->backend->process_singletons[index];
}

static void spawn_from_letter(ty_actor *actor, const ty_letter *letter)
{
    ty_arena arena = {0};
    const Settings__Spawn *with = ty_body_unpack(letter->type, letter->bytes, letter->size_bytes, &arena);
    TY_ASSERT(with);
    const ty_entry *type = ty_registry_component(actor->registry, with->component);
    if (type) /* a reload may have taken it away */
        spawn(actor, type, with, &(ty_error){0});
    ty_arena_release(&arena);
}

ty_status ty_spawn(ty_ctx *ctx, const char *component, const ty_params *params)
{
    ty_actor *actor = ctx->actor;
    const ty_entry *type = ty_registry_component(actor->registry, component);
    if (!type)
        return ty_refuse(ctx, TY_NOT_FOUND, "no loaded module has a component \"%s\"", component);
    if (type->component->scope != TY_SCOPE_ENTITY)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "%s is a singleton", component);
    TY_TRY(ty_quarantine_check_entity(component, actor->limits->faults, &ctx->error));
    Settings__Spawn with = SETTINGS__SPAWN__INIT;
    with.component = (char *)component;
    if (params) {
        with.integers = (int64_t *)params->integers;
        with.n_integers = params->integer_count;
        with.strings = (char **)params->strings;
        with.n_strings = params->string_count;
    }
    ty_actor *next = actor_at(actor->backend, ++actor->next_spawn_thread);
    /* The root's handle, which never changes, names the thread. */
    return ty_post(ctx, next->entities.root->handle, &with.base, spawn_from_letter);
}
