#include "tests/fuzz/fuzz.h"

#include "base/random.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct buffer dictionary;

/* libFuzzer reads the corpus and the dictionary only after this. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libFuzzer's */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    mkdir("corpus", 0777);
    append_text(&dictionary, "\"\\x00\"\n"); /* an empty one is refused */
    fuzz_start();
    write_file("dictionary", bytes_of(&dictionary));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((struct bytes){(uint8_t *)data, size});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *claim, const char *detail)
{
    fprintf(stderr, "%s:%d: failed: %s %s\n", file, line, claim, detail);
    abort();
}

bool explained(bool ok, const struct error *err)
{
    require(ok || (err->code != ERROR_NONE && *err->message));
    return ok;
}

void plant(const void *seed, size_t size)
{
    static unsigned count;
    char path[32];
    snprintf(path, sizeof path, "corpus/seed-%u", count++);
    write_file(path, (struct bytes){(uint8_t *)seed, size});
}

void plant_file(const char *path)
{
    const struct bytes file = read_file(path);
    plant(file.data, file.size);
    free(file.data);
}

void plant_words(const char *words)
{
    append_text(&dictionary, "\"");
    for (const char *at = words; *at; at++)
        if (*at == '|')
            append_text(&dictionary, "\"\n\"");
        else
            append_text(&dictionary, "\\x%02x", (uint8_t)*at);
    append_text(&dictionary, "\"\n");
}

struct bytes take_bytes(struct bytes *input, size_t size)
{
    const struct bytes taken = {input->data, size < input->size ? size : input->size};
    if (taken.size)
        *input = (struct bytes){input->data + taken.size, input->size - taken.size};
    return taken;
}

uint32_t take_number(struct bytes *input, size_t size)
{
    const struct bytes taken = take_bytes(input, size);
    uint32_t number = 0;
    for (size_t i = 0; i < taken.size; i++)
        number |= (uint32_t)taken.data[i] << 8 * i;
    return number;
}

struct bytes take_piece(struct bytes *input, uint64_t *seed)
{
    const uint64_t chance = random_next(seed);
    return take_bytes(input, 1 + chance / 4 % (chance % 4 ? 4 : 200));
}

uint64_t seed_of(struct bytes input)
{
    return input.size ? input.size << 8 | input.data[input.size - 1] : 0;
}

struct bytes copy_bytes(struct bytes bytes)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): the sanitiser allows 0 */
    uint8_t *copy = malloc(bytes.size);
    require(copy);
    return (struct bytes){bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy, bytes.size};
}

char *copy_text(struct bytes bytes)
{
    char *text = strndup(bytes.size ? (const char *)bytes.data : "", bytes.size);
    require(text);
    return text;
}

void append(struct buffer *buffer, const void *data, size_t size)
{
    require(!size || buffer_append(buffer, data, size));
}

void append_text(struct buffer *buffer, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int size = vasprintf(&text, format, args);
    va_end(args);
    require(size >= 0);
    append(buffer, text, (size_t)size);
    free(text);
}

struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

bool same_bytes(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

struct bytes read_file(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status))
        fuzz_fail(__FILE__, __LINE__, "reading", path);
    const struct bytes all = {malloc((size_t)status.st_size + 1), (size_t)status.st_size};
    require(all.data && fread(all.data, 1, all.size, file) == all.size);
    fclose(file);
    return all;
}

const char *write_file(const char *path, struct bytes content)
{
    unlink(path); /* ext4 would flush a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    require(file && (!content.size || fwrite(content.data, content.size, 1, file)));
    require(!fclose(file));
    return path;
}
