#include "client/socket.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert(sizeof(struct sockaddr_in6) <= sizeof((ty_client_address){0}.raw), "an address must fit");

ty_client_address *ty_client_socket_resolve(const char *host, const char *port, size_t *count, ty_error *error)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    ty_client_address *all = NULL;
    *count = 0;
    int failure = getaddrinfo(host, port, &wanted, &found);
    if (failure) {
        ty_fail(error, TY_UNAVAILABLE, "%s", gai_strerror(failure));
        return NULL;
    }
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        if (each->ai_addrlen > sizeof all->raw)
            continue;
        all = ty_heap_resize(all, *count + 1, sizeof *all);
        all[*count] = (ty_client_address){.raw_bytes = each->ai_addrlen};
        memcpy(all[(*count)++].raw, each->ai_addr, each->ai_addrlen);
    }
    freeaddrinfo(found);
    return all;
}

static ty_status fail_by_errno(ty_error *error)
{
    char text[128];
    return ty_fail(error, TY_UNAVAILABLE, "%s", strerror_r(errno, text, sizeof text));
}

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static struct sockaddr_storage system_form(const ty_client_address *address)
{
    struct sockaddr_storage peer = {0};
    memcpy(&peer, address->raw, address->raw_bytes);
    return peer;
}

static ty_status open_connected(const ty_client_address *address, int type, intptr_t *handle, ty_error *error)
{
    struct sockaddr_storage peer = system_form(address);
    int descriptor = socket(peer.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return fail_by_errno(error);
    if (type == SOCK_STREAM)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(descriptor, (struct sockaddr *)&peer, address->raw_bytes) < 0 && errno != EINPROGRESS) {
        ty_status status = fail_by_errno(error);
        close(descriptor);
        return status;
    }
    *handle = descriptor;
    return TY_OK;
}

ty_status ty_client_socket_open(const ty_client_address *address, intptr_t *handle, ty_error *error)
{
    return open_connected(address, SOCK_STREAM, handle, error);
}

void ty_client_socket_close(intptr_t handle)
{
    close((int)handle);
}

ty_status ty_client_socket_read(intptr_t handle, uint8_t *bytes, size_t *size_bytes, ty_error *error)
{
    ssize_t size = recv((int)handle, bytes, TY_CLIENT_READ_BYTES, 0);
    *size_bytes = size > 0 ? (size_t)size : 0;
    if (size < 0)
        return must_wait() ? TY_OK : fail_by_errno(error);
    if (size == 0)
        return ty_fail(error, TY_UNAVAILABLE, "the gateway closed the connection");
    return TY_OK;
}

ty_status ty_client_socket_write(intptr_t handle, ty_buf *output, ty_error *error)
{
    ssize_t size = send((int)handle, ty_buf_bytes(output), ty_buf_size(output), MSG_NOSIGNAL);
    if (size < 0)
        return must_wait() ? TY_OK : fail_by_errno(error);
    ty_buf_consume(output, (size_t)size);
    return TY_OK;
}

bool ty_client_address_change(ty_client_address *address, const char *host, uint16_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, host, &v4.sin_addr) == 1)
        memcpy(address->raw, &v4, address->raw_bytes = sizeof v4);
    else if (inet_pton(AF_INET6, host, &v6.sin6_addr) == 1)
        memcpy(address->raw, &v6, address->raw_bytes = sizeof v6);
    else if (*host)
        return false;
    /* IPv6 has it in the same place. */
    memcpy(address->raw + offsetof(struct sockaddr_in, sin_port), &(uint16_t){htons(port)}, sizeof port);
    return true;
}

ty_status ty_client_socket_open_udp(const ty_client_address *peer, intptr_t *handle, ty_error *error)
{
    return open_connected(peer, SOCK_DGRAM, handle, error);
}

ty_status ty_client_socket_receive(intptr_t handle, uint8_t *datagram, size_t *size_bytes, ty_error *error)
{
    ssize_t size = recv((int)handle, datagram, *size_bytes, 0);
    *size_bytes = (size_t)TY_MAX(size, 0);
    return size < 0 && errno == ECONNREFUSED ? fail_by_errno(error) : TY_OK;
}

ty_status ty_client_socket_send(intptr_t handle, const ty_client_address *peer, const uint8_t *datagram,
                                size_t size_bytes, ty_error *error)
{
    if (send((int)handle, datagram, size_bytes, 0) >= 0 || must_wait())
        return TY_OK;
    if (errno == ECONNREFUSED)
        return fail_by_errno(error);
    /* The device may have left the network whose address the socket has. Connecting anew picks one that it has now. */
    struct sockaddr_storage address = system_form(peer);
    (void)connect((int)handle, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
    (void)connect((int)handle, (struct sockaddr *)&address, peer->raw_bytes);
    return TY_OK;
}

void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms)
{
    struct pollfd watched = {.fd = (int)handle, .events = write ? POLLIN | POLLOUT : POLLIN};
    poll(&watched, 1, (int)TY_MIN(timeout_ms, INT_MAX));
}
