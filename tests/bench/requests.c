/* Loads in which all players make one kind of request: each keeps as many in flight, or they come at a given rate. */
#include "bag.pb-c.h"
#include "base/clock.h"
#include "base/memory.h"
#include "echo.pb-c.h"
#include "shop.pb-c.h"
#include "stage.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/gauges.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/scene.h"
#include "tools/bot/histogram.h"
#include "zone.pb-c.h"

#include <inttypes.h>
#include <sys/socket.h>

enum {
    POTION = 2,
    BODY_BYTES = 64,
    STAMP_LETTERS = 8,
    WORK_US = 100,
    ZONE_SIDE = 32,
    ZONE_NPCS = 5,
    OVERLOAD = 2,
    OVERLOAD_BURST = 64,
    SOCKET_BYTES = 4096, /* of an overload, or the generator's own kernel would take all that the gateway does not */
    LOOK_MS = 100,
    SLICE_MS = 200,
};

typedef struct requests {
    ty_server server, store;
    ty_crowd crowd;
    uint16_t opcode;
    uint8_t body[BODY_BYTES];
    size_t size_bytes;
    uint64_t replies;
    bool stopping;
    ty_histogram *round_trips_ns; /* optional, with one request in flight in all */
    uint64_t sent_ns;

    /* With a rate, requests are sent whether or not the earlier ones are answered. */
    double per_second;
    uint64_t burst; /* in each write */
    uint64_t began_ns, offered, unsent, writes, looked_ms;
    double peak_mib; /* of the gateway and the world */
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
    if (!all->stopping && all->per_second <= 0)
        send_next(all, player);
}

/* To the players in turn. What is due to one whose socket is full is dropped. */
static void offer(requests *all)
{
    uint64_t burst = all->burst;
    uint64_t due = (uint64_t)((double)(ty_clock_ns() - all->began_ns) * all->per_second / 1e9);
    for (; all->offered + burst <= due; all->offered += burst) {
        ty_player *player = &all->crowd.players[all->writes++ % all->crowd.count];
        if (ty_buf_size(&player->unsent)) {
            all->unsent += burst;
            continue;
        }
        for (uint64_t i = 0; i < burst; i++)
            send_next(all, player);
        ty_crowd_flush(&all->crowd, player);
    }
}

static void turn(void *crowd)
{
    ty_crowd_turn(crowd, TY_LOAD_TURN_MS);
}

static void turn_at_rate(void *load)
{
    requests *all = load;
    offer(all);
    ty_crowd_turn(&all->crowd, 1);
}

static void pack_body(requests *all, ty_request_kind kind)
{
    Echo__Echo echo = ECHO__ECHO__INIT;
    echo.text = TY_LOAD_TEXT;
    Shop__Buy buy = SHOP__BUY__INIT;
    buy.item = POTION;
    buy.count = 1;
    Stage__Work work = STAGE__WORK__INIT;
    work.duration_us = WORK_US;
    all->opcode = (const uint16_t[]){ECHO__OP__ECHO, SHOP__OP__BUY, STAGE__OP__WORK}[kind];
    all->size_bytes =
        protobuf_c_message_pack((ProtobufCMessage *[]){&echo.base, &buy.base, &work.base}[kind], all->body);
}

static uint32_t zone_of(const ty_crowd *crowd, const ty_player *player)
{
    return player->index * *(const uint32_t *)crowd->load / crowd->count + 1;
}

static void check_zone(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->opcode != ECHO__OP__WHERE)
        return;
    Echo__Place *place = ty_crowd_decode(reply, &echo__place__descriptor);
    if (place->zone != zone_of(crowd, player))
        ty_bench_fail("player %u came to zone %u instead of %u", player->index, place->zone, zone_of(crowd, player));
    protobuf_c_message_free_unpacked(&place->base, NULL);
}

