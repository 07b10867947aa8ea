/* What the .proto files of a game and of Tyr declare. They are read as text, so a module need not be built, or listed.
 */
#ifndef TY_TOOLS_PROTOS_H
#define TY_TOOLS_PROTOS_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

typedef struct ty_proto_import {
    const char *file;
    struct ty_proto_import *next;
} ty_proto_import;

typedef struct ty_proto {
    const char *path, *file; /* the second without its folder */
    const char *text, *package;
    ty_proto_import *imports;
    uint32_t id, last_opcode; /* the highest values of the enums Module and Op, or 0 */
    struct ty_proto *next;
} ty_proto;

/* Reads those of the modules of the game in `folder`, and then Tyr's, less those whose file name the game has taken. */
ty_status ty_protos_read(const char *folder, ty_arena *arena, ty_proto **first, ty_error *error);

/* The one of that file name, or NULL. */
ty_proto *ty_protos_find(ty_proto *first, const char *file);

#endif
