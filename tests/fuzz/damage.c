#include "tests/fuzz/damage.h"

#include <math.h>

/* An edit is a byte for each of these two, three for an offset and four for a value. */
enum action { SET_BYTE, SET_SHORT, SET_WORD, SET_FLOAT, FILL, REMOVE, INSERT, END, ACTIONS };
enum region { ANYWHERE, HEAD, TAIL, SIZES, REGIONS };

enum { EDGE = 2048, MOST_EDITS = 32 };

static const float awkward[] = {0, -1, 1e-42F, 1e-30F, 9e5F, -9e5F, 3e38F, -3e38F, INFINITY, NAN};

/* The next 32-bit number that is small enough to be a size, such as a layer's. */
static size_t find_size(const struct buffer *file, size_t at)
{
    for (at -= at % 4; at + 4 <= file->size; at += 4)
        if (file->data[at] && file->data[at + 1] < 16 && !file->data[at + 2] && !file->data[at + 3])
            return at;
    return 0;
}

static size_t locate(const struct buffer *file, enum region region, size_t offset)
{
    const size_t at = (region == HEAD || region == TAIL ? offset % EDGE : offset) % file->size;
    return region == TAIL ? file->size - 1 - at : region == SIZES ? find_size(file, at) : at;
}

static void overwrite(struct buffer *file, size_t at, const void *value, size_t size)
{
    if (at + size <= file->size)
        memcpy(file->data + at, value, size);
}

static void edit(struct buffer *file, enum action action, size_t at, uint32_t value)
{
    const size_t after = file->size - at, run = value % EDGE < after ? value % EDGE : after;
    if (action <= SET_WORD) {
        overwrite(file, at, &value, 1U << action);
    } else if (action <= FILL) {
        const size_t count = action == FILL ? value / 256 % EDGE : 1;
        for (size_t i = 0; i < count; i++)
            overwrite(file, at + 4 * i, &awkward[value % 256 % COUNT(awkward)], sizeof *awkward);
    } else if (action == REMOVE) {
        memmove(file->data + at, file->data + at + run, after - run);
        file->size -= run;
    } else if (action == INSERT) {
        require(buffer_extend(file, run));
        memmove(file->data + at + run, file->data + at, after);
    } else {
        file->size = at;
    }
}

struct bytes damaged(struct bytes original, struct bytes edits)
{
    struct buffer file = {0};
    append(&file, original.data, original.size);
    for (int i = 0; i < MOST_EDITS && edits.size && file.size; i++) {
        const enum action action = take_number(&edits, 1) % ACTIONS;
        const enum region region = take_number(&edits, 1) % REGIONS;
        const size_t at = locate(&file, region, take_number(&edits, 3));
        edit(&file, action, at, take_number(&edits, 4));
    }
    const struct bytes result = copy_bytes(bytes_of(&file));
    buffer_release(&file);
    return result;
}

void plant_edits(uint8_t choice)
{
    plant(&choice, 1);
    plant((uint8_t[]){choice, SET_BYTE, SIZES, 0, 0, 0, 32, 0, 0, 0}, 10);
    plant((uint8_t[]){choice, SET_FLOAT, TAIL, 3, 0, 0, 0, 0, 0, 0}, 10);
    plant((uint8_t[]){choice, FILL, ANYWHERE, 0, 4, 0, 4, 16, 0, 0}, 10);
}
