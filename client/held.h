/* Messages that wait while the client asks for the name of a new push: that push, and all that came behind it. The
 * session has seen none of them, so they may be dropped with their connection, like bytes that were never read. */
#ifndef TY_CLIENT_HELD_H
#define TY_CLIENT_HELD_H

#include "base/buf.h"
#include "wire/message.h"

#include <stdbool.h>

/* Zeroed, it is empty. */
typedef struct ty_client_held {
    ty_buf bytes;
    bool waiting;
} ty_client_held;

/* Copies a message, and waits on, unless 1 MiB is held by then. */
void ty_client_held_add(ty_client_held *held, const ty_message *message);

/* Ends the wait. True if there is anything to take. */
bool ty_client_held_let_go(ty_client_held *held);

/* Gives the oldest message once the wait is over. Its body lives until the next add or release. */
bool ty_client_held_take(ty_client_held *held, ty_message *message);

void ty_client_held_release(ty_client_held *held);

#endif
