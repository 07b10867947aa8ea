/* The baseline of durable purchases: one Lua call for each, which changes a bag and appends a ledger entry. */
#include "base/memory.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"

#include <errno.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONNECTIONS = 50,
    IN_FLIGHT = 16,
    CONFIRMED_BYTES = 4,
};

static const char confirmed[] = ":1\r\n";
static const char script[] = "redis.call('HINCRBY', KEYS[1], 'gold', '-1') "
                             "redis.call('HINCRBY', KEYS[1], 'potion', '1') "
                             "redis.call('RPUSH', KEYS[2], ARGV[1]) "
                             "return 1";

typedef struct buyers {
    struct pollfd sockets[CONNECTIONS];
    ty_buf calls[CONNECTIONS]; /* the same call IN_FLIGHT times */
    uint64_t read_bytes[CONNECTIONS];
    uint64_t replies;
} buyers;

static void send_calls(const buyers *all, size_t buyer, size_t count)
{
    size_t size_bytes = ty_buf_size(&all->calls[buyer]) / IN_FLIGHT * count;
    if (send(all->sockets[buyer].fd, ty_buf_bytes(&all->calls[buyer]), size_bytes, MSG_NOSIGNAL) != (ssize_t)size_bytes)
        ty_bench_fail("cannot write to Redis: %s", strerror(errno));
}

static void read_replies(buyers *all, size_t buyer)
{
    char bytes[1024];
    ssize_t size = recv(all->sockets[buyer].fd, bytes, sizeof bytes, 0);
    if (size <= 0)
        ty_bench_fail("Redis closed a connection");
    size_t count = 0;
    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i] != confirmed[all->read_bytes[buyer]++ % CONFIRMED_BYTES])
            ty_bench_fail("Redis answered: %.*s", (int)(size - i), bytes + i);
        count += bytes[i] == '\n';
    }
    all->replies += count;
    send_calls(all, buyer, count);
}

static void turn(void *load)
{
    buyers *all = load;
    int ready = poll(all->sockets, CONNECTIONS, TY_LOAD_TURN_MS);
    for (size_t buyer = 0; ready > 0 && buyer < CONNECTIONS; buyer++) {
        if (all->sockets[buyer].revents)
            read_replies(all, buyer);
    }
}

/* Returns its hash. Free it. */
static char *load_script(const ty_server *server)
{
    redisContext *redis = redisConnect("127.0.0.1", server->port);
    redisReply *reply = redis && !redis->err ? redisCommand(redis, "SCRIPT LOAD %s", script) : NULL;
    if (!reply || reply->type != REDIS_REPLY_STRING)
        ty_bench_fail("Redis does not take the script; see %s/log", server->dir);
    char *hash = ty_heap_text(reply->str);
    freeReplyObject(reply);
    redisFree(redis);
    return hash;
}

static void start_buyer(buyers *all, int buyer, const ty_server *server, const char *hash)
{
    char *call;
    int size_bytes = redisFormatCommand(&call, "EVALSHA %s 2 bag:%d ledger:%d %s", hash, buyer, buyer, TY_LOAD_TEXT);
    if (size_bytes < 0)
        ty_bench_fail("cannot format the call");
    for (int i = 0; i < IN_FLIGHT; i++)
        ty_buf_append(&all->calls[buyer], call, (size_t)size_bytes);
    free(call);
    all->sockets[buyer] = (struct pollfd){.fd = ty_server_connect(server, 0), .events = POLLOUT};
    poll(&all->sockets[buyer], 1, -1);
    all->sockets[buyer].events = POLLIN;
    send_calls(all, (size_t)buyer, IN_FLIGHT);
}

ty_sample ty_load_script(const ty_load *load)
{
    ty_server server = ty_server_start(TY_SERVER_SCRIPT, NULL);
    char *hash = load_script(&server);
    buyers all = {0};
    for (int buyer = 0; buyer < CONNECTIONS; buyer++)
        start_buyer(&all, buyer, &server, hash);
    ty_sample sample = ty_meter_run(&server, load->duration_ms, turn, &all, &all.replies);
    sample.value = sample.per_second;
    for (int buyer = 0; buyer < CONNECTIONS; buyer++) {
        close(all.sockets[buyer].fd);
        ty_buf_release(&all.calls[buyer]);
    }
    free(hash);
    ty_server_stop(&server);
    return sample;
}
