#include "world-svc/world.h"

#include "base/memory.h"
#include "world-svc/atlas.h"
#include "world-svc/notices.h"
#include "world-svc/space.h"

static ty_backend_settings settings(const Settings__Settings *values)
{
    return TY_BACKEND_SETTINGS(values->world);
}

static void start(ty_actor *actor)
{
    world *own = actor->data = TY_NEW(world);
    own->actor = actor;
    roles_init(own);
    zones_init(own);
}

static bool has_departures(const ty_actor *actor)
{
    return ((const world *)actor->data)->departures;
}

static ty_kind kinds[] = {[KIND_ROLE] = {"role", &role_ops}, [KIND_ZONE] = {"zone", &zone_ops}};
static const void *const built_in[] = {&space_module, &notice_module, NULL};

const ty_backend_desc world_service = {
    .name = "world",
    .kinds = kinds,
    .kind_count = TY_COUNT(kinds),
    .built_in = built_in,
    .complete_tables = atlas_complete,
    .settings = settings,
    .start = start,
    .control = seats_control,
    .message = seats_request,
    .expect = seats_prefetch,
    .peer_closed = seats_close_gallery,
    .answer = seats_answer,
    .begun = seats_note_begun,
    .subscribe = channels_subscribe,
    .heard = channels_hear,
    .has_departures = has_departures,
};
