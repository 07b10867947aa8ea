#include "tools/bot/tally.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

void ty_tally_reply(ty_tally *tally, const ProtobufCMessageDescriptor *request, ty_status status, uint64_t latency_us)
{
    ty_tally_message *message = tally->messages;
    while (message->type && message->type != request)
        message++;
    if (message < &tally->messages[TY_TALLY_MESSAGES - 1]) /* an empty one ends the list */
        message->type = request;
    message->statuses[(unsigned)status < TY_TALLY_STATUSES ? status : TY_UNKNOWN]++;
    ty_histogram_add(&message->latency_us, latency_us);
    ty_histogram_add(&tally->recent_latency_us, latency_us);
    tally->replies++;
    tally->refusals += status != TY_OK;
}

static double percentile_ms(const ty_histogram *times_us, double percent)
{
    return (double)ty_histogram_percentile(times_us, percent) / 1000;
}

void ty_tally_print_progress(ty_tally *tally, double elapsed_s, double interval_s)
{
    const ty_histogram *recent = &tally->recent_latency_us;
    fprintf(stderr,
            "%5.0f s  %u/%u playing  %u interrupted  %.0f replies/s  %.0f pushes/s  p50 %.2f ms  p99 %.2f ms  "
            "%" PRIu64 " refused  %" PRIu64 " wrong\n",
            elapsed_s, tally->playing, tally->bots, tally->interrupted, (double)recent->count / interval_s,
            (double)(tally->pushes - tally->earlier_pushes) / interval_s, percentile_ms(recent, 50),
            percentile_ms(recent, 99), tally->refusals, tally->wrong);
    if (tally->trouble.status != TY_OK && (tally->interrupted || tally->played < tally->bots))
        fprintf(stderr, "         latest trouble: %s\n", tally->trouble.message);
    memset(&tally->recent_latency_us, 0, sizeof tally->recent_latency_us);
    tally->earlier_pushes = tally->pushes;
}

static void print_row(const char *name, const ty_histogram *times_us, double elapsed_s)
{
    printf("%-16s %10" PRIu64 " %10.1f %9.2f %9.2f %9.2f %9.2f", name, times_us->count,
           (double)times_us->count / elapsed_s, percentile_ms(times_us, 50), percentile_ms(times_us, 90),
           percentile_ms(times_us, 99), percentile_ms(times_us, 100));
}

void ty_tally_print_summary(const ty_tally *tally, const char *scenario, double elapsed_s)
{
    printf("%s: %u of %u bots played, %u failed, in %.1f s\n\n", scenario, tally->played, tally->bots, tally->failed,
           elapsed_s);
    printf("%-16s %10s %10s %9s %9s %9s %9s  %s\n", "", "count", "per second", "p50 ms", "p90 ms", "p99 ms", "max ms",
           "refused");
    for (const ty_tally_message *message = tally->messages; message->type; message++) {
        print_row(message->type->name, &message->latency_us, elapsed_s);
        for (int status = TY_OK + 1; status < TY_TALLY_STATUSES; status++) {
            if (message->statuses[status])
                printf("  %" PRIu64 " %s", message->statuses[status], ty_status_name((ty_status)status));
        }
        putchar('\n');
    }
    if (tally->recovery_us.count) {
        print_row("recovery", &tally->recovery_us, elapsed_s);
        putchar('\n');
    }
    printf("\n%" PRIu64 " replies (%.0f/s), %" PRIu64 " wrong; %" PRIu64 " pushes (%.0f/s); %" PRIu64 " audits\n",
           tally->replies, (double)tally->replies / elapsed_s, tally->wrong, tally->pushes,
           (double)tally->pushes / elapsed_s, tally->audits);
    printf("%" PRIu64 " interruptions, %" PRIu64 " new streams, %" PRIu64 " logouts\n", tally->interruptions,
           tally->new_streams, tally->logouts);
}

static json_t *describe_times(const ty_histogram *times_us)
{
    return json_pack("{s:I, s:f, s:f, s:f, s:f}", "count", (json_int_t)times_us->count, "p50_ms",
                     percentile_ms(times_us, 50), "p90_ms", percentile_ms(times_us, 90), "p99_ms",
                     percentile_ms(times_us, 99), "max_ms", percentile_ms(times_us, 100));
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *describe_message(const ty_tally_message *message, double elapsed_s)
{
    json_t *entry = describe_times(&message->latency_us), *statuses = json_object();
    for (int status = TY_OK; status < TY_TALLY_STATUSES; status++) {
        if (message->statuses[status])
            set_count(statuses, ty_status_name((ty_status)status), message->statuses[status]);
    }
    json_object_set_new(entry, "per_second", json_real((double)message->latency_us.count / elapsed_s));
    json_object_set_new(entry, "statuses", statuses);
    return entry;
}

void ty_tally_print_json(const ty_tally *tally, const char *scenario, double elapsed_s, bool passed)
{
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {
        {"bots", tally->bots},
        {"played", tally->played},
        {"failed", tally->failed},
        {"replies", tally->replies},
        {"refusals", tally->refusals},
        {"wrong", tally->wrong},
        {"pushes", tally->pushes},
        {"audits", tally->audits},
        {"interruptions", tally->interruptions},
        {"new_streams", tally->new_streams},
        {"logouts", tally->logouts},
    };
    json_t *root = json_pack("{s:b, s:s, s:f}", "passed", passed, "scenario", scenario, "seconds", elapsed_s);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        set_count(root, counts[i].key, counts[i].count);
    json_object_set_new(root, "recovery", describe_times(&tally->recovery_us));
    json_t *messages = json_object();
    for (const ty_tally_message *message = tally->messages; message->type; message++)
        json_object_set_new(messages, message->type->name, describe_message(message, elapsed_s));
    json_object_set_new(root, "messages", messages);
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(root);
    putchar('\n');
}
