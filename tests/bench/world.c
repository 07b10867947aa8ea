/* Players and as many NPCs walk about one large zone with pillars in it, and each player is told of those in sight. */
#include "base/clock.h"
#include "base/install.h"
#include "base/memory.h"
#include "move.pb-c.h"
#include "stage.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "view.pb-c.h"
#include "wire/body.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SIDE = 324, /* which puts some 50 of 4,000 within sight */
    SIGHT = 20,
    PILLARS_EVERY = 18,
    STROLL_TILES = 30,
    NEW_GOAL_MS = 3000,
    TICK_MS = 50,
    SETTLE_MS = 2000,
    DECODED_ONE_IN = 31,
    LEAST_IN_SIGHT = 45,
    LEAST_WALKING_PERCENT = 90,
};

typedef struct point {
    float x, y;
} point;

typedef struct plain {
    ty_crowd crowd;
    point *homes;
    ty_arena arena;
    uint64_t began_ms, goals_sent, rounds;
    uint64_t tick, missed_ticks;
    uint64_t updates, bytes, in_sight, walking; /* sums over all updates */
} plain;

static bool is_pillar(int x, int y)
{
    return x % PILLARS_EVERY >= PILLARS_EVERY - 2 && y % PILLARS_EVERY >= PILLARS_EVERY - 2;
}

static point draw_point(void)
{
    point drawn;
    do
        drawn = (point){(float)(lrand48() % SIDE) + 0.5F, (float)(lrand48() % SIDE) + 0.5F};
    while (is_pillar((int)drawn.x, (int)drawn.y));
    return drawn;
}

static FILE *create(const char *folder, const char *name, const char *text)
{
    char *path = ty_heap_format("%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    if (!file)
        ty_bench_fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    fputs(text, file);
    return file;
}

static void write_tables(const char *folder, uint32_t npcs)
{
    mkdir(folder, 0777);
    fclose(create(folder, "items.csv", "id,name,price\n1,Gold,0\n"));
    fclose(create(folder, "npcs.csv", "id,name,health,speed\n1,Deer,10,10\n"));
    FILE *file = create(folder, "zones.csv", "id,name,map,entry_x,entry_y,sight\n");
    fprintf(file, "1,Plain,plain,1,1,%d\n", SIGHT);
    fclose(file);
    file = create(folder, "plain.map", "");
    for (int i = 0; i < SIDE * SIDE; i++)
        fprintf(file, "%c%s", is_pillar(i % SIDE, i / SIDE) ? '#' : '.', i % SIDE == SIDE - 1 ? "\n" : "");
    fclose(file);
    file = create(folder, "spawns.csv", "id,zone,npc,count,x,y,radius\n");
    for (uint32_t id = 1; id <= npcs; id++) {
        point home = draw_point();
        fprintf(file, "%u,1,1,1,%g,%g,%d\n", id, home.x, home.y, STROLL_TILES);
    }
    fclose(file);
}

static ty_server start_tyr(uint32_t npcs)
{
    char *folder = ty_install_path("bench/tables");
    write_tables(folder, npcs);
    char *tables = ty_heap_format("TYR_TABLES__FOLDER=%s", folder);
    ty_server server = ty_server_start_tyr(&(ty_tyr_desc){.settings = TY_WORDS(tables, "TYR_WORLD__START_ZONE=1")});
    free(tables);
    free(folder);
    return server;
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
        all->homes[i] = draw_point();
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
        to.x = all->homes[player->index].x + (float)(STROLL_TILES * cos(angle));
        to.y = all->homes[player->index].y + (float)(STROLL_TILES * sin(angle));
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
    plain all = {.homes = ty_heap_zeroed(load->players, sizeof(point))};
    ty_server server = is_tyr ? start_tyr(load->players) : start_writes((size_t)lround(load->update_bytes));
    ty_crowd_gather_with(&all.crowd, &server, load->players, on_push, &all);
    all.crowd.on_reply = on_reply;

    all.began_ms = ty_clock_ms();
    ty_sample sample = is_tyr ? run_tyr(&all, &server, load->duration_ms)
                              : ty_meter_run(&server, load->duration_ms, turn_writes, &all, &all.updates);
    sample.value = sample.cpu_us;
    sample.update_bytes = (double)all.bytes / (double)all.updates;

    ty_crowd_disperse(&all.crowd);
    ty_server_stop(&server);
    free(all.homes);
    return sample;
}
