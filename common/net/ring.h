/* Reads or writes many sockets with one system call, through io_uring. Nothing is left in flight between calls, so
 * buffers and descriptors need no care beyond what recv() and send() ask. */
#ifndef TY_NET_RING_H
#define TY_NET_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    TY_RING_BATCH = 256,
};

typedef enum ty_ring_way {
    TY_RING_READ,
    TY_RING_WRITE,
} ty_ring_way;

typedef struct ty_ring_job {
    int fd;
    void *bytes;
    size_t size_bytes;
    ssize_t result; /* the bytes that were moved, or an errno value, negated */
} ty_ring_job;

/* Zeroed, it is ready. One thread uses it. */
typedef struct ty_ring {
    struct io_uring *uring;
    bool refused; /* io_uring is not to be had, as under Docker's default profile, so each job is a system call */
} ty_ring;

/* Never blocks. `count` is at most TY_RING_BATCH. */
void ty_ring_run(ty_ring *ring, ty_ring_way way, ty_ring_job *jobs, unsigned count);
void ty_ring_release(ty_ring *ring);

#endif
