/* Writes as commit.lua reads them: one MessagePack array, which costs Redis far less than an argument for each value.
 */
#ifndef TY_STORE_REDIS_BATCH_H
#define TY_STORE_REDIS_BATCH_H

#include "cluster/redis.h"
#include "store/store.h"

/* Adds that argument for as many whole sets as one script should take, and returns the number of their writes. */
size_t ty_redis_batch_add(ty_args *args, const ty_write *writes, size_t count);

#endif
