/* A few players speak without pause, and all hear them. */
#include "base/memory.h"
#include "chat.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"

#include <linux/tcp.h>
#include <math.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
    BODY_BYTES = 64,
};

#define TYPICAL_ROLE (1ULL << 52)

typedef struct chatter {
    ty_crowd crowd;
    uint8_t say[BODY_BYTES];
    size_t say_bytes;
    uint64_t lines, delivered;
    uint64_t lines_per_batch; /* of the baseline; 0 with Tyr */
    bool stopping;
} chatter;

static void say(chatter *all, ty_player *player)
{
    ty_crowd_request(&all->crowd, player, CHAT__OP__SAY, all->say, all->say_bytes);
    all->lines += all->lines_per_batch ? all->lines_per_batch : 1;
}

static void on_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    chatter *all = crowd->load;
    if (reply->opcode != CHAT__OP__SAY)
        ty_bench_fail("player %u got opcode %u in reply to chat.Say", player->index, reply->opcode);
    if (!all->stopping)
        say(all, player);
}

static void on_push(ty_crowd *crowd, ty_player *player, const ty_message *push)
{
    chatter *all = crowd->load;
    if (push->opcode != CHAT__OP__SAID)
        return;
    if (push->size_bytes <= TY_LOAD_TEXT_BYTES || ++player->done > all->lines ||
        memcmp(push->body + push->size_bytes - TY_LOAD_TEXT_BYTES, TY_LOAD_TEXT, TY_LOAD_TEXT_BYTES) != 0)
        ty_bench_fail("player %u heard a line that nobody said", player->index);
    all->delivered++;
    /* The baseline starts its next round when this one has reached the last socket. Running ahead would fill the
     * sockets, and the kernel would then join its writes, which makes them cheaper than Tyr's. */
    if (all->lines_per_batch && !all->stopping && player->index == crowd->count - 1 && player->done == all->lines)
        say(all, player);
}

static void turn(void *crowd)
{
    ty_crowd_turn(crowd, TY_LOAD_TURN_MS);
}

/* On loopback, with no delay and room in the window, each write arrives as one segment. */
static uint64_t count_writes(const ty_crowd *crowd)
{
    uint64_t segments = 0;
    for (uint32_t i = 0; i < crowd->count; i++) {
        struct tcp_info info = {0};
        getsockopt(crowd->players[i].socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
        segments += info.tcpi_data_segs_in;
    }
    return segments;
}

static ty_buf make_batch(uint64_t lines)
{
    Chat__Said said = CHAT__SAID__INIT;
    said.role = TYPICAL_ROLE;
    said.text = TY_LOAD_TEXT;
    uint8_t body[BODY_BYTES];
    ty_message push = {.opcode = CHAT__OP__SAID, .size_bytes = (uint32_t)chat__said__pack(&said, body), .body = body};
    ty_buf batch = {0};
    for (uint64_t i = 0; i < lines; i++)
        ty_frame_write(&batch, &push, 0);
    return batch;
}

ty_sample ty_load_broadcast(const ty_load *load)
{
    bool is_tyr = load->server == TY_SERVER_TYR;
    chatter all = {.lines_per_batch = is_tyr ? 0 : (uint64_t)TY_MAX(lround(load->per_write), 1)};
    Chat__Say line = CHAT__SAY__INIT;
    line.text = TY_LOAD_TEXT;
    all.say_bytes = chat__say__pack(&line, all.say);
    ty_buf batch = make_batch(all.lines_per_batch);
    ty_server server = ty_server_start(load->server, &batch);
    ty_crowd *crowd = &all.crowd;
    ty_crowd_gather(crowd, &server, load->players);
    crowd->on_reply = on_reply;
    crowd->on_push = on_push;
    crowd->load = &all;

    uint64_t earlier_writes = count_writes(crowd);
    for (uint32_t i = crowd->count - (is_tyr ? load->depth : 1); i < crowd->count; i++) {
        say(&all, &crowd->players[i]);
        ty_crowd_flush(crowd, &crowd->players[i]);
    }
    ty_sample sample = ty_meter_run(&server, load->duration_ms, turn, crowd, &all.delivered);
    all.stopping = true;
    while (all.delivered < all.lines * crowd->count)
        turn(crowd);
    sample.value = sample.cpu_us;
    sample.per_write = (double)all.delivered / (double)(count_writes(crowd) - earlier_writes);

    ty_crowd_disperse(crowd);
    ty_server_stop(&server);
    ty_buf_release(&batch);
    return sample;
}
