/* Discovery and leases. A process lists itself in Redis, renews its lease there, and hears who else is listed. Being
 * listed is what lets it keep the entities that were dealt to it. */
#ifndef TY_CLUSTER_MEMBERS_H
#define TY_CLUSTER_MEMBERS_H

#include "cluster/redis.h"
#include "link.pb-c.h"

typedef struct ty_members ty_members;

/* The records of the cluster's recent faults. Of two lists, the one with the higher version is the later. */
typedef struct ty_fault_list {
    uint64_t version;
    const redisReply *records;
} ty_fault_list;

typedef struct ty_members_desc {
    const char *url;
    uint32_t timeout_ms, lease_ms;

    /* Read at each renewal. If its address is NULL, the one from which Redis is reached is listed. */
    const Link__Member *self;

    void (*changed)(Link__Member *const *members, size_t count, void *data); /* all of them, borrowed */
    void (*faults)(const ty_fault_list *faults);
    void (*relisted)(void *data);    /* its lease may have ended, or it is cut off: others may have its entities */
    void (*reconnected)(void *data); /* other idle connections may be dead without knowing */
    void *data;
} ty_members_desc;

/* It lasts as long as the process, and belongs to one thread. */
ty_members *ty_members_create(ty_loop *loop, const ty_members_desc *desc);

/* Renews now, to publish a change of `self`. */
void ty_members_publish(ty_members *members);

/* Whether Redis answers, and lists this process as serving. */
bool ty_members_is_serving(const ty_members *members);

/* Stops renewing and gives up the lease. `left` runs whether or not Redis heard it. */
void ty_members_leave(ty_members *members, void (*left)(void *data));

/* Forgets the cluster's faults, and so ends every quarantine. */
void ty_members_pardon(ty_members *members);

/* Ends the lease of a process that is known to be dead. If it is not, it lists itself again. */
void ty_members_evict(ty_redis *redis, uint64_t member);

/* Appends the command that stores a fault's record for `lifetime_ms`. The record is its last `record_bytes` but two,
 * and is left zeroed. */
void ty_members_write_fault(const ty_redis *redis, uint32_t lifetime_ms, size_t record_bytes, ty_buf *out);

#endif
