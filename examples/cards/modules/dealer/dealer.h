/* What the world's module needs to know of the dealer. */
#ifndef DEALER_H
#define DEALER_H

#include <tyr/tyr.h>

#define DEALER_LOBBY ((ty_ref){"lobby", 1})

enum {
    DEALER_GOLD = 1,
    DEALER_STAKE = 100,
};

#endif
