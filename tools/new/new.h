/* The two halves of `tyr new`. Each says on standard output what it made. TY_INVALID_ARGUMENT made nothing. */
#ifndef TY_TOOLS_NEW_NEW_H
#define TY_TOOLS_NEW_NEW_H

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

ty_status ty_new_game(const char *folder, ty_arena *arena, ty_error *error);

typedef struct ty_new_module_desc {
    const char *name, *service;
    bool copies; /* starts from the stock module of that name */
} ty_new_module_desc;

/* In the game of the current folder. */
ty_status ty_new_module(const ty_new_module_desc *desc, ty_arena *arena, ty_error *error);

#endif
