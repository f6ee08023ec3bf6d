#include "codecs/mismatch.h"

#include "codecs/g711.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRIDE = 2 * MISMATCH_BLOCK, DECISIVE_VOTES = 10 };

/* In bits per byte. Random bytes cost about 8.3 under the model below, and speech 2.5 to 7. */
static const float RANDOM_BITS = 7.8F;
/* G.722's codes look random, so it has no model: only clearly predictable audio counts against. */
static const float G722_BITS = 5.5F;

/* Bits per sample under a Laplacian of mean size d, quantised in steps of q: log2(2 e d / q).
 * The residual is the sample, or its difference from the last, whichever is smaller. */
static float laplacian_bits(const int16_t *x, int count, float log2_step)
{
    int level = 0;
    int change = 0;
    for (int i = 1; i < count; i++) {
        level += abs(x[i]);
        change += abs(x[i] - x[i - 1]);
    }
    const float d = (float)(level < change ? level : change) / (float)(count - 1);
    return log2f(2 * (float)M_E * d / exp2f(log2_step) + 1);
}

static float g711_bits(const uint8_t *block, bool alaw)
{
    const int16_t *table = alaw ? g711_alaw_table() : g711_ulaw_table();
    int16_t x[MISMATCH_BLOCK];
    int log2_steps = 0;
    for (int i = 0; i < MISMATCH_BLOCK; i++) {
        const int segment = (block[i] ^ (alaw ? 0x55 : 0xff)) >> 4 & 7;
        x[i] = table[block[i]];
        log2_steps += 3 + segment + (alaw && segment == 0);
    }
    return laplacian_bits(x, MISMATCH_BLOCK, (float)log2_steps / MISMATCH_BLOCK);
}

static float linear_bits(const uint8_t *block, bool big_endian)
{
    int16_t x[MISMATCH_BLOCK / 2];
    unsigned used = 0x100; /* audio widened from 8 bits leaves the low ones unused */
    int unclipped = 0;
    for (size_t i = 0; i < COUNT(x); i++) {
        x[i] = (int16_t)(block[2 * i + big_endian] | block[2 * i + !big_endian] << 8);
        used |= (uint16_t)x[i];
        unclipped += abs(x[i]) < INT16_MAX;
    }
    /* A clipped sample takes almost no bits to describe, however loud it is. */
    return laplacian_bits(x, COUNT(x), (float)__builtin_ctz(used)) * (float)unclipped /
           MISMATCH_BLOCK;
}

static int distinct_bytes(const uint8_t *block)
{
    bool seen[256] = {false};
    int count = 0;
    for (int i = 0; i < MISMATCH_BLOCK; i++) {
        count += !seen[block[i]];
        seen[block[i]] = true;
    }
    return count;
}

/* From -1, for the declared encoding, to 1. */
static float vote(const uint8_t *block, enum encoding declared)
{
    /* Digital silence and test tones use a few codes, which suit any encoding. */
    if (distinct_bytes(block) < (declared == ENCODING_G722 ? 16 : 6))
        return 0;
    const float bits[] = {
        [ENCODING_ULAW] = g711_bits(block, false),
        [ENCODING_ALAW] = g711_bits(block, true),
        [ENCODING_PCM16] = linear_bits(block, false),
        [ENCODING_L16] = linear_bits(block, true),
    };
    float rival = RANDOM_BITS;
    for (size_t i = 0; i < COUNT(bits); i++)
        if (i != declared)
            rival = fminf(rival, bits[i]);
    const float own = declared < COUNT(bits) ? bits[declared] : G722_BITS;
    return fmaxf(-1, fminf(1, own - rival));
}

void mismatch_push(struct mismatch *check, enum encoding declared, const uint8_t *payload,
                   size_t size)
{
    while (size && fabsf(check->votes) < DECISIVE_VOTES) {
        const bool inside = check->position < MISMATCH_BLOCK;
        const size_t left = (inside ? MISMATCH_BLOCK : STRIDE) - check->position;
        const size_t count = size < left ? size : left;
        if (inside)
            memcpy(check->block + check->position, payload, count);
        if (inside && count == left)
            check->votes += vote(check->block, declared);
        check->position = (check->position + count) % STRIDE;
        payload += count;
        size -= count;
    }
}

bool mismatch_found(const struct mismatch *check)
{
    return check->votes >= DECISIVE_VOTES;
}

bool mismatch_ruled_out(const struct mismatch *check)
{
    return check->votes <= -DECISIVE_VOTES;
}
