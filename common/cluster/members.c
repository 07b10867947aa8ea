#include "cluster/members.h"

#include "base/log.h"
#include "base/memory.h"
#include "net/address.h"
#include "wire/body.h"

enum {
    RENEWALS_IN_LEASE = 10,
    LONGEST_INTERVAL_MS = 500,
};

static const char script[] =
#include "common/cluster/members.lua.h"
    ;

struct ty_members {
    ty_members_desc desc;
    ty_redis *redis, *news;
    ty_alarm renewal;
    ty_address_text local_address;
    uint64_t version;
    bool renewing, renew_again, failing, leaving;
    bool unsure; /* of what it still owns */
    Link__Member__State sent_state, listed_state;
    void (*left)(void *data);
};

static void take_list(ty_members *members, const redisReply *records)
{
    ty_arena arena = {0};
    Link__Member **list = ty_arena_zeroed(&arena, records->elements, sizeof(Link__Member *));
    size_t count = 0;
    for (size_t i = 0; i < records->elements; i++) {
        const redisReply *record = records->element[i];
        list[count] = ty_body_unpack(&link__member__descriptor, (const uint8_t *)record->str, record->len, &arena);
        count += list[count] != NULL;
    }
    members->desc.changed(list, count, members->desc.data);
    ty_arena_release(&arena);
}

static void on_renewed(const redisReply *reply, const ty_error *error, void *data)
{
    ty_members *members = data;
    members->renewing = false;
    if (members->leaving)
        return;
    if (error && !members->failing && ty_redis_is_ready(members->redis))
        TY_WARN("cannot renew the lease: %s", error->message);
    members->failing = error != NULL;
    members->unsure |= error && error->status == TY_OUTCOME_UNKNOWN; /* that answer may have said it was delisted */
    if (reply) {
        bool was_delisted = members->version && !ty_reply_number(ty_reply_at(reply, 0));
        members->listed_state = members->sent_state;
        members->version = ty_reply_number(ty_reply_at(reply, 1));
        if (ty_reply_at(reply, 2)->type == REDIS_REPLY_ARRAY) {
            members->desc.faults(&(ty_fault_list){members->version, ty_reply_at(reply, 3)});
            take_list(members, ty_reply_at(reply, 2));
        }
        if (was_delisted)
            TY_WARN("its lease had ended, and it is listed again");
        if (was_delisted || members->unsure)
            members->desc.relisted(members->desc.data);
        members->unsure = false;
    }
    if (members->renew_again)
        ty_members_publish(members);
}

void ty_members_publish(ty_members *members)
{
    members->renew_again = members->renewing;
    if (members->renewing || members->leaving || !ty_redis_is_ready(members->redis))
        return;
    Link__Member self = *members->desc.self;
    if (!self.address)
        self.address = members->local_address.text;
    ty_buf record = {0}, offer = {0};
    ty_body_pack(&record, &self.base);
    if (self.state == LINK__MEMBER__STATE__SERVING) {
        ty_buf_printf(&offer, "%u %u ", self.threads, self.state_versions);
        for (size_t i = 0; i < self.n_kinds; i++)
            ty_buf_printf(&offer, "%s ", self.kinds[i]);
    } else if (self.state == LINK__MEMBER__STATE__CUT_OFF) {
        ty_buf_printf(&offer, "-");
    }

    ty_args args = {0};
    ty_args_text(&args, "renew");
    ty_args_number(&args, self.id);
    ty_args_bytes(&args, ty_buf_bytes(&record), ty_buf_size(&record));
    ty_args_text(&args, self.name);
    ty_args_bytes(&args, ty_buf_bytes(&offer), ty_buf_size(&offer));
    ty_args_number(&args, members->desc.lease_ms);
    ty_args_number(&args, members->version);
    ty_buf_release(&record);
    ty_buf_release(&offer);
    members->renewing = true;
    members->unsure |= self.state == LINK__MEMBER__STATE__CUT_OFF && members->sent_state != self.state;
    members->sent_state = self.state;
    ty_redis_run_take(members->redis, script, &args, on_renewed, members);
}

static void renew(ty_alarm *alarm)
{
    ty_members *members = TY_OWNER(alarm, ty_members, renewal);
    if (!members->renewing)
        ty_members_publish(members);
    ty_alarm_set(alarm, TY_MIN(members->desc.lease_ms / RENEWALS_IN_LEASE, LONGEST_INTERVAL_MS));
}

static void on_connected(void *data)
{
    ty_members *members = data;
    ty_address local = {0};
    getsockname(ty_redis_descriptor(members->redis), &local.any, &(socklen_t){sizeof local});
    members->local_address = ty_address_format(&local);
    if (members->version) {
        members->unsure = true; /* it may be a replica that has missed what was dealt */
        ty_redis_reconnect(members->news);
        members->desc.reconnected(members->desc.data);
    }
    ty_members_publish(members);
}

/* News only makes a renewal come early, so none of it has to arrive. */
static void on_news(const char *channel, const char *message, size_t size_bytes, void *members)
{
    (void)channel;
    (void)message;
    (void)size_bytes;
    ty_members_publish(members);
}

static void subscribe(void *members)
{
    ty_redis_subscribe(((ty_members *)members)->news, "members", on_news);
}

ty_members *ty_members_create(ty_loop *loop, const ty_members_desc *desc)
{
    ty_members *members = TY_NEW(ty_members);
    members->desc = *desc;
    ty_redis_desc connection = {
        .url = desc->url, .timeout_ms = desc->timeout_ms, .ready = on_connected, .data = members};
    members->redis = ty_redis_create(loop, &connection);
    connection.quiet = true;
    connection.ready = subscribe;
    members->news = ty_redis_create(loop, &connection);
    ty_alarm_init(&members->renewal, loop, renew);
    renew(&members->renewal);
    return members;
}

bool ty_members_is_serving(const ty_members *members)
{
    return ty_redis_is_ready(members->redis) && !members->failing &&
           members->listed_state == LINK__MEMBER__STATE__SERVING;
}

static void remove_member(ty_redis *redis, uint64_t member, ty_redis_fn done, void *data)
{
    ty_args args = {0};
    ty_args_text(&args, "remove");
    ty_args_number(&args, member);
    ty_redis_run_take(redis, script, &args, done, data);
}

static void on_left(const redisReply *reply, const ty_error *error, void *data)
{
    (void)reply;
    (void)error;
    ty_members *members = data;
    members->left(members->desc.data);
}

void ty_members_leave(ty_members *members, void (*left)(void *data))
{
    members->leaving = true;
    members->left = left;
    remove_member(members->redis, members->desc.self->id, on_left, members);
}

void ty_members_pardon(ty_members *members)
{
    ty_args args = {0};
    ty_args_text(&args, "pardon");
    ty_redis_run_take(members->redis, script, &args, NULL, NULL);
}

void ty_members_evict(ty_redis *redis, uint64_t member)
{
    remove_member(redis, member, NULL, NULL);
}

void ty_members_write_fault(const ty_redis *redis, uint32_t lifetime_ms, size_t record_bytes, ty_buf *out)
{
    ty_args args = {0};
    void *blank = ty_heap_zeroed(1, record_bytes);
    ty_args_text(&args, "fault");
    ty_args_number(&args, lifetime_ms);
    ty_args_bytes(&args, blank, record_bytes);
    ty_args_write_eval(redis, &args, script, out);
    ty_buf_release(&args.encoded);
    free(blank);
}
