#include "engine/onnx.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The C API is a table of functions that only ever grows at its end. These are the places that we
 * use, under the API's own names. Its objects are all opaque. */
enum { API_VERSION = 2, LOG_FATAL = 4, TENSOR_OF_FLOAT = 1 };

struct status;

struct api {
    void *unused_0[2];
    const char *(*GetErrorMessage)(const struct status *);
    struct status *(*CreateEnv)(int log_level, const char *name, void **env);
    void *unused_4[6 - 4];
    struct status *(*DisableTelemetryEvents)(const void *env);
    void *unused_7[8 - 7];
    struct status *(*CreateSessionFromArray)(const void *env, const void *data, size_t size,
                                             const void *options, void **session);
    struct status *(*Run)(void *session, const void *options, const char *const *input_names,
                          void *const *inputs, size_t input_count, const char *const *output_names,
                          size_t output_count, void **outputs);
    struct status *(*CreateSessionOptions)(void **options);
    void *unused_11[24 - 11];
    struct status *(*SetIntraOpNumThreads)(void *options, int threads);
    void *unused_25[49 - 25];
    struct status *(*CreateTensorWithDataAsOrtValue)(const void *memory, void *data, size_t size,
                                                     const int64_t *shape, size_t rank, int type,
                                                     void **value);
    void *unused_50[51 - 50];
    struct status *(*GetTensorMutableData)(void *value, void **data);
    void *unused_52[60 - 52];
    struct status *(*GetTensorElementType)(const void *shape, int *type);
    void *unused_61[64 - 61];
    struct status *(*GetTensorShapeElementCount)(const void *shape, size_t *count);
    struct status *(*GetTensorTypeAndShape)(const void *value, void **shape);
    void *unused_66[76 - 66];
    struct status *(*AllocatorFree)(void *allocator, void *data);
    struct status *(*AllocatorGetInfo)(const void *allocator, const void **memory);
    struct status *(*GetAllocatorWithDefaultOptions)(void **allocator);
    void *unused_79[92 - 79];
    void (*ReleaseEnv)(void *);
    void (*ReleaseStatus)(struct status *);
    void *unused_94[95 - 94];
    void (*ReleaseSession)(void *);
    void (*ReleaseValue)(void *);
    void *unused_97[99 - 97];
    void (*ReleaseTensorTypeAndShapeInfo)(void *);
    void (*ReleaseSessionOptions)(void *);
    void *unused_101[111 - 101];
    struct status *(*SessionGetModelMetadata)(const void *session, void **metadata);
    void *unused_112[116 - 112];
    struct status *(*ModelMetadataLookupCustomMetadataMap)(const void *metadata, void *allocator,
                                                           const char *key, char **value);
    void *unused_117[118 - 117];
    void (*ReleaseModelMetadata)(void *);
};

_Static_assert(sizeof(struct api) == 119 * sizeof(void *), "the gaps add up");

struct api_base {
    const struct api *(*GetApi)(uint32_t version);
};

struct onnx {
    const struct api *api;
    void *env, *session;
    void *allocator; /* this and its `memory` are the library's own */
    const void *memory;
};

static bool succeeded(const struct api *api, struct status *status, struct error *err)
{
    if (!status)
        return true;
    const char *message = api->GetErrorMessage(status);
    error_set(err, ERROR_INTERNAL, "ONNX Runtime: %.*s", (int)strcspn(message, "\n"), message);
    api->ReleaseStatus(status);
    return false;
}

/* Uses the `api` and `err` in scope. */
#define CALL(function, ...) succeeded(api, api->function(__VA_ARGS__), err)

/* The library is never closed, since it leaves destructors with every thread that has run it. */
static bool find_api(const struct api **out, const char *library, struct error *err)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    const struct api_base *(*get_base)(void) = handle ? dlsym(handle, "OrtGetApiBase") : NULL;
    if (!get_base)
        return FAIL(err, ERROR_NOT_FOUND,
                    "cannot load ONNX Runtime, which install-pretrained installs: %s", dlerror());
    *out = get_base()->GetApi(API_VERSION);
    return *out || FAIL(err, ERROR_PRECONDITION, "%s is too old", library);
}

bool onnx_open(struct onnx **out, const char *library, struct bytes file, struct error *err)
{
    struct onnx *onnx = *out = calloc(1, sizeof *onnx);
    if (!onnx)
        return FAIL_MEMORY(err);
    if (!find_api(&onnx->api, library, err))
        return false;
    const struct api *api = onnx->api;
    void *options = NULL;
    const bool ok =
        CALL(CreateEnv, LOG_FATAL, "vivd", &onnx->env) && CALL(DisableTelemetryEvents, onnx->env) &&
        CALL(GetAllocatorWithDefaultOptions, &onnx->allocator) &&
        CALL(AllocatorGetInfo, onnx->allocator, &onnx->memory) &&
        CALL(CreateSessionOptions, &options) && CALL(SetIntraOpNumThreads, options, 1) &&
        CALL(CreateSessionFromArray, onnx->env, file.data, file.size, options, &onnx->session);
    api->ReleaseSessionOptions(options);
    return ok;
}

void onnx_free(struct onnx *onnx)
{
    if (onnx && onnx->api) {
        onnx->api->ReleaseSession(onnx->session);
        onnx->api->ReleaseEnv(onnx->env);
    }
    free(onnx);
}

bool onnx_metadata(char out[ONNX_TEXT_SIZE], const struct onnx *onnx, const char *key,
                   struct error *err)
{
    const struct api *api = onnx->api;
    void *metadata = NULL;
    char *value = NULL;
    const bool ok =
        CALL(SessionGetModelMetadata, onnx->session, &metadata) &&
        CALL(ModelMetadataLookupCustomMetadataMap, metadata, onnx->allocator, key, &value);
    snprintf(out, ONNX_TEXT_SIZE, "%s", value ? value : "");
    api->ReleaseModelMetadata(metadata);
    return ok && (!value || CALL(AllocatorFree, onnx->allocator, value));
}

static bool read_vector(struct onnx_vector *out, const struct api *api, void *value,
                        struct error *err)
{
    void *shape = NULL, *data = NULL;
    int type = 0;
    const bool ok = CALL(GetTensorTypeAndShape, value, &shape) &&
                    CALL(GetTensorElementType, shape, &type) &&
                    CALL(GetTensorShapeElementCount, shape, &out->count) &&
                    CALL(GetTensorMutableData, value, &data);
    api->ReleaseTensorTypeAndShapeInfo(shape);
    if (!ok)
        return false;
    if (type != TENSOR_OF_FLOAT || !data || out->count < 1 || out->count > COUNT(out->at))
        return FAIL(err, ERROR_INTERNAL, "the output is not 1 to %zu floats", COUNT(out->at));
    memcpy(out->at, data, out->count * sizeof *out->at);
    return true;
}

bool onnx_run(struct onnx_vector *out, const struct onnx *onnx, struct onnx_matrix input,
              const char *output, struct error *err)
{
    const struct api *api = onnx->api;
    const int64_t shape[] = {(int64_t)input.rows, (int64_t)input.columns};
    const size_t size = input.rows * input.columns * sizeof *input.at;
    void *given = NULL, *result = NULL;
    const bool ok = CALL(CreateTensorWithDataAsOrtValue, onnx->memory, input.at, size, shape,
                         COUNT(shape), TENSOR_OF_FLOAT, &given) &&
                    CALL(Run, onnx->session, NULL, &input.name, &given, 1, &output, 1, &result) &&
                    read_vector(out, api, result, err);
    api->ReleaseValue(given);
    api->ReleaseValue(result);
    return ok;
}
