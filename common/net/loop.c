#include "net/loop.h"

#include "base/error.h"
#include "base/memory.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* The whole list is swapped out under the lock, and delivered outside it. */
static void deliver_mail(ty_loop *loop)
{
    pthread_mutex_lock(&loop->mailbox.lock);
    ty_mail *first = loop->mailbox.first;
    loop->mailbox.first = NULL;
    loop->mailbox.last = &loop->mailbox.first;
    atomic_store_explicit(&loop->mailbox.count, 0, memory_order_relaxed);
    pthread_mutex_unlock(&loop->mailbox.lock);
    for (ty_mail *mail = first, *next; mail; mail = next) {
        next = mail->next;
        mail->deliver(mail);
    }
}

static void on_woken(evutil_socket_t fd, short what, void *loop)
{
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    deliver_mail(loop);
}

ty_loop *ty_loop_create(unsigned index)
{
    ty_loop *loop = TY_NEW(ty_loop);
    loop->index = index;
    loop->base = event_base_new();
    loop->read_buffer = ty_heap_resize(NULL, 1, TY_LOOP_READ_BYTES);
    TAILQ_INIT(&loop->chores);
    TAILQ_INIT(&loop->next_chores);
    pthread_mutex_init(&loop->mailbox.lock, NULL);
    loop->mailbox.last = &loop->mailbox.first;
    loop->mailbox.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    TY_ASSERT(loop->base && loop->mailbox.wake_fd >= 0);
    event_assign(&loop->mailbox.woken, loop->base, loop->mailbox.wake_fd, EV_READ | EV_PERSIST, on_woken, loop);
    event_add(&loop->mailbox.woken, NULL);
    return loop;
}

void ty_loop_destroy(ty_loop *loop)
{
    event_del(&loop->mailbox.woken);
    close(loop->mailbox.wake_fd);
    pthread_mutex_destroy(&loop->mailbox.lock);
    event_base_free(loop->base);
    ty_sender_release(&loop->sender);
    free(loop->read_buffer);
    free(loop);
}

void ty_chore_cancel(ty_chore *chore)
{
    if (chore->queue)
        TAILQ_REMOVE(chore->queue, chore, in_queue);
    chore->queue = NULL;
}

static void run_chores(ty_loop *loop)
{
    ty_chore *chore;
    while ((chore = TAILQ_FIRST(&loop->chores))) {
        ty_chore_cancel(chore);
        chore->run(chore);
    }
    while ((chore = TAILQ_FIRST(&loop->next_chores))) {
        ty_chore_cancel(chore);
        ty_chore_this_turn(loop, chore);
    }
}

void ty_loop_run(ty_loop *loop)
{
    ty_block_cache(true);
    while (!loop->stopped) {
        loop->now_ms = 0;
        event_base_loop(loop->base, EVLOOP_ONCE | (TAILQ_EMPTY(&loop->chores) ? 0 : EVLOOP_NONBLOCK));
        run_chores(loop);
    }
    ty_block_cache(false);
}

void ty_loop_stop(ty_loop *loop)
{
    loop->stopped = true;
}

void ty_loop_post(ty_loop *loop, ty_mail *mail)
{
    mail->next = NULL;
    pthread_mutex_lock(&loop->mailbox.lock);
    bool was_empty = !loop->mailbox.first;
    *loop->mailbox.last = mail;
    loop->mailbox.last = &mail->next;
    atomic_fetch_add_explicit(&loop->mailbox.count, 1, memory_order_relaxed);
    pthread_mutex_unlock(&loop->mailbox.lock);
    if (was_empty)
        eventfd_write(loop->mailbox.wake_fd, 1);
}

typedef struct call_mail {
    ty_mail mail;
    ty_loop *loop;
    void (*call)(ty_loop *loop);
} call_mail;

static void deliver_call(ty_mail *mail)
{
    call_mail *asked = TY_OWNER(mail, call_mail, mail);
    asked->call(asked->loop);
    free(asked);
}

void ty_loop_call(ty_loop *loop, void (*call)(ty_loop *loop))
{
    call_mail *asked = TY_NEW(call_mail);
    *asked = (call_mail){.mail.deliver = deliver_call, .loop = loop, .call = call};
    ty_loop_post(loop, &asked->mail);
}

static void on_alarm(evutil_socket_t fd, short what, void *alarm)
{
    (void)fd;
    (void)what;
    ((ty_alarm *)alarm)->ring(alarm);
}

void ty_alarm_init(ty_alarm *alarm, ty_loop *loop, void (*ring)(ty_alarm *alarm))
{
    alarm->ring = ring;
    evtimer_assign(&alarm->event, loop->base, on_alarm, alarm);
}

void ty_alarm_set(ty_alarm *alarm, uint64_t after_ms)
{
    evtimer_add(&alarm->event, (&(struct timeval){(time_t)(after_ms / 1000), (suseconds_t)(after_ms % 1000 * 1000)}));
}

bool ty_alarm_is_set(const ty_alarm *alarm)
{
    return evtimer_pending(&alarm->event, NULL);
}

void ty_alarm_cancel(ty_alarm *alarm)
{
    evtimer_del(&alarm->event);
}
