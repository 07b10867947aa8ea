/* The server's end of a stream: it counts the messages, and keeps the latest for a client that resumes. Counts wrap. */
#ifndef TY_WIRE_REPLAY_H
#define TY_WIRE_REPLAY_H

#include "base/buf.h"
#include "wire/message.h"

#include <stdbool.h>

/* Zeroed, it is a new stream. Messages are kept in chunks, so that forgetting them never reads them. */
typedef struct ty_replay {
    struct ty_replay_chunk *oldest, *newest;
    uint8_t *next; /* the free room of the newest chunk, kept here so that an append reads nothing else */
    uint32_t free_bytes;
    uint32_t first, sent; /* it keeps the messages after count `first`, up to count `sent` */
    size_t kept_bytes;
} ty_replay;

void ty_replay_release(ty_replay *replay);

/* Counts and keeps `message`. The latest `limit_bytes` always stay, and up to two chunks more. */
void ty_replay_append(ty_replay *replay, const ty_message *message, size_t limit_bytes);

/* Whether it has everything that a client with this count lacks. */
bool ty_replay_reaches(const ty_replay *replay, uint32_t received);

/* Forgets what the client has. A count that makes no sense is ignored. */
void ty_replay_acknowledge(ty_replay *replay, uint32_t received);

/* Appends the messages after `received`, packed, to `out`. The count must be one that it reaches. */
void ty_replay_copy(const ty_replay *replay, uint32_t received, ty_buf *out);

#endif
