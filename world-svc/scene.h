/* A scene is a zone as a place, and a body is an entity in it. Both are components of Tyr's own module.
 *
 *   space.c     the module: scenes and bodies come and go, and a role's position is saved
 *   movement.c  walks
 *   sight.c     who sees whom
 *   updates.c   the bytes of a view.Update
 *
 * Nothing is queued for a viewer. Each change is stamped with the scene's clock, and a viewer is told all that is later
 * than its last update, so one that is away or behind costs nothing, and catches up in one message. */
#ifndef TY_WORLD_SCENE_H
#define TY_WORLD_SCENE_H

#include "space/grid.h"
#include "space/paths.h"
#include "world-svc/world.h"

typedef struct scene scene;

typedef struct body {
    scene *scene; /* gone once `zone` is stale */
    ty_entity zone;
    ty_node *node;
    uint32_t spot;          /* its index in the scene's `spots` */
    uint32_t walk;          /* its index in the scene's `walks` plus 1, or 0 */
    bool is_saved;          /* a role's saved state has this position */
    bool asked_for_save;    /* since it had */
    struct viewer *viewer;  /* a role's */
    struct shown *shown;    /* a list */
    struct json_spot *json; /* made for the first JSON client that sees it */
} body;

/* All that a viewer reads of a body in an ordinary tick. */
typedef struct spot {
    uint32_t serial; /* 0 while it is free */
    uint32_t moved;  /* the stamp of its last change of position */
    uint32_t marked; /* the stamp of its last change that must arrive */
    ty_point at;
    uint8_t size_bytes, bytes[19]; /* a binary view.Update with just this position in `moved` */
} spot;

/* What else a scene keeps under the index of a spot. */
typedef struct tenancy {
    body *body;
    uint32_t stood;     /* the stamp at which its last walk ended */
    uint32_t next_free; /* an index plus 1 */
    bool is_known;      /* to the viewer that is looking round */
} tenancy;

typedef struct shown {
    struct shown *next;
    const ProtobufCMessageDescriptor *type;
    char *json; /* its view.Shown, made for the first JSON client that sees it */
    uint32_t stamp, size_bytes;
    uint8_t bytes[];
} shown;

struct scene {
    ty_actor *actor;
    const ty_map *map; /* NULL: it has no bodies */
    uint32_t players;
    uint32_t clock;    /* the stamp of a change that happens now */
    uint32_t changed;  /* the stamp of the last */
    uint32_t departed; /* the stamp at which a body last went */
    bool at_rest;      /* no viewer that can be reached has anything to learn */
    spot *spots;
    tenancy *tenancies;
    uint32_t spot_count, spot_capacity, first_free;
    ty_grid grid;
    ty_hits hits;

    struct walk *walks;
    uint32_t walk_count, walk_capacity, next_planned;
    ty_pathfinder pathfinder;

    struct viewer **viewers;
    uint32_t viewer_count, viewer_capacity, round;
};

/* A view.Update that is being written. Zeroed, it is empty. */
typedef struct update {
    ty_buf entered, moved, left, shown, whole;
    bool json, reset, counted;
} update;

/* space.c */

/* The scene of the zone that an entity is or is in, or NULL. */
scene *scene_of(const ty_node *node);

/* NULL for an entity that is stale or has no position. */
body *body_of(const ty_actor *actor, ty_entity entity);
void body_move(body *moved, ty_point to);

/* Stamps a change that viewers must not miss. */
void body_mark(body *changed);

/* Its position is one that it stays at. */
void body_stand(body *standing);

static inline spot *spot_of(const body *its)
{
    return &its->scene->spots[its->spot];
}

/* movement.c */
void movement_tick(scene *in, uint32_t elapsed_ms);
void movement_release(scene *closed);

/* Drops its walk, if it has one, and tells nobody. */
void movement_cancel(body *walker);

/* sight.c */
void sight_add_viewer(body *its, role *player);

/* Frees what sight keeps for a body. `in` is its scene, or NULL if that is gone. */
void sight_release(body *gone, scene *in);

/* Its client knows nothing, and is sent all that it sees at once. */
void sight_reset(body *its);
void sight_tick(scene *in);

/* updates.c */
void update_encode_spot(spot *moved);
void update_add_entered(update *to, body *entered);
void update_add_json_moved(update *to, body *moved);
void update_add_left(update *to, uint32_t serial);

/* Adds what it shows, of a later stamp than `since`. */
void update_add_shown(update *to, body *showing, uint32_t since);

/* Sends it unless it is empty, and empties it. */
void update_send(update *written, role *to);
void update_release(update *written);

#endif
