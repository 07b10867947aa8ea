/* The services of a game that load modules, for the commands that must ask each of them something. */
#ifndef TY_TOOLS_BACKENDS_H
#define TY_TOOLS_BACKENDS_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

typedef struct ty_backend_program {
    const char *name;
    char *path;
    bool is_own; /* one of `services`, which tyr-login runs */
    struct ty_backend_program *next;
} ty_backend_program;

/* The world, the login, and then the game's own, in `arena`. NULL, with TY_INVALID_ARGUMENT, if the settings are at
 * fault. */
const ty_backend_program *ty_backends_list(const char *config, ty_arena *arena, ty_error *error);

/* Sets this process's environment so that the program, once started, is that service. */
void ty_backends_choose(const ty_backend_program *program);

#endif
