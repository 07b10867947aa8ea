#ifndef TY_BASE_ERROR_COUNTS_H
#define TY_BASE_ERROR_COUNTS_H

#include <tyr/status.h>

/* Counts a request that this process answers with an error, in tyr_request_errors_total. */
void ty_count_request_error(ty_status status);

#endif
