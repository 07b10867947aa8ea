/* References from a column of one design table to the keys of another. */
#ifndef TY_TABLE_REFERENCES_H
#define TY_TABLE_REFERENCES_H

#include "table/rows.h"

/* Refuses the first value at the path `column` in `from` that is no key of `to`, and a path that cannot hold one. */
ty_status ty_table_check_references(const ty_rows *from, const char *column, const ty_rows *to, ty_error *error);

#endif
