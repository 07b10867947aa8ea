#include "wire/base64.h"

#include "base/memory.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void ty_base64_encode(ty_buf *out, const uint8_t *bytes, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += 3) {
        size_t taken = TY_MIN(size_bytes - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        uint8_t *to = ty_buf_extend(out, 4);
        for (size_t i = 0; i < 4; i++)
            to[i] = i <= taken ? (uint8_t)alphabet[group >> (18 - 6 * i) & 63] : '=';
    }
}

static int digit_value(char digit)
{
    if (digit == '-' || digit == '_')
        return digit == '-' ? 62 : 63;
    const char *found = strchr(alphabet, digit);
    return found ? (int)(found - alphabet) : -1;
}

bool ty_base64_decode(const char *text, uint8_t *out, size_t *size_bytes)
{
    size_t digits = strcspn(text, "="), padding = strspn(text + digits, "=");
    if (text[digits + padding] || digits % 4 == 1 || (padding && padding != (4 - digits % 4) % 4))
        return false;
    uint32_t bits = 0;
    *size_bytes = 0;
    for (size_t i = 0; i < digits; i++) {
        int value = digit_value(text[i]);
        if (value < 0)
            return false;
        bits = bits << 6 | (uint32_t)value;
        if (i % 4)
            out[(*size_bytes)++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return true;
}
