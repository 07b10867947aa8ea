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

ty_status ty_game_load(ty_game *game, const ty_backend_desc *desc, ty_settings *file, const ty_game *running,
                       ty_error *error)
{
    const Settings__Settings *values = ty_settings_values(file);
    TY_TRY(ty_game_load_modules(game, desc, file, running, error));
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
