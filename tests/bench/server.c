#include "tests/bench/server.h"

#include "base/clock.h"
#include "base/install.h"
#include "base/memory.h"
#include "tests/bench/floor.h"
#include "tests/bench/process.h"

#include <enet/enet.h>
#include <errno.h>
#include <ftw.h>
#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <postgresql/libpq-fe.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_MS = 30000,
    LOOK_AGAIN_US = 10000,
    BACKLOG = 65535,
    OPEN_FOLDERS = 16,
    ENET_PEERS = 64,
    WORDS = 32,
};

const char *ty_server_name(ty_server_kind kind)
{
    static const char *const names[] = {"", "tyr", "floor", "proxy", "writes", "script", "ENet", "PostgreSQL"};
    return names[kind];
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int open_socket(void)
{
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        ty_bench_fail("socket: %s", strerror(errno));
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor;
}

static int listen_anywhere(uint16_t *port)
{
    struct sockaddr_in address = loopback(0);
    int listener = open_socket();
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 || listen(listener, BACKLOG) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        ty_bench_fail("cannot listen on 127.0.0.1: %s", strerror(errno));
    *port = ntohs(address.sin_port);
    return listener;
}

int ty_server_connect(const ty_server *server, uint32_t index)
{
    size_t gateways = 0;
    while (ty_listing_find(&server->listing, "gateway", gateways))
        gateways++;
    struct sockaddr_in address =
        loopback(gateways ? ty_listing_port(ty_listing_find(&server->listing, "gateway", index % gateways), "tcp")
                          : server->port);
    int descriptor = open_socket();
    /* A close resets the connection, so that tens of thousands of them leave no ports in TIME_WAIT. */
    setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0 && errno != EINPROGRESS)
        ty_bench_fail("cannot connect to %s: %s", ty_server_name(server->kind), strerror(errno));
    return descriptor;
}

static void add_child(ty_server *server, pid_t child)
{
    server->processes[server->count++] = child;
    server->children = server->count;
}

static void wait_until_ready(ty_server *server, bool (*is_ready)(ty_server *))
{
    pid_t child = server->processes[server->children - 1];
    for (uint64_t deadline_ms = ty_clock_ms() + START_MS; !is_ready(server); usleep(LOOK_AGAIN_US)) {
        if (waitpid(child, NULL, WNOHANG) != 0 || ty_clock_ms() > deadline_ms)
            ty_bench_fail("%s did not start; see %s/log", ty_server_name(server->kind), server->dir);
    }
}

static bool cluster_is_listed(ty_server *server)
{
    ty_listing *listing = &server->listing;
    if (ty_listing_read(listing, server->dir, &(ty_error){0}) != TY_OK)
        return false;
    const ty_listed_process *gateway = ty_listing_find(listing, "gateway", 0);
    const ty_listed_process *world = ty_listing_find(listing, "world", 0);
    TY_ASSERT(gateway && world && server->count + listing->count <= TY_SERVER_PROCESSES);
    server->port = ty_listing_port(gateway, "tcp");
    server->tls_port = ty_listing_port(gateway, "tls");
    server->gateway = gateway->pid;
    server->world = world->pid;
    for (size_t i = 0; i < listing->count; i++)
        server->processes[server->count++] = listing->processes[i].pid;
    return true;
}

static char *store_url(const ty_server *store)
{
    return store->kind == TY_SERVER_POSTGRES ? ty_heap_format("postgres://tyr@127.0.0.1:%u/postgres", store->port)
                                             : ty_heap_format("redis://127.0.0.1:%u", store->port);
}

static void add_words(const char *argv[WORDS], const char *const *more)
{
    for (size_t at = 0; more && *more; at++) {
        TY_ASSERT(at + 1 < WORDS);
        if (!argv[at])
            argv[at] = *more++;
    }
}

static void start_tyr(ty_server *server, const ty_tyr_desc *desc)
{
    char *program = ty_install_path("bin/tyr"), *settings = ty_install_path("bench/tyr.yaml");
    char *url = desc->store ? store_url(desc->store) : NULL;
    const char *argv[WORDS] = {program,    "up", "--dir",     server->dir, "--config", settings, "--gateways", "1",
                               "--worlds", "1",  "--threads", "1",         "--port",   "0",      "--unlimited"};
    add_words(argv, url ? TY_WORDS("--store", url) : NULL);
    add_words(argv, desc->options);
    server->store = desc->store;
    add_child(server, ty_bench_spawn(server->dir, argv, desc->settings));
    wait_until_ready(server, cluster_is_listed);
    free(program);
    free(settings);
    free(url);
}

static void start_floor(ty_server *server, const ty_buf *batch)
{
    int listener = listen_anywhere(&server->port);
    pid_t child = ty_bench_fork();
    if (child == 0)
        ty_floor_serve(listener, batch);
    add_child(server, child);
    close(listener);
}

/* It looks at its timers only when it is called or a datagram comes, so it waits no longer than a millisecond. */
static _Noreturn void serve_enet(ENetHost *host)
{
    for (ENetEvent event;;)
        if (enet_host_service(host, &event, 1) > 0 && event.type == ENET_EVENT_TYPE_RECEIVE)
            enet_peer_send(event.peer, 0, event.packet);
}

