#include "net/transfers.h"

#include "base/error.h"
#include "base/memory.h"

static void advance(ty_transfers *transfers, curl_socket_t fd, int readiness)
{
    int count;
    curl_multi_socket_action(transfers->multi, fd, readiness, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(transfers->multi, &count));) {
        char *data;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &data);
        transfers->ended(data, news->data.result);
    }
}

static void on_ready(evutil_socket_t fd, short what, void *transfers)
{
    advance(transfers, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_alarm(ty_alarm *alarm)
{
    advance(TY_OWNER(alarm, ty_transfers, alarm), CURL_SOCKET_TIMEOUT, 0);
}

static int watch(CURL *easy, curl_socket_t fd, int wanted, void *data, void *earlier_event)
{
    (void)easy;
    ty_transfers *transfers = data;
    if (earlier_event)
        event_free(earlier_event);
    struct event *event = NULL;
    if (wanted != CURL_POLL_REMOVE) {
        short what =
            (short)(EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0));
        event = event_new(transfers->loop->base, fd, what, on_ready, transfers);
        TY_ASSERT(event);
        event_add(event, NULL);
    }
    curl_multi_assign(transfers->multi, fd, event);
    return 0;
}

static int set_alarm(CURLM *multi, long after_ms, void *data)
{
    (void)multi;
    ty_transfers *transfers = data;
    if (after_ms < 0)
        ty_alarm_cancel(&transfers->alarm);
    else
        ty_alarm_set(&transfers->alarm, (uint64_t)after_ms);
    return 0;
}

static void set_up_curl(void)
{
    TY_ASSERT(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
}

void ty_transfers_init(ty_transfers *transfers, ty_loop *loop, void (*ended)(void *data, CURLcode result))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_curl);
    *transfers = (ty_transfers){.loop = loop, .multi = curl_multi_init(), .ended = ended};
    TY_ASSERT(transfers->multi);
    ty_alarm_init(&transfers->alarm, loop, on_alarm);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_alarm);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
}
