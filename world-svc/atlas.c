#include "world-svc/atlas.h"

#include "runtime/tables.h"

const ty_table atlas_table = {.name = "zones", .row = &view__zone__descriptor, .optional = true};

static const ty_rows *rows_of(const ty_actor *actor)
{
    return ty_tables_find(actor->backend->tables, atlas_table.name);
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
