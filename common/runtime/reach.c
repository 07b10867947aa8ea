#include "runtime/reach.h"

#include "base/log.h"
#include "base/memory.h"

enum {
    DELISTING_MS = 750, /* by then a gateway that has died is no longer listed */
};

typedef struct change {
    ty_mail mail;
    ty_reach *reach;
    bool opened, was_silent;
} change;

static void move(ty_service *service, Link__Member__State from, Link__Member__State to, const char *why)
{
    if (service->self.state != from)
        return;
    TY_WARN("%s", why);
    service->self.state = to;
    ty_members_publish(service->members);
}

static void wait_for_gateways(ty_reach *reach, bool a_whole_lease)
{
    ty_alarm_set(&reach->patience,
                 (a_whole_lease ? reach->service->values->cluster->lease_ms : 0) + (uint64_t)DELISTING_MS);
}

/* Without Redis it does not know which gateways there are. */
static void give_up(ty_alarm *alarm)
{
    ty_reach *reach = TY_OWNER(alarm, ty_reach, patience);
    if (ty_members_is_serving(reach->service->members))
        move(reach->service, LINK__MEMBER__STATE__SERVING, LINK__MEMBER__STATE__CUT_OFF,
             "no gateway reaches it, so others may take its work");
    else
        wait_for_gateways(reach, true);
}

/* A link that was closed for its silence has had its lease already. */
static void judge(ty_reach *reach, bool was_silent)
{
    if (reach->links || !reach->gateways) {
        ty_alarm_cancel(&reach->patience);
        move(reach->service, LINK__MEMBER__STATE__CUT_OFF, LINK__MEMBER__STATE__SERVING, "it is no longer cut off");
    } else if (was_silent || !ty_alarm_is_set(&reach->patience)) {
        wait_for_gateways(reach, !was_silent);
    }
}

void ty_reach_init(ty_reach *reach, ty_service *service)
{
    *reach = (ty_reach){.service = service};
    ty_alarm_init(&reach->patience, service->loops[0], give_up);
}

void ty_reach_count_gateways(ty_reach *reach, Link__Member *const *members, size_t count)
{
    reach->gateways = 0;
    for (size_t i = 0; i < count; i++)
        reach->gateways += !members[i]->link_port && members[i]->state == LINK__MEMBER__STATE__SERVING;
    judge(reach, false);
}

static void take_change(ty_mail *mail)
{
    change *noted = TY_OWNER(mail, change, mail);
    noted->reach->links += noted->opened ? 1 : -1;
    judge(noted->reach, noted->was_silent);
    free(noted);
}

void ty_reach_note(ty_reach *reach, const ty_link *link)
{
    change noted = {.mail.deliver = take_change,
                    .reach = reach,
                    .opened = link->socket.state != TY_SOCKET_CLOSED,
                    .was_silent = link->problem.status == TY_DEADLINE_EXCEEDED};
    ty_loop_post(reach->service->loops[0], ty_heap_copy(&noted, sizeof noted));
}
