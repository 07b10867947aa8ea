/* No transfer goes into the expected totals: they come from the bots' journals, and from the ledger only for loot and
 * rewards, whose pushes a crash may take back, and for the probes, who keep no journal and deal with nobody. */
#include "tests/chaos/accounts.h"

#include "base/arena.h"
#include "base/memory.h"
#include "tests/chaos/cluster.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <uthash.h>

enum {
    ITEMS = 128,
    GOLD = 1,
    POTION = 2,
    START_GOLD = 1000000000, /* as in tyr.yaml */
    KEY_BYTES = 160,
};

/* In the words of the journal: "ROLE REASON ITEM AMOUNT UNIQUE COUNTERPART". */
typedef struct transfer {
    char key[KEY_BYTES];
    uint32_t sure, maybe, entered;
    UT_hash_handle hh;
} transfer;

typedef struct life {
    char role[KEY_BYTES];
    bool is_a_bot, deals, has_entries;
    int64_t potions; /* the last balance */
    UT_hash_handle hh;
} life;

typedef struct books {
    ty_arena arena;
    transfer *transfers;
    life *lives;
    int64_t expected[ITEMS], found[ITEMS], in_inboxes;
} books;

static const char *const journalled_reasons[] = {"trade.Give", "trade.Accept", "mail.Send", "guild.Deposit", "guild"};

static transfer *transfer_of(books *all, const char *key)
{
    transfer *found;
    HASH_FIND_STR(all->transfers, key, found);
    if (!found) {
        found = ty_arena_zeroed(&all->arena, 1, sizeof *found);
        snprintf(found->key, sizeof found->key, "%s", key);
        HASH_ADD_STR(all->transfers, key, found);
    }
    return found;
}

static life *life_of(books *all, const char *role)
{
    life *found;
    HASH_FIND_STR(all->lives, role, found);
    if (!found) {
        found = ty_arena_zeroed(&all->arena, 1, sizeof *found);
        snprintf(found->role, sizeof found->role, "%s", role);
        HASH_ADD_STR(all->lives, role, found);
    }
    return found;
}

static size_t checked_item(long long item)
{
    if (item < 1 || item >= ITEMS)
        ty_chaos_fail("there is no item %lld in the demo", item);
    return (size_t)item;
}

static void read_journal_line(books *all, char *line)
{
    const char *kind = strsep(&line, " ");
    TY_ASSERT(line);
    if (strcmp(kind, "life") == 0) {
        life *begun = life_of(all, strsep(&line, " "));
        begun->is_a_bot = true;
        begun->deals = line && strcmp(line, "rush") == 0;
    } else if (strcmp(kind, "made") == 0) {
        size_t item = checked_item(strtoll(line, &line, 10));
        all->expected[item] += strtoll(line, NULL, 10);
    } else if (strcmp(kind, "sure") == 0) {
        transfer_of(all, line)->sure++;
    } else {
        transfer_of(all, line)->maybe++;
    }
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "0";
}

static void count_entry(books *all, const char *role, const json_t *entry)
{
    life *whose = life_of(all, role);
    const char *reason = text_of(entry, "reason"), *counterpart = text_of(entry, "counterpart");
    size_t item = checked_item(json_integer_value(json_object_get(entry, "item")));
    if (whose->deals && !whose->has_entries && strcmp(reason, "bag") != 0)
        ty_chaos_fail("the ledger of role %s does not start with its first gold", role);
    whose->has_entries = true;
    if (item == POTION)
        whose->potions = strtoll(text_of(entry, "balance"), NULL, 10);
    if (strcmp(counterpart, "npcs") == 0 || strcmp(counterpart, "quests") == 0)
        all->expected[item] += strtoll(text_of(entry, "amount"), NULL, 10);
    bool journalled = whose->deals && item == GOLD && strcmp(reason, "shop.Buy") == 0;
    for (size_t i = 0; i < TY_COUNT(journalled_reasons); i++)
        journalled |= strcmp(reason, journalled_reasons[i]) == 0;
    if (journalled)
        transfer_of(all, ty_arena_format(&all->arena, "%s %s %zu %s %s %s", role, reason, item,
                                         text_of(entry, "amount"), text_of(entry, "unique"), counterpart))
            ->entered++;
}

static void read_ledger_line(books *all, char *line)
{
    json_t *entry = json_loads(line, 0, NULL);
    TY_ASSERT(entry);
    const char *entity = text_of(entry, "entity");
    if (strncmp(entity, "role:", strlen("role:")) == 0)
        count_entry(all, entity + strlen("role:"), entry);
    json_decref(entry);
}

static void read_total_line(books *all, char *line)
{
    json_t *total = json_loads(line, 0, NULL);
    TY_ASSERT(total);
    all->found[checked_item(json_integer_value(json_object_get(total, "item")))] =
        strtoll(text_of(total, "total"), NULL, 10);
    all->in_inboxes += strtoll(text_of(total, "inboxes"), NULL, 10);
    json_decref(total);
}

static void read_lines(books *all, const char *path, void (*read_line)(books *all, char *line))
{
    FILE *file = fopen(path, "re");
    if (!file)
        ty_chaos_fail("cannot read %s", path);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        read_line(all, line);
    }
    free(line);
    fclose(file);
}

static ty_status compare(books *all, ty_error *error)
{
    for (const life *each = all->lives; each; each = each->hh.next) {
        if (each->is_a_bot)
            continue;
        all->expected[GOLD] += START_GOLD - each->potions;
        all->expected[POTION] += each->potions;
    }
    for (size_t item = 1; item < ITEMS; item++)
        if (all->found[item] != all->expected[item])
            return ty_fail(error, TY_DATA_LOSS, "there are %" PRId64 " of item %zu, but the books say %" PRId64,
                           all->found[item], item, all->expected[item]);
    if (all->in_inboxes)
        return ty_fail(error, TY_DATA_LOSS, "%" PRId64 " items are stuck in inboxes", all->in_inboxes);
    uint32_t sure = 0, maybe = 0;
    for (const transfer *each = all->transfers; each; each = each->hh.next) {
        if (each->entered < each->sure || each->entered > each->sure + each->maybe)
            return ty_fail(error, TY_DATA_LOSS, "the ledger has \"%s\" %u times, but the books say %u, and %u in doubt",
                           each->key, each->entered, each->sure, each->maybe);
        sure += each->sure;
        maybe += each->maybe;
    }
    if (!sure)
        return ty_fail(error, TY_DATA_LOSS, "no bot had anything confirmed");
    printf("The items of %u roles and their guilds add up. %u confirmed entries are in the ledger once; %u were in "
           "doubt.\n",
           HASH_COUNT(all->lives), sure, maybe);
    return TY_OK;
}

ty_status ty_accounts_check(const ty_accounts *files, ty_error *error)
{
    books all = {0};
    for (size_t i = 0; i < TY_COUNT(files->journals); i++)
        read_lines(&all, files->journals[i], read_journal_line);
    read_lines(&all, files->ledger, read_ledger_line);
    read_lines(&all, files->totals, read_total_line);
    ty_status status = compare(&all, error);
    HASH_CLEAR(hh, all.transfers);
    HASH_CLEAR(hh, all.lives);
    ty_arena_release(&all.arena);
    return status;
}
