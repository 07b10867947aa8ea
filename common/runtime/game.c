#include "runtime/game.h"

#include "runtime/http_routes.h"
#include "runtime/spawn.h"
#include "runtime/tables.h"

#include <stdio.h>

ty_status ty_game_load_modules(ty_game *game, const ty_backend_desc *desc, ty_settings *file, const ty_game *running,
                               ty_error *error)
{
    *game = (ty_game){
        .file = file,
        .settings = desc->settings(ty_settings_values(file)),
        .registry = {.service = desc->name,
                     .kinds = desc->kinds,
                     .kind_count = desc->kind_count,
                     .built_in = desc->built_in,
                     .running = running ? &running->registry.libraries : NULL},
    };
    if (game->settings.service)
        game->registry.service = game->settings.service;
    else
        snprintf(game->settings.section, sizeof game->settings.section, "%s", desc->name);
    game->registry.section = game->settings.section;
    return ty_registry_load(&game->registry, file, game->settings.modules, game->settings.module_count, error);
}

/* The running game has upgraded what it loaded, so with a lower version none of that could come back. */
static ty_status check_versions(const ty_kind *kind, const ty_registry *running, ty_error *error)
{
    const ty_kind *before = ty_registry_kind(running, kind->name);
    if (!before)
        return TY_OK;
    TY_EACH(entry, kind->states) {
        TY_EACH(old, before->states) {
            if (old->module->id == entry->module->id && old->state->version > entry->state->version)
                return ty_fail(error, TY_FAILED_PRECONDITION,
                               "module %s has version %u of its state on a %s, and the running one has %u",
                               entry->module->name, entry->state->version, kind->name, old->state->version);
        }
    }
    return TY_OK;
}

ty_status ty_game_load(ty_game *game, const ty_backend_desc *desc, ty_settings *file, const ty_game *running,
                       ty_error *error)
{
    const Settings__Settings *values = ty_settings_values(file);
    TY_TRY(ty_game_load_modules(game, desc, file, running, error));
    for (size_t i = 0; running && i < game->registry.kind_count; i++)
        TY_TRY(check_versions(&game->registry.kinds[i], &running->registry, error));
    TY_TRY(ty_routes_check(&game->registry, error));
    game->tables = ty_tables_create(&(ty_tables_desc){&game->registry, values->tables}, error);
    if (!game->tables)
        return error->status;
    if (desc->complete_tables)
        TY_TRY(desc->complete_tables(game->tables, values, error));
    return ty_spawn_check_settings(game, error);
}

void ty_game_release(ty_game *game, const ty_game *kept)
{
    ty_tables_destroy(game->tables);
    ty_registry_release(&game->registry, &kept->registry);
}

void ty_game_announce(const ty_game *game, Link__Member *self)
{
    const ty_registry *registry = &game->registry;
    self->opcodes = registry->opcodes;
    self->n_opcodes = registry->opcode_count;
    self->kinds = registry->kind_names;
    self->n_kinds = registry->kind_count;
    self->state_versions = 0;
    for (size_t i = 0; i < registry->kind_count; i++)
        TY_EACH(entry, registry->kinds[i].states)
            self->state_versions += entry->state->version;
}
