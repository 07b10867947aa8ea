/* The routes of a service's modules. Each request for one runs as a ty_request on the main thread. */
#ifndef TY_RUNTIME_HTTP_ROUTES_H
#define TY_RUNTIME_HTTP_ROUTES_H

#include "runtime/backend.h"

/* Refuses a route that is malformed, or that two modules have. */
ty_status ty_routes_check(const ty_registry *registry, ty_error *error);

/* Opens the service's HTTP port, if its settings name one. The actors exist. */
ty_status ty_routes_start(ty_backend *backend, ty_error *error);

#endif
