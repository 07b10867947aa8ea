/* Levelled lines on standard error: time, level, process, text. Control characters in the text are escaped, so that
 * what a player typed cannot forge a line. Any thread may log. */
#ifndef TY_BASE_LOG_H
#define TY_BASE_LOG_H

#include <stdbool.h>
#include <tyr/log.h>
#include <tyr/status.h>

/* Call it before there are threads. Until then the name is "tyr" and the level TY_LOG_INFO. */
void ty_log_configure(const char *process_name, ty_log_level least);
bool ty_log_wants(ty_log_level level);
void ty_log_line(ty_log_level level, const char *format, ...) TY_PRINTF(2, 3);

#define TY_DEBUG(...) ty_log_line(TY_LOG_DEBUG, __VA_ARGS__)
#define TY_INFO(...) ty_log_line(TY_LOG_INFO, __VA_ARGS__)
#define TY_WARN(...) ty_log_line(TY_LOG_WARNING, __VA_ARGS__)
#define TY_ERROR(...) ty_log_line(TY_LOG_ERROR, __VA_ARGS__)

#endif
