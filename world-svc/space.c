#include "world-svc/space.h"

#include "world-svc/atlas.h"

const ty_module space_module = {.name = "view", .id = VIEW__MODULE__ID, .tables = TY_LIST(&atlas_table)};
