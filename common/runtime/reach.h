/* Whether gateways can reach this backend. One that only Redis can reach would keep its lease, and so its zones, while
 * its players wait. It lists itself as cut off instead: it then owns nothing, and gateways keep trying to link to it.
 */
#ifndef TY_RUNTIME_REACH_H
#define TY_RUNTIME_REACH_H

#include "runtime/service.h"

typedef struct ty_reach {
    ty_service *service;
    size_t gateways; /* that are listed as serving */
    int links;
    ty_alarm patience;
} ty_reach;

/* These two are the main thread's. */
void ty_reach_init(ty_reach *reach, ty_service *service);
void ty_reach_count_gateways(ty_reach *reach, Link__Member *const *members, size_t count);

/* From any thread: a link has opened, or has closed. */
void ty_reach_note(ty_reach *reach, const ty_link *link);

#endif
