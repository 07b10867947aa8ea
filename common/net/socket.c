#include "net/socket.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/prefetch.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HELD_INPUT_BYTES = 8192,
    MOVED_SHARE = 16,
    SLICE_BYTES = TY_LOOP_READ_BYTES / TY_RING_BATCH - TY_CACHE_LINE_BYTES, /* so that they spread over the cache */
    LINGER_LOOK_MS = 200,
    LINGER_LOOKS = 15,
};

static void set_reading(ty_socket *socket, bool reading)
{
    if (socket->reading == reading)
        return;
    socket->reading = reading;
    if (socket->carrier)
        socket->carrier->ops->set_reading(socket->carrier, reading);
    else if (reading)
        event_add(&socket->readable, NULL);
    else
        event_del(&socket->readable);
}

void ty_socket_close(ty_socket *socket, int cause)
{
    if (socket->state == TY_SOCKET_CLOSED)
        return;
    socket->state = TY_SOCKET_CLOSED;
    socket->cause = cause;
    set_reading(socket, false);
    if (socket->writable)
        event_free(socket->writable);
    if (socket->linger)
        event_free(socket->linger);
    socket->writable = socket->linger = NULL;
    ty_chore_cancel(&socket->offer);
    ty_chore_this_turn(socket->loop, &socket->flush);
}

int ty_socket_detach(ty_socket *socket)
{
    int fd = socket->fd;
    ty_socket_close(socket, 0);
    socket->fd = -1;
    return fd;
}

static void offer_kept(ty_socket *socket)
{
    ty_buf *in = &socket->in;
    if (ty_buf_size(in) && !socket->held && socket->state == TY_SOCKET_OPEN)
        ty_buf_consume(in, socket->ops->received(socket, ty_buf_bytes(in), ty_buf_size(in)));
    if (!ty_buf_size(in))
        ty_buf_release(in);
    /* Reading waits for an offer that is due, or an owner that takes a little in each turn would be flooded. */
    bool backed_up = (socket->held || socket->offer.queue) && ty_buf_size(in) >= HELD_INPUT_BYTES;
    if (socket->state == TY_SOCKET_OPEN)
        set_reading(socket, !backed_up && !socket->paused);
    if (socket->ended)
        ty_socket_end(socket);
}

void ty_socket_end(ty_socket *socket)
{
    socket->ended = true;
    if (!socket->offer.queue || socket->held)
        ty_socket_close(socket, EPIPE);
}

static void keep_for_offer(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    if (socket->state != TY_SOCKET_OPEN)
        return;
    ty_buf_append(&socket->in, bytes, size_bytes);
    ty_chore_this_turn(socket->loop, &socket->offer);
}

void ty_socket_feed(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    if (socket->state != TY_SOCKET_OPEN || socket->held || ty_buf_size(&socket->in)) {
        keep_for_offer(socket, bytes, size_bytes);
        return;
    }
    size_t used = socket->ops->received(socket, bytes, size_bytes);
    if (socket->state == TY_SOCKET_OPEN)
        ty_buf_append(&socket->in, bytes + used, size_bytes - used);
}

/* `kept` bytes, which were read before, are at the start of `bytes`. */
static void take_read(ty_socket *socket, const uint8_t *bytes, size_t kept, ssize_t result)
{
    socket->read_much = result >= SLICE_BYTES;
    if (result == 0 && socket->offer.queue && !socket->held)
        return; /* what came before the end is offered first; the end stays readable */
    if (result > 0)
        ty_socket_feed(socket, bytes, kept + (size_t)result);
    else if (result != -EAGAIN && result != -EINTR)
        ty_socket_close(socket, result == 0 ? EPIPE : (int)-result);
}

static void read_alone(ty_socket *socket)
{
    uint8_t *bytes = socket->loop->read_buffer;
    /* The start of a message goes before the new bytes, or all those would be copied behind it. */
    size_t kept = socket->held || socket->offer.queue ? 0 : ty_buf_size(&socket->in);
    kept = kept <= socket->ops->read_bytes / MOVED_SHARE ? kept : 0;
    ty_ring_job job = {socket->fd, bytes + kept, socket->ops->read_bytes - kept};
    ty_ring_run(&socket->loop->ring, TY_RING_READ, &job, 1);
    if (job.result > 0 && kept) {
        memcpy(bytes, ty_buf_bytes(&socket->in), kept);
        ty_buf_release(&socket->in);
    }
    take_read(socket, bytes, kept, job.result);
}

