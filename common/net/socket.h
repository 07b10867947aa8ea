/* A stream of bytes on one loop, embedded in its owner: a TCP connection, or whatever a carrier makes look like one.
 * What is queued in a turn leaves in one write at the end of it. An idle one holds no buffer. Plain events are used
 * because a bufferevent reads only 4 KiB in a turn. */
#ifndef TY_NET_SOCKET_H
#define TY_NET_SOCKET_H

#include "base/buf.h"
#include "net/address.h"
#include "net/loop.h"

typedef struct ty_socket ty_socket;
typedef struct ty_carrier ty_carrier;

typedef struct ty_socket_ops {
    size_t read_bytes; /* the most that one turn reads, up to TY_LOOP_READ_BYTES */

    /* Returns how many bytes it has used. The rest are offered again, with more behind them or after a release. */
    size_t (*received)(ty_socket *socket, const uint8_t *bytes, size_t size_bytes);

    /* A turn ends with all sent that was queued. Optional. */
    void (*drained)(ty_socket *socket);

    /* The last call, always from a chore: until then the socket may be used in every way. The owner frees it here. */
    void (*closed)(ty_socket *socket);

    /* Only for sockets that are many, and mostly say little: how much of the owner, from the socket on, `received`
     * uses. Those of a turn are read together, and each owner is fetched while the one before it is served. */
    size_t hot_bytes;
} ty_socket_ops;

/* What moves the bytes of a socket that has no descriptor of its own. */
typedef struct ty_carrier_ops {
    /* Consumes what it can of `out`. Once it could take more, or has sent all it took, it calls ty_socket_wake. */
    void (*send)(ty_carrier *carrier, ty_buf *out);

    /* Sends bytes beside the stream: whole, or not at all. False if they should go in the stream instead. Optional. */
    bool (*send_loose)(ty_carrier *carrier, const uint8_t *bytes, size_t size_bytes);

    /* What it has taken and still holds. */
    size_t (*queued_bytes)(const ty_carrier *carrier);

    /* While this is off it should stop feeding, and so slow its peer. It starts on. */
    void (*set_reading)(ty_carrier *carrier, bool reading);

    /* It has taken the last byte, and calls ty_socket_close once the peer has that. May be called repeatedly. */
    void (*finish)(ty_carrier *carrier);

    /* The last call, from a chore. The socket is freed right after it. */
    void (*closed)(ty_carrier *carrier);
} ty_carrier_ops;

/* Embedded in the carrier's own state. */
struct ty_carrier {
    const ty_carrier_ops *ops;
    ty_socket *socket; /* set by ty_socket_carry; NULL from `closed` on */
};

typedef enum ty_socket_state {
    TY_SOCKET_OPEN,
    TY_SOCKET_FINISHING,
    TY_SOCKET_CLOSED,
} ty_socket_state;

struct ty_socket {
    ty_buf out, in;
    ty_chore flush, offer;
    ty_loop *loop;
    const ty_socket_ops *ops;
    ty_carrier *carrier; /* NULL for TCP */
    ty_socket_state state;
    int fd;
    int cause; /* once closed: an errno value, or 0 if it was closed on purpose. EPIPE if the peer hung up */
    bool connecting, held, reading, blocked, ended, paused, read_much;
    uint8_t linger_looks;
    uint32_t last_write_bytes; /* the next queue starts with that much room, and so seldom has to grow */
    uint64_t written_bytes;
    struct event readable;
    struct event *writable, *linger; /* rarely needed */
};

/* Takes over a connected, non-blocking descriptor. */
void ty_socket_open(ty_socket *socket, ty_loop *loop, int fd, const ty_socket_ops *ops);

/* Bytes may be queued at once. A failure comes as `closed`. */
void ty_socket_connect(ty_socket *connection, ty_loop *loop, const ty_address *address, const ty_socket_ops *ops);

/* The queue, to append to. */
static inline ty_buf *ty_socket_queue(ty_socket *socket)
{
    ty_chore_this_turn(socket->loop, &socket->flush);
    if (!socket->out.block)
        ty_buf_grow(&socket->out, socket->last_write_bytes);
    return &socket->out;
}

/* The same, for an owner that refills it whenever it has drained, and would otherwise never end the turn. */
ty_buf *ty_socket_queue_for_next_turn(ty_socket *socket);

static inline size_t ty_socket_queued_bytes(const ty_socket *socket)
{
    return ty_buf_size(&socket->out) + (socket->carrier ? socket->carrier->ops->queued_bytes(socket->carrier) : 0);
}

/* Writes now, for a queue that has grown large within one turn. */
void ty_socket_flush(ty_socket *socket);

/* While it is held, nothing is offered, and only enough is read to notice a peer that has gone. After a release, what
 * was left is offered at the end of the next turn. */
void ty_socket_hold(ty_socket *socket);
void ty_socket_release(ty_socket *socket);
void ty_socket_release_if_held(ty_socket *socket);

/* While it is paused nothing is read, not even the end. For a carrier that passes on what its own socket asks. */
void ty_socket_pause(ty_socket *socket, bool paused);

/* Lets the queued bytes go, and closes once the peer has them, or after three seconds. Nothing more is offered. */
void ty_socket_finish(ty_socket *socket);

/* Drops what is queued. `cause` is kept unless it was closed before. */
void ty_socket_close(ty_socket *socket, int cause);

/* Closes the socket, but gives its descriptor to the caller. */
int ty_socket_detach(ty_socket *socket);

/* For carriers. */

void ty_socket_carry(ty_socket *socket, ty_loop *loop, ty_carrier *carrier, const ty_socket_ops *ops);

/* The next bytes of the stream have arrived. All are taken, and the owner may be called at once. */
void ty_socket_feed(ty_socket *socket, const uint8_t *bytes, size_t size_bytes);

/* The peer has ended the stream. The socket closes once the owner has been offered what came before, or holds it. */
void ty_socket_end(ty_socket *socket);

/* Has `send` called at the end of the turn, if anything is queued, and tells the owner if all has been sent. */
static inline void ty_socket_wake(ty_socket *socket)
{
    ty_chore_this_turn(socket->loop, &socket->flush);
}

#endif
