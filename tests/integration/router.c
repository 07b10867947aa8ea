#include "tests/integration/router.h"

#include "base/error.h"
#include "net/address.h"
#include "wire/circuit_seal.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PATH_BYTES = 1280 - 40 - 8,
    LOOK_AGAIN_MS = 20,
};

int ty_udp_socket(const char *from, uint16_t to_port)
{
    ty_address own, peer;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    TY_ASSERT(fd >= 0 && ty_address_parse(from, 0, &own) && ty_address_parse("127.0.0.1", to_port, &peer));
    TY_ASSERT(bind(fd, &own.any, sizeof own.v4) == 0 && (!to_port || connect(fd, &peer.any, sizeof peer.v4) == 0));
    return fd;
}

static bool passes(ty_router *router, ssize_t size, unsigned *seed)
{
    router->too_large += size > PATH_BYTES;
    return size > 0 && size <= PATH_BYTES && (unsigned)rand_r(seed) % 100 >= router->loss_percent;
}

static bool falls_in_gap(ty_router *router, uint8_t type)
{
    if (!router->gap_lasts)
        return false;
    router->gap_lasts -= !!(type & TY_PACKET_VOLATILE);
    return (type & (TY_PACKET_RELIABLE | TY_PACKET_VOLATILE)) == TY_PACKET_RELIABLE;
}

static void *route(void *data)
{
    ty_router *router = data;
    int outside = -1;
    unsigned address = 0, seed = 1;
    ty_address client = {0};
    uint8_t bytes[2 * PATH_BYTES];
    while (!router->stopping) {
        poll((struct pollfd[]){{router->inside, POLLIN}, {outside, POLLIN}}, 2, LOOK_AGAIN_MS);
        if (router->gateway_port && address != router->address) {
            char host[16];
            snprintf(host, sizeof host, "127.0.2.%u", address = router->address);
            if (outside >= 0)
                close(outside);
            outside = ty_udp_socket(host, router->gateway_port);
        }
        ssize_t size = recvfrom(router->inside, bytes, sizeof bytes, 0, &client.any, &(socklen_t){sizeof client});
        if (outside < 0)
            continue;
        if (passes(router, size, &seed))
            send(outside, bytes, size, 0);
        size = recv(outside, bytes, sizeof bytes, 0);
        if (passes(router, size, &seed) && !falls_in_gap(router, bytes[0]))
            sendto(router->inside, bytes, size, 0, &client.any, sizeof client.v4);
    }
    return NULL;
}

static void stop(void *data)
{
    ty_router *router = data;
    router->stopping = true;
    pthread_join(router->thread, NULL);
}

ty_router *ty_router_create(void)
{
    ty_router *router = ty_test_keep(TY_NEW(ty_router));
    ty_address own = {0};
    router->inside = ty_udp_socket(TY_ROUTER_HOST, 0);
    router->address = 1;
    ck_assert_int_eq(getsockname(router->inside, &own.any, &(socklen_t){sizeof own}), 0);
    router->port = ntohs(own.v4.sin_port);
    ck_assert_int_eq(pthread_create(&router->thread, NULL, route, router), 0);
    ty_test_defer(stop, router);
    return router;
}
