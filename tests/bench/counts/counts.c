/* Counts the system calls and heap allocations that a batch of requests costs the gateway and the world, and fails if
 * one is past its bound. Both are traced, and stand still while the batch is written, so they find all of it at once
 * however fast the machine is. What timers and cold buffers do can only add, so the least of several batches counts. */
#include "base/install.h"
#include "base/memory.h"
#include "chat.pb-c.h"
#include "echo.pb-c.h"
#include "shop.pb-c.h"
#include "tests/bench/counts/marks.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"

#include <errno.h>
#include <liburing.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    PLAYERS = 64,
    SLACK = 56,
    LEAST_BATCHES = 5,
    MOST_BATCHES = 40,
    POTION = 2,
    AT_SYSTEM_CALL = SIGTRAP | 0x80,
    EVENT_SHIFT = 16,
};

enum {
    GATEWAY_CALLS,
    GATEWAY_ALLOCATIONS,
    WORLD_CALLS,
    WORLD_ALLOCATIONS,
    COLUMNS
};

typedef struct batch {
    const char *name;
    const ProtobufCMessage *body;
    uint16_t opcode;
    uint32_t depth; /* requests from each player */
    uint32_t bounds[COLUMNS];
} batch;

static const Echo__Echo echo = {PROTOBUF_C_MESSAGE_INIT(&echo__echo__descriptor), .text = TY_LOAD_TEXT};
static const Shop__Buy buy = {PROTOBUF_C_MESSAGE_INIT(&shop__buy__descriptor), .item = POTION, .count = 1};
static const Chat__Say say = {PROTOBUF_C_MESSAGE_INIT(&chat__say__descriptor), .text = TY_LOAD_TEXT};

/* hiredis allocates the store's answer for each role in a commit. The slack is less than one for each player. */
static const batch batches[] = {
    {"echo", &echo.base, ECHO__OP__ECHO, 1, {SLACK, SLACK, SLACK, SLACK}},
    {"echo-deep", &echo.base, ECHO__OP__ECHO, 16, {SLACK, SLACK, SLACK, SLACK}},
    {"buy", &buy.base, SHOP__OP__BUY, 1, {SLACK, SLACK, SLACK, PLAYERS + SLACK}},
    {"buy-deep", &buy.base, SHOP__OP__BUY, 16, {SLACK, SLACK, SLACK, PLAYERS + SLACK}},
    {"broadcast", &say.base, CHAT__OP__SAY, 1, {SLACK, SLACK, SLACK, SLACK}},
};

static uint64_t unheard_lines, all_allocations;

/* Only the first thread, which with `--threads 1` is all but the log's writers and the watchdog. */
static void trace(pid_t pid)
{
    if (ptrace(PTRACE_SEIZE, pid, 0L, (long)PTRACE_O_TRACESYSGOOD) != 0 || ptrace(PTRACE_INTERRUPT, pid, 0L, 0L) != 0)
        ty_bench_fail("cannot trace process %d: %s", pid, strerror(errno));
}

static void release(pid_t pid)
{
    ptrace(PTRACE_INTERRUPT, pid, 0L, 0L);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_DETACH, pid, 0L, 0L);
}

/* Lets one of the two go on to its next stop. Their timers see to it that one always comes. */
static void step(const ty_server *server, uint32_t counts[COLUMNS])
{
    int status;
    pid_t pid = wait(&status);
    if (pid < 0 || !WIFSTOPPED(status))
        ty_bench_fail("a server has ended; see %s/log", server->dir);
    bool at_call = WSTOPSIG(status) == AT_SYSTEM_CALL;
    struct __ptrace_syscall_info call = {0};
    if (at_call && ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call) < 0)
        ty_bench_fail("cannot see the system calls of process %d: %s", pid, strerror(errno));
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        bool allocates = call.entry.nr == TY_ALLOCATION_MARK;
        counts[(pid == server->gateway ? GATEWAY_CALLS : WORLD_CALLS) + allocates]++;
        all_allocations += allocates;
    }
    ptrace(PTRACE_SYSCALL, pid, 0L, at_call || status >> EVENT_SHIFT ? 0L : (long)WSTOPSIG(status));
}

