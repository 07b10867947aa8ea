/* The benchmark's processes: where they run, and what they cost. */
#ifndef TY_BENCH_PROCESS_H
#define TY_BENCH_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <tyr/status.h>

/* A list of strings that ends with NULL. */
#define TY_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A run with one wrong reply is worth nothing, so every failure ends the program. Its children then get SIGTERM. */
_Noreturn void ty_bench_fail(const char *format, ...) TY_PRINTF(1, 2);

/* Pins the caller to one core, and keeps another for its children. */
void ty_bench_pin(void);

/* As fork, with the child on the servers' core if the caller is pinned. */
pid_t ty_bench_fork(void);

/* Runs a program in `dir`, with its output appended to `dir`/log. `settings` are NAME=VALUE, and may be NULL. */
pid_t ty_bench_spawn(const char *dir, const char *const *argv, const char *const *settings);

/* The same on the generator's core. */
pid_t ty_bench_spawn_generator(const char *dir, const char *const *argv);

/* Returns whether it exited with status 0. */
bool ty_bench_stop(pid_t child);

/* User plus system time of all its threads, and of the children that it has waited for. */
uint64_t ty_bench_cpu_ns(pid_t pid);

/* The same of its children that still run. */
uint64_t ty_bench_children_cpu_ns(pid_t pid);
uint64_t ty_bench_resident_bytes(pid_t pid);

#endif
