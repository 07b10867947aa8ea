/* `tyr store copy` */
#include "base/arguments.h"
#include "base/memory.h"
#include "tools/command.h"
#include "tools/store/session.h"

#include <stdio.h>
#include <string.h>

enum {
    KEYS_AT_ONCE = 128,
    TIMEOUT_MS = 60000, /* so many whole ledgers are far more than a game's commit */
};

static const char usage[] =
    "Usage: tyr store copy --from URL --to URL\n"
    "Copies a game's records, ledgers, inboxes and wake times into an empty store, and then compares the two.\n"
    "No cluster may be running on either.\n"
    "\n"
    "  --from URL  a Redis or a PostgreSQL, as for cluster.store. It is only read\n"
    "  --to URL    the same\n"
    "\n"
    "Others can see a command's arguments, so give passwords by password_file, passfile or PGPASSWORD.\n";

typedef struct move {
    const char *from, *to;
    ty_store_session source, target;
    ty_keys keys, others;
    bool has_written;
} move;

static ty_status read_options(move *asked, int argc, char **argv, ty_error *error)
{
    static const struct option known[] = {{"from", required_argument, NULL, 'f'},
                                          {"to", required_argument, NULL, 't'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int letter; (letter = ty_argument_next(argc, argv, known)) != -1;) {
        if (letter == 'f')
            asked->from = optarg;
        else if (letter == 't')
            asked->to = optarg;
        else
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
    }
    if (optind + 1 != argc || strcmp(argv[optind], "copy") != 0 || !asked->from || !asked->to)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say: tyr store copy --from URL --to URL");
    return TY_OK;
}

static ty_write write_of(const char *key, const ty_stored *stored, ty_arena *arena)
{
    ty_posting *postings = ty_arena_zeroed(arena, stored->parcel_count, sizeof *postings);
    for (size_t i = 0; i < stored->parcel_count; i++)
        postings[i] = (ty_posting){key, stored->parcels[i]};
    return (ty_write){.key = key,
                      .next = stored->version,
                      .parts = stored->parts,
                      .part_count = stored->part_count,
                      .ledger = stored->ledger,
                      .postings = postings,
                      .posting_count = stored->parcel_count};
}

/* Parcels make their key due at once, so its time takes a second write. */
static ty_status copy_some(move *doing, const char *const *keys, size_t count, ty_arena *arena, ty_error *error)
{
    ty_stored stored[KEYS_AT_ONCE];
    ty_write writes[2 * KEYS_AT_ONCE];
    ty_waking wakings[KEYS_AT_ONCE];
    TY_TRY(ty_store_session_read(&doing->source, keys, count, stored, NULL, arena, error));
    size_t write_count = count;
    for (size_t i = 0; i < count; i++) {
        writes[i] = write_of(keys[i], &stored[i], arena);
        wakings[i] = (ty_waking){.is_full = true, .at_ms = stored[i].due_ms};
        if (stored[i].version.stamp && (stored[i].due_ms || stored[i].parcel_count))
            writes[write_count++] = (ty_write){keys[i], stored[i].version, stored[i].version, .waking = &wakings[i]};
    }
    doing->has_written = true;
    return ty_store_session_write(&doing->target, writes, write_count, error);
}

static bool are_equal(ty_bytes one, ty_bytes other)
{
    return one.size_bytes == other.size_bytes && memcmp(one.bytes, other.bytes, one.size_bytes) == 0;
}

/* NULL if there is none. An inbox without a record is simply due. */
static const char *difference(const ty_stored *one, const ty_stored *other)
{
    if (one->version.epoch != other->version.epoch || one->version.stamp != other->version.stamp)
        return "version";
    if (one->version.stamp && one->due_ms != other->due_ms)
        return "wake time";
    if (one->part_count != other->part_count || one->parcel_count != other->parcel_count)
        return "count of parts or parcels";
    for (size_t i = 0; i < one->part_count; i++)
        if (one->parts[i].id != other->parts[i].id || !are_equal(one->parts[i].value, other->parts[i].value))
            return "state";
    for (size_t i = 0; i < one->parcel_count; i++)
        if (!are_equal(one->parcels[i], other->parcels[i]))
            return "inbox";
    return are_equal(one->ledger, other->ledger) ? NULL : "ledger";
}

static ty_status compare_some(move *doing, const char *const *keys, size_t count, ty_arena *arena, ty_error *error)
{
    ty_stored originals[KEYS_AT_ONCE], copies[KEYS_AT_ONCE];
    TY_TRY(ty_store_session_read(&doing->source, keys, count, originals, NULL, arena, error));
    TY_TRY(ty_store_session_read(&doing->target, keys, count, copies, NULL, arena, error));
    for (size_t i = 0; i < count; i++)
        if (difference(&originals[i], &copies[i]))
            return ty_fail(error, TY_DATA_LOSS, "the copy of %.200s differs in its %s", keys[i],
                           difference(&originals[i], &copies[i]));
    return TY_OK;
}

typedef ty_status (*task)(move *doing, const char *const *keys, size_t count, ty_arena *arena, ty_error *error);

static ty_status for_all_keys(move *doing, task run, ty_error *error)
{
    for (size_t at = 0; at < doing->keys.count; at += KEYS_AT_ONCE) {
        ty_arena arena = {0};
        ty_status status = run(doing, doing->keys.at + at, TY_MIN(KEYS_AT_ONCE, doing->keys.count - at), &arena, error);
        ty_arena_release(&arena);
        TY_TRY(status);
    }
    return TY_OK;
}

static ty_status require_undisturbed(move *doing, ty_store_session *session, ty_error *error)
{
    TY_TRY(ty_store_session_require_idle(session, error));
    TY_TRY(ty_store_session_list(session, &doing->others, error));
    if (doing->others.count != doing->keys.count)
        return ty_fail(error, TY_ABORTED, "%s now has %zu keys, and %zu were copied", session->name,
                       doing->others.count, doing->keys.count);
    return TY_OK;
}

static ty_status copy(move *doing, ty_error *error)
{
    TY_TRY(ty_store_session_open(&doing->source, "the source",
                                 &(ty_store_desc){doing->from, TIMEOUT_MS, .only_reads = true}, error));
    TY_TRY(ty_store_session_require_idle(&doing->source, error));
    TY_TRY(ty_store_session_list(&doing->source, &doing->keys, error));
    if (!doing->keys.count)
        return ty_fail(error, TY_NOT_FOUND, "the source holds no game");
    TY_TRY(ty_store_session_open(&doing->target, "the target", &(ty_store_desc){doing->to, TIMEOUT_MS}, error));
    TY_TRY(ty_store_session_list(&doing->target, &doing->others, error));
    if (doing->others.count)
        return ty_fail(error, TY_FAILED_PRECONDITION, "the target is not empty: it has %zu keys", doing->others.count);
    TY_TRY(ty_store_session_require_idle(&doing->target, error));

    TY_TRY(for_all_keys(doing, copy_some, error));
    TY_TRY(for_all_keys(doing, compare_some, error));
    TY_TRY(require_undisturbed(doing, &doing->source, error));
    TY_TRY(require_undisturbed(doing, &doing->target, error));
    printf("Copied %zu keys, and the two stores agree on each.\n", doing->keys.count);
    return TY_OK;
}

int ty_command_store(int argc, char **argv)
{
    move doing = {0};
    ty_error error;
    ty_status status = read_options(&doing, argc, argv, &error);
    if (status == TY_OK)
        status = copy(&doing, &error);
    ty_store_session_close(&doing.source);
    ty_store_session_close(&doing.target);
    ty_keys_release(&doing.keys);
    ty_keys_release(&doing.others);
    int exit_status = ty_command_end("store", usage, status, &error);
    if (status != TY_OK && doing.has_written)
        fputs("tyr store: the target may hold a part of the game; empty it before you try again\n", stderr);
    return exit_status;
}
