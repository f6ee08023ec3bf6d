/* Binary models and voiceprints. Numbers are stored as they lie in memory, little-endian. */
#ifndef ENGINE_PACK_H
#define ENGINE_PACK_H

#include "base/bytes.h"
#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

#define PACK(stream, object) fwrite(&(object), sizeof(object), 1, stream)
#define UNPACK(reader, object) unpack(reader, &(object), sizeof(object))

/* A read past the end gives zeros and sets `failed`, so one check at the end is enough. */
struct reader {
    struct bytes rest;
    bool failed;
};

static inline void unpack(struct reader *reader, void *to, size_t size)
{
    reader->failed |= size > reader->rest.size;
    if (reader->failed) {
        memset(to, 0, size);
        return;
    }
    memcpy(to, reader->rest.data, size);
    reader->rest = (struct bytes){reader->rest.data + size, reader->rest.size - size};
}

/* Whether stored numbers are small enough to compute with. */
static inline bool plausible(const float *values, size_t count)
{
    bool all = true;
    for (size_t i = 0; i < count; i++)
        all &= fabsf(values[i]) < 1e6F;
    return all;
}

static inline void unpack_floats(struct reader *reader, float *to, size_t count)
{
    unpack(reader, to, count * sizeof *to);
    reader->failed |= !plausible(to, count);
}

static inline void unpack_tag(struct reader *reader, const char tag[4])
{
    char found[4];
    UNPACK(reader, found);
    reader->failed |= memcmp(found, tag, sizeof found) != 0;
}

#define PRETRAINED_TAG "vivp"

/* A voiceprint of any kind may start with the pretrained network's voice, or else this is empty. */
static inline struct bytes unpack_pretrained(struct reader *reader)
{
    struct reader ahead = *reader;
    uint32_t size;
    unpack_tag(&ahead, PRETRAINED_TAG);
    UNPACK(&ahead, size);
    if (ahead.failed || size > ahead.rest.size)
        return (struct bytes){0};
    reader->rest = (struct bytes){ahead.rest.data + size, ahead.rest.size - size};
    return (struct bytes){ahead.rest.data, size};
}

static inline bool unpack_end(const struct reader *reader, const char *what, struct error *err)
{
    return (!reader->failed && !reader->rest.size) || FAIL(err, ERROR_CORRUPT, "damaged %s", what);
}

#endif
