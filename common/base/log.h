/* The log: levelled lines, as text or JSON, on standard error and in a file. Any thread may log, and what a player
 * typed cannot forge a line. Until ty_log_start, each line is written to standard error by the call itself. */
#ifndef TY_BASE_LOG_H
#define TY_BASE_LOG_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tyr/log.h>

enum {
    TY_LOG_TEXT_BYTES = 1024,
    TY_LOG_DETAILS_BYTES = 3072,
};

/* Whom and what a line is about. What does not apply is 0 or NULL. */
typedef struct ty_log_subject {
    uint64_t user, role;
    uint32_t number;
    uint16_t opcode;
    const char *module, *message, *entity;
} ty_log_subject;

typedef struct ty_log_record {
    ty_log_level level;
    ty_log_subject subject;
    const char *text;    /* cut at TY_LOG_TEXT_BYTES */
    const char *details; /* a JSON object of less than TY_LOG_DETAILS_BYTES, or NULL */
} ty_log_record;

typedef struct ty_log_desc {
    bool json, console;
    const char *folder; /* of the file NAME.log. "": none */
    uint32_t file_bytes, old_files;
    uint32_t queue_bytes;      /* for the console, and again for the file. 0: whoever logs, writes */
    uint32_t lines_per_second; /* from one place in the code. 0: no limit */
} ty_log_desc;

/* Call these two before there are threads. Until then the name is "tyr" and the level TY_LOG_INFO. */
void ty_log_configure(const char *process_name, ty_log_level least);
ty_status ty_log_start(const ty_log_desc *desc, ty_error *error);

/* Lines about the user `followed` (0: nobody) are written whatever their level. */
void ty_log_set_level(ty_log_level least, uint64_t followed);

/* For the inline functions, and to show. */
extern _Atomic ty_log_level ty_log_least;
extern _Atomic uint64_t ty_log_followed;

static inline bool ty_log_wants(ty_log_level level, uint64_t user)
{
    return level >= atomic_load_explicit(&ty_log_least, memory_order_relaxed) ||
           (user && user == atomic_load_explicit(&ty_log_followed, memory_order_relaxed));
}

/* `subject` may be NULL. `format` is a constant: lines that share one are a flood together. */
void ty_log_about(ty_log_level level, const ty_log_subject *subject, const char *format, ...) TY_PRINTF(3, 4);
void ty_log_about_va(ty_log_level level, const ty_log_subject *subject, const char *format, va_list arguments)
    TY_PRINTF(3, 0);

/* For what an operator has asked for by name: neither the level nor a flood holds it back. */
void ty_log_write(const ty_log_record *record);

/* Says what the last second's floods left out. Call it several times a second. */
void ty_log_tick(void);

/* Before the process ends: waits for what is queued, but not for long. */
void ty_log_flush(void);

/* From a thread that has faulted, perhaps inside the log: its lines pass a flood and a full queue. */
void ty_log_begin_last_words(void);

#define ty_log_line(level, ...) ty_log_about(level, NULL, __VA_ARGS__)
#define TY_DEBUG(...) ty_log_line(TY_LOG_DEBUG, __VA_ARGS__)
#define TY_INFO(...) ty_log_line(TY_LOG_INFO, __VA_ARGS__)
#define TY_WARN(...) ty_log_line(TY_LOG_WARNING, __VA_ARGS__)
#define TY_ERROR(...) ty_log_line(TY_LOG_ERROR, __VA_ARGS__)

#endif
