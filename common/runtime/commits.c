#include "runtime/commits.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/step.h"

enum {
    RETRY_MS = 50,
    DUE_IN_ONE_COMMIT = 500, /* so that background saves never keep a durable request waiting for long */
    DUE_CHECKS_IN_SAVE = 8,
};

TY_METRIC(commits_made, "tyr_commits_total", "", "Group commits that the store confirmed.");
TY_METRIC(entities_saved, "tyr_saves_total", "", "Entities in those commits.");
TY_METRIC(entities_lost, "tyr_refused_saves_total", "", "Entities that were dropped because the store refused them.");

static void enqueue(struct ty_save_queue *queue, ty_saved *saved)
{
    if (saved->queue)
        TAILQ_REMOVE(saved->queue, saved, in_queue);
    saved->queue = queue;
    if (queue)
        TAILQ_INSERT_TAIL(queue, saved, in_queue);
}

void ty_commits_forget(ty_saved *saved)
{
    enqueue(NULL, saved);
}

void ty_commits_save_soon(ty_actor *actor, ty_saved *saved)
{
    ty_commits *commits = &actor->commits;
    if (saved->queue)
        return;
    uint32_t check_ms = commits->save_ms / DUE_CHECKS_IN_SAVE;
    saved->due_ms = ty_loop_now_ms(actor->loop) + commits->save_ms - check_ms;
    enqueue(&commits->soon, saved);
    if (!ty_alarm_is_set(&commits->due))
        ty_alarm_set(&commits->due, check_ms);
}

void ty_commits_save_now(ty_actor *actor, ty_saved *saved)
{
    if (saved->queue != &actor->commits.urgent)
        enqueue(&actor->commits.urgent, saved);
    ty_chore_this_turn(actor->loop, &actor->commits.start);
}

void ty_commits_await(ty_actor *actor, ty_saved *saved)
{
    ty_commits_save_now(actor, saved);
    saved->awaits = actor->commits.confirmed + (actor->commits.count ? 2 : 1);
}

bool ty_commits_are_stalled(const ty_actor *actor)
{
    return actor->commits.failing || !ty_store_is_ready(actor->store) || ty_store_is_full(actor->store);
}

/* The lost end first, so that their effects are dropped; the others hear of it last, when theirs have run. */
static void settle(ty_actor *actor, const ty_write_result *results)
{
    ty_commits *commits = &actor->commits;
    for (size_t i = 0; i < commits->count; i++) {
        ty_saved *saved = ty_saved_find(actor, commits->entities[i]);
        if (saved)
            saved->in_flight = false;
        if (saved && results[i] != TY_WRITE_DONE) {
            ty_metric_add(&entities_lost, 1);
            saved->ops->lost(saved, results[i]);
        }
    }
    size_t count = commits->count;
    commits->count = 0;
    commits->confirmed++;
    ty_effects_run_held(actor, &commits->held[commits->confirmed % 2]);
    for (size_t i = 0; i < count; i++) {
        ty_saved *saved = ty_saved_find(actor, commits->entities[i]);
        if (saved && saved->ops->committed)
            saved->ops->committed(saved);
    }
    ty_metric_add(&commits_made, 1);
    ty_metric_add(&entities_saved, (int64_t)count);
    ty_arena_release(&commits->arena);
    ty_chore_this_turn(actor->loop, &commits->start);
}

static void on_answer(const ty_write_result *results, const ty_error *error, void *data)
{
    ty_actor *actor = data;
    ty_commits *commits = &actor->commits;
    if (error && !commits->failing)
        TY_WARN("cannot save, so durable requests are refused: %s", error->message);
    else if (!error && commits->failing)
        TY_INFO("can save again");
    commits->failing = error != NULL;
    if (error)
        ty_alarm_set(&commits->retry, RETRY_MS);
    else
        settle(actor, results);
}

static void send_commit(ty_alarm *retry)
{
    ty_actor *actor = TY_OWNER(retry, ty_actor, commits.retry);
    ty_fault_halt_if_any();
    ty_store_commit(actor->store, actor->commits.writes, actor->commits.count, on_answer, actor);
}

static void start(ty_chore *chore)
{
    ty_actor *actor = TY_OWNER(chore, ty_actor, commits.start);
    ty_commits *commits = &actor->commits;
    if (commits->count)
        return;
    ty_saved *saved;
    for (int room = DUE_IN_ONE_COMMIT;
         room && (saved = TAILQ_FIRST(&commits->soon)) && saved->due_ms <= ty_loop_now_ms(actor->loop); room--)
        enqueue(&commits->urgent, saved);
    size_t count = 0;
    TAILQ_FOREACH(saved, &commits->urgent, in_queue) {
        ty_saved_prepare(actor, saved);
        count++;
    }
    if (!count) {
        /* All that awaited this commit has ended, and its number will be used again. */
        ty_buf_release(&commits->held[(commits->confirmed + 1) % 2]);
        return;
    }
    commits->writes = ty_arena_alloc(&commits->arena, count * sizeof *commits->writes);
    commits->entities = ty_arena_alloc(&commits->arena, count * sizeof *commits->entities);
    while ((saved = TAILQ_FIRST(&commits->urgent))) {
        enqueue(NULL, saved);
        saved->in_flight = true;
        commits->entities[commits->count] = saved->node->handle;
        ty_saved_draft(saved, &commits->arena, commits->ledger_entries, &commits->writes[commits->count++]);
    }
    send_commit(&commits->retry);
}

static void check_due(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, commits.due);
    ty_chore_this_turn(actor->loop, &actor->commits.start);
    if (!TAILQ_EMPTY(&actor->commits.soon))
        ty_alarm_set(alarm, TY_MAX(1, actor->commits.save_ms / DUE_CHECKS_IN_SAVE));
}

void ty_commits_init(ty_actor *actor, uint32_t save_ms, uint32_t ledger_entries)
{
    ty_commits *commits = &actor->commits;
    *commits = (ty_commits){.save_ms = save_ms, .ledger_entries = ledger_entries, .start.run = start};
    TAILQ_INIT(&commits->urgent);
    TAILQ_INIT(&commits->soon);
    ty_alarm_init(&commits->due, actor->loop, check_due);
    ty_alarm_init(&commits->retry, actor->loop, send_commit);
}
