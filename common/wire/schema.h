/* The types of a service's messages as JSON, so that a process without its modules can show their bodies.
 *
 * The descriptions of several processes are merged with json_object_update_recursive. A field that is secret in one of
 * them stays so. */
#ifndef TY_WIRE_SCHEMA_H
#define TY_WIRE_SCHEMA_H

#include "wire/body.h"

#include <jansson.h>

/* These add to `description`, which starts as an empty object. `reply` is NULL for a push. Fields whose names
 * ty_secrets_include are secret by themselves. */
void ty_schema_describe(json_t *description, uint16_t opcode, const ProtobufCMessageDescriptor *message,
                        const ProtobufCMessageDescriptor *reply);
void ty_schema_mark_secret(json_t *description, const char *message_name, const char *field_name);

typedef struct ty_schema ty_schema;

/* From what Tyr's own processes described. It keeps nothing of `description`, and any thread may read it. */
ty_schema *ty_schema_create(json_t *description);
void ty_schema_destroy(ty_schema *schema);

/* Appends the body as JSON, with secrets masked and unknown fields left out. The text of an error is a secret if its
 * request has one. Returns NULL, or why it appended nothing; that says nothing of the bytes. `name` is what the caller
 * knows the opcode as. */
const char *ty_schema_show(const ty_schema *schema, const char *name, const ty_message *message, bool from_client,
                           unsigned max_nesting, ty_buf *out);

#endif
