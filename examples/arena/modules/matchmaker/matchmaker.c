/* The service `matching`. Its queue is a persistent entity. A match leaves it as parcels, in the commit that takes its
 * roles off the queue, so each role is told exactly once whatever dies. */
#include "matchmaker.pb-c.h"

#include <tyr/tyr.h>

static ty_status start_match(ty_ctx *ctx, Matchmaker__Queue *queue)
{
    Matchmaker__Match *match = ty_new(ctx, matchmaker__match);
    match->zone = ty_module_settings(ctx, matchmaker__settings)->zone;
    match->instance = ty_random_id(); /* zone.Travel admits whoever knows it */
    for (size_t i = 0; i < queue->n_entries; i++)
        TY_APPEND(ctx, match, roles) = queue->entries[i]->role;
    queue->n_entries = 0;
    for (size_t i = 0; i < match->n_roles; i++)
        TY_TRY(ty_parcel_send(ctx, (ty_ref){"role", match->roles[i]}, NULL, &match->base));
    return TY_OK;
}

static ty_status on_entry(ty_ctx *ctx, const Matchmaker__Entry *entry, Matchmaker__Queued *reply)
{
    Matchmaker__Queue *queue = ty_edit(ctx, matchmaker__queue);
    size_t kept = 0;
    for (size_t i = 0; i < queue->n_entries; i++)
        if (queue->entries[i]->role != entry->role && queue->entries[i]->until_ms > ty_now_ms(ctx))
            queue->entries[kept++] = queue->entries[i];
    queue->n_entries = kept;
    if (entry->until_ms)
        TY_APPEND(ctx, queue, entries) = (Matchmaker__Entry *)entry;
    if (queue->n_entries >= ty_module_settings(ctx, matchmaker__settings)->players)
        TY_TRY(start_match(ctx, queue));
    reply->waiting = (uint32_t)queue->n_entries;
    return TY_OK;
}

static ty_status on_seek(ty_ctx *ctx, const Matchmaker__Seek *seek, Matchmaker__Queued *reply)
{
    const Matchmaker__Settings *settings = ty_module_settings(ctx, matchmaker__settings);
    Matchmaker__Entry entry = MATCHMAKER__ENTRY__INIT;
    entry.role = ty_role(ctx);
    entry.until_ms = seek->stop ? 0 : ty_now_ms(ctx) + settings->wait_ms;
    if (!entry.role)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "enter the world first");
    return ty_call(
        ctx, &(ty_call_desc){
                 .to = {"queue", settings->zone}, .request = &entry.base, .reply = &reply->base, .next = ty_done});
}

static bool check_settings(const Matchmaker__Settings *settings, ty_problem *problem)
{
    *problem = (ty_problem){"", "needs a zone, 1 to 100 players, and wait_ms"};
    return settings->zone && settings->players >= 1 && settings->players <= 100 && settings->wait_ms;
}

TY_MODULE(.name = "matchmaker", .id = MATCHMAKER__MODULE__ID, .kinds = TY_LIST("queue"),
          .handlers = TY_LIST(TY_HANDLER(MATCHMAKER__OP__SEEK, on_seek, matchmaker__seek, matchmaker__queued)),
          .callees = TY_LIST(TY_CALLEE("queue", on_entry, matchmaker__entry, matchmaker__queued, .durable = true,
                                       .creates = true)),
          .states = TY_LIST(TY_STATE(.kind = "queue", .saved = &matchmaker__queue__descriptor)),
          .settings = &matchmaker__settings__descriptor,
          .check_settings = TY_VALIDATOR(check_settings, matchmaker__settings));
