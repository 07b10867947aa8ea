#include "net/ring.h"

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <liburing.h>
#include <string.h>
#include <sys/socket.h>

/* Without MSG_DONTWAIT, io_uring would wait for a socket that is not ready. */
enum {
    READ_FLAGS = MSG_DONTWAIT,
    WRITE_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL,
    FEWEST_FOR_URING = 4,
};

/* The flag keeps one failed job from holding back the rest, and needs Linux 5.18. */
static bool has_uring(ty_ring *ring)
{
    if (ring->uring || ring->refused)
        return !ring->refused;
    struct io_uring uring;
    int status = io_uring_queue_init(TY_RING_BATCH, &uring, IORING_SETUP_SUBMIT_ALL);
    ring->refused = status < 0;
    if (ring->refused)
        TY_INFO("each read and write is a system call of its own, as io_uring cannot be used: %s", strerror(-status));
    ring->uring = ring->refused ? NULL : ty_heap_copy(&uring, sizeof uring);
    return !ring->refused;
}

/* Returns how many the kernel has taken up, which is fewer only when it is short of memory. */
static unsigned run_on_uring(struct io_uring *uring, ty_ring_way way, ty_ring_job *jobs, unsigned count)
{
    for (ty_ring_job *each = jobs; each < jobs + count; each++) {
        struct io_uring_sqe *entry = io_uring_get_sqe(uring);
        if (way == TY_RING_READ)
            io_uring_prep_recv(entry, each->fd, each->bytes, each->size_bytes, READ_FLAGS);
        else
            io_uring_prep_send(entry, each->fd, each->bytes, TY_MIN(each->size_bytes, INT32_MAX), WRITE_FLAGS);
        io_uring_sqe_set_data(entry, each);
    }
    int submitted = io_uring_submit(uring);
    for (int i = 0; i < submitted; i++) {
        struct io_uring_cqe *done;
        int status;
        do
            status = io_uring_wait_cqe(uring, &done);
        while (status == -EINTR);
        TY_ASSERT(status == 0);
        ((ty_ring_job *)io_uring_cqe_get_data(done))->result = done->res;
        io_uring_cqe_seen(uring, done);
    }
    return (unsigned)TY_MAX(submitted, 0);
}

void ty_ring_run(ty_ring *ring, ty_ring_way way, ty_ring_job *jobs, unsigned count)
{
    unsigned done = 0;
    if (count >= FEWEST_FOR_URING && has_uring(ring)) {
        done = run_on_uring(ring->uring, way, jobs, count);
        if (done < count)
            ty_ring_release(ring); /* or it would run the rest with the next batch */
    }
    for (ty_ring_job *each = jobs + done; each < jobs + count; each++) {
        ssize_t size = way == TY_RING_READ ? recv(each->fd, each->bytes, each->size_bytes, READ_FLAGS)
                                           : send(each->fd, each->bytes, each->size_bytes, WRITE_FLAGS);
        each->result = size < 0 ? -errno : size;
    }
}

void ty_ring_release(ty_ring *ring)
{
    if (ring->uring)
        io_uring_queue_exit(ring->uring);
    free(ring->uring);
    ring->uring = NULL;
}
