/* A store with calls that block, for a command that has nothing else to do. Every error names it. */
#ifndef TY_TOOLS_STORE_SESSION_H
#define TY_TOOLS_STORE_SESSION_H

#include "base/arena.h"
#include "store/store.h"

typedef struct ty_store_session {
    const char *name; /* "the source" */
    ty_loop *loop;
    ty_store *store;
    ty_alarm pause;
} ty_store_session;

/* Sorted, and each once. Zeroed, it is empty. */
typedef struct ty_keys {
    const char **at;
    size_t count;
    ty_arena arena;
} ty_keys;

void ty_keys_release(ty_keys *keys);

/* Close it after a failure too. */
ty_status ty_store_session_open(ty_store_session *session, const char *name, const ty_store_desc *desc,
                                ty_error *error);
void ty_store_session_close(ty_store_session *session);

/* Fails if a login or a world runs on it. */
ty_status ty_store_session_require_idle(ty_store_session *session, ty_error *error);

ty_status ty_store_session_list(ty_store_session *session, ty_keys *keys, ty_error *error);

/* Audits each key into `stored`, with its parts in ascending order and all its bytes in `arena`. A key that
 * does not decode fails the call or, unless `damage` is NULL, sets its element of that. */
ty_status ty_store_session_read(ty_store_session *session, const char *const *keys, size_t count, ty_stored *stored,
                                ty_error *damage, ty_arena *arena, ty_error *error);

/* Fails unless every write is done. */
ty_status ty_store_session_write(ty_store_session *session, const ty_write *writes, size_t count, ty_error *error);

#endif
