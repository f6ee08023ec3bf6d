#include "store/takes.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "takes are stored little-endian");

struct header {
    uint32_t count, lengths[STORE_MAX_TAKES];
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* An enrolled speaker's words are kept apart, as their sum: see idiolects.h. */
static const char *bigrams_of(const struct store_takes *takes, size_t index, bool draft)
{
    return or_empty(draft ? takes->bigrams[index] : NULL);
}

static bool pack(struct bytes *out, const struct store_takes *takes, bool draft, struct error *err)
{
    struct header header = {.count = (uint32_t)takes->count};
    size_t size = sizeof header + strlen(takes->text) + strlen(takes->phones) +
                  strlen(or_empty(takes->language)) + 3;
    for (size_t i = 0; i < takes->count; i++) {
        header.lengths[i] = (uint32_t)takes->takes[i].count;
        size += header.lengths[i] * sizeof(int16_t) + strlen(or_empty(takes->digits[i])) +
                strlen(bigrams_of(takes, i, draft)) + 2;
    }
    *out = (struct bytes){malloc(size), size};
    if (!out->data)
        return FAIL_MEMORY(err);
    char *end = mempcpy(out->data, &header, sizeof header);
    for (size_t i = 0; i < takes->count; i++)
        if (header.lengths[i])
            end = mempcpy(end, takes->takes[i].data, header.lengths[i] * sizeof(int16_t));
    end = stpcpy(stpcpy(end, takes->text) + 1, takes->phones);
    for (size_t i = 0; i < takes->count; i++)
        end = stpcpy(stpcpy(end + 1, or_empty(takes->digits[i])) + 1, bigrams_of(takes, i, draft));
    stpcpy(end + 1, or_empty(takes->language));
    return true;
}

bool takes_put(const struct vault *vault, bool draft, const struct store_takes *takes,
               struct error *err)
{
    const struct bytes text = {(uint8_t *)takes->text, strlen(takes->text)};
    if (text.size >= STORE_TEXT_SIZE)
        return FAIL(err, ERROR_INVALID, "the phrase is longer than %d bytes", STORE_TEXT_SIZE - 1);
    if (takes->count > STORE_MAX_TAKES)
        return FAIL(err, ERROR_INVALID, "more than %d takes", STORE_MAX_TAKES);
    struct bytes packed = {0};
    const bool ok = pack(&packed, takes, draft, err) &&
                    vault_put(vault, draft ? SECRET_DRAFT_TAKES : SECRET_TAKES, packed, err) &&
                    vault_put(vault, draft ? SECRET_DRAFT_TEXT : SECRET_TEXT, text, err);
    seal_discard(&packed);
    return ok;
}

/* What opens under the speaker's key was written by pack(), so its lengths can be trusted. */
void takes_unpack(struct store_takes *out)
{
    struct header *header = (struct header *)out->memory.data;
    int16_t *next = (int16_t *)(header + 1);
    out->count = header->count;
    for (size_t i = 0; i < out->count; i++) {
        out->takes[i] = (struct samples){next, header->lengths[i]};
        next += header->lengths[i];
    }
    out->text = (const char *)next;
    out->phones = out->text + strlen(out->text) + 1;
    const char *text = out->phones;
    for (size_t i = 0; i < out->count; i++) {
        text += strlen(text) + 1;
        out->digits[i] = *text ? text : NULL;
        text += strlen(text) + 1;
        out->bigrams[i] = *text ? text : NULL;
    }
    out->language = text + strlen(text) + 1;
}

bool takes_get(const struct vault *vault, bool draft, struct store_takes *out, struct error *err)
{
    if (!vault_get(vault, draft ? SECRET_DRAFT_TAKES : SECRET_TAKES, true, &out->memory, err))
        return false;
    takes_unpack(out);
    out->print = vault->id.print;
    out->revision = draft ? vault->draft_revision : vault->revision;
    return true;
}

void store_takes_free(struct store_takes *takes)
{
    seal_discard(&takes->memory);
    *takes = (struct store_takes){0};
}