static void start_enet(ty_server *server)
{
    ENetHost *host =
        enet_initialize() ? NULL : enet_host_create(&(ENetAddress){htonl(INADDR_LOOPBACK)}, ENET_PEERS, 1, 0, 0);
    if (!host)
        ty_bench_fail("ENet cannot listen on 127.0.0.1");
    server->port = host->address.port;
    pid_t child = ty_bench_fork();
    if (child == 0)
        serve_enet(host);
    add_child(server, child);
    enet_host_destroy(host);
}

/* Through the proxy, the floor's echo of this command happens to be a whole reply too. */
static bool answers_ping(ty_server *server)
{
    redisContext *redis = redisConnect("127.0.0.1", server->port);
    redisReply *reply = redis && !redis->err ? redisCommand(redis, "PING") : NULL;
    bool answered = reply && reply->type != REDIS_REPLY_ERROR;
    freeReplyObject(reply);
    redisFree(redis);
    return answered;
}

static void start_proxy(ty_server *server)
{
    start_floor(server, NULL);
    unsigned floor_port = server->port;
    close(listen_anywhere(&server->port));
    char *path = ty_heap_format("%s/haproxy.cfg", server->dir);
    FILE *file = fopen(path, "we");
    if (!file)
        ty_bench_fail("cannot write %s: %s", path, strerror(errno));
    fprintf(file,
            "global\n  nbthread 1\n  maxconn 2000\n"
            "listen proxy\n  mode tcp\n  bind 127.0.0.1:%u\n  server floor 127.0.0.1:%u\n"
            "  timeout connect 10s\n  timeout client 1h\n  timeout server 1h\n",
            server->port, floor_port);
    fclose(file);
    add_child(server, ty_bench_spawn(server->dir, TY_WORDS("haproxy", "-db", "-f", path), NULL));
    wait_until_ready(server, answers_ping);
    free(path);
}

static void start_redis(ty_server *server)
{
    close(listen_anywhere(&server->port));
    char port[8];
    snprintf(port, sizeof port, "%u", server->port);
    const char *const argv[] = {"redis-server", "--bind", "127.0.0.1",     "--port", port, "--save", "",
                                "--appendonly", "yes",    "--appendfsync", "always", NULL};
    add_child(server, ty_bench_spawn(server->dir, argv, NULL));
    wait_until_ready(server, answers_ping);
}

static bool postgres_answers(ty_server *server)
{
    char *url = store_url(server);
    bool answered = PQping(url) == PQPING_OK;
    free(url);
    return answered;
}

/* With PostgreSQL's own defaults, where the tests have smaller ones. */
static void start_postgres(ty_server *server)
{
    close(listen_anywhere(&server->port));
    char *script = ty_install_path("chaos/postgres.sh"), *data = ty_heap_format("%s/data", server->dir);
    char port[8];
    snprintf(port, sizeof port, "%u", server->port);
    chmod(server->dir, 0711);
    add_child(server, ty_bench_spawn(
                          server->dir,
                          TY_WORDS(script, data, port, "-c", "shared_buffers=128MB", "-c", "max_wal_size=1GB"), NULL));
    wait_until_ready(server, postgres_answers);
    free(script);
    free(data);
}

static ty_server make_folder(ty_server_kind kind)
{
    /* Beside the build, as /tmp may be in memory, where a sync costs nothing. PostgreSQL's user may not reach that. */
    ty_server server = {.kind = kind,
                        .dir = kind == TY_SERVER_POSTGRES ? ty_heap_text("/var/tmp/tyr-bench-XXXXXX")
                                                          : ty_install_path("bench/run-XXXXXX")};
    if (!mkdtemp(server.dir))
        ty_bench_fail("cannot make %s: %s", server.dir, strerror(errno));
    return server;
}

ty_server ty_server_start_tyr(const ty_tyr_desc *desc)
{
    ty_server server = make_folder(TY_SERVER_TYR);
    start_tyr(&server, desc);
    return server;
}

ty_server ty_server_start(ty_server_kind kind, const ty_buf *batch)
{
    if (kind == TY_SERVER_TYR)
        return ty_server_start_tyr(&(ty_tyr_desc){0});
    ty_server server = make_folder(kind);
    if (kind == TY_SERVER_PROXY)
        start_proxy(&server);
    else if (kind == TY_SERVER_SCRIPT)
        start_redis(&server);
    else if (kind == TY_SERVER_ENET)
        start_enet(&server);
    else if (kind == TY_SERVER_POSTGRES)
        start_postgres(&server);
    else
        start_floor(&server, batch);
    return server;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void ty_server_stop(ty_server *server)
{
    while (server->children)
        ty_bench_stop(server->processes[--server->children]);
    nftw(server->dir, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(server->dir);
    ty_listing_release(&server->listing);
}

uint64_t ty_server_cpu_ns(const ty_server *server)
{
    uint64_t total_ns = 0;
    for (; server; server = server->store) {
        for (size_t i = 0; i < server->count; i++)
            total_ns += ty_bench_cpu_ns(server->processes[i]);
        if (server->kind == TY_SERVER_POSTGRES)
            total_ns += ty_bench_children_cpu_ns(server->processes[0]);
    }
    return total_ns;
}

double ty_server_resident_mib(const ty_server *server)
{
    uint64_t total_bytes = 0;
    for (; server; server = server->store)
        for (size_t i = 0; i < server->count; i++)
            total_bytes += ty_bench_resident_bytes(server->processes[i]);
    return (double)total_bytes / (1 << 20);
}
