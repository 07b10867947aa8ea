/* The rows of one design table, in one module's type. A reader hands over each row as values; here they are bound and
 * indexed. */
#ifndef TY_TABLE_ROWS_H
#define TY_TABLE_ROWS_H

#include "wire/value.h"

#include <tyr/table.h>

enum {
    TY_TABLE_MAX_ROWS = 1000000,
    TY_TABLE_NOTED_COLUMNS = 16,
};

/* A string, or else a number, with its sign extended. */
typedef struct ty_table_key {
    const char *text;
    uint64_t number;
} ty_table_key;

typedef struct ty_rows {
    const ty_table *table;
    const char *path;
    const ProtobufCFieldDescriptor *key;
    bool *required;  /* by field */
    void **messages; /* in the order of the file */
    size_t *numbers; /* of each one's row, as a designer counts */
    size_t count;
    const char *skipped[TY_TABLE_NOTED_COLUMNS]; /* the first columns that are no field */
    size_t skipped_count;
    struct ty_indexed_row *index;
    ty_arena arena;
} ty_rows;

/* Checks the declaration, and starts with no rows. Release them whatever it returns. */
ty_status ty_rows_init(ty_rows *rows, const ty_table *table, ty_error *error);
void ty_rows_release(ty_rows *rows);

/* The field that a column's name stands for, whatever its letter case, spaces, "-" and "_". NULL if none. */
const ProtobufCFieldDescriptor *ty_table_column(const ProtobufCMessageDescriptor *type, const char *name);

/* Notes the name of a column that is no field. */
void ty_rows_skip(ty_rows *rows, const char *column);

/* Adds a map, whose names are those of the fields and whose values have no source. Nothing of it is kept. */
ty_status ty_rows_add(ty_rows *rows, const ty_value *row, size_t number, ty_error *error);

/* Fills `error` with "PATH: row NUMBER, column COLUMN: " and the problem. `column` may be NULL. */
ty_status ty_rows_refuse(const ty_rows *rows, size_t number, const char *column, ty_error *error, const char *format,
                         ...) TY_PRINTF(5, 6);

/* NULL if there is none. */
const void *ty_rows_find(const ty_rows *rows, ty_table_key key);

/* Whether the field's type can be a key's, and the key in one of its values. */
bool ty_table_key_fits(const ProtobufCFieldDescriptor *field);
ty_table_key ty_table_key_read(const ProtobufCFieldDescriptor *field, const void *slot);

/* The key as an error shows it. */
const char *ty_table_key_show(const ProtobufCFieldDescriptor *field, ty_table_key key, ty_arena *arena);

/* The readers, which add the rows that `text` holds. */
ty_status ty_table_read_csv(ty_rows *rows, const char *text, ty_error *error);
ty_status ty_table_read_lua(ty_rows *rows, const char *text, ty_error *error);

#endif
