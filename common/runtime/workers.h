/* Threads for slow jobs, behind a bounded queue. They last as long as the process. */
#ifndef TY_RUNTIME_WORKERS_H
#define TY_RUNTIME_WORKERS_H

#include "net/loop.h"
#include "runtime/fault.h"

typedef struct ty_job {
    void (*run)(void *data);
    void *data;
    ty_blame blame;
    uint64_t start_by_ms; /* after this it is not run, and comes back as `skipped` */
    bool skipped;
    ty_loop *loop; /* to which `done` is posted afterwards */
    ty_mail done;
    STAILQ_ENTRY(ty_job) in_queue;
} ty_job;

typedef struct ty_workers ty_workers;

/* Its threads start with the first job. */
ty_workers *ty_workers_create(unsigned threads, size_t queued_jobs);

/* False if the queue is full. Any thread may call. */
bool ty_workers_submit(ty_workers *workers, ty_job *job);

#endif
