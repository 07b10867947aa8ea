/* Writes to many sockets with one system call, through io_uring. Nothing is left in flight between calls, so buffers
 * and descriptors need no care beyond what send() asks. */
#ifndef TY_NET_SENDER_H
#define TY_NET_SENDER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    TY_SENDER_BATCH = 256,
};

typedef struct ty_outgoing {
    int fd;
    const void *bytes;
    size_t size_bytes;
    ssize_t result; /* the bytes that were taken, or an errno value, negated */
} ty_outgoing;

/* Zeroed, it is ready. One thread uses it. */
typedef struct ty_sender {
    struct io_uring *ring;
    bool refused; /* io_uring is not to be had, as under Docker's default profile, so each write is a send() */
} ty_sender;

/* Never blocks. `count` is at most TY_SENDER_BATCH. */
void ty_sender_run(ty_sender *sender, ty_outgoing *sends, unsigned count);
void ty_sender_release(ty_sender *sender);

#endif
