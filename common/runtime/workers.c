#include "runtime/workers.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"

TY_METRIC(waiting_jobs, "tyr_queued_jobs", "", "Jobs, such as password hashes, that wait for a worker thread.");

struct ty_workers {
    pthread_mutex_t lock;
    pthread_cond_t has_job;
    STAILQ_HEAD(, ty_job) queue;
    size_t room;
    unsigned unstarted;
};

static void *work(void *data)
{
    ty_workers *workers = data;
    ty_fault_enter_thread();
    for (;;) {
        pthread_mutex_lock(&workers->lock);
        while (STAILQ_EMPTY(&workers->queue))
            pthread_cond_wait(&workers->has_job, &workers->lock);
        ty_job *job = STAILQ_FIRST(&workers->queue);
        STAILQ_REMOVE_HEAD(&workers->queue, in_queue);
        workers->room++;
        ty_metric_add(&waiting_jobs, -1);
        pthread_mutex_unlock(&workers->lock);

        ty_fault_blame(&job->blame);
        job->skipped = ty_clock_ms() > job->start_by_ms;
        if (!job->skipped)
            job->run(job->data);
        ty_fault_blame(NULL);
        ty_loop_post(job->loop, &job->done);
    }
    return NULL;
}

ty_workers *ty_workers_create(unsigned threads, size_t queued_jobs)
{
    ty_workers *workers = TY_NEW(ty_workers);
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_job, NULL);
    STAILQ_INIT(&workers->queue);
    workers->room = queued_jobs;
    workers->unstarted = threads;
    return workers;
}

bool ty_workers_submit(ty_workers *workers, ty_job *job)
{
    pthread_mutex_lock(&workers->lock);
    for (pthread_t thread; workers->unstarted; workers->unstarted--) {
        TY_ASSERT(pthread_create(&thread, NULL, work, workers) == 0);
        pthread_detach(thread);
    }
    bool has_room = workers->room > 0;
    if (has_room) {
        workers->room--;
        ty_metric_add(&waiting_jobs, 1);
        STAILQ_INSERT_TAIL(&workers->queue, job, in_queue);
        pthread_cond_signal(&workers->has_job);
    }
    pthread_mutex_unlock(&workers->lock);
    return has_room;
}
