/* Follows what a group of Sentinels says about a master. The connections of one loop that have the same URL share it.
 *
 * It asks all of them, over and over, and believes the highest epoch. So it needs neither the old master to be told of
 * its demotion, nor every Sentinel to know of it. */
#ifndef TY_CLUSTER_SENTINELS_H
#define TY_CLUSTER_SENTINELS_H

#include "net/loop.h"

typedef struct ty_master {
    char host[256];
    int port;
    uint64_t epoch; /* grows with each failover */
} ty_master;

/* Embedded in its owner, which sets `heard`. */
typedef struct ty_follower {
    void (*heard)(struct ty_follower *follower, const ty_master *master); /* often, and never inside these calls */
    struct ty_sentinels *sentinels;
    LIST_ENTRY(ty_follower) in_list;
} ty_follower;

/* `url` is a valid redis+sentinel one. */
void ty_sentinels_follow(ty_follower *follower, ty_loop *loop, const char *url, uint32_t timeout_ms);
void ty_sentinels_leave(ty_follower *follower);

/* The master that was named last. If none has been: NULL, and `*problem` says why, or is NULL too while answers are
 * still to come. */
const ty_master *ty_sentinels_master(const ty_follower *follower, const char **problem);

#endif
