/* Every design table that a service's modules declare. A set is read and checked whole, owns all its memory, and never
 * changes, so threads share it without locks. */
#ifndef TY_RUNTIME_TABLES_H
#define TY_RUNTIME_TABLES_H

#include "runtime/registry.h"
#include "table/rows.h"

typedef struct ty_tables_desc {
    const ty_registry *registry;
    const Settings__Tables *settings;
    const char *table, *path; /* optional: a file to read in place of that table's own */
    bool alone;               /* reads only `table`, and follows no reference */
} ty_tables_desc;

/* A table that several modules declare is here once for each. */
typedef struct ty_declared_table {
    const ty_module *module;
    ty_rows rows;
} ty_declared_table;

typedef struct ty_tables {
    ty_declared_table *at; /* in the order of the YAML's list */
    size_t count;
    char *folder;
    void *extra; /* what the service's `complete_tables` adds, in `arena` */
    ty_arena arena;
} ty_tables;

/* NULL on failure. */
ty_tables *ty_tables_create(const ty_tables_desc *desc, ty_error *error);
void ty_tables_destroy(ty_tables *tables);

/* The rows of the first module that declares it, or NULL. */
const ty_rows *ty_tables_find(const ty_tables *tables, const char *name);

#endif
