/* What the types of Tyr's own settings cannot say: ranges, addresses, URLs and names. */
#ifndef TY_VALIDATOR_H
#define TY_VALIDATOR_H

#include "settings/settings.h"

enum {
    TY_SETTINGS_MAX_MODULES = 256, /* in one service's list */
};

/* Refuses the first bad value, through ty_settings_refuse. */
ty_status ty_settings_check(const ty_settings *settings, ty_error *error);

#endif
