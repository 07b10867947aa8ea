/* A ban is in the store, but the end of its session is in Redis, whose failover may lose that. So the latest bans are
 * listed in one record, and their sessions are ended again at each connect to Redis. */
#include "login-svc/login.h"

#include "base/memory.h"
#include "cluster/sessions.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#define KEY "admin/bans"

enum {
    LISTED_BANS = 1000,
    RETRY_MS = 250,
};

ty_record *bans_record(ty_ctx *ctx)
{
    return ty_record_at(ctx, KEY, admin__bans);
}

void bans_note(ty_ctx *ctx, ty_record *record, uint64_t user, const Admin__Sanction *ban)
{
    const Admin__Bans *before = record->value;
    Admin__Bans *after = record->value = ty_new(ctx, admin__bans);
    if (ban) {
        Admin__Bans__Entry *entry = ty_new_of(ctx, &admin__bans__entry__descriptor);
        entry->user = user;
        entry->until_ms = ban->until_ms;
        TY_APPEND(ctx, after, latest) = entry;
    }
    for (size_t i = 0; before && i < before->n_latest && after->n_latest < LISTED_BANS; i++)
        if (before->latest[i]->user != user)
            TY_APPEND(ctx, after, latest) = before->latest[i];
}

typedef struct enforcer {
    ty_actor *actor;
    ty_alarm read;
} enforcer;

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    enforcer *own = data;
    if (!stored && failure->status != TY_DATA_LOSS)
        ty_alarm_set(&own->read, RETRY_MS);
    ty_arena arena = {0};
    const ty_bytes *part = stored ? ty_stored_part(stored, STORAGE__PART__VALUE) : NULL;
    const Admin__Bans *bans =
        part ? ty_body_unpack(&admin__bans__descriptor, part->bytes, part->size_bytes, &arena) : NULL;
    for (size_t i = 0; bans && i < bans->n_latest; i++) {
        const Admin__Bans__Entry *ban = bans->latest[i];
        if (!ban->until_ms || ban->until_ms > ty_clock_wall_ms())
            ty_sessions_expel(&(ty_directory_call){.redis = own->actor->redis}, ban->user);
    }
    ty_arena_release(&arena);
}

static void read_bans(ty_alarm *alarm)
{
    enforcer *own = TY_OWNER(alarm, enforcer, read);
    ty_store_read(own->actor->store, TY_LOGIN_RECORDS KEY, false, on_read, own);
}

void bans_start(ty_actor *actor)
{
    enforcer *own = actor->data = TY_NEW(enforcer);
    own->actor = actor;
    ty_alarm_init(&own->read, actor->loop, read_bans);
}

void bans_enforce(ty_actor *actor)
{
    ty_alarm_set(&((enforcer *)actor->data)->read, 0);
}
