/* Not a module: preloaded into a server, it moves that one's wall clock by as many seconds as the file named by
 * SHIFTED_CLOCK has bytes, and its monotonic clock likewise by SHIFTED_STEADY_CLOCK. Sanitizers ask for the time before
 * they are ready, so this makes only system calls. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int shifted_time(clockid_t clock, struct timespec *now) __asm__("clock_gettime");

__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) int
shifted_time(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = clock == CLOCK_REALTIME                                       ? getenv("SHIFTED_CLOCK")
                       : clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE ? getenv("SHIFTED_STEADY_CLOCK")
                                                                                     : NULL;
    struct statx file;
    if (result == 0 && path && syscall(SYS_statx, 0, path, 0, STATX_SIZE, &file) == 0)
        now->tv_sec += (time_t)file.stx_size;
    return result;
}
