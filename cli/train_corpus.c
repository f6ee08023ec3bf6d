#include "cli/train_corpus.h"

#include "base/table.h"
#include "codecs/file.h"
#include "codecs/simulator.h"
#include "engine/activity.h"
#include "engine/lexicon.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPEAKER, AUDIO, TEXT, LINES };

enum {
    JOIN_BELOW = 5 * SAMPLE_RATE / 2, /* a shorter utterance takes the next clip too */
    EDGE_FRAMES = 8,                  /* of a clip's own silence, kept each side */
    MOST_LINES = 1000,
    BABBLE_SAMPLES = 300 * SAMPLE_RATE,
};

/* Finds the part of a clip that holds its speech. */
static bool trim(struct samples *out, struct samples clip, struct error *err)
{
    struct frames frames;
    if (!frontend_analyse(&frames, CEPSTRA_MEL, clip, err))
        return false;
    bool *keep = malloc(frames.count + 1);
    if (keep) {
        activity_select(keep, frames);
        size_t first = 0, end = frames.count;
        while (first + EDGE_FRAMES < end && !keep[first + EDGE_FRAMES])
            first++;
        while (end > first + EDGE_FRAMES && !keep[end - 1 - EDGE_FRAMES])
            end--;
        *out = (struct samples){clip.data + first * HOP, (end - first) * HOP};
    }
    const bool ok = keep || FAIL_MEMORY(err);
    free(keep);
    free(frames.at);
    return ok;
}

static bool append(struct samples *to, struct samples more, struct error *err)
{
    int16_t *data = realloc(to->data, (to->count + more.count + 1) * sizeof *data);
    if (!data)
        return FAIL_MEMORY(err);
    memcpy(data + to->count, more.data, more.count * sizeof *data);
    *to = (struct samples){data, to->count + more.count};
    return true;
}

static bool add_clip(struct train_speaker *speaker, struct samples speech, const char *phones,
                     unsigned lines, struct error *err)
{
    struct train_utterance *next = speaker->utterances + speaker->count;
    const bool join =
        speaker->count && next[-1].audio.count < JOIN_BELOW && !next[-1].phones == !phones;
    struct train_utterance *utterance = join ? next - 1 : next;
    speaker->count += !join;
    utterance->lines = lines > utterance->lines ? lines : utterance->lines;
    speaker->seconds += (double)speech.count / SAMPLE_RATE;
    if (phones) {
        char *all;
        if (asprintf(&all, "%s%s%s", join ? utterance->phones : "", join ? " | " : "", phones) < 0)
            return FAIL_MEMORY(err);
        free(utterance->phones);
        utterance->phones = all;
    }
    return append(&utterance->audio, speech, err);
}

static bool read_row(struct train_speaker *speaker, const struct table *table, size_t row,
                     const struct lexicon *lexicon, struct error *err)
{
    char *path = NULL, *phones = NULL;
    struct samples clip = {0}, speech;
    const char *cell = table_cell(table, row, LINES);
    char *rest = NULL;
    const unsigned long lines = *cell ? strtoul(cell, &rest, 10) : 1;
    if (lines > MOST_LINES || (rest && *rest))
        return FAIL(err, ERROR_INVALID, "lines must be a number up to %d", MOST_LINES) ||
               FAIL_AT_ROW(table, row, err);
    /* Speech whose words can't be pronounced still shows a voice. */
    if (!lexicon_transcribe(&phones, lexicon, table_cell(table, row, TEXT), NULL, 0, err))
        phones = NULL;
    const bool ok =
        table_path(&path, table, row, AUDIO, err) && audio_file_read(&clip, path, SIDE_MONO, err) &&
        trim(&speech, clip, err) &&
        add_clip(speaker, speech, phones && *phones ? phones : NULL, (unsigned)lines, err);
    free(clip.data);
    free(phones);
    free(path);
    return ok || FAIL_AT_ROW(table, row, err);
}

static bool read_speakers(struct train_corpus *corpus, const struct table *table,
                          const struct lexicon *lexicon, struct error *err)
{
    const size_t rows = table_rows(table);
    corpus->speakers = calloc(rows + 1, sizeof *corpus->speakers);
    if (!corpus->speakers)
        return FAIL_MEMORY(err);
    for (size_t row = 0, end = 0; row < rows; row = end) {
        const char *name = table_cell(table, row, SPEAKER);
        while (end < rows && !strcmp(name, table_cell(table, end, SPEAKER)))
            end++;
        struct train_speaker *speaker = &corpus->speakers[corpus->count++];
        speaker->utterances = calloc(end - row + 1, sizeof *speaker->utterances);
        if (!speaker->utterances)
            return FAIL_MEMORY(err);
        for (size_t clip = row; clip < end; clip++)
            if (!read_row(speaker, table, clip, lexicon, err))
                return false;
    }
    return corpus->count || FAIL(err, ERROR_INVALID, "the list has no rows");
}

static bool gather_babble(struct train_corpus *corpus, struct error *err)
{
    for (size_t i = 0; i < corpus->count && corpus->babble.count < BABBLE_SAMPLES; i++) {
        if (!corpus->speakers[i].count)
            continue;
        struct samples audio = corpus->speakers[i].utterances[0].audio;
        audio.count = audio.count < JOIN_BELOW ? audio.count : JOIN_BELOW;
        if (!append(&corpus->babble, audio, err))
            return false;
    }
    return true;
}

bool train_corpus_read(struct train_corpus *out, const char *path, struct error *err)
{
    static const struct table_column columns[] = {[SPEAKER] = {"speaker", true},
                                                  [AUDIO] = {"audio", true},
                                                  [TEXT] = {"text", true},
                                                  [LINES] = {"lines", false}};
    struct table *table = NULL;
    struct lexicon *lexicon = NULL;
    *out = (struct train_corpus){0};
    const bool ok = table_read(&table, path, columns, COUNT(columns), err) &&
                    lexicon_load(&lexicon, NULL, err) && read_speakers(out, table, lexicon, err) &&
                    gather_babble(out, err);
    lexicon_free(lexicon);
    table_free(table);
    return ok;
}

void train_corpus_free(struct train_corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        const struct train_speaker *speaker = &corpus->speakers[i];
        for (size_t j = 0; j < speaker->count; j++) {
            free(speaker->utterances[j].audio.data);
            free(speaker->utterances[j].phones);
        }
        free(speaker->utterances);
    }
    free(corpus->speakers);
    free(corpus->babble.data);
}

bool train_corpus_render(struct frames *out, const struct train_corpus *corpus,
                         const struct train_utterance *utterance, enum cepstra_kind kind,
                         double speed, uint64_t seed, struct error *err)
{
    struct samples call = {0};
    const struct simulated_line line = {seed, speed, corpus->babble};
    const bool ok = simulator_send(&call, &line, utterance->audio, err) &&
                    frontend_analyse(out, kind, call, err);
    free(call.data);
    return ok;
}
