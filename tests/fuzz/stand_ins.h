/* What the targets steer of stand_ins.c. */
#ifndef TY_FUZZ_STAND_INS_H
#define TY_FUZZ_STAND_INS_H

#include "cluster/redis.h"
#include "net/port.h"

extern int fuzz_dialled;                   /* the descriptor that the next ty_socket_connect gets */
extern ty_port_desc fuzz_port;             /* of the latest port, which does not listen */
extern const redisReply *fuzz_redis_reply; /* the answer to every script, at once */

#endif
