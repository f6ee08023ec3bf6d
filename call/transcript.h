/* What a caller says, as the client writes it down, and what that adds to the voice's score. All
 * zeros is an empty one. It is used by the thread that has the call. */
#ifndef CALL_TRANSCRIPT_H
#define CALL_TRANSCRIPT_H

#include "engine/fusion.h"
#include "engine/idiolect.h"
#include "engine/models.h"

enum { TRANSCRIPT_MAX_BYTES = 1 << 20 }; /* of one call or take */

struct transcript {
    /* Borrowed, and set together at any time. Until then, the words count for nothing.
     */
    const struct fusion *fusion;
    const struct background *background;
    const struct idiolect *claimed;

    struct buffer text;
    size_t scored_size, bigrams; /* of the text behind `score` */
    struct idiolect_score score;
};

/* Reads the fusion at `path`, or the model set's own if that is NULL. A set that has none gives an
 * empty one, which leaves every verdict to the voice. */
bool transcript_load_fusion(struct fusion *out, const struct models *models, const char *path,
                            struct error *err);

/* Whether a piece of UTF-8 may follow `earlier` bytes. */
bool transcript_check(const char *text, size_t size, size_t earlier, struct error *err);

/* Pieces are joined as they are, so they may be cut between any two characters. */
bool transcript_add(struct transcript *transcript, const char *text, size_t size,
                    struct error *err);

/* Brings `score` up to date. Unless this is the `last` time, a small addition may wait for more.
 * It and the next two take NULL, for a call with no words. */
bool transcript_weigh(struct transcript *transcript, bool last, struct error *err);

/* The voice's log-likelihood ratio fused with `score`. */
double transcript_fuse(const struct transcript *transcript, double voice);
/* How many bigrams that rests on: 0 if it is the voice's own. */
unsigned transcript_bigrams(const struct transcript *transcript);

/* Wipes and empties. */
void transcript_free(struct transcript *transcript);

#endif
