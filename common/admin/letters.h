/* What lies behind commands.h. A question goes to each process as a letter, which is run there and answered by another.
 *
 *   questions.c ── letter ──► commands.c ── letter ──► questions.c */
#ifndef TY_ADMIN_LETTERS_H
#define TY_ADMIN_LETTERS_H

#include "admin/commands.h"
#include "base/slots.h"

struct ty_admin {
    ty_admin_desc desc;
    ty_redis *redis, *letters;
    bool listening;
    ty_arena memory;
    const Link__Member **members; /* by name, this process among them */
    size_t member_count;
    ty_slots questions;
    unsigned runs;
};

/* Through Redis, unless it is to this process itself. It never arrives inside the call. */
void ty_admin_send(ty_admin *admin, uint64_t to, Admin__Letter *letter);

/* Refuses if `count`, of questions or of runs, is too many with the new one in it. `what` ends the error's text. */
ty_status ty_admin_check_room(unsigned count, const char *what, ty_error *error);

/* commands.c */
void ty_admin_announce(Link__Member *self);
void ty_admin_run(ty_admin *admin, const Admin__Letter *letter);

/* questions.c */
void ty_admin_take_answer(ty_admin *admin, const Admin__Letter *letter);

#endif
