#include "tools/bot/player.h"

#include "base/memory.h"
#include "combat.pb-c.h"
#include "move.pb-c.h"
#include "view.pb-c.h"
#include "zone.pb-c.h"

#include <math.h>

/* From the demo's tables. */
enum {
    STRIKE = 1,
    FIREBOLT = 2,
    MEND = 3,
    STRIKE_TILES = 2,
    FIREBOLT_TILES = 9,
    ZONES = 5,
    CRYPT = 5,
};

enum {
    PARTIES = 3,
    STROLL_TILES = 7,
    SEARCH_TILES = 20,
    HUNT_TURNS = 24,
    ONE_HUNT_IN = 12,
    ONE_STROLL_IN = 3,
    ONE_SPELL_IN = 3,
};

static ty_neighbour *find(ty_player *self, uint32_t entity)
{
    for (size_t i = 0; i < self->seen_count; i++)
        if (self->seen[i].entity == entity)
            return &self->seen[i];
    return NULL;
}

/* Comings and goings are counted messages, so one that does not fit shows a gap or a repeat in the stream. */
void ty_player_see(ty_player *self, const ty_client_event *update)
{
    const View__Update *view = ty_bot_expect(self->bot, update, &view__update__descriptor);
    if (!view)
        return;
    if (view->reset) {
        self->seen_count = 0;
        self->sees_more = self->knows_map = false;
    }
    for (size_t i = 0; i < view->n_left; i++) {
        ty_neighbour *gone = find(self, view->left[i]);
        if (gone)
            *gone = self->seen[--self->seen_count];
        else if (!self->sees_more)
            ty_bot_wrong(self->bot, "entity %u left a view that it was not in", view->left[i]);
    }
    for (size_t i = 0; i < view->n_entered; i++) {
        const View__Entered *come = view->entered[i];
        if (find(self, come->entity))
            ty_bot_wrong(self->bot, "entity %u entered a view that it was in", come->entity);
        else if (self->seen_count < TY_PLAYER_NEIGHBOURS)
            self->seen[self->seen_count++] = (ty_neighbour){come->entity, come->role, come->x, come->y};
        else
            self->sees_more = true;
    }
    for (size_t i = 0; i < view->n_moved; i++) {
        ty_neighbour *walker = find(self, view->moved[i]->entity);
        if (walker) {
            walker->x = view->moved[i]->x;
            walker->y = view->moved[i]->y;
        }
    }
}

static void look(ty_player *self)
{
    self->knows_map = true;
    ty_bot_send(self->bot, &((Move__Look)MOVE__LOOK__INIT).base, 0);
}

void ty_player_read_map(ty_player *self, const ty_client_event *reply)
{
    const Move__Map *map = ty_bot_expect(self->bot, reply, &move__map__descriptor);
    self->knows_map = map != NULL;
    if (!map)
        return;
    if (self->zone && map->zone != self->zone)
        ty_bot_wrong(self->bot, "it is in zone %u, but was last told of zone %u", map->zone, self->zone);
    self->zone = map->zone;
    self->entry_x = map->entry_x;
    self->entry_y = map->entry_y;
}

static void walk_near(ty_player *self, float x, float y, uint32_t tiles)
{
    Move__To to = MOVE__TO__INIT;
    to.x = x + (float)ty_bot_random(self->bot, 2 * tiles + 1) - (float)tiles;
    to.y = y + (float)ty_bot_random(self->bot, 2 * tiles + 1) - (float)tiles;
    ty_bot_send(self->bot, &to.base, 0);
}

static void use(ty_player *self, uint32_t skill, uint32_t target)
{
    Combat__Use request = COMBAT__USE__INIT;
    request.skill = skill;
    request.target = target;
    ty_bot_send(self->bot, &request.base, 0);
}

static const ty_neighbour *nearest_npc(const ty_player *self, float *tiles)
{
    const ty_neighbour *end = self->seen + self->seen_count, *own = self->seen, *nearest = NULL;
    while (own < end && own->role != ty_bot_role(self->bot))
        own++;
    for (const ty_neighbour *each = self->seen; own < end && each < end; each++) {
        float distance = hypotf(each->x - own->x, each->y - own->y);
        if (!each->role && (!nearest || distance < *tiles)) {
            nearest = each;
            *tiles = distance;
        }
    }
    return nearest;
}

static void hunt(ty_player *self)
{
    float tiles = 0;
    const ty_neighbour *quarry = nearest_npc(self, &tiles);
    if (!--self->hunting_turns) {
        use(self, MEND, 0);
        walk_near(self, self->entry_x, self->entry_y, STROLL_TILES);
    } else if (!quarry) {
        walk_near(self, self->entry_x, self->entry_y, SEARCH_TILES);
    } else if (tiles < STRIKE_TILES) {
        use(self, STRIKE, quarry->entity);
    } else if (tiles < FIREBOLT_TILES && ty_bot_random(self->bot, ONE_SPELL_IN) == 0) {
        use(self, FIREBOLT, quarry->entity);
    } else {
        walk_near(self, quarry->x, quarry->y, 0);
    }
}

void ty_player_roam(ty_player *self)
{
    if (!self->hunting_turns && ty_bot_random(self->bot, ONE_HUNT_IN) == 0)
        self->hunting_turns = HUNT_TURNS;
    if (!self->knows_map)
        look(self);
    else if (self->hunting_turns)
        hunt(self);
    else if (ty_bot_random(self->bot, ONE_STROLL_IN) == 0)
        walk_near(self, self->entry_x, self->entry_y, STROLL_TILES);
}

void ty_player_travel(ty_player *self)
{
    Zone__Travel travel = ZONE__TRAVEL__INIT;
    bool goes_home = self->zone != TY_PLAYER_HOME && ty_bot_random(self->bot, 4) != 0;
    travel.zone = goes_home ? TY_PLAYER_HOME : TY_PLAYER_HOME + 1 + ty_bot_random(self->bot, ZONES - 1);
    travel.instance = travel.zone == CRYPT ? 1 + ty_bot_random(self->bot, PARTIES) : 0;
    ty_bot_send(self->bot, &travel.base, travel.zone);
    look(self); /* without waiting, so that a request has to follow the role */
}
