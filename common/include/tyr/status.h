/* The one status type of servers, modules and clients. */
#ifndef TYR_STATUS_H
#define TYR_STATUS_H

#include <tyr/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From 0 to 16 these are gRPC's codes. All but TY_PENDING travel as `session.Code`. */
typedef enum ty_status {
    TY_PENDING = -1, /* not an outcome: the work goes on in a callback */
    TY_OK = 0,
    TY_CANCELLED = 1,
    TY_UNKNOWN = 2,
    TY_INVALID_ARGUMENT = 3,
    TY_DEADLINE_EXCEEDED = 4,
    TY_NOT_FOUND = 5,
    TY_ALREADY_EXISTS = 6,
    TY_PERMISSION_DENIED = 7,
    TY_RESOURCE_EXHAUSTED = 8,
    TY_FAILED_PRECONDITION = 9,
    TY_ABORTED = 10,
    TY_OUT_OF_RANGE = 11,
    TY_UNIMPLEMENTED = 12,
    TY_INTERNAL = 13,
    TY_UNAVAILABLE = 14, /* nothing happened, so it is safe to try again */
    TY_DATA_LOSS = 15,
    TY_UNAUTHENTICATED = 16,
    TY_REPLY_LOST = 17,      /* a repeated request whose first reply is gone; says nothing about success */
    TY_OUTCOME_UNKNOWN = 18, /* a handler started, and its reply could not be waited for */
    TY_UPDATE_REQUIRED = 19,
} ty_status;

/* "NOT_FOUND" for TY_NOT_FOUND, and so on. Never NULL. */
TY_API const char *ty_status_name(ty_status status);

/* Returns from the calling function with the status of `call`, unless that is TY_OK. */
#define TY_TRY(call)               \
    do {                           \
        ty_status tried_ = (call); \
        if (tried_ != TY_OK)       \
            return tried_;         \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
