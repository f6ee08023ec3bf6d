/* Transcripts in files, and what a daemon would keep of a corpus's enrolled ones. */
#ifndef CLI_TRANSCRIPTS_H
#define CLI_TRANSCRIPTS_H

#include "cli/corpus.h"
#include "engine/idiolect.h"

/* These two give UTF-8 for the caller to free: "" for a NULL path or an empty cell. */
bool transcript_read(char **out, const char *path, struct error *err);
bool transcript_read_row(char **out, const struct table *list, size_t row, struct error *err);

/* Immutable once read, and shared by threads. */
struct idiolects {
    struct idiolect *speakers; /* one for each voiceprint, whose index is its id */
    size_t *by_merit;          /* those fit for a background, the best first */
    size_t count, fit;
};

/* Counts the first `share` of each enrolled transcript. Release `out` with idiolects_free(), also
 * after a failure. */
bool idiolects_read(struct idiolects *out, const struct corpus *corpus, double share,
                    struct error *err);
void idiolects_free(struct idiolects *idiolects);

/* The background as it would be if the voiceprint `absent` had not enrolled. SIZE_MAX is none. */
bool idiolects_background(struct background **out, const struct idiolects *idiolects, size_t absent,
                          struct error *err);

#endif
