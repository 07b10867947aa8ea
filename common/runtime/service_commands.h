/* The admin commands that every process has. */
#ifndef TY_RUNTIME_SERVICE_COMMANDS_H
#define TY_RUNTIME_SERVICE_COMMANDS_H

#include "runtime/service.h"

/* Starts the admin API of a process that has its name, and is not listed yet. */
void ty_service_commands_start(ty_service *service);

#endif
