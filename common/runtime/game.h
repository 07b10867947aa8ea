/* The game as one process runs it: all that is read from files, and that a reload replaces. It is loaded whole, on any
 * thread, and then never changes. */
#ifndef TY_RUNTIME_GAME_H
#define TY_RUNTIME_GAME_H

#include "runtime/registry.h"

struct ty_backend_desc;

/* The settings that every backend has, from the service's own section. */
typedef struct ty_backend_settings {
    char **modules;
    size_t module_count;
    Settings__Spawn **spawns;
    size_t spawn_count;
    unsigned link_port, admin_port, threads, workers, http_port;
    char *service;    /* the name of one of `services`, or NULL */
    char section[24]; /* its place in the YAML */
} ty_backend_settings;

#define TY_BACKEND_SETTINGS(section)                                                                            \
    ((ty_backend_settings){(section)->modules, (section)->n_modules, (section)->spawn, (section)->n_spawn,      \
                           (section)->link_port, (section)->admin_port, (section)->threads, (section)->workers, \
                           (section)->http_port})

typedef struct ty_game {
    ty_settings *file; /* borrowed. Modules' settings live in it */
    ty_backend_settings settings;
    ty_registry registry;
    struct ty_tables *tables;
} ty_game;

/* Each fills `game`, which is then released whether or not it succeeded. The first stops before the tables. `running`
 * may be NULL. */
ty_status ty_game_load_modules(ty_game *game, const struct ty_backend_desc *desc, ty_settings *file,
                               const ty_game *running, ty_error *error);
ty_status ty_game_load(ty_game *game, const struct ty_backend_desc *desc, ty_settings *file, const ty_game *running,
                       ty_error *error);

/* Frees what it does not share with `kept`. */
void ty_game_release(ty_game *game, const ty_game *kept);

/* Puts what others must know of it into the process's listing. */
void ty_game_announce(const ty_game *game, Link__Member *self);

#endif
