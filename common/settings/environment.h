/* The TYR_SECTION__KEY variables, laid over the values of a file. */
#ifndef TY_SETTINGS_ENVIRONMENT_H
#define TY_SETTINGS_ENVIRONMENT_H

#include "wire/value.h"

#include <protobuf-c/protobuf-c.h>

typedef struct ty_override {
    const char *variable, *text;
    const char **keys; /* in lower case, the outermost first; two or more */
    size_t key_count;
} ty_override;

/* Copies the entries of `environment`, which may be NULL, that are settings. One that sets a whole section comes before
 * those that set a key in it. */
ty_override *ty_overrides_collect(char *const *environment, ty_arena *arena, size_t *count);

/* Replaces a value below `section`, which stands for the first `depth` keys and will be bound to `type`. The type says
 * whether the text is YAML, for a list or a section, or the value as it stands. */
ty_status ty_override_apply(const ty_override *override, size_t depth, const ProtobufCMessageDescriptor *type,
                            ty_value *section, ty_arena *arena, ty_error *error);

#endif
