#include "base/arguments.h"
#include "base/install.h"
#include "base/log_format.h"
#include "base/memory.h"
#include "settings/settings.h"
#include "tools/command.h"
#include "tools/ledger/audit.h"
#include "tools/ledger/census.h"
#include "tools/listing.h"
#include "tools/store/session.h"
#include "wire/body.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    KEYS_AT_ONCE = 16, /* few, since Redis serves the players between them */
};

static const char usage[] =
    "Usage: tyr ledger show [OPTION]...     print the item changes, each entity's in order\n"
    "       tyr ledger verify [OPTION]...   fail unless all items equal their ledger entries\n"
    "       tyr ledger total [OPTION]...    count each item over all holders and parcels, in a cluster at rest\n"
    "\n"
    "  --dir DIR      the cluster that tyr up runs there\n"
    "  --config FILE  or the store that these settings and TYR_CLUSTER__… name (default: ./tyr.yaml, else the demo's)\n"
    "  --role ROLE    only this role\n"
    "  --entity KEY   only this entity, such as zone:1\n"
    "\n"
    "For show and total:\n"
    "  --item ITEM    only this item\n"
    "  --json         one JSON object on each line\n"
    "\n"
    "For show:\n"
    "  --unique ID    follow this unique item from holder to holder\n"
    "  --since TIME   from this time on: 2030-01-31, or 2030-01-31T18:00:00, in UTC\n"
    "  --until TIME   before this time\n";

