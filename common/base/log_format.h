/* How a record of the log is spelled. It takes no memory from the heap, so a fault can be reported. */
#ifndef TY_BASE_LOG_FORMAT_H
#define TY_BASE_LOG_FORMAT_H

#include "base/log.h"

typedef struct ty_log_text {
    size_t size_bytes;
    char bytes[6 * (TY_LOG_TEXT_BYTES + TY_LOG_DETAILS_BYTES) + 4096]; /* escaped, and with the subject */
} ty_log_text;

typedef struct ty_time_text {
    char text[40];
} ty_time_text;

/* As in "2030-01-31T23:59:59.999Z". */
ty_time_text ty_time_format(uint64_t wall_ms);

/* One line of valid UTF-8, with its newline. All that could break a line or steer a terminal is escaped. */
void ty_log_format(ty_log_text *line, const ty_log_record *record, const char *process, uint64_t wall_ms, bool json);

#endif
