/* Chooses faults from a seed, deals them to the cluster, and reports how long players waited. */
#ifndef TY_CHAOS_FAULTS_H
#define TY_CHAOS_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

/* Returns with the cluster whole again, and the table of recovery times printed. */
void ty_faults_run(uint32_t seed, uint32_t count, bool with_postgres);

#endif
