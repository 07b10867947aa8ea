/* An answer of the admin API, for people. */
#ifndef TY_TOOLS_ADMIN_TABLE_H
#define TY_TOOLS_ADMIN_TABLE_H

#include <jansson.h>

/* Prints an array of objects, with a column for each key. Control characters are escaped. */
void ty_admin_print_table(json_t *rows);

#endif
