/* The cluster under test and its bots: a `tyr up` and two `tyr bot`, which share one folder and one log. */
#ifndef TY_CHAOS_CLUSTER_H
#define TY_CHAOS_CLUSTER_H

#include "tools/listing.h"

#include <stdbool.h>

enum {
    TY_CHAOS_EACH = 2,            /* gateways, logins and worlds */
    TY_CHAOS_PATIENCE_MS = 60000, /* what takes longer has not recovered */
};

/* Stops the bots and the cluster, keeps their folder, and ends the program. */
_Noreturn void ty_chaos_fail(const char *format, ...) TY_PRINTF(1, 2);

/* Runs a program with these descriptors as its standard output and error. It gets SIGTERM if this one dies. */
pid_t ty_chaos_spawn(const char *const *argv, int output, int errors);

/* With all that is in it. */
void ty_chaos_remove(const char *dir);

/* Returns when every process is ready. The bots join by themselves. */
void ty_cluster_start(uint32_t seed, bool with_postgres);

/* Lets the bots audit their bags, checks the accounts, verifies the ledger, stops everything, and removes the folder.
 */
void ty_cluster_finish(void);

/* Fails if a bot has complained, or if a process has ended otherwise than it was told to. */
void ty_cluster_watch(void);
void ty_cluster_verify_ledger(void);

/* Never blocks. Runs `tyr reload` if it does not run, and returns true once it has succeeded. */
bool ty_cluster_try_reload(void);

/* As listed now: a process that has ended, until its successor is ready. */
ty_listed_process ty_cluster_process(const char *kind, size_t index);

/* The certificate that its gateways have. Free it. */
char *ty_cluster_ca_file(void);

/* Notes it in the log. After SIGKILL the process may die of that, and after SIGTERM it may exit with status 0. */
void ty_cluster_signal(const ty_listed_process *process, int signal_number);

#endif
