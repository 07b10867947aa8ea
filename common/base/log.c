#include "base/log.h"

#include "base/clock.h"
#include "base/log_format.h"
#include "base/log_sink.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FLUSH_MS = 500,
    FLOOD_WINDOW_MS = 1000,
    PLACES = 256,
    SAMPLE_BYTES = 160,
};

TY_REFUSALS(flooded_lines, "log_lines_per_second");
TY_METRIC(warnings, "tyr_log_lines_total", "level=\"warning\"", "Warnings and errors, written or not.");
TY_METRIC(errors, "tyr_log_lines_total", "level=\"error\"", "Warnings and errors, written or not.");
TY_METRIC(queued, "tyr_log_queue_bytes", "", "Lines of the log that wait for the console or the file.");

_Atomic ty_log_level ty_log_least = TY_LOG_INFO;
_Atomic uint64_t ty_log_followed;

static char name[64] = "tyr";
static bool json;
static ty_log_sink console = TY_LOG_SINK(STDERR_FILENO), file = TY_LOG_SINK(-1);
static ty_log_sink *sinks[2] = {&console};
static size_t sink_count = 1;
static _Thread_local bool last_words;

/* What one place in the code has logged in this window. */
typedef struct place {
    const char *format;
    uint32_t lines;
    ty_log_level level;
    char sample[SAMPLE_BYTES]; /* the first that was left out */
} place;

static struct {
    pthread_mutex_t lock;
    uint32_t most_lines;
    uint64_t began_ms;
    place places[PLACES];
} flood = {.lock = PTHREAD_MUTEX_INITIALIZER};

void ty_log_configure(const char *process_name, ty_log_level least)
{
    snprintf(name, sizeof name, "%s", process_name);
    ty_log_set_level(least, 0);
}

void ty_log_set_level(ty_log_level least, uint64_t followed)
{
    atomic_store(&ty_log_least, least);
    atomic_store(&ty_log_followed, followed);
}

ty_status ty_log_start(const ty_log_desc *desc, ty_error *error)
{
    json = desc->json;
    if (*desc->folder) {
        mkdir(desc->folder, 0750); /* a failure that matters shows below */
        char *path = ty_heap_format("%s/%s.log", desc->folder, name);
        ty_status status = ty_log_sink_open(&file, path, desc, error);
        free(path);
        TY_TRY(status);
    }
    sink_count = 0;
    if (file.path)
        sinks[sink_count++] = &file;
    if (desc->console)
        sinks[sink_count++] = &console;
    for (size_t i = 0; desc->queue_bytes && i < sink_count; i++)
        ty_log_sink_start(sinks[i], desc->queue_bytes);
    flood.most_lines = desc->lines_per_second;
    return TY_OK;
}

void ty_log_write(const ty_log_record *record)
{
    ty_log_text line;
    ty_log_format(&line, record, name, ty_clock_wall_ms(), json);
    for (size_t i = 0; i < sink_count; i++)
        ty_log_sink_put(sinks[i], line.bytes, line.size_bytes, last_words);
}

/* Floods. */

/* With more places than fit, the rest share. */
static place *find_place(const char *format)
{
    size_t at = (uintptr_t)format % PLACES;
    for (size_t looks = 1; looks < PLACES && flood.places[at].format && flood.places[at].format != format; looks++)
        at = (at + 1) % PLACES;
    if (!flood.places[at].format)
        flood.places[at].format = format;
    return &flood.places[at];
}

static bool is_flood(const char *format, const ty_log_record *record)
{
    if (!flood.most_lines || last_words)
        return false;
    pthread_mutex_lock(&flood.lock);
    place *from = find_place(format);
    bool left_out = ++from->lines > flood.most_lines;
    if (from->lines - 1 == flood.most_lines) {
        from->level = record->level;
        snprintf(from->sample, sizeof from->sample, "%.*s", SAMPLE_BYTES - 1, record->text);
    }
    pthread_mutex_unlock(&flood.lock);
    ty_metric_add(&flooded_lines, left_out);
    return left_out;
}

static void end_window(void)
{
    pthread_mutex_lock(&flood.lock);
    for (place *each = flood.places; each < flood.places + PLACES; each++) {
        if (each->lines > flood.most_lines) {
            char text[SAMPLE_BYTES + 64];
            snprintf(text, sizeof text, "left out %u more lines such as: %s", each->lines - flood.most_lines,
                     each->sample);
            ty_log_write(&(ty_log_record){.level = each->level, .text = text});
        }
        each->format = NULL;
        each->lines = 0;
    }
    pthread_mutex_unlock(&flood.lock);
}

void ty_log_about_va(ty_log_level level, const ty_log_subject *subject, const char *format, va_list arguments)
{
    if (level >= TY_LOG_WARNING && !last_words)
        ty_metric_add(level == TY_LOG_WARNING ? &warnings : &errors, 1);
    if (!ty_log_wants(level, subject ? subject->user : 0))
        return;
    char text[TY_LOG_TEXT_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    ty_log_record record = {.level = level, .subject = subject ? *subject : (ty_log_subject){0}, .text = text};
    if (!is_flood(format, &record))
        ty_log_write(&record);
}

void ty_log_about(ty_log_level level, const ty_log_subject *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_log_about_va(level, subject, format, arguments);
    va_end(arguments);
}

void ty_log_tick(void)
{
    size_t queued_bytes = 0;
    for (size_t i = 0; i < sink_count; i++) {
        uint64_t dropped = ty_log_sink_take_dropped(sinks[i]);
        char text[128];
        snprintf(text, sizeof text, "the %s was too slow, and lacks %" PRIu64 " lines",
                 sinks[i] == &file ? "log's file" : "console", dropped);
        if (dropped)
            ty_log_write(&(ty_log_record){.level = TY_LOG_WARNING, .text = text});
        queued_bytes += ty_log_sink_queued_bytes(sinks[i]);
    }
    ty_metric_set(&queued, (int64_t)queued_bytes);
    if (ty_clock_ms() - flood.began_ms < FLOOD_WINDOW_MS)
        return;
    flood.began_ms = ty_clock_ms();
    end_window();
}

/* Ending. */

void ty_log_flush(void)
{
    if (!last_words)
        end_window();
    for (size_t i = 0; i < sink_count; i++)
        ty_log_sink_flush(sinks[i], FLUSH_MS);
}

void ty_log_begin_last_words(void)
{
    last_words = true;
    ty_log_sink_recover();
}
