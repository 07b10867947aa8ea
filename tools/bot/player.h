/* A player of the whole demo game. play.c chooses its moves, roaming.c has those on the map, and dealings.c those with
 * items and other players. */
#ifndef TY_TOOLS_BOT_PLAYER_H
#define TY_TOOLS_BOT_PLAYER_H

#include "tools/bot/demo.h"

enum {
    TY_PLAYER_HOME = 1, /* the zone */
    TY_PLAYER_NEIGHBOURS = 64,
    TY_PLAYER_WEAPONS = 4,
};

typedef struct ty_neighbour {
    uint32_t entity;
    uint64_t role;
    float x, y;
} ty_neighbour;

typedef struct ty_weapon {
    uint64_t id;
    uint32_t item;
} ty_weapon;

/* What a request in flight would move. */
typedef struct ty_deal {
    bool is_open;
    uint64_t partner; /* a role or a guild */
    uint32_t item;
    uint64_t count, unique;
    uint64_t offer, price; /* in gold */
} ty_deal;

typedef struct ty_player {
    ty_bot *bot;
    uint32_t turns;

    ty_neighbour seen[TY_PLAYER_NEIGHBOURS];
    size_t seen_count;
    bool sees_more; /* than `seen` holds */
    bool knows_map;
    uint32_t zone, hunting_turns;
    float entry_x, entry_y;

    bool has_bag;
    ty_bot_bag bag, start;
    ty_weapon weapons[TY_PLAYER_WEAPONS];
    size_t weapon_count;
    uint64_t guild;
    uint32_t guild_changes; /* in flight */
    ty_deal deals[TY_BOT_MAX_IN_FLIGHT], offered;
} ty_player;

/* Each is one turn, and makes up to two requests. */
typedef void ty_move(ty_player *self);

ty_move ty_player_roam, ty_player_travel;
void ty_player_see(ty_player *self, const ty_client_event *update);
void ty_player_read_map(ty_player *self, const ty_client_event *reply);

ty_move ty_player_shop, ty_player_check_bag, ty_player_equip, ty_player_claim, ty_player_give, ty_player_offer,
    ty_player_accept, ty_player_mail, ty_player_collect, ty_player_change_guild, ty_player_bank, ty_player_whisper;

/* Lets the other bots deal with this role, also after it has left. */
void ty_player_introduce(const ty_player *self);

/* Both ignore what is not theirs. */
void ty_player_settle(ty_player *self, const ty_bot_request *request, const ty_client_event *reply);
void ty_player_hear(ty_player *self, const ty_client_event *push);

#endif
