#include "net/queues.h"

#include "base/memory.h"

void ty_loop_init_queues(ty_loop *loop)
{
    TAILQ_INIT(&loop->chores);
    TAILQ_INIT(&loop->next_chores);
    pthread_mutex_init(&loop->mailbox.lock, NULL);
    loop->mailbox.last = &loop->mailbox.first;
}

void ty_chore_cancel(ty_chore *chore)
{
    if (chore->queue)
        TAILQ_REMOVE(chore->queue, chore, in_queue);
    chore->queue = NULL;
}

void ty_loop_run_chores(ty_loop *loop)
{
    ty_chore *chore;
    while ((chore = TAILQ_FIRST(&loop->chores))) {
        ty_chore_cancel(chore);
        chore->run(chore);
    }
    while ((chore = TAILQ_FIRST(&loop->next_chores))) {
        ty_chore_cancel(chore);
        ty_chore_this_turn(loop, chore);
    }
}

/* The whole list is swapped out under the lock, and delivered outside it. */
void ty_loop_deliver_mail(ty_loop *loop)
{
    pthread_mutex_lock(&loop->mailbox.lock);
    ty_mail *first = loop->mailbox.first;
    loop->mailbox.first = NULL;
    loop->mailbox.last = &loop->mailbox.first;
    atomic_store_explicit(&loop->mailbox.count, 0, memory_order_relaxed);
    pthread_mutex_unlock(&loop->mailbox.lock);
    for (ty_mail *mail = first, *next; mail; mail = next) {
        next = mail->next;
        mail->deliver(mail);
    }
}

void ty_loop_post(ty_loop *loop, ty_mail *mail)
{
    mail->next = NULL;
    pthread_mutex_lock(&loop->mailbox.lock);
    bool was_empty = !loop->mailbox.first;
    *loop->mailbox.last = mail;
    loop->mailbox.last = &mail->next;
    atomic_fetch_add_explicit(&loop->mailbox.count, 1, memory_order_relaxed);
    pthread_mutex_unlock(&loop->mailbox.lock);
    if (was_empty)
        ty_loop_wake(loop);
}

typedef struct call_mail {
    ty_mail mail;
    ty_loop *loop;
    void (*call)(ty_loop *loop);
} call_mail;

static void deliver_call(ty_mail *mail)
{
    call_mail *asked = TY_OWNER(mail, call_mail, mail);
    asked->call(asked->loop);
    free(asked);
}

void ty_loop_call(ty_loop *loop, void (*call)(ty_loop *loop))
{
    call_mail *asked = TY_NEW(call_mail);
    *asked = (call_mail){.mail.deliver = deliver_call, .loop = loop, .call = call};
    ty_loop_post(loop, &asked->mail);
}
