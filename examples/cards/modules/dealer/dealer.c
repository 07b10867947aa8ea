/* The lobby pairs stakes, and each match is an entity that holds the hands and the pot. Every step here is durable, and
 * tells the players by parcel in the same commit, so there is no code for recovery. */
#include "dealer.h"

#include "cards.pb-c.h"
#include "dealer.pb-c.h"

#include <sodium.h>

enum {
    DECK = 20,
    HAND = 5,
    TRICKS_TO_WIN = HAND / 2 + 1,
};

static ty_goods all_held(ty_ctx *ctx)
{
    ty_stack *gold = ty_alloc(ctx, 1, sizeof *gold);
    *gold = (ty_stack){DEALER_GOLD, ty_items_count(ctx, DEALER_GOLD)};
    return (ty_goods){.stacks = gold, .stack_count = 1};
}

static ty_status give_up_waiting(ty_ctx *ctx, uint64_t key)
{
    (void)key;
    Dealer__Lobby *lobby = ty_edit(ctx, dealer__lobby);
    lobby->waiting_role = 0;
    return ty_parcel_return(ctx, lobby->waiting_parcel);
}

static const ty_schedule patience = {.name = "patience", .fire = give_up_waiting};

/* The first stake stays in its parcel, so that it can be returned. */
static ty_status on_entry(ty_ctx *ctx, const ty_parcel *parcel, const Dealer__Entry *entry)
{
    (void)entry;
    Dealer__Lobby *lobby = ty_edit(ctx, dealer__lobby);
    if (!lobby->waiting_role) {
        lobby->waiting_role = parcel->from.id;
        lobby->waiting_parcel = parcel->id;
        return ty_schedule_at(ctx, &patience, 0, ty_now_ms(ctx) + ty_module_settings(ctx, dealer__settings)->wait_ms);
    }
    Dealer__Pairing *pairing = ty_new(ctx, dealer__pairing);
    TY_APPEND(ctx, pairing, roles) = lobby->waiting_role;
    TY_APPEND(ctx, pairing, roles) = parcel->from.id;
    lobby->waiting_role = 0;
    ty_schedule_cancel(ctx, &patience, 0);
    TY_TRY(ty_parcel_open(ctx, lobby->waiting_parcel));
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    ty_goods pot = all_held(ctx);
    return ty_parcel_send(ctx, (ty_ref){"match", ++lobby->matches}, &pot, &pairing->base);
}

static ty_status forfeit(ty_ctx *ctx, uint64_t key);
static const ty_schedule turn_limit = {.name = "turn", .fire = forfeit};

static ty_status tell(ty_ctx *ctx, const Dealer__Match *match, uint32_t index)
{
    const Dealer__Player *player = match->players[index];
    bool is_up = match->turn == index;
    Cards__Seat *seat = ty_new(ctx, cards__seat);
    if (match->over)
        seat->phase = is_up ? CARDS__PHASE__WON : CARDS__PHASE__LOST;
    else
        seat->phase = is_up ? CARDS__PHASE__MY_TURN : CARDS__PHASE__THEIR_TURN;
    seat->match = ty_self_ref(ctx).id;
    seat->hand = player->hand;
    seat->n_hand = player->n_hand;
    seat->led = match->led;
    seat->my_tricks = player->tricks;
    seat->their_tricks = match->players[!index]->tricks;
    seat->deadline_ms = ty_schedule_next_ms(ctx, &turn_limit, 0);
    ty_goods pot = all_held(ctx);
    return ty_parcel_send(ctx, (ty_ref){"role", player->role}, match->over && is_up ? &pot : NULL, &seat->base);
}

static ty_status move_on(ty_ctx *ctx, const Dealer__Match *match)
{
    if (match->over)
        ty_schedule_cancel(ctx, &turn_limit, 0);
    else
        TY_TRY(
            ty_schedule_at(ctx, &turn_limit, 0, ty_now_ms(ctx) + ty_module_settings(ctx, dealer__settings)->turn_ms));
    TY_TRY(tell(ctx, match, 0));
    return tell(ctx, match, 1);
}

static ty_status forfeit(ty_ctx *ctx, uint64_t key)
{
    (void)key;
    Dealer__Match *match = ty_edit(ctx, dealer__match);
    match->turn = !match->turn;
    match->over = true;
    return move_on(ctx, match);
}

static ty_status on_pairing(ty_ctx *ctx, const ty_parcel *parcel, const Dealer__Pairing *pairing)
{
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    uint32_t deck[DECK], left = DECK;
    for (uint32_t i = 0; i < DECK; i++)
        deck[i] = i + 1;
    Dealer__Match *match = ty_edit(ctx, dealer__match);
    for (size_t i = 0; i < pairing->n_roles; i++) {
        Dealer__Player *player = TY_APPEND(ctx, match, players) = ty_new(ctx, dealer__player);
        player->role = pairing->roles[i];
        while (player->n_hand < HAND) {
            uint32_t drawn = randombytes_uniform(left);
            TY_APPEND(ctx, player, hand) = deck[drawn];
            deck[drawn] = deck[--left];
        }
    }
    return move_on(ctx, match);
}

static bool discard(Dealer__Player *player, uint32_t card)
{
    for (size_t i = 0; i < player->n_hand; i++)
        if (player->hand[i] == card) {
            player->hand[i] = player->hand[--player->n_hand];
            return true;
        }
    return false;
}

/* The higher card takes the trick, and its player leads the next. */
static ty_status on_play(ty_ctx *ctx, const Cards__Play *play, Cards__Done *reply)
{
    (void)reply;
    Dealer__Match *match = ty_edit(ctx, dealer__match);
    if (match->over || match->players[match->turn]->role != ty_caller(ctx).id)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "it is not your turn");
    if (!discard(match->players[match->turn], play->card))
        return ty_refuse(ctx, TY_NOT_FOUND, "you do not hold the %u", play->card);
    if (!match->led || play->card < match->led)
        match->turn = !match->turn;
    if (match->led)
        match->over = ++match->players[match->turn]->tricks == TRICKS_TO_WIN;
    match->led = match->led ? 0 : play->card;
    return move_on(ctx, match);
}

static bool check(const Dealer__Settings *settings, ty_problem *problem)
{
    if (!settings->wait_ms)
        *problem = (ty_problem){"wait_ms", "must be above 0"};
    else if (!settings->turn_ms)
        *problem = (ty_problem){"turn_ms", "must be above 0"};
    return !*problem->text;
}

TY_MODULE(.name = "dealer", .id = DEALER__MODULE__ID, .kinds = TY_LIST("lobby", "match"),
          .settings = &dealer__settings__descriptor, .check_settings = TY_VALIDATOR(check, dealer__settings),
          .states = TY_LIST(TY_STATE(.kind = "lobby", .saved = &dealer__lobby__descriptor),
                            TY_STATE(.kind = "match", .saved = &dealer__match__descriptor)),
          .arrivals = TY_LIST(TY_ARRIVAL(on_entry, dealer__entry), TY_ARRIVAL(on_pairing, dealer__pairing)),
          .callees = TY_LIST(TY_CALLEE("match", on_play, cards__play, cards__done, .durable = true)),
          .schedules = TY_LIST(&patience, &turn_limit));
