/* The component of all that can fight: health, mana and cooldowns, recovery, death and revival. */
#ifndef COMBAT_FIGHTER_H
#define COMBAT_FIGHTER_H

#include "combat/combat.h"

enum {
    COOLDOWNS = 8,
};

typedef struct cooldown {
    uint32_t skill;
    uint64_t until_ms;
} cooldown;

typedef struct fighter {
    uint32_t health, most_health, mana, most_mana;
    bool has_shown_gear;
    ty_timer recovery; /* runs only while there is something to do */
    cooldown cooldowns[COOLDOWNS];
} fighter;

extern const ty_component fighter_type;

ty_status fighter_enlist(ty_ctx *ctx, ty_entity entity, uint32_t health);

/* The rest are about ty_self. These are a role's `enter` and `save` hooks. */
ty_status fighter_enter(ty_ctx *ctx);
ty_status fighter_save(ty_ctx *ctx);

/* Takes the skill's cost and starts its cooldown, or refuses. */
ty_status fighter_pay(ty_ctx *ctx, fighter *self, const Combat__Skill *skill);

/* After any change: shows it, has it saved, and sees to recovery or revival. */
ty_status fighter_settle(ty_ctx *ctx, fighter *self);

/* What it wields, if it still holds that. */
Combat__Gear fighter_gear(ty_ctx *ctx);

#endif
