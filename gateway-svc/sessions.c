#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"

enum {
    TOUCH_RETRY_MS = 2000,
};

TY_METRIC(sessions, "tyr_gateway_sessions", "", "Clients that are logged in.");

ty_directory_call sessions_call(const client *whose, ty_session_fn done, void *data)
{
    const ty_service *service = &whose->shard->gateway->service;
    return (ty_directory_call){
        whose->shard->redis, service->values->cluster->token_ttl_s, service->self.id, whose->channel, done, data};
}

static void touch_later(client *whose)
{
    uint64_t ttl_ms = whose->shard->gateway->service.values->cluster->token_ttl_s * (uint64_t)1000;
    whose->touch_ms = ty_loop_now_ms(whose->shard->loop) + ttl_ms / TY_TOUCHES_IN_TTL;
}

static void start_choosing(client *whose)
{
    whose->deadline_ms = ty_loop_now_ms(whose->shard->loop) + whose->shard->limits->choose_role_ms;
}

void session_adopt(client *whose, const ty_session *session)
{
    ty_metric_add(&sessions, (session->user != 0) - (whose->session.user != 0));
    if (session->user && !whose->session.user)
        start_choosing(whose);
    if (session->user != whose->session.user)
        whose->own_role = 0;
    whose->session = *session;
    touch_later(whose);
}

void session_detach(client *whose, bool session_ended)
{
    Link__Detach detach = LINK__DETACH__INIT;
    detach.session_ended = session_ended;
    if (whose->world && whose->world->link)
        TY_LINK_TELL(whose->world->link, whose->channel, 0, DETACH, detach, &detach);
    if (!whose->deadline_ms)
        start_choosing(whose);
    attachment_cancel(whose);
    whose->world = NULL;
    whose->streaming = false;
    whose->unanswered = whose->unanswered_bytes = 0;
    client_wake(whose);
}

/* A session that moved is not kicked. The later Resume may have been a stray from a connection that the client had
 * given up, and a kick would stop the client for good. */
void session_lose(client *whose, ty_standing standing)
{
    const ty_takeover *last = &whose->takeover;
    bool expelled = last->expelled && last->user == whose->session.user && last->attachment > whose->session.attachment;
    session_detach(whose, standing == TY_SESSION_GONE);
    if (standing == TY_SESSION_GONE && expelled)
        client_kick(whose, SESSION__KICKED__REASON__OPERATOR, "an operator has ended the session");
    else if (standing == TY_SESSION_GONE)
        client_kick(whose, SESSION__KICKED__REASON__REPLACED, "the account has logged in elsewhere");
    else
        client_interrupt(whose, true);
}

void session_check_takeover(client *whose)
{
    const ty_takeover *takeover = &whose->takeover;
    if (takeover->user == whose->session.user && takeover->attachment > whose->session.attachment)
        session_lose(whose, takeover->ended ? TY_SESSION_GONE : TY_SESSION_MOVED);
}

bool session_is_settled(const client *whose)
{
    return !whose->errand || errand_is_queued(whose);
}

typedef struct touch {
    shard *shard;
    uint64_t channel, attachment;
} touch;

static void on_touched(ty_standing standing, const ty_session *session, const ty_error *error, void *data)
{
    (void)session;
    touch *asked = data;
    client *whose = clients_find(asked->shard, asked->channel);
    if (whose && whose->session.attachment == asked->attachment && (error || standing != TY_SESSION_CURRENT)) {
        if (error || !session_is_settled(whose))
            whose->touch_ms = ty_loop_now_ms(asked->shard->loop) + TOUCH_RETRY_MS;
        else
            session_lose(whose, standing);
    }
    free(asked);
}

void session_touch(client *whose)
{
    touch asked = {whose->shard, whose->channel, whose->session.attachment};
    ty_directory_call call = sessions_call(whose, on_touched, ty_heap_copy(&asked, sizeof asked));
    ty_sessions_touch(&call, &whose->session);
    whose->doubted = false;
    touch_later(whose);
}

/* Takeovers are heard on the main thread, and reach a client by its handle through its shard's mailbox. */

typedef struct notice {
    ty_mail mail;
    shard *shard;
    ty_takeover takeover;
} notice;

static void take_notice(ty_mail *mail)
{
    notice *heard = TY_OWNER(mail, notice, mail);
    client *whose = clients_find(heard->shard, heard->takeover.channel);
    if (whose) {
        whose->doubted |= whose->errand && whose->takeover.user; /* the one before may not have been acted on */
        whose->takeover = heard->takeover;
        if (session_is_settled(whose))
            session_check_takeover(whose);
    }
    free(heard);
}

/* What was published while nobody listened is lost, so every session is looked up. */
static void doubt_all(ty_loop *loop)
{
    const ty_slots *clients = &((shard *)loop->data)->clients;
    for (uint32_t i = 0; i < clients->used; i++)
        if (clients->slots[i].object)
            ((client *)clients->slots[i].object)->doubted = true;
}

static void on_heard(const char *channel, const char *text, size_t size_bytes, void *data)
{
    (void)channel;
    (void)size_bytes;
    gateway *own = data;
    ty_service *service = &own->service;
    notice heard = {.mail.deliver = take_notice};
    if (!text) {
        own->hears_takeovers = true;
        for (unsigned i = 0; i < service->self.threads; i++)
            ty_loop_call(service->loops[i], doubt_all);
    } else if (ty_takeover_parse(text, &heard.takeover) &&
               ty_handle_tag(heard.takeover.channel) < service->self.threads) {
        heard.shard = service->loops[ty_handle_tag(heard.takeover.channel)]->data;
        ty_loop_post(heard.shard->loop, ty_heap_copy(&heard, sizeof heard));
    }
}

static void subscribe(void *data)
{
    gateway *own = data;
    ty_sessions_subscribe(own->takeovers, own->service.self.id, on_heard);
}

void sessions_listen(gateway *own)
{
    own->takeovers = ty_service_redis(&own->service, own->service.loops[0], subscribe, own);
}
