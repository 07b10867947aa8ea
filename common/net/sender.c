#include "net/sender.h"

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <liburing.h>
#include <string.h>
#include <sys/socket.h>

enum {
    SEND_FLAGS = MSG_NOSIGNAL | MSG_DONTWAIT, /* without the second, the ring would wait for room in a socket */
    FEWEST_FOR_RING = 4,
};

/* The flag keeps one failed write from holding back the rest, and needs Linux 5.18. */
static bool has_ring(ty_sender *sender)
{
    if (sender->ring || sender->refused)
        return !sender->refused;
    struct io_uring ring;
    int status = io_uring_queue_init(TY_SENDER_BATCH, &ring, IORING_SETUP_SUBMIT_ALL);
    sender->refused = status < 0;
    if (sender->refused)
        TY_INFO("each write is a system call of its own, as io_uring cannot be used: %s", strerror(-status));
    sender->ring = sender->refused ? NULL : ty_heap_copy(&ring, sizeof ring);
    return !sender->refused;
}

/* Returns how many the kernel has taken up, which is fewer only when it is short of memory. */
static unsigned run_on_ring(struct io_uring *ring, ty_outgoing *sends, unsigned count)
{
    for (ty_outgoing *each = sends; each < sends + count; each++) {
        struct io_uring_sqe *entry = io_uring_get_sqe(ring);
        io_uring_prep_send(entry, each->fd, each->bytes, TY_MIN(each->size_bytes, INT32_MAX), SEND_FLAGS);
        io_uring_sqe_set_data(entry, each);
    }
    int submitted = io_uring_submit(ring);
    for (int i = 0; i < submitted; i++) {
        struct io_uring_cqe *done;
        int status;
        do
            status = io_uring_wait_cqe(ring, &done);
        while (status == -EINTR);
        TY_ASSERT(status == 0);
        ((ty_outgoing *)io_uring_cqe_get_data(done))->result = done->res;
        io_uring_cqe_seen(ring, done);
    }
    return (unsigned)TY_MAX(submitted, 0);
}

void ty_sender_run(ty_sender *sender, ty_outgoing *sends, unsigned count)
{
    unsigned done = 0;
    if (count >= FEWEST_FOR_RING && has_ring(sender)) {
        done = run_on_ring(sender->ring, sends, count);
        if (done < count)
            ty_sender_release(sender); /* or it would send the rest with the next batch */
    }
    for (ty_outgoing *each = sends + done; each < sends + count; each++) {
        ssize_t size = send(each->fd, each->bytes, each->size_bytes, SEND_FLAGS);
        each->result = size < 0 ? -errno : size;
    }
}

void ty_sender_release(ty_sender *sender)
{
    if (sender->ring)
        io_uring_queue_exit(sender->ring);
    free(sender->ring);
    sender->ring = NULL;
}
