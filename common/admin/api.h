/* The admin API over HTTP: `/api/COMMAND[?process=NAME]`, with a bearer token and a JSON body. For the main thread. */
#ifndef TY_ADMIN_API_H
#define TY_ADMIN_API_H

#include "admin/commands.h"
#include "net/admin.h"

typedef struct ty_admin_api {
    ty_admin *admin;
    const char *tokens_file; /* "": every request is refused */
    unsigned open;           /* requests that wait for their answer */
} ty_admin_api;

/* Answers `request`, now or later. Whatever its path, it needs a token. */
void ty_admin_api_serve(ty_admin_api *api, const ty_admin_request *request);

#endif