/* It is the first chore of its turn, so none of them has been freed. */
static void read_together(ty_chore *chore)
{
    ty_loop *loop = TY_OWNER(chore, ty_loop, unread.chore);
    ty_socket **sockets = loop->unread.sockets;
    ty_ring_job jobs[TY_RING_BATCH];
    unsigned count = 0;
    for (size_t i = 0; i < loop->unread.count; i++) {
        if (!sockets[i]->reading)
            continue;
        jobs[count] = (ty_ring_job){sockets[i]->fd, loop->read_buffer + i * SLICE_BYTES, SLICE_BYTES};
        sockets[count++] = sockets[i];
    }
    loop->unread.count = 0;
    ty_ring_run(&loop->ring, TY_RING_READ, jobs, count);
    for (unsigned i = 0; i < count; i++) {
        if (i + 1 < count)
            ty_prefetch(sockets[i + 1], sockets[i + 1]->ops->hot_bytes);
        if (jobs[i].result == SLICE_BYTES)
            keep_for_offer(sockets[i], jobs[i].bytes, SLICE_BYTES);
        else
            take_read(sockets[i], jobs[i].bytes, 0, jobs[i].result);
    }
    /* A burst that was served in two turns would cost two writes on every hop. */
    for (unsigned i = 0; i < count; i++) {
        if (jobs[i].result != SLICE_BYTES || !sockets[i]->reading)
            continue;
        read_alone(sockets[i]);
        sockets[i]->read_much = true;
    }
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    ty_socket *socket = data;
    ty_loop *loop = socket->loop;
    if (!socket->ops->hot_bytes || socket->read_much) {
        ty_prefetch(socket, socket->ops->hot_bytes);
        read_alone(socket);
        return;
    }
    loop->unread.chore.run = read_together;
    ty_chore_first(loop, &loop->unread.chore);
    loop->unread.sockets[loop->unread.count++] = socket;
    if (loop->unread.count == TY_RING_BATCH)
        read_together(&loop->unread.chore);
}

static void on_writable(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    ty_socket *socket = data;
    socket->blocked = false;
    ty_chore_this_turn(socket->loop, &socket->flush);
}

static void wait_until_writable(ty_socket *socket)
{
    if (!socket->writable)
        socket->writable = event_new(socket->loop->base, socket->fd, EV_WRITE, on_writable, socket);
    TY_ASSERT(socket->writable);
    event_add(socket->writable, NULL);
    socket->blocked = true;
}

ty_buf *ty_socket_queue_for_next_turn(ty_socket *socket)
{
    wait_until_writable(socket);
    return &socket->out;
}

static void send_queues(ty_socket *const *sockets, unsigned count)
{
    ty_ring_job sends[TY_RING_BATCH];
    for (unsigned i = 0; i < count; i++)
        sends[i] = (ty_ring_job){sockets[i]->fd, ty_buf_bytes(&sockets[i]->out), ty_buf_size(&sockets[i]->out)};
    ty_ring_run(&sockets[0]->loop->ring, TY_RING_WRITE, sends, count);
    for (unsigned i = 0; i < count; i++) {
        ty_socket *socket = sockets[i];
        ssize_t result = sends[i].result;
        if (result > 0) {
            socket->connecting = false;
            socket->last_write_bytes = (uint32_t)result;
            socket->written_bytes += (size_t)result;
            ty_buf_consume(&socket->out, (size_t)result);
        }
        if (result < 0 && result != -EAGAIN && result != -EINTR)
            ty_socket_close(socket, (int)-result);
        else if (ty_buf_size(&socket->out) && !socket->blocked)
            wait_until_writable(socket);
    }
}

static bool has_output(const ty_socket *socket)
{
    return socket->state != TY_SOCKET_CLOSED && ty_buf_size(&socket->out);
}

void ty_socket_flush(ty_socket *socket)
{
    if (has_output(socket) && socket->carrier)
        socket->carrier->ops->send(socket->carrier, &socket->out);
    else if (has_output(socket))
        send_queues(&socket, 1);
}

/* With it go the sockets whose turn to write comes next, which will then find that done. */
static void flush_with_others(ty_socket *first)
{
    ty_socket *sockets[TY_RING_BATCH];
    unsigned count = 0;
    sockets[count++] = first;
    ty_chore *next = TAILQ_FIRST(&first->loop->chores);
    for (unsigned seen = 1; next && seen < TY_RING_BATCH; seen++, next = TAILQ_NEXT(next, in_queue)) {
        ty_socket *other = next->run == first->flush.run ? TY_OWNER(next, ty_socket, flush) : NULL;
        if (other && !other->carrier && !other->blocked && has_output(other))
            sockets[count++] = other;
    }
    send_queues(sockets, count);
}

