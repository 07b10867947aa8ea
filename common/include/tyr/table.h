/* Design tables: rows that designers keep in CSV, tab-separated or Lua files, read at start-up into a module's own
 * message type. docs/tables.md describes the files. */
#ifndef TYR_TABLE_H
#define TYR_TABLE_H

#include <tyr/module.h>

typedef struct ty_reference {
    const char *column; /* a field of the row, or a path to one inside it, such as "drops.item" */
    const char *table;
    uint64_t reserved[2];
} ty_reference;

/* Each value in the column, other than 0 or "", must be the key of a row of that table, which a module of the same
 * service declares. */
#define TY_REFERENCE(column_name, table_name) (&(const ty_reference){.column = (column_name), .table = (table_name)})

typedef struct ty_table {
    const char *name; /* that of its file, without the extension */
    const ProtobufCMessageDescriptor *row;
    const char *key;  /* the field that is unique to each row: an integer, an enum or a string. "id" by default */
    ty_list required; /* the names of the fields, beside the key, that every row must give */
    ty_list references;
    bool optional;         /* without a file it has no rows */
    ty_validator_fn check; /* of each row, through TY_VALIDATOR */
    uint64_t reserved[4];
} ty_table;

/* For a module's `tables`. Options follow: `.required = TY_LIST("name", "price")`. Within a module the row's type
 * stands for the table, so each table needs a type of its own. To read another module's table, declare it under the
 * same name and key, with a type that has the columns that this module needs. */
#define TY_TABLE(table_name, row_message, ...) \
    (&(const ty_table){.name = (table_name), .row = &row_message##__descriptor, __VA_ARGS__})

/* Rows are shared by all threads and must not be changed. Across a wait or a callback keep the key, not the pointer. A
 * type that the module has not declared has no rows. */

/* The row with that key, or NULL, in constant time. The first is for integer and enum keys, the second for strings. */
#define ty_table_find(ctx, message, id) \
    ((const TY_TYPE(message) *)ty_table_find_of(ctx, &message##__descriptor, (uint64_t)(id)))
#define ty_table_find_text(ctx, message, key) \
    ((const TY_TYPE(message) *)ty_table_find_text_of(ctx, &message##__descriptor, key))
TY_API const void *ty_table_find_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, uint64_t id);
TY_API const void *ty_table_find_text_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, const char *key);

/* An array of all rows, in the order of the file. Their number is written to `*count`. */
#define ty_table_rows(ctx, message, count) \
    ((const TY_TYPE(message) *const *)ty_table_rows_of(ctx, &message##__descriptor, count))
TY_API const void *ty_table_rows_of(const ty_ctx *ctx, const ProtobufCMessageDescriptor *type, size_t *count);

#endif
