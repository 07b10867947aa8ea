#include "tools/up/probe.h"

#include "base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Redis has its port open while it still loads its data, and answers LOADING. */
ty_probe ty_probe_redis(uint16_t port)
{
    return (ty_probe){.port = port, .question = "PING\r\n", .answer = "+PONG"};
}

ty_probe ty_probe_service(uint16_t admin_port)
{
    return (ty_probe){.port = admin_port,
                      .question = "GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
                      .answer = "HTTP/1.1 200"};
}

static bool open_attempt(ty_probe *probe)
{
    probe->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe->fd < 0)
        return false;
    probe->open = true;
    probe->asked = false;
    probe->matched_bytes = 0;
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(probe->port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return connect(probe->fd, (struct sockaddr *)&address, sizeof address) == 0 || errno == EINPROGRESS;
}

static ty_probe_result ask(ty_probe *probe)
{
    ssize_t sent = send(probe->fd, probe->question, strlen(probe->question), MSG_NOSIGNAL);
    probe->asked = sent == (ssize_t)strlen(probe->question);
    return probe->asked || (sent < 0 && errno == EAGAIN) ? TY_PROBE_WAITING : TY_PROBE_NOT_READY;
}

static ty_probe_result hear(ty_probe *probe)
{
    char reply[1024]; /* room for all of it: closing with bytes unread would reset the connection */
    ssize_t size = recv(probe->fd, reply, sizeof reply, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? TY_PROBE_WAITING : TY_PROBE_NOT_READY;
    const char *expected = probe->answer + probe->matched_bytes;
    size_t compared = TY_MIN((size_t)size, strlen(expected));
    if (memcmp(reply, expected, compared) != 0)
        return TY_PROBE_NOT_READY;
    probe->matched_bytes += compared;
    return expected[compared] ? TY_PROBE_WAITING : TY_PROBE_READY;
}

ty_probe_result ty_probe_advance(ty_probe *probe)
{
    ty_probe_result result = TY_PROBE_NOT_READY;
    if (probe->open || open_attempt(probe))
        result = probe->asked ? hear(probe) : ask(probe);
    if (result != TY_PROBE_WAITING)
        ty_probe_cancel(probe);
    return result;
}

struct pollfd ty_probe_wanted(const ty_probe *probe)
{
    return (struct pollfd){.fd = probe->open ? probe->fd : -1, .events = probe->asked ? POLLIN : POLLOUT};
}

void ty_probe_cancel(ty_probe *probe)
{
    if (probe->open)
        close(probe->fd);
    probe->open = false;
}
