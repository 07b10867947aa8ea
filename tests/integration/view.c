#include "tests/integration/view.h"

/* The row of an update's list that is about the entity and, unless it is NULL, has that type. */
static json_t *find_row(json_t *update, const char *list, uint32_t entity, const char *type)
{
    size_t i;
    json_t *row;
    json_array_foreach(json_object_get(update, list), i, row) {
        uint64_t about = json_is_integer(row) ? (uint64_t)json_integer_value(row) : ty_json_number(row, "entity");
        if (about == entity && (!type || strcmp(ty_json_text(row, "type"), type) == 0))
            return row;
    }
    return NULL;
}

/* The latest row about the entity since it last entered, in `list` or else in `entered`. */
static json_t *find_latest(const ty_player *viewer, const char *list, uint32_t entity, const char *type)
{
    json_t *latest = NULL;
    for (size_t i = viewer->push_count; i--;) {
        json_t *update = viewer->pushes[i].body;
        if (strcmp(viewer->pushes[i].name, "view.Update") != 0)
            continue;
        latest = latest ? latest : find_row(update, list, entity, type);
        json_t *entered = find_row(update, "entered", entity, NULL);
        if (entered)
            return latest || type ? latest : entered;
        if (find_row(update, "left", entity, NULL) || json_is_true(json_object_get(update, "reset")))
            break;
    }
    return NULL;
}

ty_sighting ty_view_of(const ty_player *viewer, uint32_t entity)
{
    json_t *row = find_latest(viewer, "moved", entity, NULL);
    return (ty_sighting){row, json_number_value(json_object_get(row, "x")),
                         json_number_value(json_object_get(row, "y"))};
}

bool ty_view_has_at(const ty_player *viewer, uint32_t entity, double x, double y)
{
    ty_sighting seen = ty_view_of(viewer, entity);
    return seen.present && seen.x == x && seen.y == y;
}

json_t *ty_view_shown(const ty_player *viewer, uint32_t entity, const char *type)
{
    json_t *row = find_latest(viewer, "shown", entity, type);
    return row ? ty_json_parse(ty_json_text(row, "json"), strlen(ty_json_text(row, "json"))) : NULL;
}

uint32_t ty_view_named(const ty_player *viewer, const char *name)
{
    const char *wanted = ty_test_format("{\"name\":\"%s\"}", name);
    for (size_t i = viewer->push_count; i--;) {
        json_t *shown = json_object_get(viewer->pushes[i].body, "shown");
        for (size_t j = 0; j < json_array_size(shown); j++) {
            uint32_t entity = ty_json_number(json_array_get(shown, j), "entity");
            if (strcmp(ty_json_text(json_array_get(shown, j), "json"), wanted) == 0)
                return ty_view_of(viewer, entity).present ? entity : 0;
        }
    }
    return 0;
}

void ty_view_write_zones(void)
{
    const char *walled = ty_test_format("%s#%s\n", ty_test_repeat(".", 20), ty_test_repeat(".", 19));
    const char *open = ty_test_format("%s\n", ty_test_repeat(".", 40));
    ty_test_write("yard.map", ty_test_format("%s%s", ty_test_repeat(walled, 9), ty_test_repeat(open, 3)));
    ty_test_write("zones.csv", "id,name,map,entry_x,entry_y,sight,instanced\n"
                               "1,Yard,yard,3,3,10,no\n2,Other,yard,3,3,10,no\n3,Void,,,,,\n4,Lobby,yard,3,3,0,no\n"
                               "5,Cave,yard,3,3,10,yes\n");
}

void ty_view_place(ty_player *player, double x, double y)
{
    TY_EXPECT_OK(ty_player_call(player, "stage.Place", "{'x': %f, 'y': %f}", x, y));
}
