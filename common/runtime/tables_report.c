#include "runtime/tables_report.h"

#include "runtime/backend.h"
#include "runtime/tables.h"
#include "wire/body.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static bool declares(const ty_registry *registry, const char *name)
{
    TY_EACH(entry, registry->modules)
        TY_EACH_ITEM(item, entry->module->tables)
            if (!name || (((const ty_table *)*item)->name && strcmp(((const ty_table *)*item)->name, name) == 0))
                return true;
    return false;
}

static void print_summary(const ty_declared_table *table)
{
    const ty_rows *rows = &table->rows;
    if (!rows->path)
        return;
    printf("%s: %zu row%s for module %s", rows->path, rows->count, rows->count == 1 ? "" : "s", table->module->name);
    for (size_t i = 0; i < rows->skipped_count; i++)
        printf("%s\"%s\"", i ? ", " : ", which does not read ", rows->skipped[i]);
    putchar('\n');
}

static ty_status print_rows(const ty_rows *rows, ty_error *error)
{
    ty_status status = TY_OK;
    ty_buf line = {0};
    for (size_t i = 0; i < rows->count && (status = ty_body_encode(&line, rows->messages[i], true, error)) == TY_OK;
         i++) {
        ty_buf_append(&line, "\n", 1);
        fwrite(ty_buf_bytes(&line), 1, ty_buf_size(&line), stdout);
        ty_buf_truncate(&line, 0);
    }
    ty_buf_release(&line);
    return status;
}

static ty_status print(const ty_backend_desc *service, const Settings__Settings *values, const ty_tables_desc *desc,
                       ty_error *error)
{
    ty_tables *tables = ty_tables_create(desc, error);
    if (!tables)
        return error->status;
    ty_status status = desc->alone ? print_rows(ty_tables_find(tables, desc->table), error) : TY_OK;
    if (!desc->alone && service->complete_tables)
        status = service->complete_tables(tables, values, error);
    for (size_t i = 0; status == TY_OK && !desc->alone && i < tables->count; i++)
        if (!desc->table || strcmp(desc->table, tables->at[i].rows.table->name) == 0)
            print_summary(&tables->at[i]);
    ty_tables_destroy(tables);
    if (fflush(stdout) != 0 || ferror(stdout))
        return ty_fail(error, TY_UNAVAILABLE, "cannot print: %s", strerror(errno));
    return status;
}

static int refuse(const ty_error *error)
{
    fprintf(stderr, "tyr tables: %s\n", error->message);
    return EXIT_FAILURE;
}

int ty_tables_report(const ty_backend_desc *service, int argc, char **argv)
{
    /* Modules are never unloaded, so these last as long as the process. */
    static ty_game game;
    static ty_settings *volatile settings;

    ty_error error;
    bool dumps = argc > 0 && strcmp(argv[0], "dump") == 0;
    if (argc < (dumps ? 3 : 2))
        return refuse(&(ty_error){TY_INVALID_ARGUMENT, "this option is for `tyr tables`; see tyr tables --help"});
    settings = ty_settings_create(argv[1], environ, &error);
    if (!settings)
        return refuse(&error);
    const Settings__Settings *values = ty_settings_values(settings);
    if (ty_game_load_modules(&game, service, settings, NULL, &error) != TY_OK)
        return refuse(&error);
    ty_tables_desc desc = {.registry = &game.registry,
                           .settings = values->tables,
                           .table = argc > 2 ? argv[2] : NULL,
                           .path = argc > 3 ? argv[3] : NULL,
                           .alone = dumps};
    if (!declares(&game.registry, desc.table))
        return TY_TABLES_NOT_HERE;
    return print(service, values, &desc, &error) == TY_OK ? EXIT_SUCCESS : refuse(&error);
}
