#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 768, KEPT_CAPACITY = 16 << 10 };

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    const size_t needed = buffer->size + size;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = buffer->data ? 2 * buffer->capacity : FIRST_CAPACITY;
        if (capacity < needed)
            capacity = needed;
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size = needed;
    return buffer->data + needed - size;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return true;
    uint8_t *room = buffer_extend(buffer, size);
    if (room)
        memcpy(room, data, size);
    return room != NULL;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (buffer->size > 0 && size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
    else if (buffer->size == 0 && buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
