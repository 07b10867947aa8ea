/* Players who time the recovery: one on each gateway, each making one durable purchase after another. */
#ifndef TY_CHAOS_PROBES_H
#define TY_CHAOS_PROBES_H

#include "tests/chaos/cluster.h"

#include <tyr/client.h>

typedef enum ty_probe_step {
    TY_PROBE_LOG_IN,
    TY_PROBE_CREATE,
    TY_PROBE_ENTER,
    TY_PROBE_LOCATE,
    TY_PROBE_BUY,
} ty_probe_step;

typedef struct ty_probe {
    ty_client *client;
    ty_probe_step step;
    uint64_t role;
    uint64_t due_ms;     /* of the next request; UINT64_MAX while one is unanswered */
    uint64_t bought_ms;  /* when the latest confirmed purchase was sent */
    uint64_t waiting_ms; /* since when none has been confirmed */
} ty_probe;

/* Zeroed, nobody plays yet. */
typedef struct ty_probes {
    ty_probe each[TY_CHAOS_EACH];
    char world[32];           /* the process that has the players */
    uint64_t longest_wait_ms; /* for a confirmed purchase, since ty_probes_start_timing */
} ty_probes;

void ty_probes_release(ty_probes *probes);

/* Returns when one plays on each gateway, and `world` is up to date. */
void ty_probes_take_places(ty_probes *probes);

/* Replaces them with new guests, who have yet to log in. */
void ty_probes_replace(ty_probes *probes);
void ty_probes_start_timing(ty_probes *probes);

/* Plays for a few milliseconds, and watches the cluster. Fails if TY_CHAOS_PATIENCE_MS have passed since `start_ms`. */
void ty_probes_play(ty_probes *probes, uint64_t start_ms);

/* Whether each has had a purchase confirmed that it sent after `time_ms`. */
bool ty_probes_have_bought(const ty_probes *probes, uint64_t time_ms);

#endif
