/* The PostgreSQL of a run that has one. `tyr up` does not run it, so the run itself starts it again. */
#ifndef TY_CHAOS_POSTGRES_H
#define TY_CHAOS_POSTGRES_H

#include "tools/listing.h"

#include <stdbool.h>

/* Returns its URL. It logs to standard error. */
const char *ty_chaos_postgres_start(void);

/* Removes its data too, if `passed`. Does nothing if it never started. */
void ty_chaos_postgres_stop(bool passed);

/* Starts it again if it was told to end, and fails the run if it has ended otherwise. */
void ty_chaos_postgres_watch(void);

/* One that has ended, until its successor answers. */
ty_listed_process ty_chaos_postgres_process(void);

/* To all its processes. SIGTERM stands for a fast shutdown, since the real one would wait for Tyr to disconnect. */
void ty_chaos_postgres_signal(int signal_number);

#endif
