#include "world-svc/world.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <tyr/world.h>

TY_METRIC(roles_here, "tyr_world_roles", "", "Roles in memory.");

const char *ty_role_name(const ty_ctx *ctx)
{
    const role *self = role_of(ctx->node->saved);
    return self ? self->name : NULL;
}

bool ty_role_is_playing(const ty_ctx *ctx)
{
    const role *self = role_of(ctx->node->saved);
    return self && self->stream;
}

ty_entity ty_role_find(const ty_ctx *ctx, uint64_t role_id)
{
    const zone *around = zone_around(ctx->node->saved);
    ty_key key = ty_identity_key(&(ty_identity){&ctx->actor->registry->kinds[KIND_ROLE], role_id});
    const ty_resident *found = around ? ty_residents_find(ctx->actor, key.text) : NULL;
    return found && found->host == &around->resident && found->saved.node ? found->saved.node->handle : 0;
}

role *roles_get(world *home, uint64_t id)
{
    ty_identity identity = {&home->actor->registry->kinds[KIND_ROLE], id};
    return role_of(&ty_residents_get(home->actor, &identity)->saved);
}

/* Going out. */

void role_leave(role *leaving)
{
    if (leaving->resident.stage != TY_PRESENT)
        return;
    if (leaving->place.instance)
        role_set_place(leaving, (role_place){.zone = leaving->place.came_from});
    ty_resident_leave(&leaving->resident, false);
}

void role_set_place(role *whose, role_place place)
{
    whose->place = place;
    whose->has_moved = true;
    ty_commits_save_now(whose->world->actor, &whose->resident.saved);
}

void role_set_away(role *whose, bool away)
{
    world *home = whose->world;
    if (whose->away_until_ms)
        TAILQ_REMOVE(&home->away, whose, in_away);
    whose->away_until_ms = 0;
    if (!away || whose->resident.stage != TY_PRESENT)
        return;
    uint32_t resume_ms = home->actor->limits->resume_ms;
    whose->away_until_ms = ty_loop_now_ms(home->actor->loop) + resume_ms;
    if (TAILQ_EMPTY(&home->away))
        ty_alarm_set(&home->away_deadline, resume_ms);
    TAILQ_INSERT_TAIL(&home->away, whose, in_away);
}

static void give_up_on_resumes(ty_alarm *alarm)
{
    world *home = TY_OWNER(alarm, world, away_deadline);
    uint64_t now_ms = ty_loop_now_ms(home->actor->loop);
    role *longest;
    while ((longest = TAILQ_FIRST(&home->away)) && longest->away_until_ms <= now_ms) {
        role_set_away(longest, false);
        role_leave(longest);
    }
    if (longest)
        ty_alarm_set(alarm, longest->away_until_ms - now_ms);
}

void roles_init(world *home)
{
    TAILQ_INIT(&home->away);
    ty_alarm_init(&home->away_deadline, home->actor->loop, give_up_on_resumes);
}

static bool is_needed(const ty_resident *resident)
{
    const role *asked = role_of(&resident->saved);
    return asked->seat || asked->away_until_ms || !TAILQ_EMPTY(&asked->queue);
}

/* Its waiting seats fail with `error` or, without one, ask for the role again. */
static void ending(ty_resident *resident, const ty_error *error)
{
    static const ty_error draining = {TY_UNAVAILABLE, "draining"};
    role *ended = role_of(&resident->saved);
    if (ended->seat)
        seat_dismiss(ended->seat);
    role_set_away(ended, false);
    channels_leave_all(ended);
    if (ended->zone)
        zone_count_role(ended->zone, -1);
    if (!error && resident->actor->draining)
        error = &draining;
    for (seat *waiting; (waiting = TAILQ_FIRST(&ended->queue));) {
        if (error) {
            seat_fail(waiting, error);
            continue;
        }
        TAILQ_REMOVE(&ended->queue, waiting, in_queue);
        waiting->role = roles_get(ended->world, resident->saved.id);
        TAILQ_INSERT_TAIL(&waiting->role->queue, waiting, in_queue);
    }
}

static void destroy(ty_resident *resident)
{
    role *gone = role_of(&resident->saved);
    stream_close(gone);
    ty_outcomes_release(&gone->outcomes);
    free(gone->name);
    free(gone);
    ty_metric_add(&roles_here, -1);
}

/* Saving. The highest request number goes with every write, which is what ties a number to its changes. */

static void collect(ty_resident *resident, ty_draft *draft)
{
    role *written = role_of(&resident->saved);
    ty_outcomes *outcomes = &written->outcomes;
    Storage__Requests requests = STORAGE__REQUESTS__INIT;
    requests.session = written->session;
    requests.attachment = written->attachment;
    requests.highest = outcomes->highest;
    requests.plain = (ProtobufCBinaryData){sizeof outcomes->plain, outcomes->plain};
    requests.others = (ProtobufCBinaryData){ty_buf_size(&outcomes->others), ty_buf_bytes(&outcomes->others)};
    ty_draft_add(draft, STORAGE__PART__REQUESTS, &requests.base);
    if (written->has_moved) {
        Storage__Place place = STORAGE__PLACE__INIT;
        place.zone = written->place.zone;
        place.instance = written->place.instance;
        place.came_from = written->place.came_from;
        ty_draft_add(draft, STORAGE__PART__PLACE, &place.base);
        written->has_moved = false;
    }
    if (resident->parting && resident->hands_over)
        stream_save(written, draft);
}

