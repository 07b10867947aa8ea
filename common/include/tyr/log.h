/* The levels of ty_log, which is in context.h. */
#ifndef TYR_LOG_H
#define TYR_LOG_H

typedef enum ty_log_level {
    TY_LOG_DEBUG = 0,
    TY_LOG_INFO = 1,
    TY_LOG_WARNING = 2,
    TY_LOG_ERROR = 3,
} ty_log_level;

#endif
