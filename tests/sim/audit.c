/* What the players have asked for, held against the store. */
#include "tests/sim/sim.h"

#include "runtime/fault.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>
#include <stdio.h>

/* Who has last taken a record. */
typedef struct tenure {
    char key[TY_KEY_BYTES];
    uint64_t epoch;
    const ty_loop *owner;
    const struct tenure *zone;
    unsigned takes; /* which go on counting when an instance is erased */
    unsigned zone_takes;
} tenure;

typedef struct role_key {
    char text[16];
} role_key;

static entry entries[512];
static uint32_t last_tag;
static tenure tenures[PLAYERS + INSTANCED_ZONE];

entry *audit_add(uint64_t role, const Deeds__Deed *deed, bool is_durable)
{
    if (++last_tag == TY_COUNT(entries))
        sim_fail("deeds are still refused long after the last fault");
    entries[last_tag] = (entry){*deed, role, is_durable};
    entries[last_tag].deed.tag = last_tag;
    return &entries[last_tag];
}

entry *audit_find(uint64_t tag)
{
    TY_ASSERT(tag && tag <= last_tag);
    return &entries[tag];
}

static role_key key_of(uint64_t role)
{
    role_key key;
    snprintf(key.text, sizeof key.text, "role:%u", (unsigned)role);
    return key;
}

static const void *read_part(const char *key, uint32_t id, const ProtobufCMessageDescriptor *type, ty_arena *arena)
{
    ty_bytes part = server_part(key, id);
    const void *message = ty_body_unpack(type, part.bytes, part.size_bytes, arena);
    TY_ASSERT(message);
    return message;
}

/* One owner writes. */

static tenure *tenure_of(const char *key)
{
    tenure *found = tenures;
    while (*found->key && strcmp(found->key, key) != 0)
        TY_ASSERT(++found < tenures + TY_COUNT(tenures));
    if (!*found->key)
        snprintf(found->key, sizeof found->key, "%s", key);
    return found;
}

static const tenure *zone_of(const char *role)
{
    ty_arena arena = {0};
    const Storage__Place *place = read_part(role, STORAGE__PART__PLACE, &storage__place__descriptor, &arena);
    const tenure *zone =
        tenure_of(ty_arena_format(&arena, place->instance ? "zone:%u/1" : "zone:%u", TY_MAX(place->zone, START_ZONE)));
    ty_arena_release(&arena);
    return zone;
}

void audit_write(const char *key, const char *version, const ty_loop *writer)
{
    tenure *its = tenure_of(key);
    const char *name = host_of(writer)->name;
    uint64_t epoch = version ? strtoull(strchr(version, ':') + 1, NULL, 10) : its->epoch;
    TY_DEBUG("%s %s %s at epoch %" PRIu64 ", on thread %u", name, version ? "writes" : "erases", key, epoch,
             writer->index);
    if (epoch > its->epoch) {
        its->owner = writer;
        its->takes++;
        its->zone = *key == 'r' ? zone_of(key) : NULL;
        its->zone_takes = its->zone ? its->zone->takes : 0;
    }
    if (epoch < its->epoch || (epoch && writer != its->owner))
        sim_fail("%s writes %s, which another has taken", name, key);
    if (its->zone && (its->zone->owner != writer || its->zone->takes != its->zone_takes))
        sim_fail("%s writes %s, though another has taken %s", name, key, its->zone->key);
    its->epoch = version ? epoch : 0;
}

/* What is confirmed is stored, once. */

static void check_deed(const entry *checked, const Deeds__Diary *diary, const char *promise)
{
    unsigned times = 0;
    for (size_t i = 0; i < diary->n_tags; i++)
        times += diary->tags[i] == checked->deed.tag;
    if (times > 1)
        sim_fail("deed %u is applied %u times", checked->deed.tag, times);
    if (times && checked->fate == FATE_REFUSED)
        sim_fail("deed %u is refused, and yet stored", checked->deed.tag);
    if (!times && promise)
        sim_fail("deed %u is not in the store, in spite of %s", checked->deed.tag, promise);
}

void audit_require(entry *promised, const char *why)
{
    ty_arena arena = {0};
    check_deed(promised, read_part(key_of(promised->role).text, DEEDS__MODULE__ID, &deeds__diary__descriptor, &arena),
               why);
    promised->fate = FATE_STORED;
    ty_arena_release(&arena);
}

/* Items add up: each role holds exactly what follows from the deeds that are stored. */

bool audit_awaits_parcels(void)
{
    for (uint64_t role = 1; role <= PLAYERS; role++)
        if (server_has_inbox(key_of(role).text))
            return true;
    return false;
}

typedef struct purse {
    int64_t of[DEEDS__ITEM__POTION + 1];
} purse;

static void book(const entry *applied, purse *purses)
{
    const Deeds__Deed *deed = &applied->deed;
    if (deed->kind == DEEDS__DEED__KIND__TRAVEL)
        return;
    purses[applied->role].of[DEEDS__ITEM__GOLD] -= deed->count;
    if (deed->kind == DEEDS__DEED__KIND__BUY)
        purses[applied->role].of[DEEDS__ITEM__POTION] += deed->count;
    else
        purses[deed->to].of[DEEDS__ITEM__GOLD] += deed->count;
}

static void check_purse(uint64_t role, purse due, ty_arena *arena)
{
    const Storage__Items *held = read_part(key_of(role).text, STORAGE__PART__ITEMS, &storage__items__descriptor, arena);
    due.of[DEEDS__ITEM__GOLD] += DEEDS__PURSE__FIRST_GOLD;
    for (size_t i = 0; i < held->n_items; i++)
        due.of[held->items[i]] -= (int64_t)held->counts[i];
    if (due.of[DEEDS__ITEM__GOLD] || due.of[DEEDS__ITEM__POTION])
        sim_fail("the items do not add up: role %" PRIu64 " lacks %" PRId64 " gold and %" PRId64 " potions", role,
                 due.of[DEEDS__ITEM__GOLD], due.of[DEEDS__ITEM__POTION]);
}

void audit_books(void)
{
    ty_arena arena = {0};
    purse purses[PLAYERS + 1] = {0};
    for (uint64_t role = 1; role <= PLAYERS; role++) {
        const Deeds__Diary *diary = read_part(key_of(role).text, DEEDS__MODULE__ID, &deeds__diary__descriptor, &arena);
        for (const entry *each = entries + 1; each <= entries + last_tag; each++)
            if (each->role == role)
                check_deed(each, diary, each->fate == FATE_STORED ? "having been there" : NULL);
        for (size_t i = 0; i < diary->n_tags; i++)
            book(audit_find(diary->tags[i]), purses);
    }
    for (uint64_t role = 1; role <= PLAYERS; role++)
        check_purse(role, purses[role], &arena);
    ty_arena_release(&arena);
}
