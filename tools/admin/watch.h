#ifndef TY_TOOLS_ADMIN_WATCH_H
#define TY_TOOLS_ADMIN_WATCH_H

/* Whenever a source file, a table or a YAML file below the current folder has changed, runs `make` if there is a
 * Makefile, and then `built` unless that failed. Never returns. */
_Noreturn void ty_watch(void (*built)(void *data), void *data);

#endif
