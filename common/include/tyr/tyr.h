/* All that a module needs. docs/modules.md is the guide; each header holds the contracts of its functions. */
#ifndef TYR_TYR_H
#define TYR_TYR_H

#include <tyr/call.h>
#include <tyr/context.h>
#include <tyr/entity.h>
#include <tyr/http.h>
#include <tyr/login.h>
#include <tyr/module.h>
#include <tyr/name.h>
#include <tyr/parcel.h>
#include <tyr/schedule.h>
#include <tyr/space.h>
#include <tyr/state.h>
#include <tyr/table.h>
#include <tyr/world.h>

#endif
