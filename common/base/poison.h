/* AddressSanitizer knows only the edges of what malloc gave. These show it the part of a block that nobody may touch
 * yet, and do nothing in other builds. */
#ifndef TY_BASE_POISON_H
#define TY_BASE_POISON_H

#ifdef __SANITIZE_ADDRESS__
#define TY_POISONS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TY_POISONS 1
#endif
#endif

#ifdef TY_POISONS
#include <sanitizer/asan_interface.h>
#define TY_POISON(bytes, size_bytes) __asan_poison_memory_region(bytes, size_bytes)
#define TY_UNPOISON(bytes, size_bytes) __asan_unpoison_memory_region(bytes, size_bytes)
#else
#define TY_POISONS 0
#define TY_POISON(bytes, size_bytes) ((void)0)
#define TY_UNPOISON(bytes, size_bytes) ((void)0)
#endif

#endif
