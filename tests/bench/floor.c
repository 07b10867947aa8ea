#include "tests/bench/floor.h"

#include "base/memory.h"
#include "tests/bench/process.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    EVENTS_PER_TURN = 1024,
};

static void watch(int epoll, int descriptor)
{
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN, .data.fd = descriptor}))
        ty_bench_fail("the floor's epoll_ctl: %s", strerror(errno));
}

/* The sockets block, so a write is whole. They inherit TCP_NODELAY from the listener. */
void ty_floor_serve(int listener, const ty_buf *batch)
{
    static uint8_t bytes[65536];
    int epoll = epoll_create1(0), *audience = NULL;
    size_t audience_count = 0;
    watch(epoll, listener);
    for (;;) {
        struct epoll_event events[EVENTS_PER_TURN];
        int count = epoll_wait(epoll, events, EVENTS_PER_TURN, -1);
        for (int i = 0; i < count; i++) {
            int ready = events[i].data.fd;
            for (int accepted; ready == listener && (accepted = accept(listener, NULL, NULL)) >= 0;) {
                watch(epoll, accepted);
                if (batch) {
                    audience = ty_heap_resize(audience, audience_count + 1, sizeof *audience);
                    audience[audience_count++] = accepted;
                }
            }
            if (ready == listener)
                continue;
            ssize_t size = recv(ready, bytes, sizeof bytes, 0);
            if (size <= 0)
                close(ready);
            else if (!batch)
                send(ready, bytes, (size_t)size, MSG_NOSIGNAL);
            for (size_t each = 0; size > 0 && each < audience_count; each++)
                send(audience[each], ty_buf_bytes(batch), ty_buf_size(batch), MSG_NOSIGNAL);
        }
    }
}
