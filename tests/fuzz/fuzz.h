/* What the fuzz targets share. A target is a file NAME_fuzz.c with the first two functions, and
 * runs in a folder of its own, on one thread. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Loads what the target needs, and plants its seeds and words. */
void fuzz_start(void);
/* `input` ends where its allocation does. */
void fuzz_one(struct bytes input);

_Noreturn void fuzz_fail(const char *file, int line, const char *claim, const char *detail);

#define require(claim) ((claim) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #claim, ""))
/* Takes a call that fills the `err` in scope. */
#define require_ok(call) ((call) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #call, err.message))

/* Passes on a call's result, and insists that a failure names its cause. */
bool explained(bool ok, const struct error *err);

void plant(const void *seed, size_t size);
#define PLANT(literal) plant(literal, sizeof(literal) - 1)
void plant_file(const char *path);
/* Adds to the dictionary. The words are parted by "|". */
void plant_words(const char *words);

/* Removes up to `size` bytes from the front, and returns them. */
struct bytes take_bytes(struct bytes *input, size_t size);
/* The same for a little-endian number, whose missing bytes are zero. */
uint32_t take_number(struct bytes *input, size_t size);
/* The same for a piece of a seeded size, mostly small. Start `*seed` at seed_of() the whole. */
struct bytes take_piece(struct bytes *input, uint64_t *seed);
uint64_t seed_of(struct bytes input);

/* The caller frees these two. The first has no spare room, so that any overrun is caught. */
struct bytes copy_bytes(struct bytes bytes);
char *copy_text(struct bytes bytes);

void append(struct buffer *buffer, const void *data, size_t size);
__attribute__((format(printf, 2, 3))) void append_text(struct buffer *buffer, const char *format,
                                                       ...);
struct bytes bytes_of(const struct buffer *buffer);
bool same_bytes(struct bytes a, struct bytes b);

/* The caller frees it. */
struct bytes read_file(const char *path);
/* Returns `path`. */
const char *write_file(const char *path, struct bytes content);

#endif
