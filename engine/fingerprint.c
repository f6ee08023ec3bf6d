#include "engine/fingerprint.h"

#include <math.h>

enum { SPAN = 2, STRONG_DB = 18, LEAST_OVERLAP = 30 };

void fingerprint_make(struct fingerprint *out, struct utterance utterance)
{
    const struct frame *at = utterance.frames.at;
    const float strong = fmaxf(utterance.levels.speech - STRONG_DB, utterance.levels.noise + 6);
    out->count = 0;
    for (size_t t = SPAN, n = 0; t + SPAN < utterance.frames.count && n < FINGERPRINT_FRAMES; t++) {
        uint32_t word = 0;
        if (utterance.loud[t] && at[t].level > strong)
            for (size_t c = 0; c < MAX_CEPSTRA; c++)
                word |= (uint32_t)(at[t + SPAN].cepstra[c] > at[t - SPAN].cepstra[c]) << c;
        if (word || n)
            out->words[n++] = word;
        out->count = word ? n : out->count;
    }
}

static size_t strong_frames(const struct fingerprint *print)
{
    size_t count = 0;
    for (size_t t = 0; t < print->count; t++)
        count += print->words[t] != 0;
    return count;
}

float fingerprint_similarity(const struct fingerprint *a, const struct fingerprint *b)
{
    const size_t in_a = strong_frames(a), in_b = strong_frames(b);
    const size_t fewer = in_a < in_b ? in_a : in_b;
    int best = 0;
    for (size_t offset = 1; offset < a->count + b->count; offset++) {
        const size_t from_a = offset < a->count ? a->count - offset : 0;
        const size_t from_b = offset < a->count ? 0 : offset - a->count;
        int agreement = 0;
        for (size_t i = from_a, j = from_b; i < a->count && j < b->count; i++, j++)
            if (a->words[i] && b->words[j])
                agreement += 32 - 2 * __builtin_popcount(a->words[i] ^ b->words[j]);
        best = agreement > best ? agreement : best;
    }
    return (float)best / (32 * (float)(fewer > LEAST_OVERLAP ? fewer : LEAST_OVERLAP));
}

bool fingerprint_same(const struct fingerprint *a, const struct fingerprint *b)
{
    return fingerprint_similarity(a, b) > 0.45F;
}
