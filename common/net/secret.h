/* The cluster secret, and proofs of knowing it. */
#ifndef TY_NET_SECRET_H
#define TY_NET_SECRET_H

#include "base/error.h"

#include <sodium.h>

typedef struct ty_secret {
    uint8_t key[crypto_auth_KEYBYTES];
} ty_secret;

/* Reads the file at `path`, less trailing white space. If there is none, makes one that only its owner can read;
 * processes that race to do so all get the same secret. */
ty_status ty_secret_load(const char *path, ty_secret *secret, ty_error *error);

#endif
