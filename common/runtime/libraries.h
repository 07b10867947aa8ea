/* The shared objects of modules. Each runs from a private copy in memory, so its file may be overwritten in any way.
 * None is ever closed: messages, callbacks and log records point into it. */
#ifndef TY_RUNTIME_LIBRARIES_H
#define TY_RUNTIME_LIBRARIES_H

#include "settings/settings.h"

#include <tyr/module.h>

typedef struct ty_library {
    const ty_module *module;
    int fd; /* of the copy, which backtraces and debuggers read */
    uint8_t digest[32];
} ty_library;

/* Zeroed, there are none. */
typedef struct ty_libraries {
    ty_library *at;
    size_t count;
} ty_libraries;

/* Opens NAME.so, or shares it with `running` if that has the same bytes. `running` may be NULL. NULL on failure. */
const ty_module *ty_libraries_open(ty_libraries *libraries, const ty_libraries *running,
                                   const Settings__Process *process, const char *name, ty_error *error);

/* Frees what `libraries` does not share with `kept`, apart from the mappings. */
void ty_libraries_release(ty_libraries *libraries, const ty_libraries *kept);

#endif
