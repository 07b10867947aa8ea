/* The files of the admin page. They hold nothing about the cluster, so they need no token. */
#ifndef TY_ADMIN_PAGE_H
#define TY_ADMIN_PAGE_H

#include "net/admin.h"

/* Answers the request if it is for one of them, and returns whether it was. */
bool ty_admin_page_serve(const ty_admin_request *request);

#endif
