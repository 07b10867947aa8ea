/* Copies a folder of Tyr's share/tyr into a project. */
#ifndef TY_TOOLS_NEW_TEMPLATE_H
#define TY_TOOLS_NEW_TEMPLATE_H

#include "base/arena.h"
#include "base/error.h"

typedef struct ty_blank {
    const char *mark, *text;
} ty_blank;

/* A file whose name ends in ".in" loses that, and has each mark, in its name and in its text, replaced. Any other is
 * copied as it is. `blanks` ends with a zeroed one. */
ty_status ty_template_copy(const char *from, const char *to, const ty_blank *blanks, ty_arena *arena, ty_error *error);

#endif
