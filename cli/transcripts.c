#include "cli/transcripts.h"

#include "base/text.h"
#include "call/transcript.h"

#include <stdlib.h>
#include <string.h>

bool transcript_read(char **out, const char *path, struct error *err)
{
    *out = NULL;
    if (!path)
        return (*out = strdup("")) || FAIL_MEMORY(err);
    /* UTF-16 takes up to twice the room. */
    if (text_read(out, path, 2 * TRANSCRIPT_MAX_BYTES + 2, err) &&
        (transcript_check(*out, strlen(*out), 0, err) || FAIL_WITHIN(err, "%s", path)))
        return true;
    free(*out);
    *out = NULL;
    return false;
}

bool transcript_read_row(char **out, const struct table *list, size_t row, struct error *err)
{
    char *path = NULL;
    *out = NULL;
    if (*table_cell(list, row, CORPUS_TRANSCRIPT) &&
        !table_path(&path, list, row, CORPUS_TRANSCRIPT, err))
        return false;
    const bool ok = transcript_read(out, path, err) || FAIL_AT_ROW(list, row, err);
    free(path);
    return ok;
}

/* The size of the whole lines that hold the first `share` of a text. */
static size_t first_lines(const char *text, double share)
{
    const size_t size = (size_t)(share * (double)strlen(text));
    return size + strcspn(text + size, "\n");
}

static bool count_takes(struct bigrams *out, const struct table *takes,
                        const struct group *voiceprint, double share, struct error *err)
{
    struct buffer all = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < voiceprint->count; i++) {
        char *text = NULL;
        ok = transcript_read_row(&text, takes, voiceprint->rows[i], err) &&
             ((buffer_append(&all, text, first_lines(text, share)) &&
               buffer_append(&all, "\n", 1)) ||
              FAIL_MEMORY(err));
        free(text);
    }
    ok = ok && bigrams_count(out, (const char *)all.data, all.size, err);
    buffer_release(&all);
    return ok;
}

static int compare_merit(const void *a, const void *b, void *context)
{
    const struct idiolect *speakers = context;
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    const int order = (int)idiolect_merit(speakers[y].bigrams.total) -
                      (int)idiolect_merit(speakers[x].bigrams.total);
    return order ? order : (x > y) - (x < y);
}

bool idiolects_read(struct idiolects *out, const struct corpus *corpus, double share,
                    struct error *err)
{
    const size_t count = corpus->voiceprints.count;
    *out = (struct idiolects){.speakers = calloc(count, sizeof *out->speakers),
                              .by_merit = calloc(count, sizeof *out->by_merit)};
    if (!out->speakers || !out->by_merit)
        return FAIL_MEMORY(err);
    out->count = count;
    for (size_t i = 0; i < count; i++) {
        struct idiolect *speaker = &out->speakers[i];
        speaker->id = (int64_t)i;
        if (!count_takes(&speaker->bigrams, corpus->takes, &corpus->voiceprints.items[i], share,
                         err))
            return false;
        if (idiolect_merit(speaker->bigrams.total))
            out->by_merit[out->fit++] = i;
    }
    qsort_r(out->by_merit, out->fit, sizeof *out->by_merit, compare_merit, out->speakers);
    return true;
}

void idiolects_free(struct idiolects *idiolects)
{
    for (size_t i = 0; i < idiolects->count; i++)
        bigrams_free(&idiolects->speakers[i].bigrams);
    free(idiolects->speakers);
    free(idiolects->by_merit);
}

bool idiolects_background(struct background **out, const struct idiolects *idiolects, size_t absent,
                          struct error *err)
{
    struct idiolect chosen[BACKGROUND_MAX_SPEAKERS];
    size_t count = 0;
    for (size_t i = 0; i < idiolects->fit && count < COUNT(chosen); i++)
        if (idiolects->by_merit[i] != absent)
            chosen[count++] = idiolects->speakers[idiolects->by_merit[i]];
    return background_new(out, chosen, count, err);
}
