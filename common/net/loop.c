#include "net/loop.h"

#include "base/error.h"
#include "base/memory.h"
#include "net/queues.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void on_woken(evutil_socket_t fd, short what, void *loop)
{
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    ty_loop_deliver_mail(loop);
}

ty_loop *ty_loop_create(unsigned index)
{
    ty_loop *loop = TY_NEW(ty_loop);
    loop->index = index;
    loop->base = event_base_new();
    loop->read_buffer = ty_heap_resize(NULL, 1, TY_LOOP_READ_BYTES);
    ty_loop_init_queues(loop);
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
    ty_ring_release(&loop->ring);
    free(loop->read_buffer);
    free(loop);
}

void ty_loop_run(ty_loop *loop)
{
    ty_block_cache(true);
    while (!loop->stopped) {
        loop->now_ms = 0;
        event_base_loop(loop->base, EVLOOP_ONCE | (TAILQ_EMPTY(&loop->chores) ? 0 : EVLOOP_NONBLOCK));
        ty_loop_run_chores(loop);
    }
    ty_block_cache(false);
}

void ty_loop_stop(ty_loop *loop)
{
    loop->stopped = true;
}

void ty_loop_wake(ty_loop *loop)
{
    eventfd_write(loop->mailbox.wake_fd, 1);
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
