/* One thread's event loop. A turn handles what is ready, then runs its chores, which is where sockets are written.
 * Only ty_loop_post and ty_loop_backlog may be called from another thread. */
#ifndef TY_NET_LOOP_H
#define TY_NET_LOOP_H

#include "base/clock.h"
#include "net/ring.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

enum {
    TY_MAX_THREADS = 64,
    TY_LOOP_READ_BYTES = 256 << 10,
};

/* Mail, chores and alarms are embedded in what they are about, which their callbacks reach with TY_OWNER. */

typedef struct ty_mail {
    struct ty_mail *next;
    void (*deliver)(struct ty_mail *mail); /* owns the mail */
} ty_mail;

typedef struct ty_chore {
    void (*run)(struct ty_chore *chore);
    TAILQ_ENTRY(ty_chore) in_queue;
    struct ty_chores *queue; /* NULL unless it is waiting */
} ty_chore;

TAILQ_HEAD(ty_chores, ty_chore);

typedef struct ty_alarm {
    struct event event;
    void (*ring)(struct ty_alarm *alarm);
} ty_alarm;

typedef struct ty_loop {
    struct event_base *base;
    unsigned index;
    void *data;           /* the service's state for this thread */
    uint8_t *read_buffer; /* shared by all its sockets, so that an idle one holds none */
    ty_ring ring;
    uint64_t now_ms;
    struct ty_chores chores, next_chores;
    bool stopped;
    pthread_t thread;
    struct {
        pthread_mutex_t lock;
        ty_mail *first, **last;
        atomic_size_t count;
        int wake_fd;
        struct event woken;
    } mailbox;
    struct {
        ty_chore chore;
        unsigned count;
        struct ty_socket *sockets[TY_RING_BATCH];
    } unread; /* socket.c's own */
} ty_loop;

ty_loop *ty_loop_create(unsigned index);
void ty_loop_destroy(ty_loop *loop);

/* Runs it on the calling thread until ty_loop_stop. */
void ty_loop_run(ty_loop *loop);
void ty_loop_stop(ty_loop *loop);

/* The monotonic time, read once in a turn. */
static inline uint64_t ty_loop_now_ms(ty_loop *loop)
{
    return loop->now_ms ? loop->now_ms : (loop->now_ms = ty_clock_ms());
}

/* Has `mail` delivered on the loop's thread, in the order posted. */
void ty_loop_post(ty_loop *loop, ty_mail *mail);

/* Has `call(loop)` run in the same way. */
void ty_loop_call(ty_loop *loop, void (*call)(ty_loop *loop));

static inline size_t ty_loop_backlog(ty_loop *loop)
{
    return atomic_load_explicit(&loop->mailbox.count, memory_order_relaxed);
}

static inline void ty_chore_enqueue(struct ty_chores *queue, ty_chore *chore)
{
    if (chore->queue)
        return;
    chore->queue = queue;
    TAILQ_INSERT_TAIL(queue, chore, in_queue);
}

/* Runs `chore` once, at the end of this turn or of the next. Neither does anything to one that is waiting. */
static inline void ty_chore_this_turn(ty_loop *loop, ty_chore *chore)
{
    ty_chore_enqueue(&loop->chores, chore);
}

static inline void ty_chore_next_turn(ty_loop *loop, ty_chore *chore)
{
    ty_chore_enqueue(&loop->next_chores, chore);
}

/* The same as ty_chore_this_turn, but ahead of those that wait. */
static inline void ty_chore_first(ty_loop *loop, ty_chore *chore)
{
    if (chore->queue)
        return;
    chore->queue = &loop->chores;
    TAILQ_INSERT_HEAD(&loop->chores, chore, in_queue);
}

void ty_chore_cancel(ty_chore *chore);

void ty_alarm_init(ty_alarm *alarm, ty_loop *loop, void (*ring)(ty_alarm *alarm));

/* Rings once, and replaces an earlier setting. One that sets itself again counts only the time in which its process
 * ran, so a count of rings is a timeout that a stopped process does not trip. */
void ty_alarm_set(ty_alarm *alarm, uint64_t after_ms);
bool ty_alarm_is_set(const ty_alarm *alarm);
void ty_alarm_cancel(ty_alarm *alarm);

#endif
