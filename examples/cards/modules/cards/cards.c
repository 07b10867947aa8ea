/* A role's side of a match. It decides nothing: it pays the stake, passes cards on, and keeps the latest view. */
#include "../dealer/dealer.h"
#include "cards.pb-c.h"
#include "dealer.pb-c.h"

static ty_status show(ty_ctx *ctx, const Cards__Seat *seat)
{
    *ty_edit(ctx, cards__seat) = *seat;
    return ty_push(ctx, &seat->base);
}

static bool is_in_match(const Cards__Seat *seat)
{
    return seat->phase == CARDS__PHASE__MY_TURN || seat->phase == CARDS__PHASE__THEIR_TURN;
}

static ty_status on_join(ty_ctx *ctx, const Cards__Join *join, Cards__Done *reply)
{
    (void)join, (void)reply;
    const Cards__Seat *seat = ty_read(ctx, cards__seat);
    if (seat->phase == CARDS__PHASE__WAITING || is_in_match(seat))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "you have joined already");
    ty_goods stake = {.stacks = &(ty_stack){DEALER_GOLD, DEALER_STAKE}, .stack_count = 1};
    TY_TRY(ty_parcel_send(ctx, DEALER_LOBBY, &stake, &ty_new(ctx, dealer__entry)->base));
    Cards__Seat *waiting = ty_new(ctx, cards__seat);
    waiting->phase = CARDS__PHASE__WAITING;
    return show(ctx, waiting);
}

/* Not durable, as the match saves the card, and refuses a repeat of it. */
static ty_status on_play(ty_ctx *ctx, const Cards__Play *play, Cards__Done *reply)
{
    (void)reply;
    const Cards__Seat *seat = ty_read(ctx, cards__seat);
    if (!is_in_match(seat))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "you are in no match");
    return ty_call(ctx, &(ty_call_desc){.to = {"match", seat->match}, .request = &play->base, .next = ty_done});
}

/* The winner's last one holds the pot. */
static ty_status on_seat(ty_ctx *ctx, const ty_parcel *parcel, const Cards__Seat *seat)
{
    TY_TRY(ty_parcel_open(ctx, parcel->id));
    return show(ctx, seat);
}

/* The lobby has found no opponent. */
static ty_status on_stake_returned(ty_ctx *ctx, const ty_parcel *parcel, const Dealer__Entry *entry)
{
    (void)entry;
    return on_seat(ctx, parcel, ty_new(ctx, cards__seat));
}

static ty_status view(ty_ctx *ctx, Cards__Seat *seat)
{
    *seat = *ty_read(ctx, cards__seat);
    return TY_OK;
}

TY_MODULE(.name = "cards", .id = CARDS__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(CARDS__OP__JOIN, on_join, cards__join, cards__done, .durable = true),
                              TY_HANDLER(CARDS__OP__PLAY, on_play, cards__play, cards__done)),
          .arrivals = TY_LIST(TY_ARRIVAL(on_seat, cards__seat), TY_ARRIVAL(on_stake_returned, dealer__entry)),
          .states = TY_LIST(TY_STATE(.saved = &cards__seat__descriptor,
                                     .client = TY_VIEW(CARDS__OP__SEAT, view, cards__seat))));
