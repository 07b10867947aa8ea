#include "tests/integration/bridge.h"

#include "client/connection.h"
#include "tests/integration/cluster.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    UNREAD_BYTES = 2 << 20, /* about what the kernel holds for a TCP client that does not read */
    LOOK_AGAIN_MS = 20,
};

typedef struct bridge {
    ty_client_endpoints endpoints;
    ty_client_connection connection;
    ty_buf output;
    int fd;
    atomic_bool stopping;
    pthread_t thread;
} bridge;

static void wait_for_work(const bridge *over, bool is_open)
{
    const ty_client_connection *connection = &over->connection;
    size_t unread_bytes = ty_buf_size(&connection->input);
    struct pollfd watched[] = {
        {over->fd, (short)((ty_buf_size(&over->output) ? 0 : POLLIN) | (unread_bytes ? POLLOUT : 0))},
        {is_open && unread_bytes < UNREAD_BYTES ? (int)connection->socket : -1,
         POLLIN | (connection->wants_write ? POLLOUT : 0)},
    };
    uint64_t due_ms = watched[1].fd < 0 ? UINT64_MAX : connection->deadline_ms, now_ms = ty_clock_ms();
    poll(watched, 2, (int)TY_MIN(due_ms - TY_MIN(due_ms, now_ms), LOOK_AGAIN_MS));
}

/* False once the test has closed its end. */
static bool exchange_with_test(bridge *over)
{
    ty_buf *input = &over->connection.input;
    ssize_t sent =
        ty_buf_size(input) ? send(over->fd, ty_buf_bytes(input), ty_buf_size(input), MSG_NOSIGNAL | MSG_DONTWAIT) : 0;
    ty_buf_consume(input, TY_MAX(sent, 0));
    if (ty_buf_size(&over->output))
        return sent >= 0 || errno == EAGAIN;
    uint8_t bytes[TY_CLIENT_READ_BYTES];
    ssize_t size = recv(over->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    ty_buf_append(&over->output, bytes, TY_MAX(size, 0));
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static bool exchange_with_gateway(bridge *over)
{
    ty_client_connection *connection = &over->connection;
    ty_error error;
    connection->now_ms = ty_clock_ms();
    return (ty_buf_size(&connection->input) >= UNREAD_BYTES || ty_client_udp.read(connection, &error) == TY_OK) &&
           ty_client_udp.write(connection, &over->output, &error) == TY_OK;
}

static void *carry(void *data)
{
    bridge *over = data;
    bool is_open = true;
    while (!over->stopping && exchange_with_test(over)) {
        is_open = is_open && exchange_with_gateway(over);
        if (!is_open && !ty_buf_size(&over->connection.input))
            break;
        wait_for_work(over, is_open);
    }
    ty_client_connection_close(&over->connection);
    close(over->fd);
    return NULL;
}

static void stop(void *data)
{
    bridge *over = data;
    over->stopping = true;
    pthread_join(over->thread, NULL);
    ty_client_endpoints_release(&over->endpoints);
    ty_buf_release(&over->output);
}

int ty_bridge_open(const char *address)
{
    bridge *over = ty_test_keep(TY_NEW(bridge));
    ty_error error;
    int fds[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds), 0);
    setsockopt(fds[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){TY_PATIENCE_MS / 1000}, sizeof(struct timeval));
    over->fd = fds[1];
    over->connection = (ty_client_connection){.now_ms = ty_clock_ms(), .timeout_ms = TY_PATIENCE_MS};
    ck_assert_int_eq(ty_client_endpoints_resolve(&over->endpoints, address, ty_cluster_ca_file(), &error), TY_OK);
    ck_assert_int_eq(ty_client_connection_open(&over->connection, over->endpoints.all, &error), TY_OK);
    ck_assert_int_eq(pthread_create(&over->thread, NULL, carry, over), 0);
    ty_test_defer(stop, over);
    return fds[0];
}
