/* The session directory in Redis. One account has one session, and one connection has that. A token is the user's
 * number and 256 random bits, of which Redis sees only a hash. */
#ifndef TY_CLUSTER_SESSIONS_H
#define TY_CLUSTER_SESSIONS_H

#include "cluster/redis.h"

enum {
    TY_TOKEN_BYTES = 72,   /* with its NUL */
    TY_TOUCHES_IN_TTL = 8, /* how often a connected session is touched */
};

typedef struct ty_session {
    uint64_t user, id;
    uint64_t attachment; /* grows with each login and resume of the account */
    uint64_t role;
    bool may_idle, staff;
    uint32_t since; /* the number of its latest Enter or Leave: lower ones may have been for another role */
} ty_session;

typedef enum ty_standing {
    TY_SESSION_GONE,  /* it has ended, or the token is not its own */
    TY_SESSION_MOVED, /* it has been resumed on another connection */
    TY_SESSION_CURRENT,
} ty_standing;

/* With an `error`, the rest means nothing. `session` is filled by open and resume, and only if it is current. */
typedef void (*ty_session_fn)(ty_standing standing, const ty_session *session, const ty_error *error, void *data);

/* How the directory is reached, on behalf of which connection, and who hears the answer. */
typedef struct ty_directory_call {
    ty_redis *redis;
    uint32_t ttl_s;
    uint64_t gateway, channel;
    ty_session_fn done; /* may be NULL */
    void *data;
} ty_directory_call;

/* The user that a token names, or 0 if it is not of a token's form. */
uint64_t ty_token_user(const char *token);

/* Starts a session, and ends the account's older one. With `renewed`, only if that token is alive. */
void ty_sessions_open(const ty_directory_call *call, const ty_session *wanted, const char *renewed,
                      char token[TY_TOKEN_BYTES]);
void ty_sessions_resume(const ty_directory_call *call, const char *token, uint64_t stream, uint32_t received);

/* Ends a session whose token reached nobody. */
void ty_sessions_abandon(const ty_directory_call *call, const ty_session *session);

/* For operators. The first fills the session, if the account has one. The second ends that, and has its connection
 * kicked. The third also lets none open for `bar_ms`; with 0, it only lifts that. */
void ty_sessions_look(const ty_directory_call *call, uint64_t user);
void ty_sessions_expel(const ty_directory_call *call, uint64_t user);
void ty_sessions_bar(const ty_directory_call *call, uint64_t user, uint64_t bar_ms);

/* These keep the token alive, and do nothing to a session that is not current. The second stores `role` and `since`. */
void ty_sessions_touch(const ty_directory_call *call, const ty_session *session);
void ty_sessions_set_role(const ty_directory_call *call, const ty_session *session);

/* The session has left its role; `count` is that of the stream with the reply to Leave in it. */
void ty_sessions_leave_role(const ty_directory_call *call, const ty_session *session, uint64_t stream, uint32_t count);

/* What a gateway hears when another connection has taken a session of one of its own. */
typedef struct ty_takeover {
    uint64_t channel, user;
    uint64_t attachment; /* every lower one is over */
    bool ended;          /* by a login, not a resume */
    bool expelled;       /* or by an operator */
} ty_takeover;

/* Subscribes `redis`, from its `ready`. `heard` gets texts for ty_takeover_parse, and NULL once subscribed. */
void ty_sessions_subscribe(ty_redis *redis, uint64_t gateway, ty_heard_fn heard);
bool ty_takeover_parse(const char *text, ty_takeover *takeover);

#endif
