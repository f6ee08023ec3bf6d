#include "engine/dictionary.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_BYTES = 1 << 28 };

/* A word's further pronunciations are headed "word(2)". */
static bool ends_word(char c)
{
    return (unsigned char)c <= ' ' || c == '(';
}

/* FNV-1a, blind to the case of letters. */
static size_t hash(const char *word)
{
    uint32_t sum = 2166136261U;
    for (; !ends_word(*word); word++)
        sum = (sum ^ ((unsigned char)*word | 0x20U)) * 16777619U;
    return sum ^ sum >> 15;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool build_index(struct dictionary *dictionary, struct error *err)
{
    size_t lines = 0, slots = 2;
    for (const char *line = dictionary->text; *line; line = next_line(line))
        lines++;
    while (slots < lines + lines / 2 + 1)
        slots *= 2;
    dictionary->mask = slots - 1;
    dictionary->slots = calloc(slots, sizeof *dictionary->slots);
    if (!dictionary->slots)
        return FAIL_MEMORY(err);
    for (const char *line = dictionary->text; *line; line = next_line(line)) {
        if (ends_word(*line) || *line == ';')
            continue;
        size_t slot = hash(line);
        while (dictionary->slots[slot & dictionary->mask])
            slot++;
        dictionary->slots[slot & dictionary->mask] = (uint32_t)(line - dictionary->text) + 1;
    }
    return true;
}

/* Not text_read(): CMUdict's releases differ in encoding, and only their ASCII matters. */
static bool read_text(char **text, FILE *file, const char *path, struct error *err)
{
    struct stat status;
    if (fstat(fileno(file), &status))
        return FAIL_ERRNO(err, path);
    if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_BYTES)
        return FAIL(err, ERROR_INVALID, "%s: not a file of 1 to %d bytes", path, MAX_BYTES);
    const size_t size = (size_t)status.st_size;
    *text = calloc(size + 1, 1);
    if (!*text)
        return FAIL_MEMORY(err);
    return fread(*text, 1, size, file) == size || FAIL_ERRNO(err, path);
}

bool dictionary_open(struct dictionary *out, const char *path, struct error *err)
{
    *out = (struct dictionary){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL_ERRNO(err, path);
    const bool ok = read_text(&out->text, file, path, err) && build_index(out, err);
    fclose(file);
    return ok;
}

void dictionary_close(struct dictionary *dictionary)
{
    free(dictionary->text);
    free(dictionary->slots);
}

const char *dictionary_next(const struct dictionary *dictionary, const char *word, size_t *cursor)
{
    const size_t size = strlen(word), home = hash(word);
    for (uint32_t slot = 0; (slot = dictionary->slots[(home + *cursor) & dictionary->mask]);) {
        const char *line = dictionary->text + slot - 1;
        ++*cursor;
        if (!strncasecmp(line, word, size) && ends_word(line[size]))
            return line + strcspn(line, " \t\n");
    }
    return NULL;
}
