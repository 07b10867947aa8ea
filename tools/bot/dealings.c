#include "tools/bot/player.h"

#include "base/memory.h"
#include "chat.pb-c.h"
#include "combat.pb-c.h"
#include "guild.pb-c.h"
#include "mail.pb-c.h"
#include "quests.pb-c.h"
#include "shop.pb-c.h"
#include "trade.pb-c.h"

#include <inttypes.h>

/* From the demo's tables. */
enum {
    SWORD = 101,
    SWORD_PRICE = 50,
    QUESTS = 4,
};

enum {
    MOST_GOLD = 20,
    ONE_WEAPON_IN = 3,
    ONE_LEAVE_IN = 3,
};

/* Bots deal only with each other, so that they neither pester players nor upset anyone else's books. */
static uint64_t friends[32];
static size_t introductions;

void ty_player_introduce(const ty_player *self)
{
    friends[introductions++ % TY_COUNT(friends)] = ty_bot_role(self->bot);
}

static bool is_friend(const ty_player *self, uint64_t role)
{
    for (size_t i = 0; role && role != ty_bot_role(self->bot) && i < TY_COUNT(friends); i++)
        if (friends[i] == role)
            return true;
    return false;
}

/* These two give 0 if there is none. */

static uint64_t any_friend(ty_player *self)
{
    uint64_t role = friends[ty_bot_random(self->bot, (uint32_t)TY_MIN(introductions, TY_COUNT(friends)))];
    return is_friend(self, role) ? role : 0;
}

static uint64_t friend_in_sight(ty_player *self)
{
    size_t first = ty_bot_random(self->bot, (uint32_t)self->seen_count);
    for (size_t i = 0; i < self->seen_count; i++) {
        uint64_t role = self->seen[(first + i) % self->seen_count].role;
        if (is_friend(self, role))
            return role;
    }
    return 0;
}

static uint64_t some_gold(ty_player *self)
{
    return 1 + ty_bot_random(self->bot, MOST_GOLD);
}

static ty_deal pick_goods(ty_player *self, uint64_t partner)
{
    if (self->weapon_count && ty_bot_random(self->bot, ONE_WEAPON_IN) == 0) {
        ty_weapon weapon = self->weapons[--self->weapon_count];
        return (ty_deal){.partner = partner, .item = weapon.item, .count = 1, .unique = weapon.id};
    }
    if (self->bag.potions && ty_bot_random(self->bot, 2) == 0)
        return (ty_deal){.partner = partner, .item = TY_BOT_POTION, .count = 1};
    return (ty_deal){.partner = partner, .item = TY_BOT_GOLD, .count = some_gold(self)};
}

static void send_deal(ty_player *self, const ProtobufCMessage *request, ty_deal deal)
{
    size_t slot = 0;
    while (self->deals[slot].is_open)
        slot++;
    self->deals[slot] = deal;
    self->deals[slot].is_open = true;
    ty_bot_send(self->bot, request, slot);
}

/* Moves. */

void ty_player_shop(ty_player *self)
{
    bool arms = self->weapon_count < TY_PLAYER_WEAPONS / 2 && self->bag.gold >= self->start.gold / 2;
    Shop__Buy buy = SHOP__BUY__INIT;
    buy.item = arms ? SWORD : TY_BOT_POTION;
    buy.count = 1;
    send_deal(self, &buy.base, (ty_deal){.item = buy.item, .count = 1, .price = arms ? SWORD_PRICE : 1});
    ty_bot_list_bag(self->bot);
}

void ty_player_check_bag(ty_player *self)
{
    ty_bot_list_bag(self->bot);
}

void ty_player_equip(ty_player *self)
{
    Combat__Equip equip = COMBAT__EQUIP__INIT;
    equip.weapon = self->weapon_count ? self->weapons[0].id : 0;
    ty_bot_send(self->bot, &equip.base, 0);
}

void ty_player_claim(ty_player *self)
{
    Quests__Claim claim = QUESTS__CLAIM__INIT;
    claim.quest = 1 + ty_bot_random(self->bot, QUESTS);
    ty_bot_send(self->bot, &claim.base, 0);
}

void ty_player_give(ty_player *self)
{
    Trade__Give give = TRADE__GIVE__INIT;
    give.to = friend_in_sight(self);
    if (!give.to)
        return;
    ty_deal deal = pick_goods(self, give.to);
    give.uniques = &deal.unique;
    give.n_uniques = deal.unique != 0;
    give.item = deal.unique ? 0 : deal.item;
    give.count = deal.unique ? 0 : (int64_t)deal.count;
    send_deal(self, &give.base, deal);
}

