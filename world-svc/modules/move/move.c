#include "move.pb-c.h"

#include <math.h>
#include <tyr/tyr.h>

static ty_status on_to(ty_ctx *ctx, const Move__To *to, Move__Walking *reply)
{
    (void)reply;
    TY_TRY(ty_emit(ctx, &ty_new(ctx, move__setting_out)->base));
    return ty_walk(ctx, ty_self(ctx), (ty_point){to->x, to->y}, ty_module_settings(ctx, move__settings)->speed);
}

static ty_status on_look(ty_ctx *ctx, const Move__Look *look, Move__Map *reply)
{
    (void)look;
    const ty_map *map = ty_zone_map(ctx);
    reply->zone = ty_zone(ctx);
    if (!map)
        return TY_OK;
    reply->name = (char *)map->zone_name;
    reply->rows = (char **)map->rows;
    reply->n_rows = map->height;
    reply->entry_x = map->entry.x;
    reply->entry_y = map->entry.y;
    reply->sight = map->sight;
    reply->speed = ty_module_settings(ctx, move__settings)->speed;
    return TY_OK;
}

static ty_status show_name(ty_ctx *ctx)
{
    Move__Name name = MOVE__NAME__INIT;
    name.name = (char *)ty_role_name(ctx);
    return ty_zone_map(ctx) ? ty_show(ctx, ty_self(ctx), &name.base) : TY_OK;
}

static bool check_settings(const Move__Settings *settings, ty_problem *problem)
{
    if (!isfinite(settings->speed) || settings->speed <= 0)
        *problem = (ty_problem){"speed", "must be above 0, in tiles a second"};
    return !*problem->text;
}

TY_MODULE(.name = "move", .id = MOVE__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(MOVE__OP__TO, on_to, move__to, move__walking),
                              TY_HANDLER(MOVE__OP__LOOK, on_look, move__look, move__map)),
          .states = TY_LIST(TY_STATE(.enter = show_name)), .settings = &move__settings__descriptor,
          .check_settings = TY_VALIDATOR(check_settings, move__settings));
