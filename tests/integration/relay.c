#include "tests/integration/relay.h"

#include "base/buf.h"
#include "base/error.h"
#include "tests/integration/harness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PAIRS = 128,
    LOOK_MS = 2,
    CHUNK_BYTES = 64 << 10,
    SERVER = 0,
    REDIS = 1,
};

typedef struct pair {
    bool used, caught, doomed;
    int fds[2];
    bool withholds[2]; /* by the side that sent it */
    ty_buf unsent[2];
} pair;

struct ty_relay {
    int listener;
    unsigned port, target;

    pthread_mutex_t lock; /* for all below. Only the relay's thread opens and closes sockets */
    const char *marker;
    ty_relay_point point;
    bool dark;
    pair pairs[PAIRS];
};

static struct sockaddr_in loopback(unsigned port)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void close_pair(pair *closed)
{
    for (int side = SERVER; side <= REDIS; side++) {
        close(closed->fds[side]);
        ty_buf_release(&closed->unsent[side]);
    }
    *closed = (pair){0};
}

static void accept_pair(ty_relay *self)
{
    int from = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    if (from < 0)
        return;
    pair *added = self->pairs;
    while (added->used)
        TY_ASSERT(++added < self->pairs + PAIRS);
    int to = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TY_ASSERT(to >= 0);
    *added = (pair){.used = true, .fds = {from, to}};
    struct sockaddr_in target = loopback(self->target);
    added->doomed = connect(to, (struct sockaddr *)&target, sizeof target) != 0;
    for (int side = SERVER; side <= REDIS; side++)
        setsockopt(added->fds[side], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void pass_on(pair *through, int side, size_t size_bytes)
{
    ty_buf *unsent = &through->unsent[side];
    if (!size_bytes)
        return;
    through->doomed |= send(through->fds[!side], ty_buf_bytes(unsent), size_bytes, MSG_NOSIGNAL) != (ssize_t)size_bytes;
    ty_buf_consume(unsent, size_bytes);
}

/* A small command comes in one read, so the marker is never cut. */
static void spring_trap(ty_relay *self, pair *from)
{
    const ty_buf *sent = &from->unsent[SERVER];
    const uint8_t *found = memmem(ty_buf_bytes(sent), ty_buf_size(sent), self->marker, strlen(self->marker));
    if (!found)
        return;
    self->marker = NULL;
    from->caught = true;
    from->withholds[self->point == TY_RELAY_AFTER ? REDIS : SERVER] = true;
    if (self->point == TY_RELAY_INSIDE)
        pass_on(from, SERVER, (size_t)(found - ty_buf_bytes(sent)));
}

static void receive(ty_relay *self, pair *from, int side)
{
    static _Thread_local uint8_t chunk[CHUNK_BYTES];
    ssize_t size = read(from->fds[side], chunk, sizeof chunk);
    from->doomed |= size <= 0;
    if (size <= 0)
        return;
    ty_buf_append(&from->unsent[side], chunk, (size_t)size);
    if (side == SERVER && self->marker)
        spring_trap(self, from);
}

static void serve(ty_relay *self, pair *each, const struct pollfd polled[2])
{
    for (int side = SERVER; side <= REDIS; side++) {
        if (polled[side].revents && !each->doomed)
            receive(self, each, side);
        if (!self->dark && !each->withholds[side] && !each->doomed)
            pass_on(each, side, ty_buf_size(&each->unsent[side]));
    }
    if (each->doomed)
        close_pair(each);
}

static void *run(void *data)
{
    ty_relay *self = data;
    struct pollfd polled[2 * PAIRS + 1], *listening = &polled[2 * PAIRS];
    pthread_mutex_lock(&self->lock);
    for (;;) {
        for (int i = 0; i < 2 * PAIRS; i++)
            polled[i] = (struct pollfd){self->pairs[i / 2].used ? self->pairs[i / 2].fds[i % 2] : -1, POLLIN};
        *listening = (struct pollfd){self->listener, POLLIN};
        pthread_mutex_unlock(&self->lock);
        poll(polled, TY_COUNT(polled), LOOK_MS);
        pthread_mutex_lock(&self->lock);
        for (int i = 0; i < PAIRS; i++)
            if (self->pairs[i].used)
                serve(self, &self->pairs[i], &polled[2 * i]);
        if (listening->revents)
            accept_pair(self);
    }
    return NULL;
}

ty_relay *ty_relay_create(unsigned target_port)
{
    ty_relay *self = TY_NEW(ty_relay);
    struct sockaddr_in address = loopback(0);
    self->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    TY_ASSERT(self->listener >= 0 && bind(self->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(self->listener, PAIRS) == 0 &&
              getsockname(self->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    self->target = target_port;
    self->port = ntohs(address.sin_port);
    pthread_mutex_init(&self->lock, NULL);
    pthread_t thread;
    TY_ASSERT(pthread_create(&thread, NULL, run, self) == 0);
    pthread_detach(thread);
    return self;
}

const char *ty_relay_setting(const ty_relay *self, const char *key)
{
    return ty_test_format("TYR_CLUSTER__%s=redis://127.0.0.1:%u", key, self->port);
}

void ty_relay_set_trap(ty_relay *self, const char *marker, ty_relay_point point)
{
    pthread_mutex_lock(&self->lock);
    self->marker = marker;
    self->point = point;
    pthread_mutex_unlock(&self->lock);
}

bool ty_relay_has_caught(ty_relay *self)
{
    bool caught = false;
    pthread_mutex_lock(&self->lock);
    for (const pair *each = self->pairs; each < self->pairs + PAIRS; each++)
        caught |= each->caught && (each->withholds[SERVER] || ty_buf_size(&each->unsent[REDIS]));
    pthread_mutex_unlock(&self->lock);
    return caught;
}

static void end_wait(ty_relay *self, bool cut)
{
    pthread_mutex_lock(&self->lock);
    for (pair *each = self->pairs; each < self->pairs + PAIRS; each++) {
        each->doomed |= each->caught && cut;
        each->caught = each->withholds[SERVER] = each->withholds[REDIS] = false;
    }
    pthread_mutex_unlock(&self->lock);
}

void ty_relay_release(ty_relay *self)
{
    end_wait(self, false);
}

void ty_relay_cut(ty_relay *self)
{
    end_wait(self, true);
}

void ty_relay_set_dark(ty_relay *self, bool dark)
{
    pthread_mutex_lock(&self->lock);
    for (pair *each = self->pairs; each < self->pairs + PAIRS; each++)
        each->doomed |= each->used && self->dark && !dark;
    self->dark = dark;
    pthread_mutex_unlock(&self->lock);
}
