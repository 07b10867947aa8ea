/* Loads of many sessions that do little: what they cost to open, to keep, and to resume. */
#include "base/clock.h"
#include "echo.pb-c.h"
#include "session.pb-c.h"
#include "tests/bench/crowd.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/scene.h"

#include <unistd.h>

enum {
    CONNECTS_PER_TURN = 256,
};

#define TYPICAL_TOKEN "a-token-of-256-bits-takes-43-letters-in-all"

static void on_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->opcode != SESSION__OP__HELLO)
        return;
    Session__Resume resume = SESSION__RESUME__INIT;
    resume.token = *player->token ? player->token : TYPICAL_TOKEN;
    resume.stream = player->stream;
    resume.received = player->received;
    player->unacked_bytes = 0;
    ty_crowd_send(crowd, player, SESSION__OP__RESUME, &resume.base);
}

static double resident_kib(const ty_server *server)
{
    return (double)(ty_bench_resident_bytes(server->gateway) + ty_bench_resident_bytes(server->world)) / 1024;
}

ty_sample ty_load_idle(const ty_load *load)
{
    ty_server server = ty_server_start(load->server, NULL);
    double empty_kib = resident_kib(&server);
    ty_crowd crowd;
    ty_crowd_gather(&crowd, &server, load->players);
    crowd.on_reply = on_reply;
    /* Each pings once, spread over the time. */
    ty_meter meter = ty_meter_start(&server, 0);
    uint64_t start_ms = ty_clock_ms();
    for (uint32_t i = 0; i < crowd.count; i++) {
        while (ty_clock_ms() < start_ms + (uint64_t)load->duration_ms * i / crowd.count)
            ty_crowd_turn(&crowd, 1);
        ty_crowd_request(&crowd, &crowd.players[i], SESSION__OP__PING, NULL, 0);
        ty_crowd_flush(&crowd, &crowd.players[i]);
    }
    ty_crowd_settle(&crowd, 0);
    ty_sample sample = ty_meter_stop(&meter, crowd.count);
    sample.value = (resident_kib(&server) - empty_kib) / crowd.count;
    ty_crowd_disperse(&crowd);
    ty_server_stop(&server);
    return sample;
}

ty_sample ty_load_storm(const ty_load *load)
{
    ty_server server = ty_server_start(load->server, NULL);
    ty_crowd crowd;
    ty_crowd_gather(&crowd, &server, load->players);
    crowd.on_reply = on_reply;
    for (uint32_t i = 0; i < crowd.count; i++)
        close(crowd.players[i].socket);

    ty_meter meter = ty_meter_start(&server, 0);
    for (uint32_t i = 0; i < crowd.count; i++) {
        ty_crowd_connect(&crowd, &crowd.players[i]);
        ty_crowd_greet(&crowd, &crowd.players[i]);
        ty_crowd_flush(&crowd, &crowd.players[i]);
        if (i % CONNECTS_PER_TURN == 0)
            ty_crowd_turn(&crowd, 0);
    }
    ty_crowd_settle(&crowd, 0);
    ty_sample sample = ty_meter_stop(&meter, crowd.count);
    sample.value = crowd.count / sample.per_second * 1000;

    /* Only a role that is really back in the world answers this. */
    for (uint32_t i = 0; i < crowd.count; i++) {
        ty_crowd_request(&crowd, &crowd.players[i], ECHO__OP__ECHO, NULL, 0);
        ty_crowd_flush(&crowd, &crowd.players[i]);
    }
    ty_crowd_settle(&crowd, 0);
    ty_crowd_disperse(&crowd);
    ty_server_stop(&server);
    return sample;
}

static ty_sample time_joining(const ty_load *load, bool with_start_up)
{
    ty_server store = ty_scene_start_store(load->stored);
    uint64_t start_ns = ty_clock_ns();
    ty_server server = ty_server_start_tyr(&(ty_tyr_desc){.store = &store});
    ty_meter meter = ty_meter_start(&server, 0);
    ty_crowd crowd;
    ty_crowd_gather(&crowd, &server, load->players);
    ty_sample sample = ty_meter_stop(&meter, crowd.count);
    sample.value = (double)(with_start_up ? ty_clock_ns() - start_ns : meter.elapsed_ns) / 1e6;
    ty_crowd_disperse(&crowd);
    ty_server_stop(&server);
    ty_server_stop(&store);
    return sample;
}

ty_sample ty_load_start_up(const ty_load *load)
{
    return time_joining(load, true);
}

ty_sample ty_load_login(const ty_load *load)
{
    return time_joining(load, false);
}
