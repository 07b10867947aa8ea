/* A payment's callback becomes a call to the entity of its order. That has one owner, so deliveries take turns there,
 * and one commit both marks it as granted and posts the parcel. */
#ifndef PAYMENT_H
#define PAYMENT_H

#include "orders.pb-c.h"

#include <tyr/tyr.h>

#define PAYMENT_ORDER "order" /* the kind of entity */

ty_status payment_on_callback(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response);
bool payment_check_settings(const Orders__Settings *settings, ty_problem *problem);

#endif
