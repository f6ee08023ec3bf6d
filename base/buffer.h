/* A growing run of bytes that keeps its memory, so that steady traffic allocates nothing.
 * All zeros is an empty buffer. One thread at a time may use one. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

/* Adds `size` bytes for the caller to fill, and returns them. NULL means out of memory. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);
bool buffer_append(struct buffer *buffer, const void *data, size_t size);

/* Drops the first `size` bytes. A large buffer gives its memory back once it is empty. */
void buffer_consume(struct buffer *buffer, size_t size);

void buffer_release(struct buffer *buffer);

#endif
