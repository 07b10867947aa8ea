#include "net/datagrams.h"

#include "base/memory.h"
#include "base/metrics.h"

#include <errno.h>
#include <linux/filter.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BATCH = 64,
    BATCHES_IN_TURN = 16,
    KERNEL_BUFFER_BYTES = 16 << 20, /* the kernel lowers it to net.core.rmem_max and wmem_max */
};

TY_METRIC(received, "tyr_datagrams_total", "direction=\"in\"", "UDP datagrams.");
TY_METRIC(sent, "tyr_datagrams_total", "direction=\"out\"", "UDP datagrams.");
TY_REFUSALS(unsent, "udp_send_failed");

typedef struct envelope {
    ty_address peer;
    struct iovec bytes;
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} envelope;

struct ty_datagrams {
    ty_datagrams_desc desc;
    ty_loop *loop;
    int fd;
    struct event readable;
    ty_chore flush;
    unsigned queued;
    struct mmsghdr headers[BATCH];
    envelope envelopes[BATCH];
    uint8_t bytes[];
};

static struct mmsghdr header_of(envelope *from, socklen_t peer_bytes)
{
    return (struct mmsghdr){.msg_hdr = {.msg_name = &from->peer,
                                        .msg_namelen = peer_bytes,
                                        .msg_iov = &from->bytes,
                                        .msg_iovlen = 1,
                                        .msg_control = from->control,
                                        .msg_controllen = sizeof from->control}};
}

static ty_path path_of(const struct msghdr *header)
{
    ty_path path = {0};
    memcpy(&path.peer, header->msg_name, header->msg_namelen);
    const struct cmsghdr *info = CMSG_FIRSTHDR(header);
    if (info && info->cmsg_level == IPPROTO_IP)
        memcpy(&path.local, CMSG_DATA(info) + offsetof(struct in_pktinfo, ipi_spec_dst), sizeof(struct in_addr));
    else if (info)
        memcpy(&path.local, CMSG_DATA(info) + offsetof(struct in6_pktinfo, ipi6_addr), sizeof path.local);
    return path;
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    (void)what;
    ty_datagrams *socket = data;
    struct mmsghdr headers[BATCH];
    envelope envelopes[BATCH];
    size_t stride = socket->desc.most_bytes + 1;
    for (int batches = 0, count = BATCH; count == BATCH && batches < BATCHES_IN_TURN; batches++) {
        for (size_t i = 0; i < BATCH; i++) {
            envelopes[i].bytes = (struct iovec){socket->loop->read_buffer + i * stride, stride};
            headers[i] = header_of(&envelopes[i], sizeof(ty_address));
        }
        count = recvmmsg(fd, headers, BATCH, 0, NULL);
        for (int i = 0; i < count; i++) {
            ty_path from = path_of(&headers[i].msg_hdr);
            ty_metric_add(&received, 1);
            socket->desc.received(socket->loop, envelopes[i].bytes.iov_base, headers[i].msg_len, &from);
        }
    }
}

/* One that the kernel refuses is lost like any other. */
static void flush(ty_chore *chore)
{
    ty_datagrams *socket = TY_OWNER(chore, ty_datagrams, flush);
    for (unsigned done = 0; done < socket->queued;) {
        int count = sendmmsg(socket->fd, socket->headers + done, socket->queued - done, 0);
        ty_metric_add(count > 0 ? &sent : &unsent, TY_MAX(count, 1));
        done += (unsigned)TY_MAX(count, 1);
    }
    socket->queued = 0;
}

uint8_t *ty_datagrams_room(ty_datagrams *socket)
{
    return socket->bytes + socket->queued * socket->desc.most_bytes;
}

static void set_control(struct msghdr *header, int level, int type, const void *value, size_t size_bytes)
{
    struct cmsghdr *info = header->msg_control;
    *info = (struct cmsghdr){.cmsg_len = CMSG_LEN(size_bytes), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(info), value, size_bytes);
    header->msg_controllen = CMSG_SPACE(size_bytes);
}

