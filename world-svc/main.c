#include "world-svc/world.h"

#include "base/memory.h"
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
}

int main(int argc, char **argv)
{
    static ty_kind kinds[] = {[KIND_ROLE] = {"role"}, [KIND_ZONE] = {"zone"}};
    static const void *const built_in[] = {&space_module, NULL};
    static const ty_backend_desc desc = {
        .name = "world",
        .kinds = kinds,
        .kind_count = TY_COUNT(kinds),
        .built_in = built_in,
        .settings = settings,
        .start = start,
        .control = seats_control,
        .message = seats_request,
        .peer_closed = seats_close_gallery,
        .answer = seats_answer,
        .relisted = zones_verify,
        .hand_over = zones_hand_over,
    };
    return ty_backend_main(&desc, argc, argv);
}
