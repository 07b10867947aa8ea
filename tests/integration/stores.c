#include "tests/integration/stores.h"

#include "tests/integration/raw.h"

#include <unistd.h>

static bool listens(uint16_t port)
{
    int fd = ty_raw_dial(port, NULL);
    return fd >= 0 && close(fd) == 0;
}

ty_cluster *ty_stores_redis(void)
{
    ty_cluster *redis = TY_CLUSTER(.by_hand = true);
    ty_cluster_add(redis, "redis", NULL);
    TY_AWAIT(listens(ty_cluster_port(redis, "redis", "redis")));
    return redis;
}

const char *ty_stores_redis_url(ty_cluster *redis)
{
    return ty_test_format("redis://127.0.0.1:%u", ty_cluster_port(redis, "redis", "redis"));
}

const char *ty_stores_documented(const char *heading)
{
    const char *section = strstr(ty_test_read("docs/stores.md"), ty_test_format("\n%s\n", heading));
    ck_assert_msg(section && strstr(section, "\n```"), "docs/stores.md has no code under %s", heading);
    const char *start = strchr(strstr(section, "\n```") + 1, '\n') + 1;
    return ty_test_format("%.*s", (int)(strstr(start, "\n```") - start), start);
}

const char *ty_stores_shell(const char *script, const char *const *variables)
{
    static unsigned runs;
    const char *out = ty_test_path(ty_test_format("shell-%u.log", ++runs));
    const char *whole = ty_test_format("PATH='%s':$PATH\n%s", ty_test_built("bin"), script);
    ty_process *shell =
        ty_process_start(&(ty_process_desc){TY_LIST("bash", "-euo", "pipefail", "-c", whole), variables, out, out});
    ck_assert_msg(ty_process_wait(shell) == 0, "failed: %.500s\n%.800s", script, ty_test_read(out));
    return ty_test_read(out);
}
