/* Players and as many NPCs walk about one large zone with pillars in it, and each player is told of those in sight. */
#include "base/clock.h"
#include "base/memory.h"
#include "move.pb-c.h"
#include "stage.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/scene.h"
#include "view.pb-c.h"
#include "wire/body.h"

#include <math.h>

enum {
    NEW_GOAL_MS = 3000,
    TICK_MS = 50,
    SETTLE_MS = 2000,
    DECODED_ONE_IN = 31,
    LEAST_IN_SIGHT = 45,
    LEAST_WALKING_PERCENT = 90,
};

#define SIDE_PER_ROOT 7.435
#define EDGE_TILES 8.5

typedef struct plain {
    ty_crowd crowd;
    ty_spot *homes;
    ty_arena arena;
    uint64_t began_ms, goals_sent, rounds;
    uint64_t tick, missed_ticks;
    uint64_t updates, bytes, in_sight, walking; /* sums over all updates */
} plain;

/* Some 50 are in sight, however many there are. Those near an edge see fewer, as if the map were wider. */
static int side_for(uint32_t players)
{
    return (int)lround(SIDE_PER_ROOT * sqrt(players) - EDGE_TILES);
}

static void on_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->opcode != MOVE__OP__TO && reply->opcode != STAGE__OP__PLACE)
        ty_bench_fail("player %u got a reply with opcode %u; see %s/log", player->index, reply->opcode,
                      crowd->server->dir);
}

/* The fields of a view.Update. */
enum {
    TICK = 1,
    ENTERED = 3,
    MOVED,
    LEFT,
    FIELDS = 7
};

typedef struct summary {
    uint64_t tick, counts[FIELDS];
} summary;

