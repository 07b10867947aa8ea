/* One place that lines go to: standard error, or a file that is rotated by size. With a queue it has a thread of its
 * own, and whoever logs only copies. It lasts as long as the process. */
#ifndef TY_BASE_LOG_SINK_H
#define TY_BASE_LOG_SINK_H

#include "base/log.h"

#include <pthread.h>

typedef struct ty_log_sink {
    pthread_mutex_t lock;
    int fd;

    /* The writer's. */
    char *path; /* NULL for standard error */
    uint64_t file_bytes, most_file_bytes;
    uint32_t old_files;
    char *batch;

    /* Under the lock. */
    pthread_cond_t has_lines, is_idle;
    char *queue; /* NULL: whoever logs, writes */
    size_t queued_bytes, most_queued_bytes;
    bool writing;
    uint64_t dropped;
} ty_log_sink;

#define TY_LOG_SINK(descriptor)                               \
    {                                                         \
        .lock = PTHREAD_MUTEX_INITIALIZER, .fd = (descriptor) \
    }

ty_status ty_log_sink_open(ty_log_sink *sink, const char *path, const ty_log_desc *desc, ty_error *error);
void ty_log_sink_start(ty_log_sink *sink, size_t queue_bytes);

/* Drops and counts the line if the queue is full, which for `last_words` is later. */
void ty_log_sink_put(ty_log_sink *sink, const char *line, size_t size_bytes, bool last_words);

/* The lines that were dropped since it last said so. 0 while it is still behind. */
uint64_t ty_log_sink_take_dropped(ty_log_sink *sink);
size_t ty_log_sink_queued_bytes(ty_log_sink *sink);

/* Waits until all is written, or the time is over. */
void ty_log_sink_flush(ty_log_sink *sink, unsigned timeout_ms);

/* Lets go of the lock that the calling thread held when it faulted, if any. */
void ty_log_sink_recover(void);

#endif