/* A weapon, or else a potion, for gold. */
void ty_player_offer(ty_player *self)
{
    Bag__Stack potion = BAG__STACK__INIT, gold = BAG__STACK__INIT;
    potion.item = TY_BOT_POTION;
    potion.count = 1;
    gold.item = TY_BOT_GOLD;
    gold.count = some_gold(self);
    Trade__Goods gives = TRADE__GOODS__INIT, wants = TRADE__GOODS__INIT;
    gives.uniques = &self->weapons[0].id;
    gives.n_uniques = self->weapon_count != 0;
    gives.items = (Bag__Stack *[]){&potion};
    gives.n_items = !gives.n_uniques;
    wants.items = (Bag__Stack *[]){&gold};
    wants.n_items = 1;
    Trade__Offer offer = TRADE__OFFER__INIT;
    offer.to = friend_in_sight(self);
    offer.gives = &gives;
    offer.wants = &wants;
    if (offer.to && (self->weapon_count || self->bag.potions))
        ty_bot_send(self->bot, &offer.base, 0);
}

void ty_player_accept(ty_player *self)
{
    Trade__Accept accept = TRADE__ACCEPT__INIT;
    accept.from = self->offered.partner;
    accept.offer = self->offered.offer;
    send_deal(self, &accept.base, self->offered);
    self->offered = (ty_deal){0};
}

void ty_player_mail(ty_player *self)
{
    Mail__Send send = MAIL__SEND__INIT;
    send.to = any_friend(self);
    if (!send.to)
        return;
    ty_deal deal = pick_goods(self, send.to);
    send.text = "For your trouble.";
    send.uniques = &deal.unique;
    send.n_uniques = deal.unique != 0;
    send.item = deal.unique ? 0 : deal.item;
    send.count = deal.unique ? 0 : (int64_t)deal.count;
    send_deal(self, &send.base, deal);
}

void ty_player_collect(ty_player *self)
{
    ty_bot_send(self->bot, &((Mail__Collect)MAIL__COLLECT__INIT).base, 0);
}

void ty_player_whisper(ty_player *self)
{
    Chat__Whisper whisper = CHAT__WHISPER__INIT;
    whisper.to = any_friend(self);
    whisper.text = "Meet me by the gate.";
    Guild__Say say = GUILD__SAY__INIT;
    say.text = "The bank could use more gold.";
    if (self->guild && ty_bot_random(self->bot, 4) == 0)
        ty_bot_send(self->bot, &say.base, 0);
    else if (whisper.to)
        ty_bot_send(self->bot, &whisper.base, 0);
}

void ty_player_change_guild(ty_player *self)
{
    static char *const names[] = {"Ravens", "Lanterns", "Wardens"};
    Guild__Create create = GUILD__CREATE__INIT;
    Guild__Join join = GUILD__JOIN__INIT;
    Guild__Leave leave = GUILD__LEAVE__INIT;
    create.name = join.name = names[ty_bot_random(self->bot, TY_COUNT(names))];
    if (self->guild_changes)
        return;
    if (self->guild && ty_bot_random(self->bot, ONE_LEAVE_IN) != 0) {
        ty_bot_send(self->bot, &((Guild__Info)GUILD__INFO__INIT).base, 0);
        return;
    }
    self->guild_changes++;
    ty_bot_send(self->bot, self->guild ? &leave.base : ty_bot_random(self->bot, 4) ? &join.base : &create.base, 0);
}

void ty_player_bank(ty_player *self)
{
    if (!self->guild || self->guild_changes) {
        ty_player_change_guild(self);
        return;
    }
    ty_deal deal = {.partner = self->guild, .item = TY_BOT_GOLD, .count = some_gold(self)};
    Guild__Deposit deposit = GUILD__DEPOSIT__INIT;
    Guild__Withdraw withdraw = GUILD__WITHDRAW__INIT;
    deposit.item = withdraw.item = deal.item;
    deposit.count = withdraw.count = (int64_t)deal.count;
    send_deal(self, ty_bot_random(self->bot, 2) ? &deposit.base : &withdraw.base, deal);
}

/* What comes of them. */

typedef struct outcome {
    ty_bot *bot;
    const char *certainty, *reason;
} outcome;

static void journal_entry(const outcome *of, uint64_t role, const ty_deal *goods, const char *sign, const char *kind,
                          uint64_t counterpart)
{
    ty_bot_journal(of->bot, "%s %" PRIu64 " %s %u %s%" PRIu64 " %" PRIu64 " %s:%" PRIu64, of->certainty, role,
                   of->reason, goods->item, sign, goods->count, goods->unique, kind, counterpart);
}

static void journal_handover(const outcome *of, uint64_t from, uint64_t to, const ty_deal *goods)
{
    journal_entry(of, from, goods, "-", "role", to);
    journal_entry(of, to, goods, "", "role", from);
}

