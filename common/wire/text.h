/* Checks on text that strangers and people wrote. */
#ifndef TY_WIRE_TEXT_H
#define TY_WIRE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Whether it is UTF-8 with no NUL, and so means the same as a C string. */
bool ty_text_is_valid(const void *bytes, size_t size_bytes);

/* Replaces each byte that is not part of a UTF-8 character with '?'. */
void ty_text_mend(char *text);

/* Finds what a misspelt word may have meant. Set `word`, offer each candidate, then read `best`: NULL if none came. */
typedef struct ty_nearest {
    const char *word, *best;
    double likeness;
} ty_nearest;

void ty_nearest_offer(ty_nearest *nearest, const char *candidate);

#endif
