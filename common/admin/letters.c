#include "admin/letters.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_OPEN = 64,
};

TY_REFUSALS(crowded, "admin_busy");

ty_status ty_admin_check_room(unsigned count, const char *what, ty_error *error)
{
    if (count <= MOST_OPEN)
        return TY_OK;
    ty_metric_add(&crowded, 1);
    return ty_fail(error, TY_RESOURCE_EXHAUSTED, "%d admin %s", MOST_OPEN, what);
}

static void receive(ty_admin *admin, const void *bytes, size_t size_bytes)
{
    ty_arena arena = {0};
    const Admin__Letter *letter = ty_body_unpack(&admin__letter__descriptor, bytes, size_bytes, &arena);
    if (letter)
        (*letter->command ? ty_admin_run : ty_admin_take_answer)(admin, letter);
    ty_arena_release(&arena);
}

typedef struct own_letter {
    ty_mail mail;
    ty_admin *admin;
    ty_buf packed;
} own_letter;

static void deliver_own(ty_mail *mail)
{
    own_letter *own = TY_OWNER(mail, own_letter, mail);
    receive(own->admin, ty_buf_bytes(&own->packed), ty_buf_size(&own->packed));
    ty_buf_release(&own->packed);
    free(own);
}

void ty_admin_send(ty_admin *admin, uint64_t to, Admin__Letter *letter)
{
    ty_buf packed = {0};
    letter->from = admin->desc.self->id;
    ty_body_pack(&packed, &letter->base);
    if (to == letter->from) {
        own_letter own = {.mail.deliver = deliver_own, .admin = admin, .packed = packed};
        ty_loop_post(admin->desc.loops[0], ty_heap_copy(&own, sizeof own));
        return;
    }
    ty_args args = {0};
    ty_args_number(&args, to);
    ty_args_bytes(&args, ty_buf_bytes(&packed), ty_buf_size(&packed));
    ty_redis_run_take(admin->redis,
                      "#!lua flags=allow-oom\nreturn redis.call('PUBLISH', KEYS[1] .. 'admin:' .. ARGV[1], ARGV[2])",
                      &args, NULL, NULL);
    ty_buf_release(&packed);
}

/* Listening. */

static void on_heard(const char *channel, const char *message, size_t size_bytes, void *data)
{
    (void)channel;
    ty_admin *admin = data;
    admin->listening = true;
    if (message)
        receive(admin, message, size_bytes);
}

static void subscribe(void *data)
{
    ty_admin *admin = data;
    char channel[32];
    snprintf(channel, sizeof channel, "admin:%" PRIu64, admin->desc.self->id);
    admin->listening = false;
    ty_redis_subscribe(admin->letters, channel, on_heard);
}

bool ty_admin_is_listening(const ty_admin *admin)
{
    return admin->listening && ty_redis_is_ready(admin->letters) && ty_redis_is_ready(admin->redis);
}

void ty_admin_reconnect(ty_admin *admin)
{
    ty_redis_reconnect(admin->letters);
}

ty_admin *ty_admin_create(const ty_admin_desc *desc)
{
    ty_admin *admin = TY_NEW(ty_admin);
    admin->desc = *desc;
    admin->redis = desc->connect(desc->service, desc->loops[0], NULL, NULL);
    admin->letters = desc->connect(desc->service, desc->loops[0], subscribe, admin);
    ty_admin_announce(desc->self);
    ty_admin_learn_members(admin, NULL, 0);
    return admin;
}

ty_redis *ty_admin_redis(const ty_admin *admin)
{
    return admin->redis;
}
