#include "client/queue.h"

#include "account.pb-c.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "wire/frame.h"

enum {
    MAX_CALLS = 4096,
    MAX_BODY_BYTES = 16 << 20,
};

void ty_client_queue_init(ty_client_queue *queue)
{
    *queue = (ty_client_queue){0};
    TAILQ_INIT(&queue->unanswered);
    TAILQ_INIT(&queue->failed);
}

void ty_client_queue_release(ty_client_queue *queue)
{
    TAILQ_CONCAT(&queue->failed, &queue->unanswered, link);
    for (ty_client_call *call = TAILQ_FIRST(&queue->failed), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        free(call);
    }
    ty_client_queue_init(queue);
}

ty_status ty_client_queue_add(ty_client_queue *queue, const ty_client_request *request)
{
    if ((!request->name && !request->opcode) || request->size_bytes > MAX_BODY_BYTES)
        return TY_INVALID_ARGUMENT;
    if (queue->count >= MAX_CALLS)
        return TY_RESOURCE_EXHAUSTED;
    size_t name_bytes = request->name ? strlen(request->name) + 1 : 0;
    ty_client_call *call = ty_heap_resize(NULL, 1, sizeof *call + request->size_bytes + name_bytes);
    *call = (ty_client_call){.tag = request->tag,
                             .size_bytes = (uint32_t)request->size_bytes,
                             .hellos = queue->hellos,
                             .opcode = request->name ? 0 : request->opcode,
                             .json = request->json,
                             .login = request->login};
    if (request->size_bytes)
        memcpy(call->body, request->body, request->size_bytes);
    if (request->name)
        call->name = memcpy(call->body + request->size_bytes, request->name, name_bytes);
    TAILQ_INSERT_TAIL(&queue->unanswered, call, link);
    if (!queue->unsent)
        queue->unsent = call;
    queue->count++;
    return TY_OK;
}

static void unlink_call(ty_client_queue *queue, ty_client_call *call)
{
    if (queue->unsent == call)
        queue->unsent = TAILQ_NEXT(call, link);
    TAILQ_REMOVE(&queue->unanswered, call, link);
}

static void fail(ty_client_queue *queue, ty_client_call *call, ty_status status, const char *reason)
{
    unlink_call(queue, call);
    call->status = status;
    call->reason = reason;
    TAILQ_INSERT_TAIL(&queue->failed, call, link);
}

/* The server knows a repeat only within one session and role, so nothing may be in flight while either changes. */
static bool travels_alone(const ty_client_call *call)
{
    return call->login || call->opcode == ROLE__OP__ENTER || call->opcode == ROLE__OP__LEAVE;
}

/* Checks a request that was never sent. False if it failed the request. */
static bool admit(ty_client_queue *queue, ty_client_call *call)
{
    call->login |= call->opcode >= ACCOUNT__OP__GUEST && call->opcode <= ACCOUNT__OP__PLATFORM;
    if (!call->opcode)
        fail(queue, call, TY_UNIMPLEMENTED, "the gateway lists no message of this name");
    else if (call->opcode != SESSION__OP__PING &&
             protobuf_c_enum_descriptor_get_value(&session__op__descriptor, call->opcode))
        fail(queue, call, TY_INVALID_ARGUMENT, "of the session messages, only Ping is the caller's to send");
    else if (queue->last_number + 1 == TY_CLIENT_OWN_NUMBER)
        fail(queue, call, TY_OUT_OF_RANGE, "this client has used up its request numbers");
    return call->status == TY_OK;
}

static bool window_is_full(const ty_client_queue *queue)
{
    const ty_client_call *oldest = TAILQ_FIRST(&queue->unanswered);
    return oldest && oldest->number && queue->last_number - oldest->number + 1 >= TY_REQUEST_WINDOW;
}

bool ty_client_queue_transmit(ty_client_queue *queue, const ty_client_names *names, ty_buf *output)
{
    while (queue->unsent) {
        ty_client_call *call = queue->unsent, *oldest = TAILQ_FIRST(&queue->unanswered);
        if (!call->number) {
            if (call->name)
                call->opcode = ty_client_names_opcode(names, call->name);
            if (!call->opcode && queue->answered_hello <= call->hellos)
                return true;
            if (!admit(queue, call))
                continue;
            if (call != oldest && (travels_alone(call) || travels_alone(oldest) || window_is_full(queue)))
                return false;
            call->number = ++queue->last_number;
        }
        ty_message message = {.opcode = call->opcode,
                              .flags = call->json ? TY_FLAG_NUMBERED | TY_FLAG_JSON : TY_FLAG_NUMBERED,
                              .number = call->number,
                              .size_bytes = call->size_bytes,
                              .body = call->body};
        ty_frame_write(output, &message, 0);
        queue->unsent = TAILQ_NEXT(call, link);
    }
    return false;
}

void ty_client_queue_rewind(ty_client_queue *queue)
{
    queue->unsent = TAILQ_FIRST(&queue->unanswered);
}

bool ty_client_queue_in_flight(const ty_client_queue *queue)
{
    return TAILQ_FIRST(&queue->unanswered) != queue->unsent;
}

bool ty_client_queue_may_stall(const ty_client_queue *queue)
{
    const ty_client_call *oldest = TAILQ_FIRST(&queue->unanswered);
    return oldest && oldest != queue->unsent && (travels_alone(oldest) || window_is_full(queue));
}

void ty_client_queue_abandon(ty_client_queue *queue)
{
    for (ty_client_call *call; (call = TAILQ_FIRST(&queue->unanswered));) {
        if (call->number)
            fail(queue, call, TY_OUTCOME_UNKNOWN, "the session ended before the reply came");
        else
            fail(queue, call, TY_CANCELLED, "the session ended before the request was sent");
    }
}

ty_client_call *ty_client_queue_pop_answered(ty_client_queue *queue, uint32_t number)
{
    ty_client_call *call = TAILQ_FIRST(&queue->unanswered);
    while (call && call->number && call->number < number)
        call = TAILQ_NEXT(call, link);
    if (!call || !call->number || call->number != number)
        return NULL;
    unlink_call(queue, call);
    queue->count--;
    return call;
}

ty_client_call *ty_client_queue_pop_failed(ty_client_queue *queue)
{
    ty_client_call *call = TAILQ_FIRST(&queue->failed);
    if (call) {
        TAILQ_REMOVE(&queue->failed, call, link);
        queue->count--;
    }
    return call;
}