static void end_turn(ty_chore *chore)
{
    ty_socket *socket = TY_OWNER(chore, ty_socket, flush);
    if (socket->carrier)
        ty_socket_flush(socket);
    else if (!socket->blocked && has_output(socket))
        flush_with_others(socket);
    if (socket->state == TY_SOCKET_CLOSED) {
        ty_chore_cancel(&socket->flush);
        if (socket->fd >= 0)
            close(socket->fd);
        ty_buf_release(&socket->in);
        ty_buf_release(&socket->out);
        if (socket->carrier) {
            socket->carrier->socket = NULL;
            socket->carrier->ops->closed(socket->carrier);
        }
        socket->ops->closed(socket);
    } else if (!ty_buf_size(&socket->out)) {
        ty_buf_release(&socket->out);
        if (socket->state == TY_SOCKET_FINISHING && socket->carrier)
            socket->carrier->ops->finish(socket->carrier);
        else if (socket->state == TY_SOCKET_FINISHING)
            shutdown(socket->fd, SHUT_WR);
        else if (socket->ops->drained && !ty_socket_queued_bytes(socket))
            socket->ops->drained(socket);
    }
}

static void offer_again(ty_chore *chore)
{
    offer_kept(TY_OWNER(chore, ty_socket, offer));
}

static void init(ty_socket *socket, ty_loop *loop, int fd, const ty_socket_ops *ops)
{
    *socket = (ty_socket){.loop = loop, .ops = ops, .fd = fd, .flush.run = end_turn, .offer.run = offer_again};
    event_assign(&socket->readable, loop->base, fd, EV_READ | EV_PERSIST, on_readable, socket);
}

void ty_socket_open(ty_socket *socket, ty_loop *loop, int fd, const ty_socket_ops *ops)
{
    init(socket, loop, fd, ops);
    set_reading(socket, true);
}

void ty_socket_carry(ty_socket *socket, ty_loop *loop, ty_carrier *carrier, const ty_socket_ops *ops)
{
    init(socket, loop, -1, ops);
    socket->carrier = carrier;
    socket->reading = true;
    carrier->socket = socket;
}

void ty_socket_connect(ty_socket *connection, ty_loop *loop, const ty_address *address, const ty_socket_ops *ops)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool started = fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
                   (connect(fd, &address->any, ty_address_size(address)) == 0 || errno == EINPROGRESS);
    int cause = errno;
    init(connection, loop, fd, ops);
    connection->connecting = true;
    if (started)
        set_reading(connection, true);
    else
        ty_socket_close(connection, cause);
}

void ty_socket_hold(ty_socket *socket)
{
    socket->held = true;
}

void ty_socket_release(ty_socket *socket)
{
    socket->held = false;
    if (socket->state == TY_SOCKET_OPEN)
        ty_chore_next_turn(socket->loop, &socket->offer);
}

void ty_socket_release_if_held(ty_socket *socket)
{
    if (socket->held)
        ty_socket_release(socket);
}

void ty_socket_pause(ty_socket *socket, bool paused)
{
    socket->paused = paused;
    if (socket->state == TY_SOCKET_OPEN)
        set_reading(socket, !paused);
}

static void look_at_lingering(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    ty_socket *socket = data;
    int unacknowledged = socket->carrier != NULL; /* which says itself when it is done */
    if (!socket->carrier)
        ioctl(socket->fd, TIOCOUTQ, &unacknowledged);
    if (++socket->linger_looks == LINGER_LOOKS || (!unacknowledged && !ty_buf_size(&socket->out)))
        ty_socket_close(socket, 0);
}

/* Input is read and dropped to the end: closing with bytes unread would send a reset, which may overtake ours. */
void ty_socket_finish(ty_socket *socket)
{
    if (socket->state != TY_SOCKET_OPEN)
        return;
    socket->state = TY_SOCKET_FINISHING;
    socket->linger = event_new(socket->loop->base, -1, EV_PERSIST, look_at_lingering, socket);
    TY_ASSERT(socket->linger);
    evtimer_add(socket->linger, &(struct timeval){.tv_usec = LINGER_LOOK_MS * 1000L});
    set_reading(socket, true);
    ty_chore_this_turn(socket->loop, &socket->flush);
}
