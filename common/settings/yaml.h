/* YAML as a tree of values for the binder. Scalars stay text: their fields give them a type. */
#ifndef TY_SETTINGS_YAML_H
#define TY_SETTINGS_YAML_H

#include "wire/value.h"

/* Both read one document into `into`, whose `source` is set; an empty one leaves it null. They refuse aliases, tags of
 * a program's own, deep nesting and a file of more than 1 MiB. A repeated key is left for the binder to refuse. */

/* From the file that `source` names. Each value gets its line. */
ty_status ty_yaml_read_file(ty_value *into, ty_arena *arena, ty_error *error);

/* From the text of a variable. Values get no line. */
ty_status ty_yaml_read_text(ty_value *into, const char *text, ty_arena *arena, ty_error *error);

#endif
