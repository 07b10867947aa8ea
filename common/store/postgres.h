/* One connection to PostgreSQL, on one loop. It resolves, connects, times out and reconnects by itself, and never
 * blocks.
 *
 * Statements are pipelined, and each is a whole transaction. So the server never holds a lock while it waits for Tyr,
 * and a process that freezes keeps nobody from taking its entities. */
#ifndef TY_STORE_POSTGRES_H
#define TY_STORE_POSTGRES_H

#include "base/error.h"
#include "net/loop.h"

#include <postgresql/libpq-fe.h>

typedef struct ty_postgres ty_postgres;

typedef struct ty_postgres_desc {
    const char *url; /* checked */
    uint32_t timeout_ms;
    bool quiet; /* its comings and goings are not logged: another connection's are */
    bool accepts_standby;

    /* Each connection runs the first list, and then prepares the second. It is ready if all of that succeeds. Both end
     * with NULL, and outlive it. */
    const char *const *greeting, *const *statements;

    void (*ready)(void *data); /* after each connect */
    void *data;
} ty_postgres_desc;

ty_postgres *ty_postgres_create(ty_loop *loop, const ty_postgres_desc *desc);

/* Every call that is under way ends first, with an error. */
void ty_postgres_destroy(ty_postgres *postgres);
bool ty_postgres_is_ready(const ty_postgres *postgres);

/* Why the last attempt to connect has failed. NULL while it is ready, and before the first has ended. */
const char *ty_postgres_problem(const ty_postgres *postgres);

enum {
    TY_POSTGRES_PARAMETERS = 40,
};

/* All in PostgreSQL's binary form, as are the results. Zeroed, there are none. */
typedef struct ty_parameters {
    const char *values[TY_POSTGRES_PARAMETERS];
    int sizes[TY_POSTGRES_PARAMETERS], formats[TY_POSTGRES_PARAMETERS], count;
    uint64_t numbers[TY_POSTGRES_PARAMETERS];
} ty_parameters;

/* For text, bytea and arrays. The bytes are borrowed until the statement is sent. */
void ty_parameters_bytes(ty_parameters *parameters, const void *bytes, size_t size_bytes);

/* For a bigint, which has the same 64 bits. */
void ty_parameters_number(ty_parameters *parameters, uint64_t number);

/* A bigint. NULL is 0. */
uint64_t ty_result_number(const PGresult *result, int row, int column);

/* Exactly one of `result` and `error` is set. A result is committed. The error is TY_UNAVAILABLE if the statement was
 * not sent or was rolled back, and else TY_OUTCOME_UNKNOWN. It runs once, and never inside the call that asked. */
typedef void (*ty_postgres_fn)(const PGresult *result, const ty_error *error, void *data);

/* Runs `statements[index]`. Statements run in the order sent. */
void ty_postgres_run(ty_postgres *postgres, unsigned index, const ty_parameters *parameters, ty_postgres_fn done,
                     void *data);

#endif
