#include "gateway-svc/gateway.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/prefetch.h"
#include "wire/body.h"

#include <errno.h>

enum {
    REDIAL_STEP_MS = 20,
    LONGEST_REDIAL_MS = 500,
    SUSPECT_CONNECT_MS = 700,
};

TY_METRIC(failovers, "tyr_gateway_failovers_total", "", "Logins and worlds that left the cluster without a drain.");
TY_METRIC(open_links, "tyr_gateway_links", "", "Open links to threads of logins and worlds.");

/* Every pair of threads has a link; the first pair speaks for them in the log. */
static bool speaks(const backend *of)
{
    return of->shard->loop->index == 0 && of->thread == 0;
}

static void dial(backend *to)
{
    to->link = ty_link_dial(to->shard->loop, &to->shard->gateway->service.links, to->member, to->thread);
    to->link->data = to;
    if (to->suspect)
        ty_alarm_set(&to->redial, SUSPECT_CONNECT_MS);
}

/* The kernel accepts connections for any process that lives, however busy, so this needs no lease to run out. */
static void declare_dead(const backend *dead)
{
    ty_members_evict(dead->shard->redis, dead->id);
}

static void on_redial(ty_alarm *alarm)
{
    backend *to = TY_OWNER(alarm, backend, redial);
    if (!to->link)
        dial(to);
    else if (to->suspect && to->link->socket.connecting)
        declare_dead(to);
}

static void on_opened(ty_link *link)
{
    backend *to = link->data;
    to->open = to->tried = true;
    to->suspect = to->complained = false;
    ty_metric_add(&open_links, 1);
    if (to->draining)
        return;
    to->failures = 0;
    if (speaks(to))
        TY_INFO("linked to %s", to->member->name);
}

static void lose(backend *lost)
{
    if (!lost->open)
        return;
    lost->open = false;
    ty_metric_add(&open_links, -1);
    const ty_slots *clients = &lost->shard->clients;
    for (uint32_t i = 0; i < clients->used; i++) {
        client *each = clients->slots[i].object;
        if (each && each->socket.state == TY_SOCKET_OPEN) {
            errand_lose_backend(each, lost);
            attachment_lose_backend(each, lost);
        } else if (each && each->world == lost) {
            each->world = NULL; /* it is let go at the end of the turn, when `lost` may have been freed */
        }
    }
}

static void on_closed(ty_link *link)
{
    backend *to = link->data;
    if (!to)
        return;
    int cause = link->socket.cause;
    if (to->open)
        to->suspect = cause == EPIPE || cause == ECONNRESET;
    else if (to->suspect && (cause == ECONNREFUSED || cause == EHOSTUNREACH || link->problem.status == TY_NOT_FOUND))
        declare_dead(to);
    if (speaks(to) && !to->complained && !to->draining)
        TY_WARN("%s %s: %s", to->open ? "lost the link to" : "cannot link to", to->member->name, ty_link_problem(link));
    to->complained = to->tried = true;
    to->refused = link->problem.status == TY_UNAUTHENTICATED || link->problem.status == TY_UNIMPLEMENTED;
    to->link = NULL;
    lose(to);
    ty_alarm_set(&to->redial, TY_MIN(REDIAL_STEP_MS * (uint64_t)to->failures, LONGEST_REDIAL_MS));
    to->failures++;
}

static void on_control(ty_link *link, const Link__Control *control)
{
    backend *from = link->data;
    if (control->kind_case != LINK__CONTROL__KIND_DRAINING) {
        attachments_control(from, control);
        return;
    }
    from->draining = true;
    TY_LINK_TELL(link, 0, 0, DRAINING, draining, &(Link__Signal)LINK__SIGNAL__INIT);
}

static void on_message(ty_link *link, const ty_envelope *envelope)
{
    dispatch_delivery(link->data, envelope);
}

static void on_expected(ty_link *link, const uint64_t *channels, size_t count)
{
    const backend *from = link->data;
    for (size_t i = 0; i < count; i++) {
        const client *to = clients_find(from->shard, channels[i]);
        if (to)
            ty_prefetch(to, offsetof(client, spent));
    }
}

const ty_link_ops backends_link_ops = {on_opened, on_control, on_message, on_closed, on_expected};

void backends_measure(ty_loop *loop)
{
    size_t queued_bytes = 0;
    const backend *each;
    TAILQ_FOREACH(each, &((shard *)loop->data)->backends, in_shard)
        queued_bytes += each->link ? ty_socket_queued_bytes(&each->link->socket) : 0;
    ty_link_report_queues(queued_bytes);
}

/* Following the list of members. */

static void add(shard *home, const Link__Member *member, unsigned thread)
{
    backend *added = TY_NEW(backend);
    *added = (backend){.shard = home, .member = member, .id = member->id, .thread = thread};
    ty_alarm_init(&added->redial, home->loop, on_redial);
    TAILQ_INSERT_TAIL(&home->backends, added, in_shard);
    dial(added);
}