static void journal_deal(ty_bot *bot, const ProtobufCMessageDescriptor *type, const ty_deal *deal, bool confirmed)
{
    outcome of = {bot, confirmed ? "sure" : "maybe", type->name};
    uint64_t role = ty_bot_role(bot);
    if (type == &shop__buy__descriptor) {
        ty_bot_journal_purchase(bot, deal->item, deal->count, deal->price);
        ty_bot_journal(bot, "sure %" PRIu64 " %s %d -%" PRIu64 " 0 shop", role, of.reason, TY_BOT_GOLD, deal->price);
    } else if (type == &trade__give__descriptor) {
        journal_handover(&of, role, deal->partner, deal);
    } else if (type == &trade__accept__descriptor) {
        journal_handover(&of, deal->partner, role, deal);
        journal_handover(&of, role, deal->partner, &(ty_deal){.item = TY_BOT_GOLD, .count = deal->price});
    } else if (type == &mail__send__descriptor) {
        journal_entry(&of, role, deal, "-", "role", deal->partner);
    } else if (type == &guild__deposit__descriptor) {
        journal_entry(&of, role, deal, "-", "guild", deal->partner);
    } else {
        of.reason = "guild"; /* a withdrawal is paid by that module's parcel */
        journal_entry(&of, role, deal, "", "guild", deal->partner);
    }
}

static void close_deal(ty_player *self, const ty_bot_request *request, const ty_client_event *reply)
{
    ty_deal *deal = &self->deals[request->note];
    deal->is_open = false;
    bool in_doubt = reply->status == TY_OUTCOME_UNKNOWN || reply->status == TY_REPLY_LOST;
    /* Only a call to another entity may leave a durable request's outcome open. */
    if (in_doubt && request->type != &guild__withdraw__descriptor)
        ty_bot_wrong(self->bot, "%s: %s: %s", reply->name, ty_status_name(reply->status), reply->text);
    else if (in_doubt || reply->status == TY_OK)
        journal_deal(self->bot, request->type, deal, !in_doubt);
}

static void read_bag(ty_player *self, const ty_client_event *event)
{
    if (!ty_bot_read_bag(self->bot, event, &self->bag))
        return;
    if (!self->has_bag)
        self->start = self->bag;
    self->has_bag = true;
    const Bag__State *state = ty_bot_expect(self->bot, event, &bag__state__descriptor);
    self->weapon_count = TY_MIN(state->n_uniques, (size_t)TY_PLAYER_WEAPONS);
    for (size_t i = 0; i < self->weapon_count; i++)
        self->weapons[i] = (ty_weapon){state->uniques[i]->id, state->uniques[i]->item};
}

static void read_guild(ty_player *self, const ty_client_event *event)
{
    const Guild__State *state = ty_bot_expect(self->bot, event, &guild__state__descriptor);
    if (state && event->kind == TY_CLIENT_PUSH && !self->guild_changes && state->guild != self->guild)
        ty_bot_wrong(self->bot, "it is in guild %" PRIu64 ", but was last told of %" PRIu64, state->guild, self->guild);
    if (state)
        self->guild = state->guild;
}

void ty_player_settle(ty_player *self, const ty_bot_request *request, const ty_client_event *reply)
{
    const ProtobufCMessageDescriptor *type = request->type;
    bool joins = type == &guild__join__descriptor || type == &guild__create__descriptor;
    self->guild_changes -= joins || type == &guild__leave__descriptor;
    if (type == &shop__buy__descriptor || type == &trade__give__descriptor || type == &trade__accept__descriptor ||
        type == &mail__send__descriptor || type == &guild__deposit__descriptor || type == &guild__withdraw__descriptor)
        close_deal(self, request, reply);
    else if (reply->status == TY_OK && type == &bag__list__descriptor)
        read_bag(self, reply);
    else if (reply->status == TY_OK && joins)
        read_guild(self, reply);
    else if (reply->status == TY_OK && type == &guild__leave__descriptor)
        self->guild = 0;
}

static void consider_offer(ty_player *self, const ty_client_event *push)
{
    const Trade__Offered *offer = ty_bot_expect(self->bot, push, &trade__offered__descriptor);
    if (!offer || !is_friend(self, offer->from))
        return;
    self->offered = (ty_deal){.partner = offer->from,
                              .item = offer->n_uniques ? offer->uniques[0]->item : TY_BOT_POTION,
                              .count = 1,
                              .unique = offer->n_uniques ? offer->uniques[0]->id : 0,
                              .offer = offer->offer,
                              .price = offer->wants->items[0]->count};
}

void ty_player_hear(ty_player *self, const ty_client_event *push)
{
    if (push->opcode == BAG__OP__STATE)
        read_bag(self, push);
    else if (push->opcode == GUILD__OP__STATE)
        read_guild(self, push);
    else if (push->opcode == TRADE__OP__OFFERED)
        consider_offer(self, push);
}
