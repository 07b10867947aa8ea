/* The check of the promise that items are never lost or doubled. A potion costs one gold. */
#include "tools/bot/demo.h"

#include "bag.pb-c.h"
#include "base/memory.h"

#include <inttypes.h>

enum {
    IN_FLIGHT = 4,
    MOST_POTIONS = 3,
    ONE_UNAFFORDABLE_IN = 8,
};

typedef struct books {
    ty_bot_bag start;
    uint64_t confirmed, pending; /* potions */
    bool started, audited;
} books;

static void act(ty_bot *bot, void *state)
{
    books *self = state;
    if (!self->start.gold) {
        ty_bot_wrong(bot, self->started ? "a new role has no gold to buy with"
                                        : "the reply to role.Enter came without a bag.State before it");
        ty_bot_retire(bot);
        return;
    }
    while (ty_bot_in_flight(bot) < IN_FLIGHT) {
        uint64_t spare = self->start.gold - self->confirmed - self->pending;
        if (!spare) {
            /* A bot without gold would prove nothing for the rest of the run. */
            ty_bot_retire(bot);
            return;
        }
        if (self->start.gold < INT32_MAX && ty_bot_random(bot, ONE_UNAFFORDABLE_IN) == 0) {
            ty_bot_buy_potions(bot, (int32_t)self->start.gold + 1);
        } else {
            uint32_t count = 1 + ty_bot_random(bot, (uint32_t)TY_MIN(spare, MOST_POTIONS));
            self->pending += count;
            ty_bot_buy_potions(bot, (int32_t)count);
        }
    }
}

/* Purchases in flight may or may not be in the bag yet; with none, it must be exact. */
static void check_bag(ty_bot *bot, const books *self, const ty_bot_bag *bag)
{
    uint64_t least = self->start.potions + self->confirmed;
    if (bag->potions < least || bag->potions > least + self->pending ||
        bag->gold + bag->potions != self->start.gold + self->start.potions)
        ty_bot_wrong(bot,
                     "the bag holds %" PRIu64 " gold and %" PRIu64 " potions, but the books say %" PRIu64
                     " and %" PRIu64 ", with %" PRIu64 " potions unanswered",
                     bag->gold, bag->potions, self->start.gold - self->confirmed, least, self->pending);
}

static void book_purchase(ty_bot *bot, books *self, uint64_t count, const ty_client_event *reply)
{
    bool affordable = count <= self->start.gold;
    if (affordable)
        self->pending -= count;
    if (reply->status == TY_UNAVAILABLE)
        return;
    if (reply->status != (affordable ? TY_OK : TY_FAILED_PRECONDITION))
        ty_bot_wrong(bot, "a purchase of %" PRIu64 " potions with %" PRIu64 " gold got %s %s", count,
                     self->start.gold - self->confirmed, ty_status_name(reply->status), reply->text);
    else if (affordable)
        self->confirmed += count;
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    books *self = state;
    ty_bot_bag bag;
    if (request->type != &bag__list__descriptor) {
        book_purchase(bot, self, request->note, reply);
    } else if (ty_bot_read_bag(bot, reply, &bag)) {
        check_bag(bot, self, &bag);
        ty_bot_journal_life(bot, "books", &self->start);
        ty_bot_journal_purchase(bot, TY_BOT_POTION, self->confirmed, self->confirmed);
        self->audited = true;
    }
}

static void on_push(ty_bot *bot, void *state, const ty_client_event *push)
{
    books *self = state;
    ty_bot_bag bag;
    if (push->opcode != BAG__OP__STATE || !ty_bot_read_bag(bot, push, &bag))
        return;
    if (!self->started)
        self->start = bag;
    self->started = true;
    check_bag(bot, self, &bag);
}

static bool audit(ty_bot *bot, void *state)
{
    const books *self = state;
    if (!self->audited)
        ty_bot_list_bag(bot);
    return self->audited;
}

const ty_scenario ty_scenario_books = {
    .name = "books",
    .summary = "buys without pause, and checks that its bag holds exactly what was confirmed",
    .state_bytes = sizeof(books),
    .act = act,
    .on_reply = on_reply,
    .on_push = on_push,
    .audit = audit,
};