static void committed(ty_resident *resident)
{
    seats_serve(role_of(&resident->saved));
}

/* Coming in. */

static ty_resident *create(ty_actor *actor)
{
    role *created = TY_NEW(role);
    created->world = actor->data;
    TAILQ_INIT(&created->queue);
    ty_metric_add(&roles_here, 1);
    return &created->resident;
}

static const void *unpack_part(const ty_stored *stored, uint32_t id, const ProtobufCMessageDescriptor *type,
                               ty_arena *arena)
{
    const ty_bytes *part = ty_stored_part(stored, id);
    return part ? ty_body_unpack(type, part->bytes, part->size_bytes, arena) : ty_body_create(type, arena);
}

static ty_status load_requests(role *loading, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    if (!ty_stored_part(stored, STORAGE__PART__REQUESTS))
        return TY_OK;
    const Storage__Requests *requests =
        unpack_part(stored, STORAGE__PART__REQUESTS, &storage__requests__descriptor, arena);
    if (!requests || requests->plain.len != sizeof loading->outcomes.plain)
        return ty_fail(error, TY_DATA_LOSS, "the request numbers of %s do not decode", loading->resident.saved.key);
    loading->session = requests->session;
    loading->attachment = requests->attachment;
    loading->outcomes.highest = requests->highest;
    memcpy(loading->outcomes.plain, requests->plain.data, requests->plain.len);
    ty_buf_append(&loading->outcomes.others, requests->others.data, requests->others.len);
    return TY_OK;
}

/* A role whose zone has been struck from the table starts anew. */
static ty_status load_place(role *loading, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    const ty_actor *actor = loading->world->actor;
    const Storage__Place *place = unpack_part(stored, STORAGE__PART__PLACE, &storage__place__descriptor, arena);
    if (!place)
        return ty_fail(error, TY_DATA_LOSS, "the place of %s does not decode", loading->resident.saved.key);
    loading->place = (role_place){place->zone, place->came_from, place->instance};
    if (!zones_exist(actor, place->zone, place->instance))
        loading->place = (role_place){.zone = actor->backend->service.values->world->start_zone};
    if (!zones_exist(actor, loading->place.zone, loading->place.instance))
        return ty_fail(error, TY_FAILED_PRECONDITION, "world.start_zone is not in the table of zones, or is instanced");
    return TY_OK;
}

/* Others are turned away before anything is taken, so that they cannot disturb the role's owner. */
static ty_status load_parts(role *loading, const ty_stored *stored, ty_arena *arena, ty_error *error)
{
    const Storage__Role *head = unpack_part(stored, STORAGE__PART__VALUE, &storage__role__descriptor, arena);
    if (stored->version.stamp && (!head || !head->user))
        return ty_fail(error, TY_DATA_LOSS, "the record %s does not say whose it is", loading->resident.saved.key);
    for (seat *waiting = TAILQ_FIRST(&loading->queue), *next; waiting; waiting = next) {
        next = TAILQ_NEXT(waiting, in_queue);
        if (!head->user || waiting->claim.user != head->user)
            seat_fail(waiting, &(ty_error){TY_NOT_FOUND, "the account has no such role"});
    }
    if (!head->user)
        return ty_fail(error, TY_NOT_FOUND, "there is no such role");
    if (TAILQ_EMPTY(&loading->queue) && !ty_buf_size(&loading->resident.letters))
        return ty_fail(error, TY_UNAVAILABLE, "nobody waits for the role");
    loading->resident.saved.user = head->user;
    loading->name = ty_heap_text(head->name);
    stream_load(loading, ty_stored_part(stored, STORAGE__PART__STREAM));
    TY_TRY(load_requests(loading, stored, arena, error));
    return load_place(loading, stored, arena, error);
}

static ty_status load(ty_resident *resident, const ty_stored *stored, ty_identity *host, ty_error *error)
{
    role *loading = role_of(&resident->saved);
    ty_arena arena = {0};
    ty_status status = load_parts(loading, stored, &arena, error);
    ty_arena_release(&arena);
    *host = (ty_identity){&resident->actor->registry->kinds[KIND_ZONE], loading->place.zone, loading->place.instance};
    return status;
}

static void elsewhere(ty_resident *resident, const ty_owner *owner)
{
    role *wanted = role_of(&resident->saved);
    while (!TAILQ_EMPTY(&wanted->queue))
        seat_redirect(TAILQ_FIRST(&wanted->queue), owner);
}

static void starting(ty_resident *resident)
{
    role *taken = role_of(&resident->saved);
    taken->zone = zone_of(&resident->host->saved);
    zone_count_role(taken->zone, 1);
}

/* One that a call has loaded, with no player on the way, leaves when it is idle. */
static void arrived(ty_resident *resident)
{
    role *taken = role_of(&resident->saved);
    role_set_away(taken, taken->stream != 0);
    seats_serve(taken);
}

/* A stream that was handed over is good for one owner: after that, more may have been sent than it shows. */
const ty_kind_ops role_ops = {.create = create,
                              .destroy = destroy,
                              .take_empties = STORAGE__PART__STREAM,
                              .load = load,
                              .elsewhere = elsewhere,
                              .starting = starting,
                              .arrived = arrived,
                              .is_needed = is_needed,
                              .collect = collect,
                              .committed = committed,
                              .ending = ending};