static void on_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->opcode != ((const batch *)crowd->load)->opcode)
        ty_bench_fail("player %u got a reply with opcode %u", player->index, reply->opcode);
}

static void on_push(ty_crowd *crowd, ty_player *player, const ty_message *push)
{
    (void)crowd;
    (void)player;
    unheard_lines -= push->opcode == CHAT__OP__SAID;
}

static void run(ty_crowd *crowd, const batch *what, uint32_t counts[COLUMNS])
{
    crowd->load = (void *)what;
    unheard_lines = what->opcode == CHAT__OP__SAY ? (uint64_t)PLAYERS * PLAYERS * what->depth : 0;
    for (ty_player *player = crowd->players; player < crowd->players + PLAYERS; player++) {
        for (uint32_t i = 0; i < what->depth; i++)
            ty_crowd_send(crowd, player, what->opcode, what->body);
        ty_crowd_flush(crowd, player);
    }
    while (crowd->unanswered || unheard_lines) {
        step(crowd->server, counts);
        ty_crowd_turn(crowd, 0);
    }
}

static bool has_io_uring(void)
{
    struct io_uring ring;
    if (io_uring_queue_init(1, &ring, IORING_SETUP_SUBMIT_ALL) < 0)
        return false;
    io_uring_queue_exit(&ring);
    return true;
}

static bool check(ty_crowd *crowd, const batch *what)
{
    uint32_t least[COLUMNS], bounds[COLUMNS];
    memcpy(bounds, what->bounds, sizeof bounds);
    bounds[GATEWAY_CALLS] += has_io_uring() ? 0 : 2 * PLAYERS; /* a read and a write for each */
    bool within = false;
    for (int done = 0; done < (within ? LEAST_BATCHES : MOST_BATCHES); done++) {
        uint32_t counts[COLUMNS] = {0};
        run(crowd, what, counts);
        within = true;
        for (int i = 0; i < COLUMNS; i++) {
            least[i] = done ? TY_MIN(least[i], counts[i]) : counts[i];
            within &= least[i] <= bounds[i];
        }
    }
    printf("%-10s %8u", what->name, PLAYERS * what->depth);
    for (int i = 0; i < COLUMNS; i++)
        printf(" %12u %2s %-4u", least[i], least[i] <= bounds[i] ? "<=" : ">", bounds[i]);
    puts(within ? "" : " TOO MANY");
    return within;
}

int main(void)
{
    char *marks = ty_install_path("bench/marks.so"), *preload = ty_heap_format("LD_PRELOAD=%s", marks);
    /* With --debug, no timeout runs out while they stand still. */
    ty_server server = ty_server_start_tyr(
        &(ty_tyr_desc){TY_WORDS("--debug"), TY_WORDS(preload, "TYR_WORLD__TICK_MS=1000", "TYR_WORLD__WAKE_MS=100000")});
    ty_crowd crowd;
    ty_crowd_gather(&crowd, &server, PLAYERS);
    crowd.on_reply = on_reply;
    crowd.on_push = on_push;

    trace(server.gateway);
    trace(server.world);
    printf("%-10s %8s %20s %20s %20s %20s\n", "batch", "requests", "gateway's calls", "its allocations",
           "world's calls", "its allocations");
    bool within = true;
    for (size_t i = 0; i < TY_COUNT(batches); i++)
        within &= check(&crowd, &batches[i]);
    release(server.gateway);
    release(server.world);

    ty_crowd_disperse(&crowd);
    ty_server_stop(&server);
    if (!all_allocations)
        ty_bench_fail("not one allocation was seen, so %s was not loaded", marks);
    free(marks);
    free(preload);
    return within ? EXIT_SUCCESS : EXIT_FAILURE;
}
