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
TY_HISTOGRAM(commit_time, "tyr_commit_seconds", "",
             "From sending a group commit to its confirmation, with all retries.");
TY_METRIC(entities_waiting, "tyr_commit_queue_entities", "", "Entities that wait for the next commit.");
TY_METRIC(stalled_threads, "tyr_commit_stalled_threads", "",
          "Threads that refuse durable requests, as they cannot save.");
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

/* Entities with unsaved changes that were made together. It ends when their writes are drafted, or one of them ends. */
typedef struct ty_set {
    size_t count, capacity;
    bool gathered;
    ty_saved **members;
} ty_set;

static void add_member(ty_set *set, ty_saved *saved)
{
    if (set->count == set->capacity) {
        set->capacity = TY_MAX(4, 2 * set->capacity);
        set->members = ty_heap_resize(set->members, set->capacity, sizeof(ty_saved *));
    }
    set->members[set->count++] = saved;
    saved->set = set;
}

static void destroy_set(ty_set *set)
{
    free(set->members);
    free(set);
}

void ty_commits_join(ty_actor *actor, ty_saved *one, ty_saved *other)
{
    ty_commits_save_soon(actor, one);
    ty_commits_save_soon(actor, other);
    if (one->set && one->set == other->set)
        return;
    bool one_is_larger = !other->set || (one->set && one->set->count >= other->set->count);
    ty_saved *larger = one_is_larger ? one : other, *smaller = one_is_larger ? other : one;
    if (!larger->set)
        add_member(TY_NEW(ty_set), larger);
    ty_set *merged = smaller->set;
    if (!merged) {
        add_member(larger->set, smaller);
        return;
    }
    for (size_t i = 0; i < merged->count; i++)
        add_member(larger->set, merged->members[i]);
    destroy_set(merged);
}

/* The others cannot be ended from here, in the midst of whatever is ending this one. */
void ty_commits_forget(ty_actor *actor, ty_saved *saved)
{
    ty_set *set = saved->set;
    if (set) {
        for (size_t i = 0; i < set->count; i++) {
            set->members[i]->set = NULL;
            enqueue(&actor->commits.doomed, set->members[i]);
        }
        destroy_set(set);
        ty_chore_this_turn(actor->loop, &actor->commits.start);
    }
    enqueue(NULL, saved);
}

static void drop(ty_saved *saved, ty_write_result why)
{
    ty_metric_add(&entities_lost, 1);
    saved->ops->lost(saved, why);
}

/* Ending one takes it out of the queue, and may put others in. */
static void drop_doomed(ty_commits *commits)
{
    for (ty_saved *saved; (saved = TAILQ_FIRST(&commits->doomed));) {
        drop(saved, TY_WRITE_ABANDONED);
        TY_ASSERT(saved->node->ended);
    }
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
    if (saved->queue != &actor->commits.urgent && saved->queue != &actor->commits.doomed)
        enqueue(&actor->commits.urgent, saved);
    ty_chore_this_turn(actor->loop, &actor->commits.start);
}

void ty_commits_await(ty_actor *actor, ty_saved *saved)
{
    ty_commits_save_now(actor, saved);
    saved->awaits = ty_commits_next(&actor->commits);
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
        if (saved && results[i] != TY_WRITE_DONE)
            drop(saved, results[i]);
    }
    drop_doomed(commits);
    size_t count = commits->count;
    commits->count = 0;
    commits->confirmed++;
    ty_effects_run_held(actor, &commits->held[commits->confirmed % 2]);
    for (size_t i = 0; i < count; i++) {
        ty_saved *saved = ty_saved_find(actor, commits->entities[i]);
        if (results[i] == TY_WRITE_DONE)
            ty_waking_settle(actor, saved, &commits->writes[i]);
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
    if (error) {
        ty_alarm_set(&commits->retry, RETRY_MS);
        return;
    }
    ty_metric_observe(&commit_time, ty_clock_ns() - commits->sent_ns, 1);
    settle(actor, results);
}

void ty_commits_measure(const ty_actor *actor)
{
    int64_t count = 0;
    const ty_saved *saved;
    TAILQ_FOREACH(saved, &actor->commits.urgent, in_queue)
        count++;
    ty_metric_set(&entities_waiting, count);
    ty_metric_set(&stalled_threads, ty_commits_are_stalled(actor));
}

static void send_commit(ty_alarm *retry)
{
    ty_actor *actor = TY_OWNER(retry, ty_actor, commits.retry);
    ty_fault_halt_if_any();
    ty_store_commit(actor->store, actor->commits.writes, actor->commits.count, on_answer, actor);
}

/* Brings in the rest of each set, and runs the `save` hooks. Returns how many there are. */
static size_t prepare_urgent(ty_actor *actor)
{
    size_t count = 0;
    ty_saved *saved;
    actor->commits.preparing = true;
    TAILQ_FOREACH(saved, &actor->commits.urgent, in_queue) {
        ty_set *set = saved->set;
        for (size_t i = 0; set && !set->gathered && i < set->count; i++)
            if (set->members[i]->queue != &actor->commits.urgent)
                enqueue(&actor->commits.urgent, set->members[i]);
        if (set)
            set->gathered = true;
        ty_saved_prepare(actor, saved);
        count++;
    }
    actor->commits.preparing = false;
    return count;
}

static void draft(ty_actor *actor, ty_saved *saved, bool joins_previous)
{
    ty_commits *commits = &actor->commits;
    ty_write *write = &commits->writes[commits->count];
    enqueue(NULL, saved);
    saved->set = NULL;
    saved->in_flight = true;
    commits->entities[commits->count++] = saved->node->handle;
    ty_saved_draft(actor, saved, &commits->arena, write);
    write->joins_previous = joins_previous;
}

static void start(ty_chore *chore)
{
    ty_actor *actor = TY_OWNER(chore, ty_actor, commits.start);
    ty_commits *commits = &actor->commits;
    drop_doomed(commits);
    if (commits->count)
        return;
    ty_saved *saved;
    for (int room = DUE_IN_ONE_COMMIT;
         room && (saved = TAILQ_FIRST(&commits->soon)) && saved->due_ms <= ty_loop_now_ms(actor->loop); room--)
        enqueue(&commits->urgent, saved);
    size_t count = prepare_urgent(actor);
    if (!count) {
        /* All that awaited this commit has ended, and its number will be used again. */
        ty_buf_release(&commits->held[(commits->confirmed + 1) % 2]);
        return;
    }
    commits->writes = ty_arena_alloc(&commits->arena, count * sizeof *commits->writes);
    commits->entities = ty_arena_alloc(&commits->arena, count * sizeof *commits->entities);
    while ((saved = TAILQ_FIRST(&commits->urgent))) {
        ty_set *set = saved->set;
        draft(actor, saved, false);
        for (size_t i = 0; set && i < set->count; i++)
            if (set->members[i] != saved)
                draft(actor, set->members[i], true);
        if (set)
            destroy_set(set);
    }
    commits->sent_ns = ty_clock_ns();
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
    TAILQ_INIT(&commits->doomed);
    ty_alarm_init(&commits->due, actor->loop, check_due);
    ty_alarm_init(&commits->retry, actor->loop, send_commit);
}
