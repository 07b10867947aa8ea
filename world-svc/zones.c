#include "world-svc/world.h"

#include "base/log.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <tyr/world.h>

enum {
    VERIFY_RETRY_MS = 50,
};

static const ty_saved_ops zone_ops;

static zone *zone_of(ty_saved *saved)
{
    return TY_OWNER(saved, zone, saved);
}

zone *zones_find(const world *home, uint64_t number)
{
    zone *found;
    HASH_FIND(hh, home->zones, &number, sizeof number, found);
    return found;
}

uint32_t ty_zone(const ty_ctx *ctx)
{
    ty_saved *saved = ctx->node->saved;
    const role *self = role_of(saved);
    return self ? self->zone_number : saved ? (uint32_t)saved->id : 0;
}

void zones_locate(world *home, uint64_t number, bool deals, ty_locate_fn done, void *data)
{
    char key[TY_KEY_BYTES];
    snprintf(key, sizeof key, "zone:%" PRIu64, number);
    ty_members_locate(home->actor->redis, key, home->actor->backend->desc->name, deals, done, data);
}

bool zones_is_ours(const world *home, const ty_owner *owner)
{
    return owner->member == home->actor->backend->service.self.id && owner->thread == home->actor->loop->index;
}

/* Going out. */

static void release(ty_saved *saved)
{
    ty_saved_release(saved);
    free(zone_of(saved));
}

static void end(zone *ended, const ty_error *error)
{
    HASH_DEL(ended->world->zones, ended);
    for (role *inside; (inside = TAILQ_FIRST(&ended->roles));) {
        if (ended->stage == PRESENT && inside->stage == LOADING) {
            /* The store has its take, and the answer ends it. */
            TAILQ_REMOVE(&ended->roles, inside, in_zone);
            inside->zone = NULL;
        } else {
            role_end(inside, error);
        }
    }
    if (ended->saved.node)
        ty_node_end(ended->world->actor, ended->saved.node);
    else
        release(&ended->saved);
}

void zone_end(zone *ended)
{
    end(ended, NULL);
}

static void on_lost(ty_saved *saved, ty_write_result why)
{
    TY_WARN("dropped %s, as the store refused it: %s", saved->key, ty_write_result_text(why));
    zone_end(zone_of(saved));
}

static const ty_saved_ops zone_ops = {.lost = on_lost, .release = release};

/* Coming in. A zone's record is made by the first take. */

static void fail_to_load(zone *failed, const ty_error *error)
{
    ty_error told = *error;
    if (error->status == TY_OUTCOME_UNKNOWN)
        told.status = TY_UNAVAILABLE;
    if (told.status != TY_UNAVAILABLE)
        TY_ERROR("%s cannot start: %s", failed->saved.key, error->message);
    end(failed, &told);
}

static void on_taken(const ty_write_result *result, const ty_error *failure, void *saved)
{
    zone *taken = zone_of(saved);
    ty_actor *actor = taken->world->actor;
    ty_error error = {TY_UNAVAILABLE, "the zone is changing hands"};
    if (failure || *result != TY_WRITE_DONE || ty_saved_start(actor, saved, actor->entities.root, &error) != TY_OK) {
        fail_to_load(taken, failure ? failure : &error);
        return;
    }
    TY_INFO("runs %s on thread %u, at epoch %" PRIu64, taken->saved.key, actor->loop->index,
            taken->saved.version.epoch);
    taken->stage = PRESENT;
    role *waiting;
    TAILQ_FOREACH(waiting, &taken->roles, in_zone)
        role_take(waiting);
}

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    zone *loading = data;
    ty_error error;
    if (stored && ty_saved_load(&loading->saved, stored, &error) == TY_OK)
        ty_saved_take(loading->world->actor, &loading->saved, NULL, 0, on_taken);
    else
        fail_to_load(loading, stored ? &error : failure);
}

