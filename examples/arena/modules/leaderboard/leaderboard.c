/* The service `ranking`. The board is one persistent entity, so any number of processes may run the service: one of
 * them has the board, and another takes it if that one dies. */
#include "leaderboard.pb-c.h"

#include <tyr/tyr.h>

enum {
    PLACES = 100,
};

static ty_status on_score(ty_ctx *ctx, const Leaderboard__Score *score, Leaderboard__Noted *reply)
{
    (void)reply;
    Leaderboard__Board *board = ty_edit(ctx, leaderboard__board);
    size_t at = 0;
    while (at < board->n_scores && board->scores[at]->role != score->role)
        at++;
    if (at == board->n_scores)
        TY_APPEND(ctx, board, scores) = NULL;
    else if (board->scores[at]->points >= score->points)
        return TY_OK;
    for (; at > 0 && board->scores[at - 1]->points < score->points; at--)
        board->scores[at] = board->scores[at - 1];
    board->scores[at] = (Leaderboard__Score *)score;
    board->n_scores = board->n_scores < PLACES ? board->n_scores : PLACES;
    return TY_OK;
}

static ty_status show(ty_ctx *ctx, const Leaderboard__Top *top, Leaderboard__Board *reply)
{
    (void)top;
    *reply = *ty_read(ctx, leaderboard__board);
    return TY_OK;
}

/* A client's request runs on any thread of the service, and asks the board wherever that is. */
static ty_status on_top(ty_ctx *ctx, const Leaderboard__Top *top, Leaderboard__Board *reply)
{
    return ty_call(ctx,
                   &(ty_call_desc){.to = {"board", 1}, .request = &top->base, .reply = &reply->base, .next = ty_done});
}

TY_MODULE(.name = "leaderboard", .id = LEADERBOARD__MODULE__ID, .kinds = TY_LIST("board"),
          .handlers = TY_LIST(TY_HANDLER(LEADERBOARD__OP__TOP, on_top, leaderboard__top, leaderboard__board)),
          .callees = TY_LIST(TY_CALLEE("board", on_score, leaderboard__score, leaderboard__noted, .durable = true,
                                       .creates = true),
                             TY_CALLEE("board", show, leaderboard__top, leaderboard__board, .creates = true)),
          .states = TY_LIST(TY_STATE(.kind = "board", .saved = &leaderboard__board__descriptor)));
