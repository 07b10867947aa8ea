#include "tests/bench/scene.h"

#include "base/install.h"
#include "base/memory.h"
#include "tests/bench/crowd.h"
#include "tests/bench/process.h"

#include <errno.h>
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    PILLARS_EVERY = 18,
    COPIES_AT_ONCE = 5000,
};

/* The copies' names end in their numbers, in place of the key's own id or name. */
static const char copy_key[] =
    "local stem = KEYS[1]:match('^.*[:/]')\n"
    "for i = tonumber(ARGV[1]), tonumber(ARGV[2]) do redis.call('COPY', KEYS[1], stem .. i) end\n";

static bool is_pillar(int x, int y)
{
    return x % PILLARS_EVERY >= PILLARS_EVERY - 2 && y % PILLARS_EVERY >= PILLARS_EVERY - 2;
}

ty_spot ty_scene_draw_spot(int side)
{
    ty_spot drawn;
    do
        drawn = (ty_spot){(float)(lrand48() % side) + 0.5F, (float)(lrand48() % side) + 0.5F};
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

static void write_tables(const char *folder, uint32_t zones, int side, uint32_t npcs)
{
    mkdir(folder, 0777);
    fclose(create(folder, "items.csv", "id,name,price\n1,Gold,0\n"));
    fclose(create(folder, "npcs.csv", "id,name,health,speed\n1,Deer,10,10\n"));
    FILE *file = create(folder, "zones.csv", "id,name,map,entry_x,entry_y,sight\n");
    for (uint32_t id = 1; id <= zones; id++)
        fprintf(file, "%u,Plain,plain,1,1,%d\n", id, TY_SCENE_SIGHT);
    fclose(file);
    file = create(folder, "plain.map", "");
    for (int i = 0; i < side * side; i++)
        fprintf(file, "%c%s", is_pillar(i % side, i / side) ? '#' : '.', i % side == side - 1 ? "\n" : "");
    fclose(file);
    file = create(folder, "spawns.csv", "id,zone,npc,count,x,y,radius\n");
    for (uint32_t i = 0; i < zones * npcs; i++) {
        ty_spot home = ty_scene_draw_spot(side);
        fprintf(file, "%u,%u,1,1,%g,%g,%d\n", i + 1, i / npcs + 1, home.x, home.y, TY_SCENE_STROLL_TILES);
    }
    fclose(file);
}

ty_server ty_scene_start_zones(uint32_t zones, int side, uint32_t npcs, const char *const *options)
{
    char *folder = ty_install_path("bench/tables"), *tables = ty_heap_format("TYR_TABLES__FOLDER=%s", folder);
    write_tables(folder, zones, side, npcs);
    ty_server server = ty_server_start_tyr(&(ty_tyr_desc){options, TY_WORDS(tables, "TYR_WORLD__START_ZONE=1")});
    free(tables);
    free(folder);
    return server;
}

static redisReply *checked(redisReply *reply)
{
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        ty_bench_fail("cannot fill the store: %s", reply ? reply->str : "Redis does not answer");
    return reply;
}

static void multiply(redisContext *redis, const char *pattern, uint32_t count)
{
    redisReply *keys = checked(redisCommand(redis, "KEYS %s", pattern));
    if (!keys->elements)
        ty_bench_fail("the store has no key like %s", pattern);
    for (size_t i = 0; i < keys->elements; i++) {
        const char *key = keys->element[i]->str;
        for (uint32_t done = 0; done < count; done += COPIES_AT_ONCE)
            freeReplyObject(checked(redisCommand(redis, "EVAL %s 1 %s %u %u", copy_key, key, done + 1,
                                                 TY_MIN(done + COPIES_AT_ONCE, count))));
        freeReplyObject(checked(redisCommand(redis, "DEL %s", key)));
    }
    freeReplyObject(keys);
}

ty_server ty_scene_start_store(uint32_t count)
{
    ty_server store = ty_server_start(TY_SERVER_SCRIPT, NULL);
    ty_server first = ty_server_start_tyr(&(ty_tyr_desc){.store = &store});
    ty_crowd crowd;
    ty_crowd_gather(&crowd, &first, 1);
    ty_crowd_disperse(&crowd);
    ty_server_stop(&first);

    redisContext *redis = redisConnect("127.0.0.1", store.port);
    TY_ASSERT(redis);
    /* A rewrite of its file, which so many writes would set off, must not fall into the run. */
    freeReplyObject(checked(redisCommand(redis, "CONFIG SET auto-aof-rewrite-percentage 0")));
    multiply(redis, "*:role:*", count);
    multiply(redis, "*:login:*", count);
    redisFree(redis);
    return store;
}
