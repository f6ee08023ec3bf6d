/* gRPC's own services: health and reflection. */
#include "daemon/rpc.h"
#include "proto/descriptors.h"
#include "proto/grpc/health/v1/health.pb-c.h"
#include "proto/grpc/reflection/v1/reflection.pb-c.h"

#include <string.h>

#define HEALTH(status) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##status
#define ASKED(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##what
#define ANSWERED(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##what

enum { MAX_SERVICES = 16, MAX_WATCHERS = 1000 };

typedef Grpc__Reflection__V1__ServerReflectionRequest reflection_request;
typedef Grpc__Reflection__V1__ServerReflectionResponse reflection_response;

/* ---- Health ---- */

/* Watching needs no token, so it is rationed. */
static atomic_uint watchers;

static bool is_served(const struct rpc *rpc)
{
    const Grpc__Health__V1__HealthCheckRequest *request = rpc->request;
    for (const struct service *service = rpc_services; service->name; service++)
        if (!strcmp(service->name, request->service))
            return true;
    return !*request->service;
}

static Grpc__Health__V1__HealthCheckResponse__ServingStatus health(const struct daemon *daemon)
{
    return daemon->draining || store_is_away(daemon->crew.store) ? HEALTH(NOT_SERVING)
                                                                 : HEALTH(SERVING);
}

static void send_health(struct rpc *rpc,
                        Grpc__Health__V1__HealthCheckResponse__ServingStatus status)
{
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = status;
    rpc_send(rpc, &reply.base);
}

static bool check(struct rpc *rpc, struct error *err)
{
    if (!is_served(rpc))
        return FAIL(err, ERROR_NOT_FOUND, "there is no such service");
    send_health(rpc, health(rpc->daemon));
    rpc_finish(rpc, NULL);
    return true;
}

static bool watch(struct rpc *rpc, struct error *err)
{
    *(bool *)rpc->state = true;
    if (atomic_fetch_add(&watchers, 1) >= MAX_WATCHERS)
        return FAIL(err, ERROR_EXHAUSTED, "%d clients are watching already", MAX_WATCHERS);
    send_health(rpc, is_served(rpc) ? health(rpc->daemon) : HEALTH(SERVICE_UNKNOWN));
    return true;
}

static void drain_watch(struct rpc *rpc)
{
    send_health(rpc, HEALTH(NOT_SERVING));
    rpc_give_up(rpc);
}

static void release_watch(struct rpc *rpc)
{
    if (*(bool *)rpc->state)
        atomic_fetch_sub(&watchers, 1);
}

const struct method health_methods[] = {
    {"Check", &grpc__health__v1__health_check_request__descriptor, .proceed = check},
    {"Watch", &grpc__health__v1__health_check_request__descriptor, .state_size = sizeof(bool),
     .proceed = watch, .drain = drain_watch, .release = release_watch},
    {0},
};

/* ---- Reflection ---- */

/* A symbol is placed by its package. The client finds out if the file lacks it. */
static const struct proto_file *find_file(const reflection_request *request)
{
    for (const struct proto_file *file = proto_files; file->name; file++) {
        const size_t size = strlen(file->package);
        if (request->message_request_case == ASKED(FILE_BY_FILENAME) &&
            !strcmp(request->file_by_filename, file->name))
            return file;
        if (request->message_request_case == ASKED(FILE_CONTAINING_SYMBOL) &&
            !strncmp(request->file_containing_symbol, file->package, size) &&
            request->file_containing_symbol[size] == '.')
            return file;
    }
    return NULL;
}

static void send_services(struct rpc *rpc, reflection_response reply)
{
    Grpc__Reflection__V1__ServiceResponse services[MAX_SERVICES], *pointers[MAX_SERVICES];
    Grpc__Reflection__V1__ListServiceResponse list;
    grpc__reflection__v1__list_service_response__init(&list);
    list.service = pointers;
    for (const struct service *s = rpc_services; s->name && list.n_service < MAX_SERVICES; s++) {
        if (s > rpc_services && !strcmp(s->name, s[-1].name))
            continue;
        Grpc__Reflection__V1__ServiceResponse *service = &services[list.n_service];
        grpc__reflection__v1__service_response__init(service);
        service->name = (char *)s->name;
        pointers[list.n_service++] = service;
    }
    reply.message_response_case = ANSWERED(LIST_SERVICES_RESPONSE);
    reply.list_services_response = &list;
    rpc_send(rpc, &reply.base);
}

static void send_file(struct rpc *rpc, reflection_response reply, const struct proto_file *file)
{
    Grpc__Reflection__V1__FileDescriptorResponse files;
    grpc__reflection__v1__file_descriptor_response__init(&files);
    files.n_file_descriptor_proto = 1;
    files.file_descriptor_proto = &(ProtobufCBinaryData){file->size, (uint8_t *)file->descriptor};
    reply.message_response_case = ANSWERED(FILE_DESCRIPTOR_RESPONSE);
    reply.file_descriptor_response = &files;
    rpc_send(rpc, &reply.base);
}

static void send_not_found(struct rpc *rpc, reflection_response reply)
{
    Grpc__Reflection__V1__ErrorResponse error = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
    error.error_code = ERROR_NOT_FOUND;
    error.error_message = "there is no such file, symbol or extension";
    reply.message_response_case = ANSWERED(ERROR_RESPONSE);
    reply.error_response = &error;
    rpc_send(rpc, &reply.base);
}

static bool reflect(struct rpc *rpc, struct error *err)
{
    (void)err;
    const reflection_request *request = rpc->request;
    const struct proto_file *file = find_file(request);
    reflection_response reply = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT;
    reply.valid_host = request->host;
    reply.original_request = (reflection_request *)request;
    if (request->message_request_case == ASKED(LIST_SERVICES))
        send_services(rpc, reply);
    else if (file)
        send_file(rpc, reply, file);
    else
        send_not_found(rpc, reply);
    return true;
}

static void end_reflection(struct rpc *rpc)
{
    rpc_finish(rpc, NULL);
}

const struct method reflection_methods[] = {
    {"ServerReflectionInfo", &grpc__reflection__v1__server_reflection_request__descriptor,
     MAY_WATCH, .message = reflect, .end = end_reflection, .drain = rpc_give_up},
    {0},
};
