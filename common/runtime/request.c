#include "runtime/request.h"

#include "base/error_counts.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/quarantine.h"
#include "runtime/timing.h"
#include "wire/body.h"

TY_METRIC(requests, "tyr_requests_total", "", "Requests that reached a handler's module.");
TY_METRIC(waiting_requests, "tyr_waiting_requests", "", "Requests whose handlers wait for something.");
TY_REFUSALS(late_requests, "request_ms");
TY_REFUSALS(large_replies, "reply_bytes");
TY_REFUSALS(unqueued_jobs, "queued_jobs");

enum {
    BLOCK_BYTES = 1024, /* a request, and behind it the start of its arena */
    ARENA_AT = (sizeof(ty_request) + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t),
};
_Static_assert(ARENA_AT < BLOCK_BYTES, "a request fits its block");

ty_request *ty_request_create(ty_actor *actor, const ty_entry *handler, const ty_message *message)
{
    ty_request *request = ty_block_acquire(&(size_t){BLOCK_BYTES});
    memset(request, 0, offsetof(ty_request, ctx));
    actor->request_count++;
    request->handler = handler->handler;
    request->flags = message->flags;
    request->answer = actor->backend->desc->answer;
    ty_ctx *ctx = &request->ctx;
    ty_ctx_init(ctx, actor, handler->module);
    ctx->arena = ty_arena_over((uint8_t *)request + ARENA_AT, BLOCK_BYTES - ARENA_AT);
    ctx->request = request;
    ctx->durable = request->handler->durable;
    ctx->blame.opcode = message->opcode;
    ctx->blame.number = message->number;
    ctx->blame.request = request->handler->request->name;
    ty_metric_add(&requests, 1);
    return request;
}

ty_encryption ty_request_encryption(const ty_ctx *ctx)
{
    return (ty_encryption)(ctx->request ? (ctx->request->flags & TY_FLAG_ENCRYPTION) / TY_FLAG_TLS : 0);
}

static void close_request(ty_request *request)
{
    request->answered = true;
    if (!request->open)
        return;
    request->open = false;
    ty_metric_add(&waiting_requests, -1);
    TAILQ_REMOVE(&request->ctx.actor->open_requests, request, in_open);
    if (request->in_entity.le_prev)
        LIST_REMOVE(request, in_entity);
    ty_residents_settle(request->ctx.actor);
}

/* A sleep is the one wait that can be called off. */
static void free_if_over(ty_request *request)
{
    if (request->answered && request->sleep) {
        ty_alarm_cancel(request->sleep);
        request->waiting = false;
    }
    if (!request->answered || request->waiting)
        return;
    request->ctx.actor->request_count--;
    ty_arena_release(&request->ctx.arena);
    ty_block_release(request, BLOCK_BYTES);
}

static void keep_open(ty_request *request)
{
    ty_actor *actor = request->ctx.actor;
    if (request->open)
        return;
    request->open = true;
    ty_metric_add(&waiting_requests, 1);
    request->deadline_ms = ty_loop_now_ms(actor->loop) + actor->limits->request_ms;
    if (TAILQ_EMPTY(&actor->open_requests))
        ty_alarm_set(&actor->request_deadline, actor->limits->request_ms);
    TAILQ_INSERT_TAIL(&actor->open_requests, request, in_open);
    if (request->ctx.saved)
        LIST_INSERT_HEAD(&request->ctx.saved->open_requests, request, in_entity);
}

/* Every outcome of a session's window is saved with each commit, so together they get the room of one state. */
static ty_status encode_reply(ty_request *request, ty_buf *body)
{
    ty_ctx *ctx = &request->ctx;
    const Settings__Limits *limits = ctx->actor->limits;
    bool is_kept = ctx->durable && ctx->blame.opcode;
    size_t limit = is_kept ? limits->state_bytes / TY_REQUEST_WINDOW : limits->message_to_client_bytes;
    if (ty_body_encode(body, request->reply, request->flags & TY_FLAG_JSON, &ctx->error) != TY_OK)
        return ty_check_failed(ctx, ty_format(ctx, "the reply encodes (%s)", ctx->error.message), __FILE__, __LINE__);
    if (ty_buf_size(body) <= limit)
        return TY_OK;
    ty_metric_add(&large_replies, 1);
    return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the reply has %zu bytes, and %s allows %zu", ty_buf_size(body),
                     is_kept ? "limits.state_bytes" : "limits.message_to_client_bytes", limit);
}

