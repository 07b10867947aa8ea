/* libcurl's transfers on one loop. They share its connections and its certificates, and last as long as the process. */
#ifndef TY_NET_TRANSFERS_H
#define TY_NET_TRANSFERS_H

#include "net/loop.h"

#include <curl/curl.h>

typedef struct ty_transfers {
    ty_loop *loop;
    CURLM *multi; /* to add transfers to, and to remove them from */
    ty_alarm alarm;
    void (*ended)(void *data, CURLcode result); /* with the transfer's CURLOPT_PRIVATE, from a turn of the loop */
} ty_transfers;

void ty_transfers_init(ty_transfers *transfers, ty_loop *loop, void (*ended)(void *data, CURLcode result));

#endif
