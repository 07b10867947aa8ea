/* A process that has marks.so preloaded makes this system call before each heap allocation, so that whoever traces it
 * sees both. The call changes nothing, and Tyr has no other use for it. */
#ifndef TY_BENCH_MARKS_H
#define TY_BENCH_MARKS_H

#include <sys/syscall.h>

#define TY_ALLOCATION_MARK SYS_getpgid

#endif
