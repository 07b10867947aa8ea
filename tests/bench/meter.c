#include "tests/bench/meter.h"

#include "base/clock.h"
#include "tests/bench/process.h"

#include <stdio.h>
#include <unistd.h>

void ty_meter_toggle(ty_meter *meter)
{
    meter->elapsed_ns = ty_clock_ns() - meter->elapsed_ns;
    meter->generator_ns = ty_bench_cpu_ns(getpid()) - meter->generator_ns;
    meter->server_ns = ty_server_cpu_ns(meter->server) - meter->server_ns;
}

ty_meter ty_meter_start(const ty_server *server, uint64_t operations)
{
    ty_meter meter = {.server = server, .operations = operations};
    ty_meter_toggle(&meter);
    return meter;
}

ty_sample ty_meter_stop(ty_meter *meter, uint64_t operations)
{
    ty_meter_toggle(meter);
    double elapsed_ns = (double)meter->elapsed_ns, generator_ns = (double)meter->generator_ns;
    double server_ns = (double)meter->server_ns, done = (double)(operations - meter->operations);
    if (operations == meter->operations)
        ty_bench_fail("%s finished nothing in the time; raise --seconds", ty_server_name(meter->server->kind));
    return (ty_sample){.per_second = done * 1e9 / elapsed_ns,
                       .cpu_us = server_ns / 1000 / done,
                       .server_cpu = server_ns / elapsed_ns,
                       .generator_cpu = generator_ns / elapsed_ns};
}

static void repeat(uint32_t duration_ms, void (*turn)(void *), void *load)
{
    for (uint64_t end_ms = ty_clock_ms() + duration_ms; ty_clock_ms() < end_ms;)
        turn(load);
}

ty_sample ty_meter_run(const ty_server *server, uint32_t duration_ms, void (*turn)(void *), void *load,
                       const uint64_t *operations)
{
    repeat(duration_ms / TY_METER_WARM_UP_DIVISOR, turn, load);
    ty_meter meter = ty_meter_start(server, *operations);
    repeat(duration_ms, turn, load);
    return ty_meter_stop(&meter, *operations);
}

void ty_sample_note(ty_sample *sample, const char *name, double value)
{
    ty_detail *detail = sample->details;
    while (*detail->name)
        detail++;
    TY_ASSERT(detail + 1 < sample->details + TY_METER_DETAILS);
    snprintf(detail->name, sizeof detail->name, "%s", name);
    detail->value = value;
}
