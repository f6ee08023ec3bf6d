/* Words to phones, through CMUdict. Immutable and shared by threads. */
#ifndef ENGINE_LEXICON_H
#define ENGINE_LEXICON_H

#include "base/error.h"

#include <stddef.h>

/* A caller's own pronunciation, in ARPAbet: {"vivd", "V IH1 V D"}. It overrides the dictionary. */
struct pronunciation {
    const char *word, *phones;
};

enum { LEXICON_MAX_PHONES = 200 }; /* with each word at its longest; more is ERROR_INVALID */

struct lexicon;

/* `path` is a file in CMUdict's format. NULL means the one found when vivd was configured. */
bool lexicon_load(struct lexicon **out, const char *path, struct error *err);
void lexicon_free(struct lexicon *lexicon);

/* Lower case, with no accents or invisible characters. The caller frees it. */
bool lexicon_fold(char **out, const char *text, struct error *err);

/* Turns text as people type it into phones, such as "G OW | L EH F T", which the caller frees.
 * " | " parts words, and " / " parts one word's pronunciations. Phones are the 39 of ARPAbet,
 * without stress. Blank text gives "".
 * A word that neither the dictionary nor `own` has is ERROR_INVALID, and is named. */
bool lexicon_transcribe(char **phones, const struct lexicon *lexicon, const char *text,
                        const struct pronunciation *own, size_t own_count, struct error *err);

#endif
