#include "base/memory.h"
#include "runtime/settings.h"
#include "tools/arguments.h"
#include "tools/command.h"
#include "tools/ledger/audit.h"
#include "tools/ledger/walk.h"
#include "tools/listing.h"
#include "wire/body.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const char usage[] =
    "Usage: tyr ledger show [OPTION]...     print the item changes, each entity's in order\n"
    "       tyr ledger verify [OPTION]...   fail unless all items equal their ledger entries\n"
    "\n"
    "  --dir DIR      the cluster that tyr up runs in DIR\n"
    "  --config FILE  or the store that these settings and TYR_CLUSTER__… name (default: ./tyr.yaml, if any)\n"
    "  --role ROLE    only this role\n"
    "\n"
    "For show:\n"
    "  --item ITEM    only this item\n"
    "  --since TIME   from this time on: 2030-01-31, or 2030-01-31T18:00:00, in UTC\n"
    "  --until TIME   before this time\n"
    "  --json         one JSON object on each line\n";

static const struct option known_options[] = {
    {"dir", required_argument, NULL, 'd'},
    {"config", required_argument, NULL, 'c'},
    {"role", required_argument, NULL, 'r'},
    {"item", required_argument, NULL, 'i'},
    {"since", required_argument, NULL, 's'},
    {"until", required_argument, NULL, 'u'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct query {
    bool verifies, json, filters;
    const char *dir, *config;
    char only[32];
    uint32_t item;
    uint64_t since_ms, until_ms;
    size_t entities, entries, problems;
} query;

static ty_status read_time(const char *option, uint64_t *time_ms, ty_error *error)
{
    struct tm parts = {0};
    const char *rest = strptime(optarg, "%Y-%m-%d", &parts);
    if (rest && *rest == 'T')
        rest = strptime(rest, "T%H:%M:%S", &parts);
    int day = parts.tm_mday;
    time_t seconds = timegm(&parts);
    if (!rest || (*rest && strcmp(rest, "Z") != 0) || seconds < 0 || parts.tm_mday != day)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s needs a time such as 2030-01-31T18:00:00, not '%s'", option,
                       optarg);
    *time_ms = (uint64_t)seconds * 1000;
    return TY_OK;
}

static ty_status read_role(query *asked, ty_error *error)
{
    char *end;
    errno = 0;
    uint64_t role = strtoull(optarg, &end, 10);
    if (*optarg < '1' || *optarg > '9' || *end || errno)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--role needs a role's number, not '%s'", optarg);
    snprintf(asked->only, sizeof asked->only, "role:%" PRIu64, role);
    return TY_OK;
}

static ty_status take_option(query *asked, int letter, char **argv, ty_error *error)
{
    asked->filters |= strchr("isuj", letter) != NULL;
    switch (letter) {
    case 'd':
        asked->dir = optarg;
        return TY_OK;
    case 'c':
        asked->config = optarg;
        return TY_OK;
    case 'r':
        return read_role(asked, error);
    case 'i':
        return ty_argument_number("--item", optarg, 1, UINT32_MAX, &asked->item, error);
    case 's':
        return read_time("--since", &asked->since_ms, error);
    case 'u':
        return read_time("--until", &asked->until_ms, error);
    case 'j':
        asked->json = true;
        return TY_OK;
    case 'h':
        return TY_CANCELLED;
    default:
        return ty_argument_refuse(letter, argv, error);
    }
}

/* TY_CANCELLED for --help. */
static ty_status read_options(query *asked, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = getopt_long(argc, argv, ":h", known_options, NULL)) != -1;)
        TY_TRY(take_option(asked, letter, argv, error));
    asked->verifies = optind < argc && strcmp(argv[optind], "verify") == 0;
    if (optind + 1 != argc || (!asked->verifies && strcmp(argv[optind], "show") != 0))
        return ty_fail(error, TY_INVALID_ARGUMENT, "say either show or verify; see tyr ledger --help");
    if (asked->verifies && asked->filters)
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "verify checks whole ledgers, so it takes no --item, time or --json");
    if (asked->dir && asked->config)
        return ty_fail(error, TY_INVALID_ARGUMENT, "give --dir or --config, not both");
    return TY_OK;
}