/* Without the text of a refusal, which may quote a secret of the request. */
static void log_outcome(const ty_ctx *ctx, ty_status status)
{
    ty_log_subject who = ty_blame_subject(&ctx->blame);
    ty_log_about(TY_LOG_DEBUG, &who, "answered %s", ty_status_name(status));
}

/* Ends the running step. The reply is encoded first, so that a durable handler whose reply fails is undone. */
static void conclude(ty_request *request, ty_status status)
{
    ty_ctx *ctx = &request->ctx;
    ty_buf body = {0};
    if (request->waiting ? status == TY_OK : status == TY_PENDING)
        status = ty_check_failed(ctx, "a step returns the result of the function that waits", __FILE__, __LINE__);
    if (status == TY_OK)
        status = encode_reply(request, &body);
    status = ty_step_end(ctx, status);
    if (status == TY_PENDING) {
        keep_open(request);
        return;
    }
    ty_message reply = {.opcode = ctx->blame.opcode,
                        .flags = TY_FLAG_NUMBERED | (request->flags & TY_FLAG_JSON),
                        .sender = ctx->node->serial,
                        .number = ctx->blame.number};
    if (status != TY_OK) {
        status = status == TY_UNAVAILABLE && request->has_written ? TY_OUTCOME_UNKNOWN : status;
        ty_buf_truncate(&body, 0);
        ty_body_encode_error(&body, status, ctx->error.message, request->flags & TY_FLAG_JSON);
        reply.flags |= TY_FLAG_ERROR;
        ty_count_request_error(status);
    }
    if (ty_log_wants(TY_LOG_DEBUG, ctx->blame.user))
        log_outcome(ctx, status);
    reply.body = ty_buf_bytes(&body);
    reply.size_bytes = (uint32_t)ty_buf_size(&body);
    close_request(request);
    request->answer(request, &reply);
    ty_buf_release(&body);
    free_if_over(request);
}

static inline void run_take(ty_request *request, ty_node *node, const ty_message *message)
{
    ty_ctx *ctx = &request->ctx;
    const Settings__Limits *limits = ctx->actor->limits;
    const ty_handler *handler = request->handler;
    request->entity = node->handle;
    ty_step_begin(ctx, node);
    const void *body = NULL;
    if (ty_quarantine_check_request(&ctx->blame, limits->faults, &ctx->error) == TY_OK)
        body = ty_body_decode(handler->request, message, limits->nesting, &ctx->arena, &ctx->error);
    if (!body) {
        conclude(request, ctx->error.status);
        return;
    }
    request->reply = ty_body_create(handler->reply, &ctx->arena);
    conclude(request, handler->run(ctx, body, request->reply));
}

void ty_request_run_take(ty_request *request, ty_node *node, const ty_message *message)
{
    uint16_t opcode = message->opcode;
    const char *name = request->handler->request->name;
    ty_timing timing = ty_timing_begin(opcode);
    run_take(request, node, message);
    if (timing.weight && opcode)
        ty_timing_end(timing, opcode, name);
}

static void go_on(ty_request *request, const ty_error *error)
{
    ty_ctx *ctx = &request->ctx;
    ty_node *node = request->answered ? NULL : ty_node_find(ctx->actor, request->entity);
    if (!node) {
        close_request(request);
        free_if_over(request);
        return;
    }
    ty_step_begin(ctx, node);
    conclude(request,
             error ? ty_refuse(ctx, error->status, "%s", error->message) : request->next(ctx, request->next_data));
}

void ty_request_resume(ty_request *request, const ty_error *error)
{
    request->waiting = false;
    request->sleep = NULL;
    go_on(request, error);
}