static const struct option known_options[] = {
    {"dir", required_argument, NULL, 'd'},
    {"config", required_argument, NULL, 'c'},
    {"role", required_argument, NULL, 'r'},
    {"entity", required_argument, NULL, 'e'},
    {"unique", required_argument, NULL, 'q'},
    {"item", required_argument, NULL, 'i'},
    {"since", required_argument, NULL, 's'},
    {"until", required_argument, NULL, 'u'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef enum task {
    SHOW,
    VERIFY,
    TOTAL,
    TASKS,
} task;

/* An entry of the unique item that is followed. */
typedef struct stop {
    const char *key;
    Storage__Entry entry;
} stop;

typedef struct query {
    task task;
    bool json, picks_entries;
    const char *dir, *config, *only;
    uint32_t item;
    uint64_t unique, since_ms, until_ms;
    size_t entities, entries, problems;
    ty_store_session store;
    ty_keys keys;
    ty_census census;
    ty_buf stops;
    ty_arena arena;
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

static ty_status read_id(const char *option, const char *what, uint64_t *id, ty_error *error)
{
    char *end;
    errno = 0;
    *id = strtoull(optarg, &end, 10);
    if (*optarg < '1' || *optarg > '9' || *end || errno)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s needs %s number, not '%s'", option, what, optarg);
    return TY_OK;
}

static ty_status read_role(query *asked, ty_error *error)
{
    uint64_t role;
    TY_TRY(read_id("--role", "a role's", &role, error));
    asked->only = ty_arena_format(&asked->arena, "role:%" PRIu64, role);
    return TY_OK;
}

static ty_status take_option(query *asked, int letter, char **argv, ty_error *error)
{
    asked->picks_entries |= strchr("qsu", letter) != NULL;
    switch (letter) {
    case 'd':
        asked->dir = optarg;
        return TY_OK;
    case 'c':
        asked->config = optarg;
        return TY_OK;
    case 'r':
        return read_role(asked, error);
    case 'e':
        asked->only = optarg;
        return TY_OK;
    case 'q':
        return read_id("--unique", "a unique item's", &asked->unique, error);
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

static ty_status read_options(query *asked, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;)
        TY_TRY(take_option(asked, letter, argv, error));
    static const char *const names[TASKS] = {"show", "verify", "total"};
    while (optind < argc && asked->task < TASKS && strcmp(argv[optind], names[asked->task]) != 0)
        asked->task++;
    if (optind + 1 != argc || asked->task == TASKS)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say show, verify or total; see tyr ledger --help");
    if (asked->task == VERIFY && (asked->picks_entries || asked->item || asked->json))
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "verify checks whole ledgers, so it takes no --item, --unique, time or --json");
    if (asked->task == TOTAL && asked->picks_entries)
        return ty_fail(error, TY_INVALID_ARGUMENT, "total counts what there is now, so it takes no --unique or time");
    asked->census.at_rest = asked->task == TOTAL;
    if (asked->dir && asked->config)
        return ty_fail(error, TY_INVALID_ARGUMENT, "give --dir or --config, not both");
    return TY_OK;
}

static ty_settings *find_settings(const query *asked, ty_error *error)
{
    if (!asked->dir) {
        char *default_config = ty_install_default_config();
        ty_settings *settings = ty_settings_create(asked->config ? asked->config : default_config, environ, error);
        free(default_config);
        if (!settings)
            error->status = TY_INVALID_ARGUMENT;
        return settings;
    }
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
    ty_time_text time = ty_time_format(entry->at_ms);
    const char *reason = entry->carried ? "(carried forward)" : entry->reason;
    if (!asked->json) {
        printf("%s  %-21s  item %-6u %+12" PRId64 "  = %-12" PRIu64 " %-20s %s", time.text, key, entry->item,
               entry->amount, entry->balance, reason, entry->counterpart);
        if (entry->unique)
            printf("  unique %" PRIu64, entry->unique);
        putchar('\n');
        return;
    }
    /* As in proto3 JSON, 64-bit numbers are strings. */
    json_t *line =
        json_pack("{s:s, s:s, s:I, s:o, s:o, s:s, s:s}", "time", time.text, "entity", key, "item",
                  (json_int_t)entry->item, "amount", json_sprintf("%" PRId64, entry->amount), "balance",
                  json_sprintf("%" PRIu64, entry->balance), "reason", reason, "counterpart", entry->counterpart);
    if (entry->unique)
        json_object_set_new(line, "unique", json_sprintf("%" PRIu64, entry->unique));
    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static const char *keep(query *asked, const char *text)
{
    return ty_arena_copy(&asked->arena, text, strlen(text));
}

static void show(query *asked, const char *key, const Storage__Entry *entry)
{
    if ((asked->item && entry->item != asked->item) || entry->at_ms < asked->since_ms ||
        entry->at_ms >= asked->until_ms)
        return;
    if (!asked->unique) {
        print_entry(asked, key, entry);
    } else if (entry->unique == asked->unique) {
        stop found = {keep(asked, key), *entry};
        found.entry.reason = (char *)keep(asked, entry->reason);
        found.entry.counterpart = (char *)keep(asked, entry->counterpart);
        ty_buf_append(&asked->stops, &found, sizeof found);
    }
}

/* By revision, since the clocks of two worlds may differ. Within one: it leaves, it arrives, it is carried forward. */
static int by_history(const void *one_stop, const void *other_stop)
{
    const Storage__Entry *one = &((const stop *)one_stop)->entry, *other = &((const stop *)other_stop)->entry;
    if (one->revision != other->revision)
        return one->revision < other->revision ? -1 : 1;
    if (one->carried != other->carried)
        return one->carried - other->carried;
    if (one->amount != other->amount)
        return one->amount < other->amount ? -1 : 1;
    return (one->at_ms > other->at_ms) - (one->at_ms < other->at_ms);
}

static void print_history(query *asked)
{
    stop *stops = (stop *)(void *)ty_buf_bytes(&asked->stops);
    size_t count = ty_buf_size(&asked->stops) / sizeof *stops;
    if (count)
        qsort(stops, count, sizeof *stops, by_history);
    for (size_t i = 0; i < count; i++)
        print_entry(asked, stops[i].key, &stops[i].entry);
}

static ty_status examine(query *asked, const char *key, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    const Storage__Ledger *ledger =
        ty_body_unpack(&storage__ledger__descriptor, stored->ledger.bytes, stored->ledger.size_bytes, arena);
    if (!ledger)
        return ty_fail(error, TY_DATA_LOSS, "its ledger does not decode");
    asked->entries += ledger->n_entries;
    if (asked->task == SHOW) {
        for (size_t i = 0; i < ledger->n_entries; i++)
            show(asked, key, ledger->entries[i]);
        return TY_OK;
    }
    ty_estate estate;
    TY_TRY(ty_estate_read(stored, arena, &estate, error));
    if (asked->task == VERIFY)
        TY_TRY(ty_audit(ledger, &estate, error));
    return ty_census_add(&asked->census, key, &estate, error);
}

/* An entity that is not in order is named and counted, and the others are still read. */
static ty_status examine_some(query *asked, const char *const *keys, size_t count, ty_arena *arena, ty_error *error)
{
    ty_stored stored[KEYS_AT_ONCE];
    ty_error damage[KEYS_AT_ONCE] = {0};
    TY_TRY(ty_store_session_read(&asked->store, keys, count, stored, damage, arena, error));
    for (size_t i = 0; i < count; i++) {
        bool is_damaged = damage[i].status != TY_OK;
        if (!is_damaged && !stored[i].version.stamp && !stored[i].inbox_count)
            continue;
        asked->entities++;
        if (is_damaged || examine(asked, keys[i], &stored[i], arena, &damage[i]) != TY_OK) {
            fprintf(stderr, "tyr ledger: %s: %s\n", keys[i], damage[i].message);
            asked->problems++;
        }
    }
    return TY_OK;
}

static ty_status examine_all(query *asked, ty_error *error)
{
    if (asked->only) {
        TY_TRY(examine_some(asked, &asked->only, 1, &asked->arena, error));
        return asked->entities ? TY_OK : ty_fail(error, TY_NOT_FOUND, "the store has no %s", asked->only);
    }
    TY_TRY(ty_store_session_list(&asked->store, &asked->keys, error));
    const char **keys = asked->keys.at;
    size_t count = 0;
    for (size_t i = 0; i < asked->keys.count; i++)
        if (strncmp(keys[i], TY_LOGIN_RECORDS, strlen(TY_LOGIN_RECORDS)) != 0)
            keys[count++] = keys[i];
    for (size_t at = 0; at < count; at += KEYS_AT_ONCE) {
        ty_arena arena = {0};
        ty_status status = examine_some(asked, keys + at, TY_MIN(KEYS_AT_ONCE, count - at), &arena, error);
        ty_arena_release(&arena);
        TY_TRY(status);
    }
    return TY_OK;
}

static ty_status run(query *asked, ty_error *error)
{
    ty_settings *settings = find_settings(asked, error);
    if (!settings)
        return error->status;
    const Settings__Settings *values = ty_settings_values(settings);
    ty_store_desc store = {keep(asked, ty_settings_store(values)), values->cluster->timeout_ms, .only_reads = true};
    ty_settings_destroy(settings);
    TY_TRY(ty_store_session_open(&asked->store, "the store", &store, error));
    TY_TRY(examine_all(asked, error));
    print_history(asked);
    if (asked->problems)
        return ty_fail(error, TY_DATA_LOSS, "%zu of %zu entities are not in order", asked->problems, asked->entities);
    if (asked->task == TOTAL)
        ty_census_print(&asked->census, asked->item, asked->json);
    if (asked->task == VERIFY)
        printf("The items of %zu entities equal their %zu ledger entries.\n", asked->entities, asked->entries);
    return TY_OK;
}

int ty_command_ledger(int argc, char **argv)
{
    query asked = {.until_ms = UINT64_MAX};
    ty_error error;
    ty_status status = read_options(&asked, argc, argv, &error);
    if (status == TY_OK)
        status = run(&asked, &error);
    ty_store_session_close(&asked.store);
    ty_keys_release(&asked.keys);
    ty_census_release(&asked.census);
    ty_buf_release(&asked.stops);
    ty_arena_release(&asked.arena);
    return ty_command_end("ledger", usage, status, &error);
}