void ty_datagrams_send(ty_datagrams *socket, size_t size_bytes, const ty_path *to)
{
    envelope *next = &socket->envelopes[socket->queued];
    *next = (envelope){to->peer, {ty_datagrams_room(socket), size_bytes}};
    struct mmsghdr *header = &socket->headers[socket->queued++];
    *header = header_of(next, ty_address_size(&to->peer));
    struct in_pktinfo v4 = {0};
    struct in6_pktinfo v6 = {.ipi6_addr = to->local};
    memcpy(&v4.ipi_spec_dst, &to->local, sizeof v4.ipi_spec_dst);
    if (to->peer.any.sa_family == AF_INET)
        set_control(&header->msg_hdr, IPPROTO_IP, IP_PKTINFO, &v4, sizeof v4);
    else
        set_control(&header->msg_hdr, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof v6);
    if (socket->queued == BATCH)
        flush(&socket->flush);
    else
        ty_chore_this_turn(socket->loop, &socket->flush);
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* Writes back the port that it got. */
static int open_bound(ty_address *address, bool shared)
{
    int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    socklen_t size = ty_address_size(address);
    bool v4 = address->any.sa_family == AF_INET;
    if (fd < 0 || (set_option(fd, SOL_SOCKET, SO_REUSEPORT, shared) &&
                   set_option(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_PKTINFO : IPV6_RECVPKTINFO, 1) &&
                   set_option(fd, SOL_SOCKET, SO_RCVBUF, KERNEL_BUFFER_BYTES) &&
                   set_option(fd, SOL_SOCKET, SO_SNDBUF, KERNEL_BUFFER_BYTES) && bind(fd, &address->any, size) == 0 &&
                   getsockname(fd, &address->any, &size) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* The kernel would choose by the sender's address, which may change. The program's result counts the sockets in the
 * order in which they were bound. */
static bool steer(int fd, unsigned byte_at)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_B | BPF_ABS, byte_at), BPF_STMT(BPF_RET | BPF_A, 0)};
    struct sock_fprog program = {TY_COUNT(code), code};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) == 0;
}

ty_status ty_datagrams_open(const ty_datagrams_desc *desc, ty_datagrams **sockets, ty_error *error)
{
    TY_ASSERT(BATCH * (desc->most_bytes + 1) <= TY_LOOP_READ_BYTES);
    ty_address address;
    if (!ty_address_parse(desc->host, desc->port, &address))
        return ty_fail(error, TY_INVALID_ARGUMENT, "cannot listen on %s: it is not an IP address", desc->host);
    /* Sockets that share a port would as gladly share it with another process, so one that does not share goes first.
     */
    int fd = open_bound(&address, false);
    bool shared = desc->loop_count > 1;
    if (fd >= 0 && shared)
        close(fd);
    for (unsigned i = 0; i < desc->loop_count && fd >= 0; i++) {
        if (shared && (fd = open_bound(&address, true)) < 0)
            break;
        ty_datagrams *opened = sockets[i] = ty_heap_zeroed(1, sizeof *opened + BATCH * desc->most_bytes);
        opened->desc = *desc;
        opened->desc.port = ntohs(address.v4.sin_port);
        opened->loop = desc->loops[i];
        opened->fd = fd;
        opened->flush.run = flush;
        event_assign(&opened->readable, opened->loop->base, fd, EV_READ | EV_PERSIST, on_readable, opened);
        event_add(&opened->readable, NULL);
    }
    if (fd < 0 || (shared && !steer(fd, desc->steering_at)))
        return ty_fail(error, TY_UNAVAILABLE, "cannot listen on %s UDP port %u: %s", desc->host, desc->port,
                       strerror(errno));
    return TY_OK;
}

unsigned ty_datagrams_port(const ty_datagrams *socket)
{
    return socket->desc.port;
}
