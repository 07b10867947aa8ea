/* A loop's mail and chores, as whatever drives the loop sees them. They do no I/O, so the simulator runs them too. */
#ifndef TY_NET_QUEUES_H
#define TY_NET_QUEUES_H

#include "net/loop.h"

void ty_loop_init_queues(ty_loop *loop);
void ty_loop_deliver_mail(ty_loop *loop);

/* Ends a turn. The chores that are left afterwards belong to the next. */
void ty_loop_run_chores(ty_loop *loop);

/* The driver defines this. It is called, on any thread, when an empty mailbox gets mail. */
void ty_loop_wake(ty_loop *loop);

#endif
