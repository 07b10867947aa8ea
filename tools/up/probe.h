/* Asks a process on this machine whether it is ready, without ever blocking: the process may be frozen. */
#ifndef TY_TOOLS_UP_PROBE_H
#define TY_TOOLS_UP_PROBE_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum ty_probe_result {
    TY_PROBE_WAITING, /* call again once poll() reports `ty_probe_wanted` */
    TY_PROBE_NOT_READY,
    TY_PROBE_READY,
} ty_probe_result;

typedef struct ty_probe {
    uint16_t port;
    const char *question;
    const char *answer; /* how a ready process begins its reply */

    bool open, asked;
    int fd;
    size_t matched_bytes;
} ty_probe;

ty_probe ty_probe_redis(uint16_t port);
ty_probe ty_probe_service(uint16_t admin_port);

/* Goes on with the attempt that is open, or opens one. */
ty_probe_result ty_probe_advance(ty_probe *probe);

/* poll() ignores this while no attempt is open. */
struct pollfd ty_probe_wanted(const ty_probe *probe);

void ty_probe_cancel(ty_probe *probe);

#endif
