/* Sized arrays. Whoever fills one through a pointer gives it away: release `data` with free(). */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { SAMPLE_RATE = 8000, SAMPLES_PER_MS = SAMPLE_RATE / 1000 };

struct bytes {
    uint8_t *data;
    size_t size;
};

/* Mono audio at SAMPLE_RATE. */
struct samples {
    int16_t *data;
    size_t count;
};

#endif