/* A process that has lost its lease may still be running, and must reach nobody. */
static void discard(backend *gone)
{
    if (speaks(gone) && !gone->draining) {
        TY_WARN("%s is no longer listed", gone->member->name);
        ty_metric_add(&failovers, 1);
    }
    if (gone->link) {
        gone->link->data = NULL;
        ty_socket_close(&gone->link->socket, 0);
        gone->link = NULL;
    }
    TAILQ_REMOVE(&gone->shard->backends, gone, in_shard);
    lose(gone);
    ty_alarm_cancel(&gone->redial);
    free(gone);
}

typedef struct member_list {
    ty_mail mail;
    shard *shard;
    ty_arena arena;
    Link__Member **members; /* by id */
    size_t count;
} member_list;

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = (*(Link__Member *const *)a)->id, second = (*(Link__Member *const *)b)->id;
    return (first > second) - (first < second);
}

static void follow(ty_mail *mail)
{
    member_list *list = TY_OWNER(mail, member_list, mail);
    shard *home = list->shard;
    bool *linked = ty_arena_zeroed(&list->arena, list->count, sizeof *linked);
    for (backend *each = TAILQ_FIRST(&home->backends), *next; each; each = next) {
        next = TAILQ_NEXT(each, in_shard);
        Link__Member **listed = bsearch(&each->member, list->members, list->count, sizeof(void *), compare_ids);
        if (!listed) {
            discard(each);
            continue;
        }
        each->member = *listed;
        each->draining |= each->member->state == LINK__MEMBER__STATE__DRAINING;
        linked[listed - list->members] = true;
    }
    for (size_t i = 0; i < list->count; i++) {
        const Link__Member *member = list->members[i];
        if (member->state != LINK__MEMBER__STATE__SERVING && member->state != LINK__MEMBER__STATE__CUT_OFF)
            continue;
        routes_learn(&home->routes, member);
        for (unsigned thread = 0; !linked[i] && thread < TY_MIN(member->threads, TY_MAX_THREADS); thread++)
            add(home, member, thread);
    }
    ty_arena_release(&home->members);
    home->members = list->arena;
    home->has_members = true;
    free(list);
}

void backends_update(ty_service *service, Link__Member *const *members, size_t count)
{
    for (unsigned thread = 0; thread < service->self.threads; thread++) {
        member_list *list = TY_NEW(member_list);
        list->mail.deliver = follow;
        list->shard = service->loops[thread]->data;
        list->members = ty_arena_zeroed(&list->arena, count, sizeof(void *));
        for (size_t i = 0; i < count; i++) {
            if (!members[i]->link_port)
                continue;
            ty_buf packed = {0};
            ty_body_pack(&packed, &members[i]->base);
            list->members[list->count++] =
                ty_body_unpack(&link__member__descriptor, ty_buf_bytes(&packed), ty_buf_size(&packed), &list->arena);
            ty_buf_release(&packed);
        }
        qsort(list->members, list->count, sizeof(void *), compare_ids);
        ty_loop_post(service->loops[thread], &list->mail);
    }
}

/* One backend that refuses is that one's mistake. If none accepts, it is this gateway's, and it can serve nobody. */
const char *backends_unready(const shard *home)
{
    bool refused = false, accepted = false;
    const backend *each;
    TAILQ_FOREACH(each, &home->backends, in_shard) {
        if (!each->tried)
            return "linking to the backends";
        refused |= each->refused;
        accepted |= each->open;
    }
    return refused && !accepted ? "the backends have another cluster secret or link version" : NULL;
}

/* Choosing. */

static bool takes_work(const backend *candidate)
{
    return candidate->open && !candidate->draining && !ty_link_is_congested(candidate->link);
}

static bool answers(const backend *candidate, uint16_t opcode)
{
    if (!opcode)
        return strcmp(candidate->member->service, "world") == 0;
    for (size_t i = 0; i < candidate->member->n_opcodes; i++)
        if (candidate->member->opcodes[i]->opcode == opcode)
            return true;
    return false;
}

backend *backends_pick(shard *home, uint16_t opcode)
{
    backend *each;
    TAILQ_FOREACH(each, &home->backends, in_shard) {
        if (takes_work(each) && answers(each, opcode)) {
            TAILQ_REMOVE(&home->backends, each, in_shard);
            TAILQ_INSERT_TAIL(&home->backends, each, in_shard);
            return each;
        }
    }
    return NULL;
}

backend *backends_pick_world(shard *home)
{
    return backends_pick(home, 0);
}

backend *backends_find(const shard *home, uint64_t member, unsigned thread)
{
    backend *each;
    TAILQ_FOREACH(each, &home->backends, in_shard)
        if (each->id == member && each->thread == thread && takes_work(each))
            return each;
    return NULL;
}
