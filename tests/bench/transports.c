/* Echoes over one of the transports. The generator is `tyr bot`, which has them all and checks every reply. */
#include "base/clock.h"
#include "base/install.h"
#include "base/memory.h"
#include "tests/bench/gauges.h"
#include "tests/bench/load.h"
#include "tests/bench/process.h"

#include <unistd.h>

enum {
    PATIENCE_MS = 60000,
    LOOK_AGAIN_US = 50000,
};

static pid_t start_bots(const ty_server *server, const ty_load *load)
{
    char *program = ty_install_path("bin/tyr"), *count = ty_heap_format("%u", load->players);
    char *seconds = ty_heap_format("%u", (2 * load->duration_ms + PATIENCE_MS) / 1000);
    pid_t bots = ty_bench_spawn_generator(server->dir, TY_WORDS(program, "bot", "--dir", server->dir, "--transport",
                                                                load->transport, "--scenario", "echo", "--ramp", "40",
                                                                "--count", count, "--duration", seconds, "--quiet"));
    free(program);
    free(count);
    free(seconds);
    for (uint64_t end_ms = ty_clock_ms() + PATIENCE_MS;
         ty_gauges_read(server, "world", "tyr_world_roles") < load->players; usleep(LOOK_AGAIN_US)) {
        if (ty_clock_ms() > end_ms)
            ty_bench_fail("the bots did not all enter the world; see %s/log", server->dir);
    }
    return bots;
}

ty_sample ty_load_transport(const ty_load *load)
{
    ty_server server = ty_server_start(TY_SERVER_TYR, NULL);
    pid_t bots = start_bots(&server, load);
    usleep(load->duration_ms * 1000 / TY_METER_WARM_UP_DIVISOR);
    ty_meter meter = ty_meter_start(&server, ty_gauges_read(&server, "world", "tyr_requests_total"));
    uint64_t bots_ns = ty_bench_cpu_ns(bots);
    usleep(load->duration_ms * 1000);
    ty_sample sample = ty_meter_stop(&meter, ty_gauges_read(&server, "world", "tyr_requests_total"));
    sample.generator_cpu = (double)(ty_bench_cpu_ns(bots) - bots_ns) / (double)meter.elapsed_ns;
    sample.value = sample.cpu_us;
    if (strcmp(load->transport, "udp") == 0 &&
        ty_gauges_read(&server, "gateway", "tyr_gateway_circuits") < load->players)
        ty_bench_fail("a bot fell back from UDP; see %s/log", server.dir);
    if (!ty_bench_stop(bots))
        ty_bench_fail("the bots failed; see %s/log", server.dir);
    ty_server_stop(&server);
    return sample;
}