void zones_receive(world *home, role *coming)
{
    zone *place = zones_find(home, coming->zone_number);
    if (!place) {
        place = TY_NEW(zone);
        place->world = home;
        TAILQ_INIT(&place->roles);
        ty_saved_init(&place->saved, &zone_ops, &home->actor->registry->kinds[KIND_ZONE], coming->zone_number);
        HASH_ADD(hh, home->zones, saved.id, sizeof place->saved.id, place);
        ty_store_read(home->actor->store, place->saved.key, false, on_read, place);
    }
    coming->zone = place;
    TAILQ_INSERT_TAIL(&place->roles, coming, in_zone);
    if (place->stage == PRESENT)
        role_take(coming);
}

/* After a lease has ended, and for as long as the world is cut off. Epochs keep the store safe meanwhile; this keeps a
 * zone from running twice, and players from being served what another owner has changed since. A zone stays only if it
 * is still dealt to this thread, and nobody has taken it in between. Until each is known, nobody is admitted. */

typedef struct doubt {
    ty_alarm ask;
    world *world;
    uint64_t number;
} doubt;

static zone *doubted_zone(const doubt *asked)
{
    zone *found = zones_find(asked->world, asked->number);
    return found && found->stage == PRESENT ? found : NULL;
}

static void settle(doubt *asked, bool keep)
{
    zone *doubted = doubted_zone(asked);
    if (doubted && !keep) {
        TY_WARN("dropped %s, which has been dealt to another", doubted->saved.key);
        zone_end(doubted);
    }
    asked->world->doubts--;
    free(asked);
}

static void on_record_verified(const ty_stored *stored, const ty_error *error, void *data)
{
    doubt *asked = data;
    const zone *doubted = doubted_zone(asked);
    if (doubted && error && error->status == TY_UNAVAILABLE)
        ty_alarm_set(&asked->ask, VERIFY_RETRY_MS);
    else
        settle(asked, doubted && stored && stored->version.epoch <= doubted->saved.version.epoch);
}

static void on_owner_verified(const ty_owner *owner, const ty_error *error, void *data)
{
    doubt *asked = data;
    const zone *doubted = doubted_zone(asked);
    if (doubted && (error || (owner->cut_off && zones_is_ours(asked->world, owner))))
        ty_alarm_set(&asked->ask, VERIFY_RETRY_MS);
    else if (doubted && zones_is_ours(asked->world, owner))
        ty_store_read(asked->world->actor->store, doubted->saved.key, false, on_record_verified, asked);
    else
        settle(asked, false);
}

static void verify(ty_alarm *alarm)
{
    doubt *asked = TY_OWNER(alarm, doubt, ask);
    zones_locate(asked->world, asked->number, false, on_owner_verified, asked);
}

void zones_verify(ty_actor *actor)
{
    world *home = actor->data;
    for (zone *each = home->zones; each; each = each->hh.next) {
        doubt *asked = ty_heap_copy(&(doubt){.world = home, .number = each->saved.id}, sizeof *asked);
        home->doubts++;
        ty_alarm_init(&asked->ask, actor->loop, verify);
        verify(&asked->ask);
    }
}

/* The drain. Streams are saved last, when nothing can be added to them any more. */

static bool is_at_rest(ty_saved *saved, stage at, ty_actor *actor)
{
    saved->frozen = true;
    return at == PRESENT && !ty_commits_held_for(&actor->commits, saved);
}

bool zones_hand_over(ty_actor *actor)
{
    world *home = actor->data;
    bool at_rest = true, clean = true;
    for (role *each = home->roles; each; each = each->hh.next) {
        at_rest &= is_at_rest(&each->saved, each->stage, actor);
        clean &= ty_saved_is_clean(&each->saved);
    }
    for (zone *each = home->zones; each; each = each->hh.next) {
        at_rest &= is_at_rest(&each->saved, each->stage, actor);
        clean &= ty_saved_is_clean(&each->saved);
    }
    if (at_rest && !home->handing_over) {
        home->handing_over = true;
        for (role *each = home->roles; each; each = each->hh.next)
            ty_commits_save_now(actor, &each->saved);
        for (zone *each = home->zones; each; each = each->hh.next)
            ty_commits_save_now(actor, &each->saved);
        return false;
    }
    if (!at_rest || !clean)
        return false;
    zone *each, *next;
    HASH_ITER(hh, home->zones, each, next)
        zone_end(each);
    return true;
}
