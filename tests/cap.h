/* The cap on memory and processor time under which tests run, so that a limit which lets a cost through fails one. */
#ifndef TY_TESTS_CAP_H
#define TY_TESTS_CAP_H

#include <sys/resource.h>

enum {
    TY_CAP_BYTES = 512 << 20,
    TY_CAP_CPU_S = 20,
};

/* Every sanitizer's library has this function. */
extern void ty_cap_sanitizer(void) __asm__("__sanitizer_print_stack_trace") __attribute__((weak));

/* It holds for this process, and anew for each that descends from it. Past the first an allocation fails, and past the
 * second the process gets SIGXCPU. A sanitizer needs many times as much of both, so its builds have no cap. */
static inline void ty_cap_apply(void)
{
    if (ty_cap_sanitizer)
        return;
    setrlimit(RLIMIT_DATA, &(struct rlimit){TY_CAP_BYTES, TY_CAP_BYTES});
    setrlimit(RLIMIT_CPU, &(struct rlimit){TY_CAP_CPU_S, TY_CAP_CPU_S + 1});
}

#endif
