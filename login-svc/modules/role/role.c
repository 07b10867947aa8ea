#include "role.pb-c.h"
#include "roles.pb-c.h"

#include <inttypes.h>
#include <tyr/tyr.h>

typedef struct creation {
    Role__Created *reply;
    char *shown;
    ty_record *name, *owned;
} creation;

typedef struct listing {
    Role__Listed *reply;
    ty_record *owned;
} listing;

static ty_record *owned_record(ty_ctx *ctx)
{
    return ty_record_at(ctx, ty_format(ctx, "roles/%" PRIu64, ty_user(ctx)), roles__owned);
}

static ty_status read_owned(ty_ctx *ctx, void *data);

/* The name, the account's list and the role are written together. After a conflict, all is read again. */
static ty_status write_role(ty_ctx *ctx, void *data)
{
    const creation *making = data;
    Roles__Owned *owned = making->owned->value ? making->owned->value : ty_new(ctx, roles__owned);
    uint32_t limit = ty_module_settings(ctx, roles__settings)->per_account;
    if (owned->n_roles >= limit)
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "an account has at most %u roles", limit);

    Roles__Owned__Role *role = ty_new_of(ctx, &roles__owned__role__descriptor);
    role->role = making->reply->role = ty_random_id();
    role->name = making->shown;
    TY_APPEND(ctx, owned, roles) = role;
    making->owned->value = owned;

    Roles__Name *name = making->name->value = ty_new(ctx, roles__name);
    name->has_user = name->has_role = true;
    name->user = ty_user(ctx);
    name->role = role->role;
    ty_record *records[] = {making->name, making->owned, ty_role_record(ctx, role->role, role->name)};
    return ty_records_write(
        ctx, &(ty_write_desc){.records = records, .count = 3, .next = ty_done, .conflict = read_owned, .data = data});
}

static ty_status on_name_read(ty_ctx *ctx, void *data)
{
    const creation *making = data;
    const Roles__Name *name = making->name->value;
    if (!name)
        return write_role(ctx, data);
    if (name->user != ty_user(ctx))
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "that name is taken");
    making->reply->role = name->role;
    return TY_OK;
}

static ty_status on_owned_read(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((creation *)data)->name, on_name_read, data);
}

/* The list comes first: if this request's own repeat has just filled it, the name then shows that. */
static ty_status read_owned(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((creation *)data)->owned, on_owned_read, data);
}

static ty_status on_create(ty_ctx *ctx, const Role__Create *create, Role__Created *reply)
{
    creation *making = ty_alloc(ctx, 1, sizeof *making);
    TY_TRY(ty_name_check(ctx, create->name, &making->shown));
    making->reply = reply;
    making->name = ty_record_at(ctx, ty_format(ctx, "role-name/%s", ty_name_key(ctx, making->shown)), roles__name);
    making->owned = owned_record(ctx);
    return read_owned(ctx, making);
}

static ty_status on_list_read(ty_ctx *ctx, void *data)
{
    const listing *list = data;
    const Roles__Owned *owned = list->owned->value;
    for (size_t i = 0; owned && i < owned->n_roles; i++) {
        Role__Listed__Entry *entry = ty_new_of(ctx, &role__listed__entry__descriptor);
        entry->role = owned->roles[i]->role;
        entry->name = owned->roles[i]->name;
        TY_APPEND(ctx, list->reply, roles) = entry;
    }
    return TY_OK;
}

static ty_status on_list(ty_ctx *ctx, const Role__List *request, Role__Listed *reply)
{
    (void)request;
    listing *list = ty_alloc(ctx, 1, sizeof *list);
    *list = (listing){reply, owned_record(ctx)};
    return ty_record_read(ctx, list->owned, on_list_read, list);
}

TY_MODULE(.name = "role", .id = ROLE__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(ROLE__OP__CREATE, on_create, role__create, role__created),
                              TY_HANDLER(ROLE__OP__LIST, on_list, role__list, role__listed)),
          .settings = &roles__settings__descriptor);
