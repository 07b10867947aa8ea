/* How a resident is found, and comes in. */
#include "runtime/residents.h"

#include "base/log.h"
#include "base/memory.h"
#include "runtime/backend.h"
#include "runtime/calls.h"
#include "runtime/quarantine.h"

#include <inttypes.h>
#include <stdio.h>

static const ty_error changing_hands = {TY_UNAVAILABLE, "it is changing hands"};

ty_key ty_identity_key(const ty_identity *identity)
{
    ty_key key;
    int size = snprintf(key.text, sizeof key.text, "%s:%" PRIu64, identity->kind->name, identity->id);
    if (identity->instance)
        snprintf(key.text + size, sizeof key.text - (size_t)size, "/%" PRIu64, identity->instance);
    return key;
}

bool ty_identity_parse(const ty_registry *registry, const char *key, ty_identity *identity)
{
    const char *colon = strchr(key, ':');
    if (!colon)
        return false;
    char name[TY_KEY_BYTES], *end;
    snprintf(name, sizeof name, "%.*s", (int)(colon - key), key);
    identity->kind = ty_registry_kind(registry, name);
    identity->id = strtoull(colon + 1, &end, 10);
    identity->instance = *end == '/' ? strtoull(end + 1, NULL, 10) : 0;
    return identity->kind && strcmp(ty_identity_key(identity).text, key) == 0;
}

/* A game's own kind. */

static ty_resident *create_plain(ty_actor *actor)
{
    (void)actor;
    return TY_NEW(ty_resident);
}

static void destroy_plain(ty_resident *resident)
{
    free(resident);
}

static ty_status load_plain(ty_resident *resident, const ty_stored *stored, ty_identity *host, ty_error *error)
{
    (void)host;
    if (stored->version.stamp || ty_calls_would_create(resident))
        return TY_OK;
    return ty_fail(error, TY_NOT_FOUND, "there is no such %s", resident->saved.kind->name);
}

static const ty_kind_ops plain_ops = {.create = create_plain, .destroy = destroy_plain, .load = load_plain};

static const ty_kind_ops *ops_of(const ty_kind *kind)
{
    return kind->ops ? kind->ops : &plain_ops;
}

const ty_kind_ops *ty_resident_ops(const ty_resident *resident)
{
    return ops_of(resident->saved.kind);
}

bool ty_residents_are_dealt_here(const ty_actor *actor, const ty_owner *owner)
{
    return owner->member == actor->backend->service.self.id && owner->thread == actor->loop->index;
}

ty_resident *ty_residents_find(const ty_actor *actor, const char *key)
{
    ty_resident *found;
    HASH_FIND_STR(actor->residents.by_key, key, found);
    return found;
}

/* Coming in, from the last step to the first. */

static void fail(ty_resident *failed, const ty_error *error)
{
    ty_error told = *error;
    if (told.status == TY_OUTCOME_UNKNOWN)
        told.status = TY_UNAVAILABLE;
    if (told.status != TY_UNAVAILABLE && told.status != TY_NOT_FOUND)
        TY_LOG_SAVED(TY_LOG_ERROR, &failed->saved, "%s cannot enter: %s", failed->saved.key, told.message);
    ty_resident_end(failed, &told);
}

static void take(ty_resident *wanted);

static void arrive(ty_resident *taken)
{
    ty_actor *actor = taken->actor;
    ty_error error;
    if (ty_resident_ops(taken)->starting)
        ty_resident_ops(taken)->starting(taken);
    if (ty_saved_start(actor, &taken->saved, taken->host ? taken->host->saved.node : actor->entities.root, &error) !=
        TY_OK) {
        fail(taken, &error);
        return;
    }
    taken->stage = TY_PRESENT;
    TAILQ_INSERT_TAIL(&actor->residents.present, taken, in_stage);
    ty_resident_touch(taken);
    ty_residents_settle(actor); /* its host may have begun to leave */
    ty_resident *guest;
    TAILQ_FOREACH(guest, &taken->guests, in_host)
        take(guest);
    if (ty_resident_ops(taken)->arrived)
        ty_resident_ops(taken)->arrived(taken);
    ty_calls_open_letters(taken, NULL);
}

static void on_taken(const ty_write_result *result, const ty_error *failure, void *saved)
{
    ty_resident *taken = ty_resident_of(saved), *host = taken->host;
    taken->taking = false;
    if (failure) {
        fail(taken, failure);
    } else if (*result != TY_WRITE_DONE || (taken->saved.guard && !host)) {
        bool host_is_stale = host && *result == TY_WRITE_GUARD_STALE;
        fail(taken, &changing_hands);
        if (host_is_stale)
            ty_resident_end(host, NULL);
    } else {
        arrive(taken);
    }
}

static void take(ty_resident *wanted)
{
    ty_part emptied = {.id = ty_resident_ops(wanted)->take_empties};
    /* An instance is erased and made again, and a late write under one of its former epochs must still fail. */
    if (wanted->instance && !wanted->saved.version.stamp)
        wanted->saved.version.epoch = ty_clock_wall_ms() * 1000;
    wanted->taking = true;
    wanted->saved.guard = wanted->host ? &wanted->host->saved : NULL;
    ty_saved_take(wanted->actor, &wanted->saved, &emptied, emptied.id != 0, on_taken);
}