static void travel(ty_crowd *crowd, const uint32_t *zones)
{
    crowd->on_reply = check_zone;
    crowd->load = (void *)zones;
    for (ty_player *player = crowd->players; player < crowd->players + crowd->count; player++) {
        Zone__Travel travel = ZONE__TRAVEL__INIT;
        travel.zone = zone_of(crowd, player);
        ty_crowd_send(crowd, player, ZONE__OP__TRAVEL, &travel.base);
        ty_crowd_request(crowd, player, ECHO__OP__WHERE, NULL, 0);
        ty_crowd_flush(crowd, player);
    }
    ty_crowd_settle(crowd, 0);
}

/* `options` are for `tyr up`, in a load with zones. */
static void start(requests *all, const ty_load *load, const char *const *options)
{
    pack_body(all, load->request);
    if (load->stored || load->on_postgres) {
        all->store = load->stored ? ty_scene_start_store(load->stored) : ty_server_start(TY_SERVER_POSTGRES, NULL);
        all->server = ty_server_start_tyr(&(ty_tyr_desc){.store = &all->store});
    } else if (load->zones) {
        all->server = ty_scene_start_zones(load->zones, ZONE_SIDE, ZONE_NPCS, options);
    } else {
        all->server = ty_server_start(load->server, NULL);
    }
    ty_crowd_gather(&all->crowd, &all->server, load->players);
    if (load->zones)
        travel(&all->crowd, &load->zones);
    all->crowd.on_reply = on_reply;
    all->crowd.load = all;
    all->began_ns = ty_clock_ns();
}

