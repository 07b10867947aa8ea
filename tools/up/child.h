/* One program that `tyr up` keeps running: what to start, on which ports, and how to tell that it is ready. */
#ifndef TY_TOOLS_UP_CHILD_H
#define TY_TOOLS_UP_CHILD_H

#include "tools/listing.h"
#include "tools/up/probe.h"

/* Stages start in this order, each when the one before is ready, and stop in the reverse. */
typedef enum ty_stage {
    TY_STAGE_REDIS,
    TY_STAGE_BACKENDS,
    TY_STAGE_GATEWAYS,
    TY_STAGE_BOTS, /* not part of the cluster: not listed, and their fate decides nothing */
} ty_stage;

/* NULL-terminated, as exec wants it. Zeroed, it is empty. */
typedef struct ty_words {
    char **words;
    size_t count;
} ty_words;

typedef struct ty_child {
    ty_listed_process listed; /* `pid` is that of the last run that became ready */
    ty_stage stage;
    ty_words arguments, environment;
    const char *output_path; /* its standard output is appended here; NULL: it has ours */
    ty_probe probe;          /* without a port, it is ready once started */
    uint64_t start_limit_ms; /* for its first start; 0: none */
    uint64_t stop_limit_ms;  /* then it is killed */
    int reservations[TY_LISTED_PORTS];

    pid_t pid; /* 0 while it does not run */
    bool ready;
    uint64_t started_ms;
    uint64_t due_ms; /* of its next start or probe */
    uint64_t restart_delay_ms;
    off_t output_start; /* where this run's output begins */
} ty_child;

/* The word is borrowed. */
void ty_words_add(ty_words *words, const char *word);

/* Keeps port `number`, or a free one for 0, for this child until it is released, and lists it. No other program is
 * given the port meanwhile, yet the child can listen on it, and a connection is refused while the child is down. */
ty_status ty_child_reserve(ty_child *child, const char *port_name, uint16_t number, ty_error *error);

/* Starts it. It is killed if this process dies, and gets no signals from the terminal. */
ty_status ty_child_start(ty_child *child, ty_error *error);

/* Copies what its last run wrote to `output_path` to standard error. */
void ty_child_show_output(const ty_child *child);

void ty_child_release(ty_child *child);

#endif
