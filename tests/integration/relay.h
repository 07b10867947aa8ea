/* A TCP relay between servers and Redis, on a thread of the test. It stops a commit at a chosen point, or cuts a server
 * off, so that the servers need no hooks for that. */
#ifndef TY_TESTS_RELAY_H
#define TY_TESTS_RELAY_H

#include <stdbool.h>

typedef struct ty_relay ty_relay;

typedef enum ty_relay_point {
    TY_RELAY_BEFORE, /* Redis gets none of the command */
    TY_RELAY_INSIDE, /* it gets the first part */
    TY_RELAY_AFTER,  /* it runs the command, and the server gets no answer */
} ty_relay_point;

/* To a port of 127.0.0.1. It lasts as long as the test's process, so that servers can save through it as they stop. */
ty_relay *ty_relay_create(unsigned target_port);

/* The setting that makes a server use it, for "REDIS" or "STORE". */
const char *ty_relay_setting(const ty_relay *self, const char *key);

/* Stops the next connection that sends `marker`, a constant, at that point of its command. */
void ty_relay_set_trap(ty_relay *self, const char *marker, ty_relay_point point);
bool ty_relay_has_caught(ty_relay *self);

/* Ends the wait of that connection: what was withheld goes on, or it is closed. */
void ty_relay_release(ty_relay *self);
void ty_relay_cut(ty_relay *self);

/* While it is dark it accepts connections and passes nothing on. Afterwards, those connections are closed. */
void ty_relay_set_dark(ty_relay *self, bool dark);

#endif
