/* Loads in which every player keeps the same number of requests in flight. */
#include "bag.pb-c.h"
#include "base/clock.h"
#include "base/memory.h"
#include "echo.pb-c.h"
#include "shop.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tools/bot/histogram.h"

#include <inttypes.h>

enum {
    POTION = 2,
    BODY_BYTES = 64,
    STAMP_LETTERS = 8,
};

typedef struct requests {
    ty_server server;
    ty_crowd crowd;
    uint16_t opcode;
    uint8_t body[BODY_BYTES];
    size_t size_bytes;
    uint64_t replies;
    bool stopping;
    ty_histogram *round_trips_ns; /* optional, with one request in flight in all */
    uint64_t sent_ns;
} requests;

/* Makes the end of an echo's text its own, so that a reply cannot pass for another's. */
static void stamp(requests *all, const ty_player *player, uint32_t number)
{
    uint64_t letters = (number + ((uint64_t)player->index << 32)) * 0x9E3779B97F4A7C15U;
    letters = (letters & 0x0F0F0F0F0F0F0F0FU) + 0x6161616161616161U;
    memcpy(all->body + all->size_bytes - STAMP_LETTERS, &letters, STAMP_LETTERS);
}

static void send_next(requests *all, ty_player *player)
{
    if (all->opcode == ECHO__OP__ECHO)
        stamp(all, player, player->sent + 1);
    if (all->round_trips_ns)
        all->sent_ns = ty_clock_ns();
    ty_crowd_request(&all->crowd, player, all->opcode, all->body, all->size_bytes);
}

static void on_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    requests *all = crowd->load;
    if (all->round_trips_ns)
        ty_histogram_add(all->round_trips_ns, ty_clock_ns() - all->sent_ns);
    bool right = reply->opcode == all->opcode;
    if (all->opcode == ECHO__OP__ECHO) {
        stamp(all, player, reply->number);
        right &= reply->size_bytes == all->size_bytes && memcmp(reply->body, all->body, all->size_bytes) == 0;
    }
    if (!right)
        ty_bench_fail("player %u got a wrong reply to request %u", player->index, reply->number);
    all->replies++;
    player->done++;
    if (!all->stopping)
        send_next(all, player);
}

static void turn(void *crowd)
{
    ty_crowd_turn(crowd, TY_LOAD_TURN_MS);
}

static ty_sample run(requests *all, const ty_load *load, const ProtobufCMessage *body)
{
    ty_crowd *crowd = &all->crowd;
    all->size_bytes = protobuf_c_message_pack(body, all->body);
    all->server = ty_server_start(load->server, NULL);
    ty_crowd_gather(crowd, &all->server, load->players);
    crowd->on_reply = on_reply;
    crowd->load = all;
    for (ty_player *player = crowd->players; player < crowd->players + crowd->count; player++) {
        for (uint32_t i = 0; i < load->depth; i++)
            send_next(all, player);
        ty_crowd_flush(crowd, player);
    }
    ty_sample sample = ty_meter_run(&all->server, load->duration_ms, turn, crowd, &all->replies);
    all->stopping = true;
    ty_crowd_settle(crowd, 0);
    return sample;
}

static void finish(requests *all)
{
    ty_crowd_disperse(&all->crowd);
    ty_server_stop(&all->server);
}

static ty_sample run_echoes(const ty_load *load, ty_histogram *round_trips_ns)
{
    Echo__Echo echo = ECHO__ECHO__INIT;
    echo.text = TY_LOAD_TEXT;
    requests all = {.opcode = ECHO__OP__ECHO, .round_trips_ns = round_trips_ns};
    ty_sample sample = run(&all, load, &echo.base);
    finish(&all);
    return sample;
}

ty_sample ty_load_echo(const ty_load *load)
{
    ty_sample sample = run_echoes(load, NULL);
    sample.value = sample.cpu_us;
    return sample;
}

ty_sample ty_load_round_trip(const ty_load *load)
{
    ty_histogram *round_trips_ns = TY_NEW(ty_histogram);
    ty_sample sample = run_echoes(load, round_trips_ns);
    sample.value = (double)ty_histogram_percentile(round_trips_ns, 50) / 1000;
    free(round_trips_ns);
    return sample;
}

static void check_bag(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    (void)crowd;
    Bag__State *bag = ty_crowd_decode(reply, &bag__state__descriptor);
    uint64_t potions = 0;
    for (size_t i = 0; i < bag->n_items; i++)
        potions += bag->items[i]->item == POTION ? bag->items[i]->count : 0;
    if (potions != player->done)
        ty_bench_fail("player %u bought %" PRIu64 " potions, and has %" PRIu64, player->index, player->done, potions);
    protobuf_c_message_free_unpacked(&bag->base, NULL);
}

ty_sample ty_load_buy(const ty_load *load)
{
    Shop__Buy buy = SHOP__BUY__INIT;
    buy.item = POTION;
    buy.count = 1;
    requests all = {.opcode = SHOP__OP__BUY};
    ty_sample sample = run(&all, load, &buy.base);
    sample.value = sample.per_second;
    all.crowd.on_reply = check_bag;
    for (uint32_t i = 0; i < all.crowd.count; i++) {
        ty_crowd_request(&all.crowd, &all.crowd.players[i], BAG__OP__LIST, NULL, 0);
        ty_crowd_flush(&all.crowd, &all.crowd.players[i]);
    }
    ty_crowd_settle(&all.crowd, 0);
    finish(&all);
    return sample;
}
