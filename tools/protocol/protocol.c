/* `tyr protocol export`. A module loads only into its service, so each service is asked for its opcodes. */
#include "base/arguments.h"
#include "base/install.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "session.pb-c.h"
#include "tools/backends.h"
#include "tools/command.h"
#include "tools/files.h"
#include "tools/protos.h"
#include "wire/message.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: tyr protocol export [OPTION]... DIR\n"
    "Writes what a client needs into DIR: opcodes.json, and the .proto files of every message that has an opcode.\n"
    "It covers the modules that the settings list, which must be built.\n"
    "\n"
    "  --config FILE  the settings (default: ./tyr.yaml if there is one, else the demo's)\n";

static const struct option known_options[] = {
    {"config", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct task {
    char *config;
    const char *folder;
    ty_arena arena;
    json_t *opcodes; /* by the message's name */
    json_t *written; /* the names of files, as keys */
    ty_proto *protos;
} task;

/* The gateway answers these itself. In Tyr's own files, the value OPEN_DOOR stands for the message OpenDoor. */
static void add_own(task *job, const ProtobufCEnumDescriptor *ops)
{
    for (const ProtobufCEnumValue *op = ops->values + 1; op < ops->values + ops->n_values; op++) {
        char *message = ty_arena_zeroed(&job->arena, strlen(op->name) + 1, 1), *end = message;
        for (const char *at = op->name; *at; at++)
            if (*at != '_')
                *end++ = (char)(at == op->name || at[-1] == '_' ? *at : tolower((unsigned char)*at));
        json_object_set_new(job->opcodes, ty_arena_format(&job->arena, "%s.%s", ops->package_name, message),
                            json_integer(op->value));
    }
}

/* The service says on standard error what is wrong. */
static ty_status ask(task *job, const ty_backend_program *program, ty_error *error)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    TY_ASSERT(pipe2(ends, O_CLOEXEC) == 0 && posix_spawn_file_actions_init(&actions) == 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *path = program->path;
    ty_backends_choose(program);
    pid_t pid;
    int status = -1, failure = posix_spawn(&pid, path, &actions, NULL,
                                           (char *[]){path, "--config", job->config, "--opcodes", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *lines = fdopen(ends[0], "r");
    TY_ASSERT(lines);
    for (char opcode[8], name[512]; fscanf(lines, "%7s %511s", opcode, name) == 2;)
        json_object_set_new(job->opcodes, name, json_integer(strtol(opcode, NULL, 10)));
    fclose(lines);
    if (failure)
        return ty_fail(error, TY_UNAVAILABLE, "cannot run %s: %s", path, strerror(failure));
    waitpid(pid, &status, 0);
    return status ? ty_fail(error, TY_UNAVAILABLE, "the service %s could not list its opcodes", program->name) : TY_OK;
}

static ty_status write_file(task *job, const char *file, const char *text, ty_error *error)
{
    json_object_set(job->written, file, json_true());
    return ty_file_write(ty_arena_format(&job->arena, "%s/%s", job->folder, file), text, strlen(text), error);
}

/* With what it imports. A file that neither the game nor Tyr has comes with the client's protobuf compiler. */
static ty_status write_proto(task *job, const ty_proto *proto, ty_error *error)
{
    if (!proto || json_object_get(job->written, proto->file))
        return TY_OK;
    TY_TRY(write_file(job, proto->file, proto->text, error));
    for (const ty_proto_import *import = proto->imports; import; import = import->next)
        TY_TRY(write_proto(job, ty_protos_find(job->protos, import->file), error));
    return TY_OK;
}

static ty_status write_package_of(task *job, const char *message, ty_error *error)
{
    bool found = false;
    for (const ty_proto *proto = job->protos; proto; proto = proto->next) {
        size_t length = strlen(proto->package);
        if (length ? strncmp(message, proto->package, length) != 0 || message[length] != '.' : !!strchr(message, '.'))
            continue;
        found = true;
        TY_TRY(write_proto(job, proto, error));
    }
    return found ? TY_OK
                 : ty_fail(error, TY_NOT_FOUND, "no .proto in the folder modules beside %s has the package of %s",
                           job->config, message);
}

static ty_status write_all(task *job, ty_error *error)
{
    add_own(job, &session__op__descriptor);
    add_own(job, &role__op__descriptor);
    const ty_backend_program *program = ty_backends_list(job->config, &job->arena, error);
    if (!program)
        return error->status;
    for (; program; program = program->next)
        TY_TRY(ask(job, program, error));
    TY_TRY(ty_protos_read(dirname(ty_arena_format(&job->arena, "%s", job->config)), &job->arena, &job->protos, error));
    TY_TRY(ty_folder_make(job->folder, 0777, error));
    for (void *at = json_object_iter(job->opcodes); at; at = json_object_iter_next(job->opcodes, at))
        TY_TRY(write_package_of(job, json_object_iter_key(at), error));

    json_t *welcome = json_pack("{s:i, s:O}", "version", TY_PROTOCOL_VERSION, "opcodes", job->opcodes);
    char *json = json_dumps(welcome, JSON_INDENT(2) | JSON_SORT_KEYS);
    const char *text = ty_arena_format(&job->arena, "%s\n", json);
    free(json);
    json_decref(welcome);
    TY_TRY(write_file(job, "opcodes.json", text, error));
    printf("Wrote %zu opcodes and %zu .proto files to %s.\n", json_object_size(job->opcodes),
           json_object_size(job->written) - 1, job->folder);
    return TY_OK;
}

static ty_status run(task *job, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;) {
        if (letter != 'c')
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
        job->config = optarg;
    }
    if (argc - optind != 2 || strcmp(argv[optind], "export") != 0 || !*argv[optind + 1])
        return ty_fail(error, TY_INVALID_ARGUMENT, "say where the files go, as in: tyr protocol export build/protocol");
    job->folder = argv[optind + 1];
    return write_all(job, error);
}

int ty_command_protocol(int argc, char **argv)
{
    char *default_config = ty_install_default_config();
    task job = {.config = default_config, .opcodes = json_object(), .written = json_object()};
    ty_error error;
    ty_status status = run(&job, argc, argv, &error);
    json_decref(job.opcodes);
    json_decref(job.written);
    ty_arena_release(&job.arena);
    free(default_config);
    return ty_command_end("protocol", usage, status, &error);
}
