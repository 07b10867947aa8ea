/* The opcodes that gateways have listed, by name and by number. */
#ifndef TY_CLIENT_NAMES_H
#define TY_CLIENT_NAMES_H

#include "session.pb-c.h"

typedef struct ty_client_name {
    char *name;
    uint16_t opcode;
} ty_client_name;

/* Zeroed, it is empty. */
typedef struct ty_client_names {
    ty_client_name *by_name, *by_opcode; /* sorted; they share their strings */
    size_t count;
} ty_client_names;

/* Keeps the older entries that `welcome` does not contradict: a gateway that started while a service was away does not
 * list that service yet. */
void ty_client_names_learn(ty_client_names *names, const Session__Welcome *welcome);
void ty_client_names_release(ty_client_names *names);

/* 0 and NULL for what is not listed. */
uint16_t ty_client_names_opcode(const ty_client_names *names, const char *name);
const char *ty_client_names_name(const ty_client_names *names, uint16_t opcode);

#endif
