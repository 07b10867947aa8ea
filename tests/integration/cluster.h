/* A real cluster on free ports, run by this build's `tyr up`. Its processes are named as in cluster.json: "redis",
 * "gateway-1", "login-1", "world-2".
 *
 *     ty_cluster *cluster = TY_CLUSTER(.worlds = 2, .settings = TY_LIST("TYR_CLUSTER__LEASE_MS=1000"));
 *
 * The test modules are on its module path, and passwords are hashed cheaply. The log has no queue and leaves nothing
 * out, so a line is in it before any reply that follows. Leases and timeouts last longer than a test waits, so that a
 * busy machine sets off none of them; `settings` can shorten them, and `yaml` cannot. */
#ifndef TY_TESTS_CLUSTER_H
#define TY_TESTS_CLUSTER_H

#include "tests/integration/process.h"

#include <signal.h>

enum {
    TY_NONE = -1, /* as a count of processes, where 0 means the default */
};

typedef struct ty_cluster_desc {
    int gateways, logins, worlds; /* 1 of each */
    const char *yaml;             /* the text of the settings; the demo's */
    const char *const *settings;  /* as "TYR_LIMITS__LOGIN_MS=300" */
    const char *const *options;   /* more for `tyr up`, as "--unlimited" */
    bool by_hand;                 /* starts nothing: each process comes from ty_cluster_add */
    bool crashes;                 /* a server may end by a fault or with a failure. SIGKILL is always allowed */
} ty_cluster_desc;

typedef struct ty_cluster ty_cluster;

/* Returns once all is ready. The lists in `desc` are copied, but not their strings. */
#define TY_CLUSTER(...) ty_cluster_create(&(ty_cluster_desc){__VA_ARGS__})
ty_cluster *ty_cluster_create(const ty_cluster_desc *desc);

/* Stops everything, which must go cleanly. */
void ty_cluster_stop(ty_cluster *cluster);

/* Starts a stopped cluster on the same data and other ports, as before if `desc` is NULL. */
void ty_cluster_start(ty_cluster *cluster, const ty_cluster_desc *desc);

const char *ty_cluster_dir(const ty_cluster *cluster);
pid_t ty_cluster_pid(ty_cluster *cluster, const char *name);
uint16_t ty_cluster_port(ty_cluster *cluster, const char *name, const char *port_name);

/* The address of a gateway or, for NULL, of all with commas between: over the transport of this run, or a given one. */
const char *ty_cluster_address(ty_cluster *cluster, const char *gateway);
const char *ty_cluster_address_over(ty_cluster *cluster, const char *gateway, const char *transport);

/* The certificate that all clusters of a test start with. */
const char *ty_cluster_ca_file(void);

/* Returns the pid that got the signal. After SIGSTOP or SIGKILL, no thread of the process runs any more. */
pid_t ty_cluster_signal(ty_cluster *cluster, const char *name, int signal_number);

/* Waits until `tyr up` lists a ready process in place of `old`. */
void ty_cluster_await_successor(ty_cluster *cluster, const char *name, pid_t old);

/* The two above in one. */
void ty_cluster_replace(ty_cluster *cluster, const char *name, int signal_number);

/* Starts a process beside `tyr up`, which nothing restarts. Its name says what it is, as "world-9", or "redis" in a
 * cluster that is run by hand. `settings` may be NULL. A name that is used again keeps its ports. */
ty_process *ty_cluster_add(ty_cluster *cluster, const char *name, const char *const *settings);

/* Whether /readyz answers 200. */
bool ty_cluster_is_ready(ty_cluster *cluster, const char *name);

/* The value of a series, as `tyr_gateway_messages_total{direction="in"}`, which must exist. */
int64_t ty_cluster_metric(ty_cluster *cluster, const char *name, const char *series);

/* The value of tyr_refusals_total for one limit. */
int64_t ty_cluster_refusals(ty_cluster *cluster, const char *name, const char *limit);

/* All that the services and `tyr up` have logged, and how often `text` is in it. */
const char *ty_cluster_log(const ty_cluster *cluster);
size_t ty_cluster_logged(const ty_cluster *cluster, const char *text);

/* Runs a command, written as for hiredis, which must not fail. The reply comes as text, an array with a line for each
 * element, and nil as "". */
const char *ty_cluster_redis(ty_cluster *cluster, const char *format, ...);

#endif
