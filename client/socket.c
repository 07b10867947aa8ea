#include "client/socket.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert(sizeof(struct sockaddr_in6) <= sizeof((ty_client_endpoint){0}.raw), "an address must fit");

static bool is_port(const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && port >= 1 && port <= UINT16_MAX;
}

static ty_status resolve_one(ty_client_endpoints *addresses, const char *label, ty_error *error)
{
    const char *colon = strrchr(label, ':');
    if (!colon || colon == label || !is_port(colon + 1))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" is not HOST:PORT, with a port from 1 to 65535",
                       label);
    int bracket = label[0] == '[' && colon[-1] == ']';
    char *host = ty_heap_format("%.*s", (int)(colon - label) - 2 * bracket, label + bracket);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(host, colon + 1, &wanted, &found);
    free(host);
    if (failure)
        return ty_fail(error, TY_UNAVAILABLE, "cannot resolve %s: %s", label, gai_strerror(failure));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        ty_client_endpoint address = {.raw_bytes = each->ai_addrlen};
        if (each->ai_addrlen > sizeof address.raw)
            continue;
        memcpy(address.raw, each->ai_addr, each->ai_addrlen);
        address.label = ty_heap_text(label);
        addresses->all = ty_heap_resize(addresses->all, addresses->count + 1, sizeof address);
        addresses->all[addresses->count++] = address;
    }
    freeaddrinfo(found);
    return TY_OK;
}

ty_status ty_client_endpoints_resolve(ty_client_endpoints *addresses, const char *list, ty_error *error)
{
    ty_fail(error, TY_INVALID_ARGUMENT, "no gateway is given");
    char *labels = ty_heap_text(list ? list : ""), *rest;
    bool malformed = false;
    for (char *label = strtok_r(labels, ", ", &rest); label && !malformed; label = strtok_r(NULL, ", ", &rest))
        malformed = resolve_one(addresses, label, error) == TY_INVALID_ARGUMENT;
    free(labels);
    return malformed || !addresses->count ? error->status : TY_OK;
}

void ty_client_endpoints_release(ty_client_endpoints *addresses)
{
    for (size_t i = 0; i < addresses->count; i++)
        free(addresses->all[i].label);
    free(addresses->all);
    *addresses = (ty_client_endpoints){0};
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

ty_status ty_client_socket_open(const ty_client_endpoint *address, intptr_t *handle, ty_error *error)
{
    struct sockaddr_storage peer = {0};
    memcpy(&peer, address->raw, address->raw_bytes);
    int descriptor = socket(peer.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return fail_by_errno(error);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(descriptor, (struct sockaddr *)&peer, address->raw_bytes) < 0 && errno != EINPROGRESS) {
        ty_status status = fail_by_errno(error);
        close(descriptor);
        return status;
    }
    *handle = descriptor;
    return TY_OK;
}

void ty_client_socket_close(intptr_t handle)
{
    close((int)handle);
}

ty_status ty_client_socket_read(intptr_t handle, ty_buf *input, ty_error *error)
{
    /* Through the stack, so that each of thousands of clients holds only the bytes that it received. */
    uint8_t bytes[TY_CLIENT_READ_BYTES];
    ssize_t size = recv((int)handle, bytes, sizeof bytes, 0);
    if (size < 0)
        return must_wait() ? TY_OK : fail_by_errno(error);
    if (size == 0)
        return ty_fail(error, TY_UNAVAILABLE, "the gateway closed the connection");
    ty_buf_append(input, bytes, (size_t)size);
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

void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms)
{
    struct pollfd watched = {.fd = (int)handle, .events = write ? POLLIN | POLLOUT : POLLIN};
    poll(&watched, 1, (int)TY_MIN(timeout_ms, INT_MAX));
}
