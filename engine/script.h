/* What a caller is expected to say, as a graph of every way to say it. Immutable once made, and
 * then shared by threads. A script may hold a secret, so no error quotes its text. */
#ifndef ENGINE_SCRIPT_H
#define ENGINE_SCRIPT_H

#include "engine/lexicon.h"

struct script;

/* An answer as people write it: "15213", "412-268-3000", "1957-11-27", "Pittsburgh", or words.
 * One that is blank, too long or can't be said is ERROR_INVALID. */
bool script_of_answer(struct script **out, const struct lexicon *lexicon, const char *written,
                      struct error *err);

/* Exactly these words, in the notation of lexicon_transcribe(). Any digit among them is also
 * weighed against the other digits. */
bool script_of_phones(struct script **out, const char *phones, struct error *err);

void script_free(struct script *script);

#endif
