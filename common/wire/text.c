#include "wire/text.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

enum {
    COMPARED_BYTES = 64, /* of a word; keeps the cost of a comparison constant */
};

/* 0 for a NUL, or for bytes that are not a character. */
static size_t character_size(const uint8_t *at, size_t left_bytes)
{
    if (*at < 0x80)
        return *at != 0;
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate(at, (utf8proc_ssize_t)left_bytes, &character);
    return size > 0 ? (size_t)size : 0;
}

/* Whether all eight bytes are 1 to 127: only a zero borrows, and so sets its top bit. */
static bool is_plain_ascii(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return !((word | (word - 0x0101010101010101U)) & 0x8080808080808080U);
}

bool ty_text_is_valid(const void *bytes, size_t size_bytes)
{
    const uint8_t *at = bytes;
    for (size_t step; size_bytes; at += step, size_bytes -= step) {
        step = size_bytes >= sizeof(uint64_t) && is_plain_ascii(at) ? sizeof(uint64_t) : character_size(at, size_bytes);
        if (!step)
            return false;
    }
    return true;
}

void ty_text_mend(char *text)
{
    for (size_t left = strlen(text), step; left; text += step, left -= step) {
        step = character_size((const uint8_t *)text, left);
        if (!step) {
            *text = '?';
            step = 1;
        }
    }
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* The share of their letters that two words have in common and in order. Unlike a count of edits, it finds the long
 * name that a short word is a part of. */
static double likeness(const char *from, const char *to)
{
    size_t from_size = strnlen(from, COMPARED_BYTES), to_size = strnlen(to, COMPARED_BYTES);
    size_t shared[COMPARED_BYTES + 1] = {0};
    for (size_t i = 0; i < from_size; i++) {
        size_t diagonal = 0;
        for (size_t j = 0; j < to_size; j++) {
            size_t above = shared[j + 1];
            shared[j + 1] = lower(from[i]) == lower(to[j]) ? diagonal + 1 : TY_MAX(above, shared[j]);
            diagonal = above;
        }
    }
    return (double)(2 * shared[to_size]) / (double)TY_MAX(from_size + to_size, 1);
}

void ty_nearest_offer(ty_nearest *nearest, const char *candidate)
{
    double alike = likeness(nearest->word, candidate);
    if (!nearest->best || alike > nearest->likeness) {
        nearest->best = candidate;
        nearest->likeness = alike;
    }
}
