#include "tests/integration/clock.h"

#include <fcntl.h>
#include <unistd.h>

void ty_shift_clock(uint64_t ahead_s)
{
    int fd = open(ty_test_path("clock"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert(fd >= 0 && ftruncate(fd, (off_t)ahead_s) == 0);
    close(fd);
}

void ty_shift_clock_of(ty_cluster *cluster, const char *name, uint64_t ahead_s)
{
    ty_shift_clock(ahead_s);
    for (int turn = 0; turn < 2; turn++) /* it looks at the clock only once it is woken */
        ty_cluster_is_ready(cluster, name);
}
