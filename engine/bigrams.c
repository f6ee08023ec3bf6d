#include "engine/bigrams.h"

#include "base/random.h"
#include "engine/tokens.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SPELLINGS = 1 << 24, MAX_SPELLING = 255, MAX_COUNT_DIGITS = 7 };

/* FNV-1a, then mixed so that every bit is as good as another. */
static uint64_t hash(const uint8_t *text, size_t size)
{
    uint64_t state = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        state = (state ^ text[i]) * 0x100000001b3U;
    return random_next(&state);
}

/* Makes room for a bigram for each `mark` among the spellings. */
static bool reserve(struct bigrams *bigrams, uint8_t mark, struct error *err)
{
    if (bigrams->spellings.size >= MAX_SPELLINGS)
        return FAIL(err, ERROR_INVALID, "the transcripts have too many words");
    size_t marks = 0;
    for (size_t i = 0; i < bigrams->spellings.size; i++)
        marks += bigrams->spellings.data[i] == mark;
    bigrams->items = calloc(marks + 1, sizeof *bigrams->items);
    return bigrams->items || FAIL_MEMORY(err);
}

static void add(struct bigrams *bigrams, size_t from, size_t to, uint32_t count)
{
    bigrams->items[bigrams->count++] =
        (struct bigram){hash(bigrams->spellings.data + from, to - from), count, (uint32_t)from,
                        (uint8_t)(to - from)};
    bigrams->total += count;
}

static int by_key(const void *a, const void *b)
{
    const struct bigram *x = a, *y = b;
    return (x->key > y->key) - (x->key < y->key);
}

static void collapse(struct bigrams *bigrams)
{
    struct bigram *items = bigrams->items;
    size_t kept = 1;
    while (kept < bigrams->count && items[kept - 1].key < items[kept].key)
        kept++;
    if (kept >= bigrams->count)
        return;
    qsort(items, bigrams->count, sizeof *items, by_key);
    kept = 1;
    for (size_t i = 1; i < bigrams->count; i++) {
        if (items[i].key == items[kept - 1].key)
            items[kept - 1].count += items[i].count;
        else
            items[kept++] = items[i];
    }
    bigrams->count = kept;
}

bool bigrams_count(struct bigrams *out, const char *text, size_t size, struct error *err)
{
    *out = (struct bigrams){0};
    if (!tokens_split(&out->spellings, text, size, err) || !reserve(out, ' ', err))
        return false;
    for (size_t first = 0, second = 0, at = 0; at < out->spellings.size; at++) {
        if (out->spellings.data[at] != ' ')
            continue;
        if (second > 0)
            add(out, first, at, 1);
        first = second;
        second = at + 1;
    }
    collapse(out);
    return true;
}

bool bigrams_pack(struct bytes *out, const struct bigrams *bigrams, struct error *err)
{
    size_t room = 1;
    for (size_t i = 0; i < bigrams->count; i++)
        room += bigrams->items[i].size + sizeof "\t4294967295\n";
    char *text = malloc(room), *end = text;
    if (!text)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < bigrams->count; i++) {
        const struct bigram *item = &bigrams->items[i];
        end = mempcpy(end, bigrams->spellings.data + item->at, item->size);
        end += sprintf(end, "\t%u\n", item->count);
    }
    *end = '\0';
    *out = (struct bytes){(uint8_t *)text, (size_t)(end - text)};
    return true;
}

/* Reads the line at `*at`, and moves past it. */
static bool unpack_line(struct bigrams *bigrams, size_t *at)
{
    const uint8_t *text = bigrams->spellings.data, *end = text + bigrams->spellings.size;
    const uint8_t *line = text + *at, *tab = memchr(line, '\t', (size_t)(end - line));
    if (!tab || tab - line > MAX_SPELLING)
        return false;
    uint32_t count = 0;
    const uint8_t *next = tab + 1;
    for (; next < end && next - tab <= MAX_COUNT_DIGITS && *next >= '0' && *next <= '9'; next++)
        count = 10 * count + (*next - '0');
    if (next == end || *next != '\n' || count == 0)
        return false;
    add(bigrams, *at, (size_t)(tab - text), count);
    *at = (size_t)(next + 1 - text);
    return true;
}

bool bigrams_unpack(struct bigrams *out, struct bytes packed, struct error *err)
{
    *out = (struct bigrams){0};
    if (packed.size > 0 && !buffer_append(&out->spellings, packed.data, packed.size))
        return FAIL_MEMORY(err);
    if (!reserve(out, '\n', err))
        return false;
    for (size_t at = 0; at < packed.size;)
        if (!unpack_line(out, &at))
            return FAIL(err, ERROR_CORRUPT, "damaged word counts");
    collapse(out);
    return true;
}

void bigrams_free(struct bigrams *bigrams)
{
    if (bigrams->items)
        explicit_bzero(bigrams->items, bigrams->count * sizeof *bigrams->items);
    if (bigrams->spellings.data)
        explicit_bzero(bigrams->spellings.data, bigrams->spellings.size);
    free(bigrams->items);
    buffer_release(&bigrams->spellings);
    *bigrams = (struct bigrams){0};
}
