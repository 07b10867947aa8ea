/* The packet log: a line for each message of one user, or of all, while the admin command `packet-log` has it on. */
#ifndef TY_GATEWAY_PACKETS_H
#define TY_GATEWAY_PACKETS_H

#include "gateway-svc/gateway.h"

extern atomic_bool packets_on;

/* Guards each of the calls below, which then pick the clients that were asked for. */
static inline bool packets_are_logged(void)
{
    return __builtin_expect(atomic_load_explicit(&packets_on, memory_order_relaxed), 0);
}

/* `frame` is the last of the message, which has just been read. */
void packets_log_received(const client *from, const ty_message *message, const uint8_t *frame);

/* `mark` is NULL, or what became of it instead of joining the stream: "unreliable" or "dropped". */
void packets_log_sent(const client *to, const ty_message *message, const char *mark);

/* A transport's own unit, such as a datagram, which may hold many messages or part of one. `marks` is an object, such
 * as {"id": 7, "reliable": true, "resent": true, "acks": 2}. */
void packets_log_datagram_take(const client *whose, bool is_sent, size_t size_bytes, json_t *marks);

void packets_init(gateway *own);

/* On the main thread: the members have changed, and with them perhaps the types of messages. */
void packets_learn_types(void);

#endif