/* Decoding every update in full would take the generator's whole core. */
static bool summarise(const ty_message *push, summary *update)
{
    *update = (summary){0};
    for (const uint8_t *at = push->body, *end = at + push->size_bytes; at < end;) {
        unsigned key = *at++, field = key >> 3;
        uint64_t value = 0;
        for (unsigned shift = 0, more = true; more && at < end && shift < 64; shift += 7) {
            value |= (uint64_t)(*at & 0x7F) << shift;
            more = *at++ & 0x80;
        }
        bool is_prefixed = (key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        if (!field || field >= FIELDS || (is_prefixed && (field == LEFT || value > (size_t)(end - at))))
            return false;
        at += is_prefixed ? value : 0;
        update->tick = field == TICK ? value : update->tick;
        update->counts[field]++;
    }
    return true;
}

/* A player's `done` is the number in its sight. As all walk, a tick that nobody hears of was left out. */
static void on_push(ty_crowd *crowd, ty_player *player, const ty_message *push)
{
    plain *all = crowd->load;
    if (push->opcode != VIEW__OP__UPDATE)
        return;
    all->updates++;
    all->bytes += push->size_bytes;
    if (crowd->server->kind != TY_SERVER_TYR)
        return;
    summary update;
    bool is_sound = summarise(push, &update) && update.counts[LEFT] + update.counts[MOVED] <= player->done;
    if (is_sound && all->updates % DECODED_ONE_IN == 0)
        is_sound = ty_body_unpack(&view__update__descriptor, push->body, push->size_bytes, &all->arena);
    if (!is_sound)
        ty_bench_fail("player %u got a view.Update that does not fit what it had in sight", player->index);
    player->done += update.counts[ENTERED] - update.counts[LEFT];
    all->in_sight += player->done;
    all->walking += update.counts[MOVED] + update.counts[ENTERED];
    if (all->tick && update.tick > all->tick)
        all->missed_ticks += update.tick - all->tick - 1;
    all->tick = TY_MAX(all->tick, update.tick);
    ty_arena_release(&all->arena);
}

static void scatter(plain *all)
{
    ty_crowd *crowd = &all->crowd;
    for (uint32_t i = 0; i < crowd->count; i++) {
        Stage__Place place = STAGE__PLACE__INIT;
        all->homes[i] = ty_scene_draw_spot(side_for(crowd->count));
        place.x = all->homes[i].x;
        place.y = all->homes[i].y;
        ty_crowd_send(crowd, &crowd->players[i], STAGE__OP__PLACE, &place.base);
        ty_crowd_flush(crowd, &crowd->players[i]);
    }
    ty_crowd_settle(crowd, 0);
}

/* Each player in turn gets a new goal round its home, mostly before it has reached the last. */
static void turn_tyr(void *load)
{
    plain *all = load;
    ty_crowd *crowd = &all->crowd;
    for (; all->goals_sent < (ty_clock_ms() - all->began_ms + NEW_GOAL_MS) * crowd->count / NEW_GOAL_MS;
         all->goals_sent++) {
        ty_player *player = &crowd->players[all->goals_sent % crowd->count];
        double angle = drand48() * 2 * M_PI;
        Move__To to = MOVE__TO__INIT;
        to.x = all->homes[player->index].x + (float)(TY_SCENE_STROLL_TILES * cos(angle));
        to.y = all->homes[player->index].y + (float)(TY_SCENE_STROLL_TILES * sin(angle));
        ty_crowd_send(crowd, player, MOVE__OP__TO, &to.base);
        ty_crowd_flush(crowd, player);
    }
    ty_crowd_turn(crowd, TY_LOAD_TURN_MS);
}

static void turn_writes(void *load)
{
    plain *all = load;
    ty_crowd *crowd = &all->crowd;
    if (all->updates == all->rounds * crowd->count && ty_clock_ms() >= all->began_ms + all->rounds * TICK_MS) {
        all->rounds++;
        ty_crowd_request(crowd, &crowd->players[crowd->count - 1], MOVE__OP__TO, NULL, 0);
        ty_crowd_flush(crowd, &crowd->players[crowd->count - 1]);
    }
    ty_crowd_turn(crowd, 1);
}

static ty_sample run_tyr(plain *all, const ty_server *server, uint32_t duration_ms)
{
    scatter(all);
    for (all->began_ms = ty_clock_ms(); ty_clock_ms() < all->began_ms + SETTLE_MS;)
        turn_tyr(all);
    all->updates = all->bytes = all->in_sight = all->walking = all->missed_ticks = 0;
    ty_sample sample = ty_meter_run(server, duration_ms, turn_tyr, all, &all->updates);
    sample.in_sight = (double)all->in_sight / (double)all->updates;
    sample.missed_ticks = all->missed_ticks;
    if (sample.in_sight < LEAST_IN_SIGHT || all->walking * 100 < all->in_sight * LEAST_WALKING_PERCENT)
        ty_bench_fail("the load was too light: %.1f in sight, of which %.1f walked", sample.in_sight,
                      (double)all->walking / (double)all->updates);
    return sample;
}

static ty_server start_writes(size_t update_bytes)
{
    uint8_t *body = ty_heap_zeroed(update_bytes, 1);
    ty_buf batch = {0};
    ty_frame_write(&batch,
                   &(ty_message){.opcode = VIEW__OP__UPDATE, .size_bytes = (uint32_t)update_bytes, .body = body}, 0);
    ty_server server = ty_server_start(TY_SERVER_WRITES, &batch);
    ty_buf_release(&batch);
    free(body);
    return server;
}

ty_sample ty_load_world(const ty_load *load)
{
    bool is_tyr = load->server == TY_SERVER_TYR;
    srand48(1);
    plain all = {.homes = ty_heap_zeroed(load->players, sizeof(ty_spot))};
    ty_server server = is_tyr ? ty_scene_start_zones(1, side_for(load->players), load->players, NULL)
                              : start_writes((size_t)lround(load->update_bytes));
    ty_crowd_gather_with(&all.crowd, &server, load->players, on_push, &all);
    all.crowd.on_reply = on_reply;

    all.began_ms = ty_clock_ms();
    ty_sample sample = is_tyr ? run_tyr(&all, &server, load->duration_ms)
                              : ty_meter_run(&server, load->duration_ms, turn_writes, &all, &all.updates);
    sample.value = sample.cpu_us;
    sample.memory_mib = ty_server_resident_mib(&server);
    sample.update_bytes = (double)all.bytes / (double)all.updates;

    ty_crowd_disperse(&all.crowd);
    ty_server_stop(&server);
    free(all.homes);
    return sample;
}

ty_sample ty_load_plain(const ty_load *load)
{
    ty_sample sample = ty_load_world(load);
    sample.value = sample.server_cpu * 100;
    return sample;
}
