/* Training speech held in memory, and rendered as telephone calls on demand. */
#ifndef CLI_TRAIN_CORPUS_H
#define CLI_TRAIN_CORPUS_H

#include "engine/frontend.h"

struct train_utterance {
    struct samples audio;
    char *phones;   /* NULL with no text, or with a word that the dictionary lacks */
    unsigned lines; /* over which the phone network hears it */
};

struct train_speaker {
    struct train_utterance *utterances;
    size_t count;
    double seconds;
};

struct train_corpus {
    struct train_speaker *speakers;
    size_t count;
    struct samples babble;
};

/* Reads a TSV list with the columns speaker, audio, text and optionally lines, in which a speaker's
 * rows stand together. Short clips are joined, since a channel's mean can't be measured on one
 * word. */
bool train_corpus_read(struct train_corpus *out, const char *path, struct error *err);
void train_corpus_free(struct train_corpus *corpus);

/* One utterance's frames after a line drawn from `seed`. Any thread may call. */
bool train_corpus_render(struct frames *out, const struct train_corpus *corpus,
                         const struct train_utterance *utterance, enum cepstra_kind kind,
                         double speed, uint64_t seed, struct error *err);

#endif
