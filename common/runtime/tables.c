#include "runtime/tables.h"

#include "base/install.h"
#include "base/memory.h"
#include "runtime/step.h"
#include "table/file.h"
#include "table/references.h"

const ty_rows *ty_tables_find(const ty_tables *tables, const char *name)
{
    for (size_t i = 0; i < tables->count; i++)
        if (strcmp(tables->at[i].rows.table->name, name) == 0)
            return &tables->at[i].rows;
    return NULL;
}

static ty_status declare(ty_tables *tables, const ty_module *module, const ty_table *table, ty_error *error)
{
    tables->at = ty_heap_resize(tables->at, tables->count + 1, sizeof *tables->at);
    ty_declared_table *own = &tables->at[tables->count++];
    own->module = module;
    TY_TRY(ty_rows_init(&own->rows, table, error));
    for (const ty_declared_table *other = tables->at; other < own; other++) {
        const ty_rows *rows = &other->rows;
        if (other->module == module && rows->table->row == table->row)
            return ty_fail(error, TY_INVALID_ARGUMENT, "%s is already the row of %s; give each table its own type",
                           table->row->name, rows->table->name);
        if (strcmp(rows->table->name, table->name) == 0 && strcmp(rows->key->name, own->rows.key->name) != 0)
            return ty_fail(error, TY_INVALID_ARGUMENT, "its key is %s here and %s in module %s", own->rows.key->name,
                           rows->key->name, other->module->name);
    }
    return TY_OK;
}

static ty_status declare_all(ty_tables *tables, const ty_tables_desc *desc, ty_error *error)
{
    TY_EACH(entry, desc->registry->modules) {
        TY_EACH_ITEM(item, entry->module->tables) {
            const ty_table *table = *item;
            if (!table->name || !*table->name || !table->row)
                return ty_fail(error, TY_INVALID_ARGUMENT, "a table of module %s has no name or no row type",
                               entry->module->name);
            if (desc->alone && strcmp(table->name, desc->table) != 0)
                continue;
            if (declare(tables, entry->module, table, error) != TY_OK)
                return ty_fail(error, TY_INVALID_ARGUMENT, "the table %s of module %s: %s", table->name,
                               entry->module->name, error->message);
        }
    }
    return TY_OK;
}

/* Reads the file once for all who declare it, so that they agree even if it is being replaced. */
static ty_status read_table(ty_tables *tables, const ty_tables_desc *desc, const ty_table *table, ty_error *error)
{
    const char *name = table->name;
    bool is_replaced = desc->path && strcmp(desc->table, name) == 0;
    char *path = is_replaced ? ty_heap_text(desc->path) : ty_table_file_find(tables->folder, name, error);
    if (!path && error->status == TY_NOT_FOUND && table->optional && !desc->alone)
        return TY_OK;
    char *text = path ? ty_table_file_read(path, desc->settings->encoding, error) : NULL;
    ty_status status = text ? TY_OK : error->status;
    for (size_t i = 0; text && status == TY_OK && i < tables->count; i++) {
        ty_rows *rows = &tables->at[i].rows;
        if (strcmp(rows->table->name, name) != 0)
            continue;
        rows->path = ty_arena_copy(&rows->arena, path, strlen(path));
        status = (ty_table_file_is_lua(path) ? ty_table_read_lua : ty_table_read_csv)(rows, text, error);
    }
    free(text);
    free(path);
    return status;
}

static ty_status follow_references(const ty_tables *tables, const ty_declared_table *from, ty_error *error)
{
    TY_EACH_ITEM(item, from->rows.table->references) {
        const ty_reference *reference = *item;
        const ty_rows *to = ty_tables_find(tables, reference->table);
        if (!to)
            return ty_fail(error, TY_INVALID_ARGUMENT,
                           "the table %s of module %s refers to the table %s, which no module of this service declares",
                           from->rows.table->name, from->module->name, reference->table);
        TY_TRY(ty_table_check_references(&from->rows, reference->column, to, error));
    }
    return TY_OK;
}

static ty_status load(ty_tables *tables, const ty_tables_desc *desc, ty_error *error)
{
    TY_TRY(declare_all(tables, desc, error));
    for (size_t i = 0; i < tables->count; i++)
        if (!tables->at[i].rows.path)
            TY_TRY(read_table(tables, desc, tables->at[i].rows.table, error));
    for (size_t i = 0; !desc->alone && i < tables->count; i++)
        TY_TRY(follow_references(tables, &tables->at[i], error));
    return TY_OK;
}

ty_tables *ty_tables_create(const ty_tables_desc *desc, ty_error *error)
{
    ty_tables *tables = TY_NEW(ty_tables);
    tables->folder =
        *desc->settings->folder ? ty_heap_text(desc->settings->folder) : ty_install_path("share/tyr/tables");
    if (load(tables, desc, error) == TY_OK)
        return tables;
    ty_tables_destroy(tables);
    return NULL;
}

void ty_tables_destroy(ty_tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < tables->count; i++)
        ty_rows_release(&tables->at[i].rows);
    ty_arena_release(&tables->arena);
    free(tables->folder);
    free(tables->at);
    free(tables);
}

/* For modules. Each holds its own copy of a descriptor, so the address tells whose rows are meant. */

static const ty_rows *rows_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    const ty_tables *tables = ctx->actor->backend->game.tables;
    for (size_t i = 0; i < tables->count; i++)
        if (tables->at[i].rows.table->row == type)
            return &tables->at[i].rows;
    return NULL;
}

const void *ty_table_find_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, uint64_t id)
{
    const ty_rows *rows = rows_of(ctx, type);
    return rows ? ty_rows_find(rows, (ty_table_key){.number = id}) : NULL;
}

const void *ty_table_find_text_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, const char *key)
{
    const ty_rows *rows = rows_of(ctx, type);
    return rows && key ? ty_rows_find(rows, (ty_table_key){.text = key}) : NULL;
}

const void *ty_table_rows_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, size_t *count)
{
    const ty_rows *rows = rows_of(ctx, type);
    *count = rows ? rows->count : 0;
    return rows ? rows->messages : NULL;
}
