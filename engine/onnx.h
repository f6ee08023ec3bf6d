/* An ONNX graph of one input, run by ONNX Runtime on the calling thread. The library is opened at
 * run time, so a build needs none of it. A graph is immutable and shared by threads. */
#ifndef ENGINE_ONNX_H
#define ENGINE_ONNX_H

#include "base/bytes.h"
#include "base/error.h"

enum { ONNX_LONGEST_VECTOR = 1024, ONNX_TEXT_SIZE = 64 };

struct onnx;

struct onnx_matrix {
    const char *name;
    float *at; /* row by row */
    size_t rows, columns;
};

struct onnx_vector {
    size_t count;
    float at[ONNX_LONGEST_VECTOR];
};

/* `library` is as for dlopen(). Release `*out` with onnx_free(), also after a failure. */
bool onnx_open(struct onnx **out, const char *library, struct bytes file, struct error *err);
void onnx_free(struct onnx *onnx);

/* The value is empty if the file's metadata lacks the key, and is cut short if it won't fit. */
bool onnx_metadata(char out[ONNX_TEXT_SIZE], const struct onnx *onnx, const char *key,
                   struct error *err);

/* Computes the output of that name, and flattens it. */
bool onnx_run(struct onnx_vector *out, const struct onnx *onnx, struct onnx_matrix input,
              const char *output, struct error *err);

#endif
