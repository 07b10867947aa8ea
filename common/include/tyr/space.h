/* For modules of the world service: where the entities of a zone are, and what its players see of them.
 * docs/world.md is the guide. In a zone with a map, a role has a position from its `enter` hook on; any other entity
 * under the zone, from ty_place on. It keeps one until it ends. A refusal undoes none of this but ty_show. */
#ifndef TYR_SPACE_H
#define TYR_SPACE_H

#include <tyr/entity.h>

/* In tiles. The tile in column c of row r covers x from c up to c + 1, and y from r up to r + 1. */
typedef struct ty_point {
    float x, y;
} ty_point;

/* Whether the points are at most `distance` apart, in a straight line and whatever lies between. */
static inline bool ty_is_within(ty_point a, ty_point b, float distance)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) <= distance * distance;
}

/* Only Tyr makes one. */
typedef struct ty_map {
    const char *zone_name;
    ty_point entry;
    float sight;
    uint32_t width, height;
    const char *const *rows; /* each a string: '.' is open ground, '#' a wall */
    uint64_t reserved[4];
} ty_map;

/* That of the zone that ty_self is or is in, valid until the running callback returns. NULL if it has none. */
TY_API const ty_map *ty_zone_map(const ty_ctx *ctx);

/* Whether the straight line between two points lies on the map and crosses no wall. */
TY_API bool ty_line_is_open(const ty_map *map, ty_point from, ty_point to);

/* Draws an open point within `radius` of `centre`. False if some dozens of draws found none. Not for secrets. */
TY_API bool ty_random_point(const ty_map *map, ty_point centre, float radius, ty_point *point);

/* Puts an entity there at once, and ends its walk. INVALID_ARGUMENT unless that is open ground, NOT_FOUND for a stale
 * entity, FAILED_PRECONDITION outside a zone with a map, or for a role that no player has entered with. */
TY_API ty_status ty_place(ty_ctx *ctx, ty_entity entity, ty_point at);

/* Has it walk round the walls to `to`, or as near as it can get, at `speed` tiles a second, in place of any earlier
 * walk. INVALID_ARGUMENT unless the numbers are finite and the speed above 0, FAILED_PRECONDITION if it has no
 * position. */
TY_API ty_status ty_walk(ty_ctx *ctx, ty_entity entity, ty_point to, float speed);

/* Ends its walk, if it has one. */
TY_API void ty_stop(ty_ctx *ctx, ty_entity entity);

typedef struct ty_position {
    ty_point at;
    uint64_t role; /* 0 unless it is one */
    bool walking;
    uint64_t reserved[2];
} ty_position;

/* False if the entity has no position. */
TY_API bool ty_locate(const ty_ctx *ctx, ty_entity entity, ty_position *position);

typedef struct ty_area {
    ty_point centre;
    float radius;
    bool only_roles;
    uint64_t reserved[2];
} ty_area;

/* Writes the nearest entities in that area of ty_self's zone to `found`, nearest first, and returns how many. Walls
 * hide nothing. The cost follows the number of entities in the area. */
TY_API size_t ty_near(const ty_ctx *ctx, const ty_area *area, ty_entity *found, size_t capacity);

/* The entity that the client of the role ty_self knows by that number, or 0 if it has none such in sight. */
TY_API ty_entity ty_in_sight(const ty_ctx *ctx, uint32_t serial);

/* Shows a copy of `message` on an entity, in place of any earlier one of that type. Whoever has the entity in sight
 * gets it in `view.Update`, on entering and after each change. It needs no opcode, and does not wait for a commit.
 * RESOURCE_EXHAUSTED past 1 KiB, FAILED_PRECONDITION if the entity has no position. */
TY_API ty_status ty_show(ty_ctx *ctx, ty_entity entity, const ProtobufCMessage *message);

#endif
