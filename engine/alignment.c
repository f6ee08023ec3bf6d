#include "engine/alignment.h"

#include "engine/viterbi.h"

#include <stdlib.h>

/* Frames that an end may move once the normaliser is final. */
enum { SLACK = 1, WIDE_SLACK = 15 };

static bool segment(struct alignment *out, const struct phone_set *set,
                    const struct voiceprint *print, struct utterance utterance, enum search search,
                    struct error *err)
{
    out->segmentation_score = -1e6F;
    if (utterance.frames.count < print->chain.length)
        return true;
    struct decoding decoding = decoding_of(set, print, utterance);
    normaliser_of_speech(&decoding.normaliser, set->kind, utterance.frames, utterance.loud);
    const bool ok = decoding_start(&decoding, utterance.frames.count, err);
    if (ok) {
        decoding_search(&decoding, search);
        decoding_speech(&decoding, out->speech);
        out->segmentation_score = path_score(decoding.ends, &decoding.grid);
        out->gaussians = decoding.gaussians;
    }
    decoding_free(&decoding);
    return ok;
}

static size_t list_speech(uint16_t *order, const bool *speech, size_t frames)
{
    size_t count = 0;
    for (size_t t = 0; t < frames; t++)
        if (speech[t])
            order[count++] = (uint16_t)t;
    return count;
}

/* Too little fits the phrase. Every loud frame is then scored, and the score will say so. */
static size_t list_loud(struct alignment *out, struct utterance utterance, size_t states)
{
    for (size_t t = 0; t < utterance.frames.count; t++)
        out->speech[t] = utterance.loud[t];
    const size_t loud = list_speech(out->order, out->speech, utterance.frames.count);
    const size_t count = loud > states ? loud : states;
    for (size_t i = count; i-- > 0;)
        out->order[i] = out->order[i * loud / count];
    return count;
}

/* The segmentation has already found the changes, so they only need settling. */
static void inherit_path(struct alignment *out, const struct decoding *segmented, size_t slack)
{
    struct decoding *decoding = &out->decoding;
    for (size_t i = 0, n = 0; i < decoding->length; i++) {
        while (n < out->spoken && out->order[n] < segmented->ends[1 + i])
            n++;
        decoding->ends[i] = (uint16_t)n;
    }
    viterbi_near(decoding->ends, &decoding->grid, slack);
}

bool alignment_run(struct alignment *out, const struct phone_set *set,
                   const struct voiceprint *print, struct utterance utterance, enum search search,
                   struct decoding *segmented, struct error *err)
{
    const size_t frames = utterance.frames.count, states = print->chain.length - 2;
    *out = (struct alignment){.speech = calloc(frames, sizeof *out->speech),
                              .order = calloc(frames + states, sizeof *out->order)};
    if (!out->speech || !out->order)
        return FAIL_MEMORY(err);
    if (segmented)
        decoding_speech(segmented, out->speech);
    else if (!segment(out, set, print, utterance, search, err))
        return false;
    out->spoken = list_speech(out->order, out->speech, frames);
    const size_t count = out->spoken < states ? list_loud(out, utterance, states) : out->spoken;

    struct decoding *decoding = &out->decoding;
    *decoding = decoding_of(set, print, utterance);
    decoding->links++;
    decoding->length = states;
    decoding->order = out->order;
    out->moments =
        normaliser_of_speech(&decoding->normaliser, set->kind, utterance.frames, out->speech);
    if (!decoding_start(decoding, count, err))
        return false;
    if (segmented && out->spoken >= states)
        inherit_path(out, segmented, search == SEARCH_SEQUENTIAL ? SLACK : WIDE_SLACK);
    else
        decoding_search(decoding, search);
    return true;
}

void alignment_free(struct alignment *alignment)
{
    decoding_free(&alignment->decoding);
    free(alignment->speech);
    free(alignment->order);
    *alignment = (struct alignment){0};
}
