/* The baselines that do the least that a server on epoll can. Each runs until it is killed. */
#ifndef TY_BENCH_FLOOR_H
#define TY_BENCH_FLOOR_H

#include "base/buf.h"

/* Echoes bytes, with one read and one write for each ready socket. With a `batch`, it answers each read instead by
 * writing that to every socket. */
_Noreturn void ty_floor_serve(int listener, const ty_buf *batch);

#endif
