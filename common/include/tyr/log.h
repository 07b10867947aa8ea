/* The levels of ty_log, which is in context.h. */
#ifndef TYR_LOG_H
#define TYR_LOG_H

typedef enum ty_log_level {
    TY_LOG_DEBUG,
    TY_LOG_INFO,
    TY_LOG_WARNING,
    TY_LOG_ERROR,
} ty_log_level;

#endif
