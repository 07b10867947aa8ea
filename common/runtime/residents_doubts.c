/* After a lease has ended, and for as long as the process is cut off. Epochs keep the store safe meanwhile; this keeps
 * a zone from running twice, and players from being served what another owner has changed since. A resident stays only
 * if it is still dealt to this thread, and nobody has taken it in between. Until each is known, nobody is served. */
#include "runtime/residents.h"

#include "base/log.h"
#include "base/memory.h"
#include "runtime/backend.h"

enum {
    RETRY_MS = 50,
};

typedef struct doubt {
    ty_alarm ask;
    ty_actor *actor;
    ty_key key;
    bool weighed;
} doubt;

static ty_resident *doubted_resident(const doubt *asked)
{
    ty_resident *found = ty_residents_find(asked->actor, asked->key.text);
    return found && found->stage != TY_LOADING ? found : NULL;
}

static void settle(doubt *asked, bool keep)
{
    ty_resident *doubted = doubted_resident(asked);
    if (doubted && !keep) {
        TY_LOG_SAVED(TY_LOG_WARNING, &doubted->saved, "dropped %s, which has been dealt to another",
                     doubted->saved.key);
        ty_resident_end(doubted, NULL);
    }
    asked->actor->residents.doubts--;
    free(asked);
}

static void on_record_verified(const ty_stored *stored, const ty_error *error, void *data)
{
    doubt *asked = data;
    const ty_resident *doubted = doubted_resident(asked);
    if (doubted && error && error->status == TY_UNAVAILABLE)
        ty_alarm_set(&asked->ask, RETRY_MS);
    else
        settle(asked,
               doubted && stored && stored->version.stamp && stored->version.epoch <= doubted->saved.version.epoch);
}

static void on_owner_verified(const ty_owner *owner, const ty_error *error, void *data)
{
    doubt *asked = data;
    const ty_resident *doubted = doubted_resident(asked);
    if (doubted && (error || (owner->cut_off && ty_residents_are_dealt_here(asked->actor, owner))))
        ty_alarm_set(&asked->ask, RETRY_MS);
    else if (doubted && ty_residents_are_dealt_here(asked->actor, owner))
        ty_store_read(asked->actor->store, doubted->saved.key, false, on_record_verified, asked);
    else
        settle(asked, false);
}

static void verify(ty_alarm *alarm)
{
    doubt *asked = TY_OWNER(alarm, doubt, ask);
    ty_owners_locate(
        asked->actor->redis,
        &(ty_locate_desc){.key = asked->key.text, .weighed = asked->weighed, .done = on_owner_verified, .data = asked});
}

void ty_residents_verify(ty_actor *actor)
{
    for (ty_resident *each = actor->residents.by_key; each; each = each->hh.next) {
        if (each->host || (each->stage == TY_LOADING && !each->taking))
            continue;
        doubt *asked = TY_NEW(doubt);
        asked->actor = actor;
        asked->weighed = ty_resident_ops(each)->weighed && !each->instance;
        memcpy(asked->key.text, each->saved.key, sizeof asked->key.text);
        actor->residents.doubts++;
        ty_alarm_init(&asked->ask, actor->loop, verify);
        verify(&asked->ask);
    }
}