static void end_late_requests(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, request_deadline);
    uint64_t now_ms = ty_loop_now_ms(actor->loop);
    ty_request *oldest;
    while ((oldest = TAILQ_FIRST(&actor->open_requests)) && oldest->deadline_ms <= now_ms) {
        ty_metric_add(&late_requests, 1);
        go_on(oldest, &(ty_error){TY_OUTCOME_UNKNOWN, "the handler did not answer within limits.request_ms"});
    }
    if (oldest)
        ty_alarm_set(alarm, oldest->deadline_ms - now_ms);
}

void ty_requests_init(ty_actor *actor)
{
    TAILQ_INIT(&actor->open_requests);
    ty_alarm_init(&actor->request_deadline, actor->loop, end_late_requests);
}

void ty_requests_abandon(ty_saved *saved)
{
    for (ty_request *request = LIST_FIRST(&saved->open_requests), *next; request; request = next) {
        next = LIST_NEXT(request, in_entity);
        close_request(request);
        free_if_over(request);
    }
}

ty_status ty_request_wait(ty_ctx *ctx, ty_step next, void *data)
{
    bool is_a_handler_that_does_not_wait_yet = ctx->request && !ctx->request->waiting;
    TY_CHECK(ctx, is_a_handler_that_does_not_wait_yet);
    ctx->request->waiting = true;
    ctx->request->next = next;
    ctx->request->next_data = data;
    return TY_OK;
}

ty_blame ty_request_keep_blame(ty_ctx *ctx)
{
    ty_blame kept = ctx->blame;
    if (kept.entity)
        kept.entity = ty_format(ctx, "%s", kept.entity);
    return kept;
}

ty_status ty_done(ty_ctx *ctx, void *data)
{
    (void)ctx;
    (void)data;
    return TY_OK;
}

void ty_request_note_begun(ty_ctx *ctx)
{
    if (!ctx->durable || !ctx->saved || !ctx->blame.opcode)
        return;
    ctx->actor->backend->desc->begun(ctx->request);
    ty_commits_await(ctx->actor, ctx->saved);
}

typedef struct sleeper {
    ty_alarm alarm;
    ty_request *request;
} sleeper;

static void wake(ty_alarm *alarm)
{
    ty_request_resume(TY_OWNER(alarm, sleeper, alarm)->request, NULL);
}

ty_status ty_sleep(ty_ctx *ctx, uint32_t duration_ms, ty_step next, void *data)
{
    TY_TRY(ty_request_wait(ctx, next, data));
    sleeper *sleep = ty_alloc(ctx, 1, sizeof *sleep);
    sleep->request = ctx->request;
    ctx->request->sleep = &sleep->alarm;
    ty_alarm_init(&sleep->alarm, ctx->actor->loop, wake);
    ty_alarm_set(&sleep->alarm, TY_MAX(duration_ms, 1));
    return TY_PENDING;
}

typedef struct errand {
    ty_job job;
    ty_request *request;
} errand;

static void come_back(ty_mail *mail)
{
    static const ty_error busy = {TY_RESOURCE_EXHAUSTED, "the server is busy: the job waited too long for a worker"};
    const errand *sent = TY_OWNER(mail, errand, job.done);
    ty_metric_add(&unqueued_jobs, sent->job.skipped);
    ty_request_resume(sent->request, sent->job.skipped ? &busy : NULL);
}

ty_status ty_work(ty_ctx *ctx, void (*job)(void *data), ty_step next, void *data)
{
    TY_TRY(ty_request_wait(ctx, next, data));
    errand *sent = ty_alloc(ctx, 1, sizeof *sent);
    sent->request = ctx->request;
    sent->job = (ty_job){.run = job, .data = data, .loop = ctx->actor->loop, .done.deliver = come_back};
    sent->job.blame = ty_request_keep_blame(ctx);
    /* In a storm, workers would otherwise spend all their time on requests that are about to time out. */
    sent->job.start_by_ms = ty_loop_now_ms(ctx->actor->loop) + ctx->actor->limits->request_ms / 2;
    if (ty_workers_submit(ctx->actor->backend->workers, &sent->job))
        return TY_PENDING;
    ctx->request->waiting = false;
    ty_metric_add(&unqueued_jobs, 1);
    return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the server is busy: limits.queued_jobs are waiting");
}
