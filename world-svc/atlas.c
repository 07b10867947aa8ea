#include "world-svc/atlas.h"

#include "base/memory.h"
#include "runtime/tables.h"
#include "space/map.h"
#include "table/file.h"

#include <uthash.h>

static bool check_zone(const View__Zone *row, ty_problem *problem)
{
    if (!row->id)
        *problem = (ty_problem){"id", "must be 1 or more"};
    else if (strchr(row->map, '/'))
        *problem = (ty_problem){"map", "must be the name of a file beside the table, without a folder"};
    else if (!(row->sight >= 0 && row->sight <= 2 * TY_MAP_MAX_SIDE))
        *problem = (ty_problem){"sight", "must be from 0 to 2048"};
    else if (row->sight > 0 && !*row->map)
        *problem = (ty_problem){"sight", "must be 0 in a zone without a map"};
    return !*problem->text;
}

const ty_table atlas_table = {
    .name = "zones", .row = &view__zone__descriptor, .optional = true, .check = TY_VALIDATOR(check_zone, view__zone)};

static const ty_rows *rows_of(const ty_actor *actor)
{
    return ty_tables_find(actor->backend->game.tables, atlas_table.name);
}

const View__Zone *const *atlas_zones(const ty_actor *actor, size_t *count)
{
    static _Thread_local View__Zone only = VIEW__ZONE__INIT;
    static _Thread_local const View__Zone *list;
    const ty_rows *rows = rows_of(actor);
    only.id = actor->backend->service.values->world->start_zone;
    list = &only;
    *count = rows->count ? rows->count : 1;
    return rows->count ? (const View__Zone *const *)rows->messages : &list;
}

const View__Zone *atlas_zone(const ty_actor *actor, uint32_t number)
{
    const ty_rows *rows = rows_of(actor);
    if (rows->count)
        return ty_rows_find(rows, (ty_table_key){.number = number});
    size_t count;
    const View__Zone *only = *atlas_zones(actor, &count);
    return only->id == number ? only : NULL;
}

/* Maps. The tables' `extra` has one for each row. */

const ty_map *atlas_map(const ty_actor *actor, uint32_t number)
{
    const ty_rows *rows = rows_of(actor);
    const ty_map *maps = actor->backend->game.tables->extra;
    for (size_t i = 0; i < rows->count; i++)
        if (((const View__Zone *)rows->messages[i])->id == number)
            return maps[i].rows ? &maps[i] : NULL;
    return NULL;
}

/* Zones with the same file share its tiles. */
typedef struct map_file {
    ty_map map;
    UT_hash_handle hh;
} map_file;

static ty_status read_map(ty_tables *tables, const char *name, const char *encoding, ty_map *map, ty_error *error)
{
    const char *path = ty_arena_format(&tables->arena, "%s/%s.map", tables->folder, name);
    char *text = ty_table_file_read(path, encoding, error);
    ty_status status = text ? ty_map_parse(map, text, &tables->arena, error) : error->status;
    if (text && status != TY_OK)
        ty_fail(error, status, "%s: %s", path, error->message);
    free(text);
    return status;
}

static ty_status add_map(ty_tables *tables, size_t index, const char *encoding, map_file **files, ty_error *error)
{
    const ty_rows *rows = ty_tables_find(tables, atlas_table.name);
    const View__Zone *row = rows->messages[index];
    map_file *file;
    HASH_FIND_STR(*files, row->map, file);
    if (!file) {
        file = ty_arena_zeroed(&tables->arena, 1, sizeof *file);
        if (read_map(tables, row->map, encoding, &file->map, error) != TY_OK)
            return ty_rows_refuse(rows, rows->numbers[index], "map", error, "%s", error->message);
        HASH_ADD_KEYPTR(hh, *files, row->map, (unsigned)strlen(row->map), file);
    }
    ty_map *map = (ty_map *)tables->extra + index;
    *map = file->map;
    map->zone_name = row->name;
    map->entry = (ty_point){row->entry_x, row->entry_y};
    map->sight = row->sight;
    if (!ty_point_is_open(map, map->entry))
        return ty_rows_refuse(rows, rows->numbers[index], "entry_x", error,
                              "the entry point %g, %g is not open ground on %s.map, which has %u by %u tiles",
                              row->entry_x, row->entry_y, row->map, map->width, map->height);
    return TY_OK;
}

ty_status atlas_complete(ty_tables *tables, const Settings__Settings *values, ty_error *error)
{
    const ty_rows *rows = ty_tables_find(tables, atlas_table.name);
    const View__Zone *start = ty_rows_find(rows, (ty_table_key){.number = values->world->start_zone});
    if (rows->path && (!start || start->instanced))
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s: world.start_zone is %u, which %s", rows->path,
                       values->world->start_zone, start ? "runs only as instances" : "no row has as its id");
    tables->extra = ty_arena_zeroed(&tables->arena, rows->count + 1, sizeof(ty_map));
    map_file *files = NULL;
    ty_status status = TY_OK;
    for (size_t i = 0; status == TY_OK && i < rows->count; i++)
        if (*((const View__Zone *)rows->messages[i])->map)
            status = add_map(tables, i, values->tables->encoding, &files, error);
    HASH_CLEAR(hh, files);
    return status;
}
