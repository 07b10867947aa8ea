/* The life of a server process: arguments, settings, threads, its listing in Redis, the admin port and the drain.
 * What is made at start-up lasts until the process ends. */
#ifndef TY_RUNTIME_SERVICE_H
#define TY_RUNTIME_SERVICE_H

#include "admin/api.h"
#include "cluster/members.h"
#include "net/link.h"
#include "settings/settings.h"

typedef struct ty_service ty_service;

typedef struct ty_service_desc {
    const char *name;

    /* All that `--check` covers. Sets `admin_port` and, in `self`, the threads and opcodes. */
    ty_status (*configure)(ty_service *service, ty_error *error);

    /* The loops exist, and their threads have not started. */
    ty_status (*start)(ty_service *service, ty_error *error);

    /* On each thread: why it cannot take work, or NULL. A constant. */
    const char *(*unready)(ty_loop *loop);

    /* On each thread, after SIGTERM. Each then calls ty_service_drained once. */
    void (*drain)(ty_loop *loop);

    /* Optional; ty_members_desc says when they run. The first is on the main thread, the others on each. */
    void (*members_changed)(ty_service *service, Link__Member *const *members, size_t count);
    void (*relisted)(ty_loop *loop);
    void (*reconnected)(ty_loop *loop);

    /* Optional. On each thread, several times a second: sets its share of the gauges of queues. */
    void (*measure)(ty_loop *loop);
} ty_service_desc;

typedef struct ty_service_thread {
    ty_service *service;
    ty_loop *loop;
    ty_alarm probe;
    uint64_t probe_due_ms;
    _Atomic(const char *) unready;
    atomic_uint missed_looks; /* of the main thread, since this one last turned */
} ty_service_thread;

struct ty_service {
    /* Any thread may read these once it runs. */
    const ty_service_desc *desc;
    const char *config_path;
    ty_settings *settings;
    const Settings__Settings *values;
    ty_link_config links;
    ty_loop *loops[TY_MAX_THREADS];

    /* The main thread's, apart from the id, name, service and threads of `self`. */
    Link__Member self;
    unsigned admin_port;
    ty_address_text listed_address; /* empty until it is listed */
    ty_admin_port *http;
    ty_admin_api api;
    ty_members *members;
    bool has_list;
    bool has_other_store;                      /* than the processes that are serving */
    struct ty_foreign_opcode *foreign_opcodes; /* those that other services have */
    ty_arena foreign_arena;
    ty_service_thread threads[TY_MAX_THREADS];
    atomic_uint undrained;
    ty_alarm drain_deadline, farewell, watch;
    unsigned farewell_looks;
    struct event signals[2];
    int exit_status;
};

/* Returns the exit status: 0 after a drain, 1 after a failure, 2 for bad arguments or settings. */
int ty_service_main(ty_service *service, const ty_service_desc *desc, int argc, char **argv);

/* On the main thread: why the process should get no work, or NULL; and what SIGTERM does. */
const char *ty_service_unready(ty_service *service);
void ty_service_drain(ty_service *service);

/* On the main thread: refuses opcodes of which one belongs to another service. */
ty_status ty_service_check_opcodes(const ty_service *service, Link__Opcode *const *own, size_t count, ty_error *error);

void ty_service_drained(ty_service *service);

/* A connection of the calling thread to the cluster's Redis, whose outages another connection logs. */
ty_redis *ty_service_redis(const ty_service *service, ty_loop *loop, void (*ready)(void *data), void *data);

#endif
