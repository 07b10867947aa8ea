/* A design table's file: finding it, and turning its bytes into text. */
#ifndef TY_TABLE_FILE_H
#define TY_TABLE_FILE_H

#include "base/error.h"

#include <stdbool.h>

enum {
    TY_TABLE_MAX_FILE_MIB = 64,
};

/* The path of the one file in `folder` that holds the table `name`. Free it. NULL on failure, which is NOT_FOUND
 * if the folder has none. */
char *ty_table_file_find(const char *folder, const char *name, ty_error *error);

bool ty_table_file_is_lua(const char *path);

/* Its text as UTF-8, with no byte-order mark, and '\n' for every kind of line end. Free it. NULL on failure. */
char *ty_table_file_read(const char *path, const char *encoding, ty_error *error);

#endif