static void fill_windows(requests *all, uint32_t depth)
{
    for (ty_player *player = all->crowd.players; player < all->crowd.players + all->crowd.count; player++) {
        for (uint32_t i = 0; i < depth; i++)
            send_next(all, player);
        ty_crowd_flush(&all->crowd, player);
    }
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

static void finish(requests *all)
{
    ty_crowd *crowd = &all->crowd;
    all->stopping = true;
    ty_crowd_settle(crowd, 0);
    crowd->on_reply = check_bag;
    for (uint32_t i = 0; all->opcode == SHOP__OP__BUY && i < crowd->count; i++) {
        ty_crowd_request(crowd, &crowd->players[i], BAG__OP__LIST, NULL, 0);
        ty_crowd_flush(crowd, &crowd->players[i]);
    }
    ty_crowd_settle(crowd, 0);
    ty_crowd_disperse(crowd);
    ty_server_stop(&all->server);
    if (all->store.kind)
        ty_server_stop(&all->store);
}

static void run_slice(requests *all, uint32_t depth, uint32_t duration_ms)
{
    all->stopping = false;
    fill_windows(all, depth);
    for (uint64_t end_ms = ty_clock_ms() + duration_ms; ty_clock_ms() < end_ms;)
        turn(&all->crowd);
    all->stopping = true;
    ty_crowd_settle(&all->crowd, 0);
}

/* A virtual machine's speed changes from second to second, by more than these two differ. So both servers run, and
 * take the load in short turns. */
static void alternate(const ty_load *load, ty_server_kind baseline, requests sides[2], ty_sample samples[2])
{
    ty_load other = *load;
    other.server = baseline;
    ty_meter meters[2];
    for (int i = 0; i < 2; i++) {
        start(&sides[i], i ? &other : load, NULL);
        run_slice(&sides[i], load->depth, load->duration_ms / TY_METER_WARM_UP_DIVISOR);
        meters[i] = ty_meter_start(&sides[i].server, sides[i].replies);
        ty_meter_toggle(&meters[i]);
    }
    for (uint32_t at_ms = 0; at_ms < load->duration_ms; at_ms += SLICE_MS) {
        for (int i = 0; i < 2; i++) {
            ty_meter_toggle(&meters[i]);
            run_slice(&sides[i], load->depth, SLICE_MS);
            ty_meter_toggle(&meters[i]);
        }
    }
    for (int i = 0; i < 2; i++) {
        ty_meter_toggle(&meters[i]);
        samples[i] = ty_meter_stop(&meters[i], sides[i].replies);
        finish(&sides[i]);
    }
}

void ty_load_echo(const ty_load *load, ty_server_kind baseline, ty_sample samples[2])
{
    alternate(load, baseline, (requests[2]){0}, samples);
    for (int i = 0; i < 2; i++)
        samples[i].value = samples[i].cpu_us;
}

void ty_load_round_trip(const ty_load *load, ty_server_kind baseline, ty_sample samples[2])
{
    ty_histogram *round_trips_ns = ty_heap_zeroed(2, sizeof *round_trips_ns);
    requests sides[2] = {{.round_trips_ns = &round_trips_ns[0]}, {.round_trips_ns = &round_trips_ns[1]}};
    alternate(load, baseline, sides, samples);
    for (int i = 0; i < 2; i++)
        samples[i].value = (double)ty_histogram_percentile(&round_trips_ns[i], 50) / 1000;
    free(round_trips_ns);
}

ty_sample ty_load_buy(const ty_load *load)
{
    ty_load purchases = *load;
    purchases.request = TY_REQUEST_BUY;
    requests all = {0};
    start(&all, &purchases, NULL);
    fill_windows(&all, load->depth);
    ty_sample sample = ty_meter_run(&all.server, load->duration_ms, turn, &all.crowd, &all.replies);
    sample.value = sample.per_second;
    finish(&all);
    return sample;
}

ty_sample ty_load_steady(const ty_load *load)
{
    requests all = {.per_second = load->players, .burst = 1};
    start(&all, load, NULL);
    ty_sample sample = ty_meter_run(&all.server, load->duration_ms, turn_at_rate, &all, &all.replies);
    sample.value = sample.server_cpu * 100;
    sample.memory_mib = ty_server_resident_mib(&all.server);
    finish(&all);
    return sample;
}

ty_sample ty_load_spread(const ty_load *load)
{
    requests all = {0};
    start(&all, load, TY_WORDS("--gateways", "2", "--worlds", "3", "--threads", "2"));
    ty_shares before = ty_gauges_read_shares(&all.server);
    fill_windows(&all, load->depth);
    ty_sample sample = ty_meter_run(&all.server, load->duration_ms, turn, &all.crowd, &all.replies);
    sample.value = ty_gauges_note_shares(&all.server, &before, &sample);
    finish(&all);
    return sample;
}

static void turn_and_weigh(void *load)
{
    requests *all = load;
    turn_at_rate(all);
    if (all->crowd.now_ms < all->looked_ms + LOOK_MS)
        return;
    all->looked_ms = all->crowd.now_ms;
    uint64_t bytes = ty_bench_resident_bytes(all->server.gateway) + ty_bench_resident_bytes(all->server.world);
    all->peak_mib = TY_MAX(all->peak_mib, (double)bytes / (1 << 20));
}

/* In two halves, of which the second counts: the queues fill in the first, and memory that is bounded then stays. */
ty_sample ty_load_overload(const ty_load *load)
{
    requests all = {.per_second = OVERLOAD * load->saturated, .burst = OVERLOAD_BURST};
    start(&all, load, NULL);
    for (uint32_t i = 0; i < all.crowd.count && load->saturated > 0; i++)
        setsockopt(all.crowd.players[i].socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    fill_windows(&all, load->depth);
    ty_meter_run(&all.server, load->duration_ms / 2, turn_and_weigh, &all, &all.replies);
    double halfway_mib = all.peak_mib;
    ty_sample sample = ty_meter_run(&all.server, load->duration_ms / 2, turn_and_weigh, &all, &all.replies);
    sample.value = sample.per_second;
    ty_sample_note(&sample, "peak MiB halfway", halfway_mib);
    ty_sample_note(&sample, "peak MiB", all.peak_mib);
    if (load->saturated > 0) {
        ty_sample_note(&sample, "offered/s", (double)all.offered * 1e9 / (double)(ty_clock_ns() - all.began_ns));
        ty_sample_note(&sample, "not taken by a full socket", (double)all.unsent);
        ty_sample_note(&sample, "unanswered at the end", (double)all.crowd.unanswered);
        ty_gauges_note_refusals(&all.server, &sample);
    }
    finish(&all);
    return sample;
}
