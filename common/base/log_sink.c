#include "base/log_sink.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LAST_WORDS_BYTES = 32 << 10,
};

TY_REFUSALS(unqueued_lines, "log_queue_bytes");
TY_METRIC(unwritten_lines, "tyr_log_write_failures_total", "", "Lines of the log that were lost to a failed write.");

static _Thread_local ty_log_sink *volatile held;

static void lock(ty_log_sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    held = sink;
}

static void unlock(ty_log_sink *sink)
{
    held = NULL;
    pthread_mutex_unlock(&sink->lock);
}

void ty_log_sink_recover(void)
{
    if (held)
        unlock(held);
}

/* Writing. */

static bool open_file(ty_log_sink *sink)
{
    struct stat status;
    sink->fd = open(sink->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    sink->file_bytes = sink->fd >= 0 && fstat(sink->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    return sink->fd >= 0;
}

/* A name that is missing is no failure, and after any other the file only grows on. */
static void rotate(ty_log_sink *sink)
{
    char from[PATH_MAX], to[PATH_MAX];
    for (uint32_t age = sink->old_files; age > 0; age--) {
        snprintf(from, sizeof from, "%s.%u", sink->path, age - 1);
        snprintf(to, sizeof to, "%s.%u", sink->path, age);
        (void)rename(age > 1 ? from : sink->path, to);
    }
    close(sink->fd);
    sink->fd = -1;
}

static bool write_all(int fd, const char *bytes, size_t size_bytes)
{
    while (size_bytes) {
        ssize_t size = write(fd, bytes, size_bytes);
        if (size < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (size < 0 && errno != EINTR)
            return false;
        bytes += TY_MAX(size, 0);
        size_bytes -= (size_t)TY_MAX(size, 0);
    }
    return true;
}

/* In pieces of whole lines that a pipe takes at once, so that those of several processes do not mix. */
static void write_lines(ty_log_sink *sink, const char *lines, size_t size_bytes)
{
    for (const char *end = lines + size_bytes, *last; lines < end; lines = last + 1) {
        last = memrchr(lines, '\n', TY_MIN((size_t)(end - lines), PIPE_BUF));
        if (!last)
            last = memchr(lines, '\n', (size_t)(end - lines));
        size_t size = (size_t)(last + 1 - lines);
        if (sink->path && sink->file_bytes && sink->file_bytes + size > sink->most_file_bytes)
            rotate(sink);
        if ((sink->fd >= 0 || (sink->path && open_file(sink))) && write_all(sink->fd, lines, size)) {
            sink->file_bytes += size;
            continue;
        }
        for (const char *lost = lines; lost <= last; lost++)
            ty_metric_add(&unwritten_lines, *lost == '\n');
    }
}

static void *write_queue(void *data)
{
    ty_log_sink *sink = data;
    pthread_mutex_lock(&sink->lock);
    for (;;) {
        while (!sink->queued_bytes)
            pthread_cond_wait(&sink->has_lines, &sink->lock);
        char *batch = sink->queue;
        size_t size = sink->queued_bytes;
        sink->queue = sink->batch;
        sink->batch = batch;
        sink->queued_bytes = 0;
        sink->writing = true;
        pthread_mutex_unlock(&sink->lock);
        write_lines(sink, batch, size);
        pthread_mutex_lock(&sink->lock);
        sink->writing = false;
        pthread_cond_broadcast(&sink->is_idle);
    }
    return NULL;
}

ty_status ty_log_sink_open(ty_log_sink *sink, const char *path, const ty_log_desc *desc, ty_error *error)
{
    sink->path = ty_heap_text(path);
    sink->most_file_bytes = desc->file_bytes;
    sink->old_files = desc->old_files;
    if (!open_file(sink))
        return ty_fail(error, TY_FAILED_PRECONDITION, "cannot open the log %s: %s", path, strerror(errno));
    return TY_OK;
}

void ty_log_sink_start(ty_log_sink *sink, size_t queue_bytes)
{
    sink->most_queued_bytes = queue_bytes;
    sink->queue = ty_heap_resize(NULL, 1, queue_bytes + LAST_WORDS_BYTES);
    sink->batch = ty_heap_resize(NULL, 1, queue_bytes + LAST_WORDS_BYTES);
    pthread_cond_init(&sink->has_lines, NULL);
    pthread_cond_init(&sink->is_idle, NULL);
    pthread_t thread;
    TY_ASSERT(pthread_create(&thread, NULL, write_queue, sink) == 0);
    pthread_detach(thread);
}

/* Queueing. */

void ty_log_sink_put(ty_log_sink *sink, const char *line, size_t size_bytes, bool last_words)
{
    lock(sink);
    bool fits = sink->queued_bytes + size_bytes <= sink->most_queued_bytes + (last_words ? LAST_WORDS_BYTES : 0);
    if (!sink->queue) {
        write_lines(sink, line, size_bytes);
    } else if (fits) {
        memcpy(sink->queue + sink->queued_bytes, line, size_bytes);
        sink->queued_bytes += size_bytes;
        pthread_cond_signal(&sink->has_lines);
    } else {
        sink->dropped++;
        ty_metric_add(&unqueued_lines, 1);
    }
    unlock(sink);
}

uint64_t ty_log_sink_take_dropped(ty_log_sink *sink)
{
    lock(sink);
    uint64_t dropped = sink->queued_bytes <= sink->most_queued_bytes / 2 ? sink->dropped : 0;
    sink->dropped -= dropped;
    unlock(sink);
    return dropped;
}

size_t ty_log_sink_queued_bytes(ty_log_sink *sink)
{
    lock(sink);
    size_t size = sink->queued_bytes;
    unlock(sink);
    return size;
}

void ty_log_sink_flush(ty_log_sink *sink, unsigned timeout_ms)
{
    uint64_t until_ms = ty_clock_wall_ms() + timeout_ms;
    struct timespec until = {(time_t)(until_ms / 1000), (long)(until_ms % 1000 * 1000000)};
    lock(sink);
    while ((sink->queued_bytes || sink->writing) && pthread_cond_timedwait(&sink->is_idle, &sink->lock, &until) == 0)
        continue;
    unlock(sink);
}
