/* A tree of named values, as read from JSON, YAML or a table, before the binder gives it a type. */
#ifndef TY_WIRE_VALUE_H
#define TY_WIRE_VALUE_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

typedef enum ty_value_kind {
    TY_VALUE_NULL,   /* as if not given */
    TY_VALUE_TEXT,   /* typed by a person, in a format with no types: it is whatever its field is. Errors quote it */
    TY_VALUE_STRING, /* known to be a string, so it is no boolean. Errors never quote it: it may be a password */
    TY_VALUE_INTEGER,
    TY_VALUE_REAL,
    TY_VALUE_BOOLEAN,
    TY_VALUE_LIST,
    TY_VALUE_MAP,
} ty_value_kind;

typedef struct ty_value {
    ty_value_kind kind;
    unsigned line;      /* from 1, or 0 if the source has no lines */
    const char *source; /* the file or variable that gave it, or NULL */
    const char *name;   /* its key in a map, else NULL */
    struct ty_value *parent, *next;
    union {
        const char *text; /* of TEXT and STRING. Whoever builds the tree has checked that it is UTF-8 */
        int64_t integer;
        double real;
        bool boolean;
        struct {
            struct ty_value *first, *last; /* of LIST and MAP, in order */
        };
    };
} ty_value;

/* Makes a value the last of `parent`, or a root if that is NULL. `name` is borrowed. */
ty_value *ty_value_add(ty_arena *arena, ty_value *parent, const char *name, ty_value_kind kind);

/* The first item of a map under that field name, in either spelling. NULL if there is none, or `map` is no map. */
ty_value *ty_value_find(const ty_value *map, const char *name);

/* Fills `error` with "SOURCE:LINE: path.to.0.value: " and the problem. Returns TY_INVALID_ARGUMENT. */
ty_status ty_value_refuse(const ty_value *value, ty_error *error, const char *format, ...) TY_PRINTF(3, 4);

/* Refuses it as "expected WHAT, not ...". */
ty_status ty_value_expect(const ty_value *value, const char *what, ty_error *error);

/* Puts "SOURCE:LINE: " before the message in `error`, as far as `value` has them. Returns TY_INVALID_ARGUMENT. */
ty_status ty_value_locate(const ty_value *value, ty_error *error);

#endif
