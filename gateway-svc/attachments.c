/* Getting a client a seat at its role, for Enter and Resume, and again whenever the role goes to another thread.
 *
 * Any world may be asked for a role: it has it, loads it, or says who does. Whatever is away is tried again until
 * limits.request_ms. Each attempt has a ticket, and an answer with an older one is ignored.
 *
 *   world → departing      the role has left. The client's frames wait from here on
 *   gateway → departing    behind the last request that it has forwarded
 *   world → Departed       where the stream stands, and the requests that came too late
 *
 * Those requests then go to the next owner first, so the client notices nothing. If that fails, it resumes. */
#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"

enum {
    REDIRECTS_IN_A_ROW = 2,
};

TY_METRIC(interruptions, "tyr_gateway_interruptions_total", "",
          "Clients that were told to resume because their world went.");
TY_METRIC(transits, "tyr_gateway_transits_total", "", "Clients that followed their role to another thread.");

struct attaching {
    client *client;
    Link__Attach attach;
    uint32_t ticket;
    unsigned retries, redirects;
    ty_buf requests;
    ty_alarm retry, deadline; /* an errand has its own deadline */
};

void attachment_cancel(client *whose)
{
    attaching *ended = whose->attaching;
    if (!ended)
        return;
    ty_alarm_cancel(&ended->retry);
    ty_alarm_cancel(&ended->deadline);
    ty_buf_release(&ended->requests);
    whose->attaching = NULL;
    free(ended);
}

/* Part of a stream has gone out, so only the client knows where to go on from. */
static void interrupt(client *whom)
{
    session_detach(whom, false);
    ty_metric_add(&interruptions, 1);
    whom->resuming = true;
    client_interrupt(whom, false);
    errand_interrupted(whom);
}

static void retry_later(attaching *waiting, const char *problem)
{
    waiting->client->world = NULL;
    waiting->redirects = 0;
    errand_note_problem(waiting->client, problem);
    ty_alarm_set(&waiting->retry, errand_backoff_ms(waiting->retries++));
}

static void attach_at(attaching *asking, backend *world)
{
    client *whose = asking->client;
    if (!world) {
        retry_later(asking, "no world has the role yet");
        return;
    }
    Link__Attach *attach = &asking->attach;
    attach->user = whose->session.user;
    attach->session = whose->session.id;
    attach->attachment = whose->session.attachment;
    attach->role = whose->session.role;
    attach->since = whose->session.since;
    attach->json = whose->json;
    whose->world = world;
    asking->ticket = ++whose->last_ticket;
    TY_LINK_TELL(world->link, whose->channel, asking->ticket, ATTACH, attach, attach);
}

static void attach_anywhere(ty_alarm *retry)
{
    attaching *waiting = TY_OWNER(retry, attaching, retry);
    attach_at(waiting, backends_pick_world(waiting->client->shard));
}

static void on_deadline(ty_alarm *alarm)
{
    interrupt(TY_OWNER(alarm, attaching, deadline)->client);
}

static attaching *begin(client *whose)
{
    attaching *begun = whose->attaching = TY_NEW(attaching);
    begun->client = whose;
    link__attach__init(&begun->attach);
    ty_alarm_init(&begun->retry, whose->shard->loop, attach_anywhere);
    ty_alarm_init(&begun->deadline, whose->shard->loop, on_deadline);
    return begun;
}

void attachment_seek(client *whose, uint64_t stream, uint32_t received)
{
    attaching *asking = begin(whose);
    asking->attach.stream = stream;
    asking->attach.received = received;
    attach_anywhere(&asking->retry);
}

static void on_departing(client *whose)
{
    attaching *following = begin(whose);
    following->attach.follows = true;
    ty_alarm_set(&following->deadline, whose->shard->limits->request_ms);
    TY_LINK_TELL(whose->world->link, whose->channel, 0, DEPARTING, departing, &(Link__Signal)LINK__SIGNAL__INIT);
}

static void on_departed(attaching *following, const Link__Departed *departed)
{
    following->client->streaming = false;
    following->attach.stream = departed->position->stream;
    following->attach.received = departed->position->count;
    ty_buf_append(&following->requests, departed->requests.data, departed->requests.len);
    attach_anywhere(&following->retry);
}

static void on_entered(attaching *done, const Link__Entered *entered)
{
    client *whose = done->client;
    ty_message request;
    for (size_t at = 0; ty_packed_next(ty_buf_bytes(&done->requests), ty_buf_size(&done->requests), &at, &request);)
        ty_link_send(whose->world->link, &whose->channel, 1, &request);
    ty_metric_add(&transits, done->attach.follows);
    whose->entity = entered->entity;
    attachment_cancel(whose);
    client_wake(whose);
    errand_attached(whose);
}

static void on_failed(attaching *asking, const Link__Failed *failed)
{
    client *whose = asking->client;
    whose->world = NULL;
    if (failed->status == TY_UNAVAILABLE) {
        retry_later(asking, failed->message);
    } else if (failed->status == TY_ABORTED) {
        session_lose(whose, TY_SESSION_MOVED);
    } else if (asking->attach.follows) {
        interrupt(whose);
    } else {
        attachment_cancel(whose);
        errand_attach_failed(whose, failed);
    }
}

void attachment_lose_backend(client *whose, const backend *lost)
{
    if (whose->world != lost)
        return;
    if (whose->streaming)
        interrupt(whose);
    else
        retry_later(whose->attaching, "the role's world went away");
}

static void on_answer(attaching *asked, const Link__Control *control)
{
    client *whose = asked->client;
    switch (control->kind_case) {
    case LINK__CONTROL__KIND_FAILED:
        on_failed(asked, control->failed);
        break;
    case LINK__CONTROL__KIND_REDIRECT:
        attach_at(asked, ++asked->redirects > REDIRECTS_IN_A_ROW
                             ? NULL
                             : backends_find(whose->shard, control->redirect->member, control->redirect->thread));
        break;
    case LINK__CONTROL__KIND_BEGUN:
        whose->streaming = true;
        whose->own_role = asked->attach.role;
        whose->deadline_ms = 0;
        break;
    case LINK__CONTROL__KIND_ENTERED:
        on_entered(asked, control->entered);
        break;
    default:
        break;
    }
}

void attachments_control(backend *from, const Link__Control *control)
{
    client *whose = clients_find(from->shard, control->channel);
    attaching *under_way = whose ? whose->attaching : NULL;
    Link__Control__KindCase kind = control->kind_case;
    if (under_way && control->ticket && control->ticket == under_way->ticket)
        on_answer(under_way, control);
    else if (control->ticket)
        errands_control(from, control);
    else if (!whose || !whose->streaming || whose->world != from)
        return;
    else if (kind == LINK__CONTROL__KIND_DROPPED)
        interrupt(whose);
    else if (kind == LINK__CONTROL__KIND_MERGED)
        dispatch_count_reply(whose);
    else if (kind == LINK__CONTROL__KIND_DEPARTING && !under_way)
        on_departing(whose);
    else if (kind == LINK__CONTROL__KIND_DEPARTED && under_way)
        on_departed(under_way, control->departed);
}
