/* What all the public headers share, and how they change.
 *
 * A module, a bot scenario, a test or a client that was built against one release runs with every later one. So no
 * function goes away or changes its signature, no enumerator its value, and no struct its size or the place of a field.
 * Later releases add functions and enumerators, and take new fields from a struct's `reserved`, with zero for what it
 * did before. Fill in a struct with an initializer, which zeroes all that it leaves out, and never name `reserved`.
 *
 * client.h and status.h are C99 or C++11. The others are C11 with `__typeof__`, for protobuf-c 1.x. */
#ifndef TYR_API_H
#define TYR_API_H

/* Rises with each release that adds to the headers. A module or a scenario that was built against a higher one than its
 * host has is refused. */
#define TY_API_VERSION 1

#ifndef _WIN32
#define TY_API __attribute__((visibility("default")))
#define TY_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#elif defined TY_BUILDING_DLL
#define TY_API __declspec(dllexport)
#define TY_PRINTF(format_at, arguments_at) __attribute__((format(gnu_printf, format_at, arguments_at)))
#else
#define TY_API __declspec(dllimport)
#endif

#endif