static void join(ty_resident *guest, const ty_identity *of_host)
{
    ty_resident *host = ty_residents_get(guest->actor, of_host);
    if (host->stage == TY_LEAVING && !(ty_buf_size(&guest->letters) && ty_resident_lingers(host))) {
        fail(guest, &changing_hands);
        return;
    }
    guest->host = host;
    TAILQ_INSERT_TAIL(&host->guests, guest, in_host);
    if (host->stage != TY_LOADING)
        take(guest);
}

typedef struct locating {
    ty_resident *resident;
    ty_identity host;
    ty_key dealt;
    char *too_new; /* why this build cannot read it, or NULL */
} locating;

typedef struct yielding {
    ty_actor *actor;
    ty_key key;
} yielding;

static void on_outdone(const redisReply *is_outdone, const ty_error *error, void *data)
{
    yielding *asked = data;
    ty_actor *actor = asked->actor;
    ty_resident *in_the_way = ty_residents_find(actor, asked->key.text);
    if (!error && ty_reply_number(is_outdone) && in_the_way)
        ty_resident_leave(in_the_way, true);
    else if (!error && ty_reply_number(is_outdone))
        ty_owners_release(actor->redis, &(ty_release_desc){.key = asked->key.text,
                                                           .member = actor->backend->service.self.id,
                                                           .thread = actor->loop->index});
    free(asked);
}

/* If a newer process runs, it gets the entity or its whole host. If none does, the entity waits for one. */
static void yield_to_a_newer(const locating *asked)
{
    ty_actor *actor = asked->resident->actor;
    ty_error error;
    ty_fail(&error, TY_UNAVAILABLE, "%s", asked->too_new);
    TY_WARN("%s", error.message);
    ty_owners_ask_if_outdone(actor->redis, asked->dealt.text, actor->backend->service.self.id, on_outdone,
                             ty_heap_copy(&(yielding){actor, asked->dealt}, sizeof(yielding)));
    fail(asked->resident, &error);
}

/* Until its requests have ended, a drain or a reload loads what they call, as it is still the only place for that. */
static bool takes_residents(const ty_actor *actor)
{
    return actor->stage < TY_ACTOR_HANDING_OVER;
}

static void on_located(const ty_owner *owner, const ty_error *error, void *data)
{
    locating asked = *(locating *)data;
    free(data);
    ty_resident *wanted = asked.resident;
    if (owner)
        ty_quarantine_learn(&owner->faults);
    if (!owner) {
        fail(wanted, error);
    } else if (!ty_residents_are_dealt_here(wanted->actor, owner)) {
        if (ty_resident_ops(wanted)->elsewhere)
            ty_resident_ops(wanted)->elsewhere(wanted, owner);
        fail(wanted, &changing_hands);
    } else if (asked.too_new) {
        yield_to_a_newer(&asked);
    } else if (!takes_residents(wanted->actor)) {
        fail(wanted, &(ty_error){TY_UNAVAILABLE, "draining"});
    } else if (asked.host.kind) {
        join(wanted, &asked.host);
    } else {
        take(wanted);
    }
    free(asked.too_new);
}

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    ty_resident *loading = data;
    locating asking = {loading};
    ty_error error;
    ty_status status = stored ? ty_resident_ops(loading)->load(loading, stored, &asking.host, &error) : failure->status;
    if (stored && status == TY_OK)
        status = ty_saved_load(&loading->saved, stored, &error);
    if (status == TY_UPDATE_REQUIRED) {
        asking.too_new = ty_heap_text(error.message);
    } else if (status != TY_OK) {
        fail(loading, stored ? &error : failure);
        return;
    }
    const ty_identity own = {loading->saved.kind, loading->saved.id, loading->instance};
    const ty_identity *dealt = asking.host.kind ? &asking.host : &own;
    asking.dealt = ty_identity_key(dealt);
    ty_owners_locate(loading->actor->redis,
                     &(ty_locate_desc){.key = asking.dealt.text,
                                       .guest = asking.host.kind ? loading->saved.key : NULL,
                                       .deals = true,
                                       .weighed = ops_of(dealt->kind)->weighed && !dealt->instance,
                                       .done = on_located,
                                       .data = ty_heap_copy(&asking, sizeof asking)});
}

ty_resident *ty_residents_get(ty_actor *actor, const ty_identity *identity)
{
    ty_key key = ty_identity_key(identity);
    ty_resident *found = ty_residents_find(actor, key.text);
    if (found)
        return found;
    found = ops_of(identity->kind)->create(actor);
    found->actor = actor;
    found->instance = identity->instance;
    TAILQ_INIT(&found->guests);
    ty_saved_init(&found->saved, &ty_resident_saved_ops, identity->kind, identity->id);
    memcpy(found->saved.key, key.text, sizeof key.text);
    HASH_ADD_STR(actor->residents.by_key, saved.key, found);
    ty_store_read(actor->store, found->saved.key, false, on_read, found);
    return found;
}
