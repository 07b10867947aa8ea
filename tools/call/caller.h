/* One request at a time, in JSON, through the client library. */
#ifndef TY_TOOLS_CALL_CALLER_H
#define TY_TOOLS_CALL_CALLER_H

#include "base/error.h"

#include <jansson.h>
#include <tyr/client.h>

typedef struct ty_caller {
    ty_client *client;
    uint32_t timeout_ms;
    uint32_t position; /* in the login queue, as last shown */
    bool prints_pushes;
    bool has_heard; /* a gateway has answered, so an interruption is worth waiting out */
    bool stuck;     /* the client has ended, or a request is still unanswered */
} ty_caller;

/* Sends a request and prints its reply, a refusal too, as one line on standard output. */
ty_status ty_caller_show(ty_caller *caller, const char *name, const char *body, ty_error *error);

/* Sends a request that is safe to repeat, until it is answered for good, and prints no reply. It takes `body`. The
 * caller releases `*reply`, unless `reply` is NULL. */
ty_status ty_caller_ask_take(ty_caller *caller, const char *name, json_t *body, json_t **reply, ty_error *error);

/* Lets pushes come for a while. */
ty_status ty_caller_listen(ty_caller *caller, uint32_t duration_ms, ty_error *error);

#endif
