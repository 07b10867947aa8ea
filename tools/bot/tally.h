/* What the bots have seen, and its reports. */
#ifndef TY_TOOLS_BOT_TALLY_H
#define TY_TOOLS_BOT_TALLY_H

#include "base/error.h"
#include "tools/bot/histogram.h"

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

enum {
    TY_TALLY_MESSAGES = 256, /* further types are only in the sums */
    TY_TALLY_STATUSES = TY_UPDATE_REQUIRED + 1,
};

typedef struct ty_tally_message {
    const ProtobufCMessageDescriptor *type;
    ty_histogram latency_us;
    uint64_t statuses[TY_TALLY_STATUSES];
} ty_tally_message;

/* Zeroed, it is empty. It is large. */
typedef struct ty_tally {
    ty_tally_message messages[TY_TALLY_MESSAGES];
    ty_histogram recovery_us;
    uint32_t bots, playing, interrupted; /* now */
    uint32_t played, failed;             /* bots that ever entered the world; that could not go on */
    uint64_t replies, refusals, pushes, interruptions, new_streams, logouts, audits, wrong;
    ty_error trouble; /* the latest that was not a bot's end, such as a refused connection */

    ty_histogram recent_latency_us; /* these two, since the last progress line */
    uint64_t earlier_pushes;
} ty_tally;

void ty_tally_reply(ty_tally *tally, const ProtobufCMessageDescriptor *request, ty_status status, uint64_t latency_us);

/* One line on standard error about the last `interval_s`. */
void ty_tally_print_progress(ty_tally *tally, double elapsed_s, double interval_s);

/* On standard output. */
void ty_tally_print_summary(const ty_tally *tally, const char *scenario, double elapsed_s);
void ty_tally_print_json(const ty_tally *tally, const char *scenario, double elapsed_s, bool passed);

#endif
