/* These come first in the link, and so replace the real functions. No input makes the program connect, listen or open a
 * file that it names. */
#include "tests/fuzz/stand_ins.h"

#include "gateway-svc/gateway.h"
#include "net/socket.h"
#include "store/postgres_url.h"
#include "store/store.h"
#include "tests/fuzz/fuzz.h"

#include <openssl/rand.h>
#include <sys/syscall.h>
#include <unistd.h>

int fuzz_dialled;
ty_port_desc fuzz_port;
const redisReply *fuzz_redis_reply;

void ty_socket_connect(ty_socket *connection, ty_loop *loop, const ty_address *address, const ty_socket_ops *ops)
{
    (void)address;
    ty_socket_open(connection, loop, fuzz_dialled, ops);
}

ty_port *ty_port_create(ty_loop *loop, const ty_port_desc *desc, ty_error *error)
{
    (void)loop, (void)error;
    static ty_port port;
    fuzz_port = *desc;
    return &port;
}

bool arrivals_have_room(const gateway *own)
{
    (void)own;
    return true;
}

ty_redis *ty_redis_create(ty_loop *loop, const ty_redis_desc *desc)
{
    (void)loop, (void)desc;
    return NULL;
}

void ty_redis_run_take(ty_redis *redis, const char *source, ty_args *args, ty_redis_fn done, void *data)
{
    (void)redis, (void)source;
    ty_buf_release(&args->encoded);
    done(fuzz_redis_reply, NULL, data);
}

/* The real ones also read the password files that a URL names. */

ty_status ty_redis_url_check(const char *text, ty_error *error)
{
    return ty_redis_url_parse(text, &fuzz_memory, &(ty_redis_url){0}, error);
}

ty_status ty_store_check_url(const char *url, ty_error *error)
{
    return strncmp(url, "postgres", strlen("postgres")) == 0 ? TY_OK : ty_redis_url_check(url, error);
}

/* A Lua file gets ten looks at its clock, and not a second. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static long looks;
    if (clock_id != CLOCK_THREAD_CPUTIME_ID)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    looks++;
    *tp = (struct timespec){looks / 10, looks % 10 * 100000000};
    return 0;
}

/* So that a seed can answer the client's Sec-WebSocket-Key, and two runs mask their frames alike. */
int RAND_bytes(unsigned char *buf, int num)
{
    memset(buf, 'r', (size_t)num);
    return 1;
}
