/* Big-endian integers at any alignment. */
#ifndef TY_WIRE_ENDIAN_H
#define TY_WIRE_ENDIAN_H

#include <stdint.h>

static inline uint16_t ty_be16_read(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t ty_be32_read(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static inline void ty_be16_write(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

static inline void ty_be32_write(uint8_t *at, uint32_t value)
{
    ty_be16_write(at, (uint16_t)(value >> 16));
    ty_be16_write(at + 2, (uint16_t)value);
}

#endif
