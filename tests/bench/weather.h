/* A network with delay and loss, for any protocol: two network namespaces, whose TUN devices this process joins. It
 * needs no netem. Seen from the second, 127.0.0.1 is that of the first. The process never gets back out. */
#ifndef TY_BENCH_WEATHER_H
#define TY_BENCH_WEATHER_H

#include "base/buf.h"

typedef struct ty_weather {
    uint32_t delay_ms, loss_percent; /* each way */
    uint64_t bytes;                  /* of all IP packets, lost ones too */
    unsigned seed;
    int devices[2];
    ty_buf delayed;
} ty_weather;

/* Moves the process into the namespace where it starts the servers, and then into the one where it plays. */
void ty_weather_enter_servers(ty_weather *weather);
void ty_weather_enter_players(ty_weather *weather);

/* Moves packets. Call it several times in a millisecond. */
void ty_weather_turn(ty_weather *weather);

#endif
