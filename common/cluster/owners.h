/* Which thread of the cluster runs a persistent entity, and the way to it. This is only a directory: the epochs in the
 * store are what keeps two threads from both writing one. */
#ifndef TY_CLUSTER_OWNERS_H
#define TY_CLUSTER_OWNERS_H

#include "cluster/members.h"

typedef struct ty_owner {
    uint64_t member;
    unsigned thread;
    bool cut_off;
    ty_fault_list faults; /* so that whoever takes over from a process that faulted knows of it */
} ty_owner;

/* Exactly one of `owner` and `error` is set. */
typedef void (*ty_locate_fn)(const ty_owner *owner, const ty_error *error, void *data);

typedef struct ty_locate_desc {
    const char *key;
    const char *guest; /* optional: the key of an entity that lives wherever `key` does */
    bool deals;        /* deal it anew if its owner is not listed, or is cut off. One with no owner always is */
    bool weighed;      /* it goes to whoever has the fewest such; others go round in turn */
    ty_locate_fn done;
    void *data;
} ty_locate_desc;

void ty_owners_locate(ty_redis *redis, const ty_locate_desc *desc);

typedef struct ty_release_desc {
    const char *key;
    uint64_t member;
    unsigned thread;
    const char *host; /* of a guest, else NULL */
    uint64_t heir;    /* a process to deal it to, or 0 */
} ty_release_desc;

/* Strikes an entity off, unless the directory names another thread or host by now. */
void ty_owners_release(ty_redis *redis, const ty_release_desc *desc);

/* Answers the heir if `member` has more than its share of the weighed entities, and may give up `key` now. Else 0. */
void ty_owners_ask_to_shed(ty_redis *redis, const char *key, uint64_t member, ty_redis_fn done, void *data);

/* Answers 1 if `key` would be dealt to a process with newer states than `member`. */
void ty_owners_ask_if_outdone(ty_redis *redis, const char *key, uint64_t member, ty_redis_fn done, void *data);

/* Answers which process heard it, or 0. A thread hears its letters on the channel that ty_owners_post_channel names;
 * `turn` chooses among the threads that could load an entity that has no owner. */
void ty_owners_send(ty_redis *redis, const char *key, const ty_buf *letter, uint32_t turn, ty_redis_fn done,
                    void *data);

/* Answers how many heard it. */
void ty_owners_publish(ty_redis *redis, const char *channel, const ty_buf *message, ty_redis_fn done, void *data);

/* Publishes only if `member` is no longer listed, and so behind all that it published while it was. */
void ty_owners_mourn(ty_redis *redis, const char *channel, const ty_buf *message, uint64_t member);

typedef struct ty_post_channel {
    char name[40];
} ty_post_channel;

ty_post_channel ty_owners_post_channel(uint64_t member, unsigned thread);

#endif