static ty_settings *find_settings(const query *asked, ty_error *error)
{
    if (!asked->dir)
        return ty_settings_create(asked->config || access("tyr.yaml", F_OK) != 0 ? asked->config : "tyr.yaml", environ,
                                  error);
    ty_listing listing;
    if (ty_listing_read(&listing, asked->dir, error) != TY_OK)
        return NULL;
    char *store = ty_heap_format("TYR_CLUSTER__STORE=%s", listing.store ? listing.store : "none");
    ty_settings *settings = ty_settings_create(NULL, (char *[]){store, NULL}, error);
    free(store);
    ty_listing_release(&listing);
    return settings;
}

static void print_entry(const query *asked, const char *key, const Storage__Entry *entry)
{
    char time[48];
    struct tm utc;
    size_t size =
        strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&(time_t){(time_t)(entry->at_ms / 1000)}, &utc));
    snprintf(time + size, sizeof time - size, ".%03uZ", (unsigned)(entry->at_ms % 1000));
    const char *reason = entry->carried ? "(carried forward)" : entry->reason;
    if (!asked->json) {
        printf("%s  %-21s  item %-6u %+12" PRId64 "  = %-12" PRIu64 " %-20s %s\n", time, key, entry->item,
               entry->amount, entry->balance, reason, entry->counterpart);
        return;
    }
    /* As in proto3 JSON, 64-bit numbers are strings. */
    json_t *line =
        json_pack("{s:s, s:s, s:I, s:o, s:o, s:s, s:s}", "time", time, "entity", key, "item", (json_int_t)entry->item,
                  "amount", json_sprintf("%" PRId64, entry->amount), "balance",
                  json_sprintf("%" PRIu64, entry->balance), "reason", reason, "counterpart", entry->counterpart);
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static ty_status examine(query *asked, const char *key, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    const ty_bytes *part = ty_stored_part(stored, STORAGE__PART__ITEMS);
    const Storage__Items *items =
        ty_body_unpack(&storage__items__descriptor, part ? part->bytes : NULL, part ? part->size_bytes : 0, arena);
    const Storage__Ledger *ledger =
        ty_body_unpack(&storage__ledger__descriptor, stored->ledger.bytes, stored->ledger.size_bytes, arena);
    if (!ledger || (!items && asked->verifies))
        return ty_fail(error, TY_DATA_LOSS, "its %s not decode", ledger ? "items do" : "ledger does");
    asked->entries += ledger->n_entries;
    if (asked->verifies)
        return ty_audit(ledger, items, error);
    for (size_t i = 0; i < ledger->n_entries; i++) {
        const Storage__Entry *entry = ledger->entries[i];
        if ((!asked->item || entry->item == asked->item) && entry->at_ms >= asked->since_ms &&
            entry->at_ms < asked->until_ms)
            print_entry(asked, key, entry);
    }
    return TY_OK;
}

static void visit(const char *key, const ty_stored *stored, const ty_error *damage, void *data)
{
    query *asked = data;
    ty_arena arena = {0};
    ty_error error;
    asked->entities++;
    if (damage || examine(asked, key, stored, &arena, &error) != TY_OK) {
        fprintf(stderr, "tyr ledger: %s: %s\n", key, damage ? damage->message : error.message);
        asked->problems++;
    }
    ty_arena_release(&arena);
}

static ty_status run(query *asked, ty_error *error)
{
    ty_settings *settings = find_settings(asked, error);
    if (!settings)
        return error->status;
    const Settings__Settings *values = ty_settings_values(settings);
    ty_status status = ty_walk(&(ty_walk_desc){.store = {ty_settings_store(values), values->cluster->timeout_ms},
                                               .only = *asked->only ? asked->only : NULL,
                                               .visit = visit,
                                               .data = asked},
                               error);
    ty_settings_destroy(settings);
    TY_TRY(status);
    if (asked->problems)
        return ty_fail(error, TY_DATA_LOSS, "%zu of %zu entities are not in order", asked->problems, asked->entities);
    if (asked->verifies)
        printf("The items of %zu entities equal their %zu ledger entries.\n", asked->entities, asked->entries);
    return fflush(stdout) == 0 ? TY_OK : ty_fail(error, TY_UNAVAILABLE, "cannot print: %s", strerror(errno));
}

int ty_command_ledger(int argc, char **argv)
{
    query asked = {.until_ms = UINT64_MAX};
    ty_error error;
    ty_status status = read_options(&asked, argc, argv, &error);
    if (status == TY_CANCELLED)
        return fputs(usage, stdout) < 0;
    if (status == TY_OK && run(&asked, &error) == TY_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "tyr ledger: %s\n", error.message);
    return error.status == TY_INVALID_ARGUMENT ? TY_EXIT_USAGE : EXIT_FAILURE;
}
