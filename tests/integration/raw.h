/* A client on a socket of its own, for what the library would never send. It does nothing by itself: no ping, no
 * resume, and no reading but when asked. */
#ifndef TY_TESTS_RAW_H
#define TY_TESTS_RAW_H

#include "tests/integration/answer.h"
#include "tests/integration/cluster.h"
#include "wire/frame.h"
#include "wire/layers.h"

typedef struct ty_raw {
    int fd;
    json_t *opcodes; /* from the reply to Hello */
    uint32_t number; /* of the latest request */
    const char *token;
    uint64_t user, role;
    uint64_t stream;   /* from the latest Opened */
    uint32_t received; /* counted messages since then */

    ty_message message;   /* the latest that was read, until the next read */
    uint16_t frame_flags; /* those of all its frames, as they travelled */
    ty_buf out;           /* queued, and not yet written */
    ty_buf in;
    size_t used_bytes;
    ty_frame_reader reader;
    ty_layers layers;
    ty_buf wire;  /* what the layers have encoded, and is not yet written */
    ty_error end; /* why the layers ended the connection */
} ty_raw;

/* A blocking socket to a port of 127.0.0.1, from another loopback address unless `from` is NULL; -1 if refused. */
int ty_raw_dial(uint16_t port, const char *from);

/* Connected, and nothing said. */
ty_raw *ty_raw_open(uint16_t port, const char *from);

/* Does the handshakes of "tls", "ws" or "wss", or none for "tcp". Returns `raw`. */
ty_raw *ty_raw_wrap(ty_raw *raw, const char *transport);

/* The two above in one, at a gateway, "gateway-1" for NULL. */
ty_raw *ty_raw_open_over(ty_cluster *cluster, const char *gateway, const char *transport);

/* The same over the transport of this run, and greeted in JSON. */
ty_raw *ty_raw_connect(ty_cluster *cluster, const char *gateway);

/* Each takes one step and returns `raw`. */
ty_raw *ty_raw_hello(ty_raw *raw);
ty_raw *ty_raw_guest(ty_raw *raw);
ty_raw *ty_raw_enter(ty_raw *raw, const char *role_name);

/* A new guest in the world, through "gateway-1". */
ty_raw *ty_raw_join(ty_cluster *cluster, const char *role_name);

void ty_raw_close(ty_raw *raw);
uint16_t ty_raw_opcode(const ty_raw *raw, const char *name);

/* Appends a JSON request to `out`, and returns its number, which is one more than `raw->number` was. */
uint32_t ty_raw_queue(ty_raw *raw, const char *name, const char *format, ...) TY_PRINTF(3, 4);

/* Writes `out`, as far as the peer stays connected. */
void ty_raw_flush(ty_raw *raw);

/* Flushes, and appends what comes next to `in`. False at the end of the connection. */
bool ty_raw_receive(ty_raw *raw);

/* Each of the rest flushes first. This one reads a message, or returns false at the end of the connection. */
bool ty_raw_read(ty_raw *raw);

/* The latest message, decoded. */
ty_answer ty_raw_answer(const ty_raw *raw);

/* These skip all that comes before what they wait for. */
ty_answer ty_raw_reply(ty_raw *raw, uint32_t number);
ty_answer ty_raw_push(ty_raw *raw, const char *name);
ty_answer ty_raw_call(ty_raw *raw, const char *name, const char *format, ...) TY_PRINTF(3, 4);

/* Takes over the session of `from`, which may be `raw`, as far as that has got. */
ty_answer ty_raw_resume(ty_raw *raw, const ty_raw *from);

/* Reads to the end of the connection. Returns the reason of the `session.Kicked` that came last, as "BAD_FRAME", or
 * "" if something else did. */
const char *ty_raw_await_end(ty_raw *raw);

#endif
