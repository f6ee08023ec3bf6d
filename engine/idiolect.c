#include "engine/idiolect.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A speaker's model is this share of their own frequencies, and the rest the background's
 * (Jelinek-Mercer smoothing). A bigram that they never said therefore costs a bounded amount. */
#define OWN_SHARE 0.1F

/* The variance of a score is that of independent bigrams, times one more for each DISPERSION_SIZE
 * of the texts' geometric mean size: habits and topics make bigrams come in clusters. That estimate
 * counts as PRIOR_SPEAKERS beside the variance seen in the cohort. */
#define DISPERSION_SIZE 600.0
#define PRIOR_SPEAKERS 8.0

/* Targets lie SEPARATION deviations above impostors when that mean size is FULL_SIZE: three minutes
 * against thirty. Both classes have long tails, so the score is believed only within bounds. */
#define FULL_SIZE 2200.0
#define SEPARATION 3.0F
#define LOWEST_SCORE (-2.0F)
#define HIGHEST_SCORE 5.0F

/* One speaker's count of one bigram. The key's upper bits chose the bucket. */
struct posting {
    uint32_t key;
    uint32_t speaker : 8, count : 24;
};

struct background {
    atomic_uint holders;
    size_t count;
    int64_t ids[BACKGROUND_MAX_SPEAKERS];
    float totals[BACKGROUND_MAX_SPEAKERS];
    size_t buckets;
    uint32_t *starts; /* of each bucket's postings, and the end of the last */
    struct posting *postings;
};

unsigned idiolect_merit(size_t total)
{
    return total < IDIOLECT_MIN_ENROLLED ? 0 : total < IDIOLECT_AMPLE ? total : IDIOLECT_AMPLE;
}

/* Rising keys fall in rising buckets, so a walk along a text's bigrams is one along memory. */
static size_t bucket_of(const struct background *background, uint64_t key)
{
    return (key >> 32) * background->buckets >> 32;
}

/* A counting sort. */
static void file_postings(struct background *background, const struct idiolect *speakers)
{
    for (size_t s = 0; s < background->count; s++)
        for (size_t i = 0; i < speakers[s].bigrams.count; i++)
            background->starts[bucket_of(background, speakers[s].bigrams.items[i].key)]++;
    for (size_t b = 1; b <= background->buckets; b++)
        background->starts[b] += background->starts[b - 1];
    for (size_t s = 0; s < background->count; s++) {
        background->ids[s] = speakers[s].id;
        background->totals[s] = (float)speakers[s].bigrams.total;
        for (size_t i = 0; i < speakers[s].bigrams.count; i++) {
            const struct bigram *bigram = &speakers[s].bigrams.items[i];
            background->postings[--background->starts[bucket_of(background, bigram->key)]] =
                (struct posting){(uint32_t)bigram->key, (uint8_t)s, bigram->count};
        }
    }
}

bool background_new(struct background **out, const struct idiolect *speakers, size_t count,
                    struct error *err)
{
    if (count > BACKGROUND_MAX_SPEAKERS)
        return FAIL(err, ERROR_INTERNAL, "too many speakers for a background");
    size_t postings = 0;
    for (size_t s = 0; s < count; s++)
        postings += speakers[s].bigrams.count;
    struct background *background = malloc(sizeof *background);
    if (!background)
        return FAIL_MEMORY(err);
    const size_t buckets = postings / 4 + 1;
    *background = (struct background){.holders = 1,
                                      .count = count,
                                      .buckets = buckets,
                                      .starts = calloc(buckets + 1, sizeof(uint32_t)),
                                      .postings = calloc(postings + 1, sizeof(struct posting))};
    if (!background->starts || !background->postings) {
        background_release(background);
        return FAIL_MEMORY(err);
    }
    file_postings(background, speakers);
    *out = background;
    return true;
}

struct background *background_hold(struct background *background)
{
    atomic_fetch_add(&background->holders, 1);
    return background;
}

void background_release(struct background *background)
{
    if (!background || atomic_fetch_sub(&background->holders, 1) > 1)
        return;
    if (background->starts && background->postings)
        explicit_bzero(background->postings,
                       background->starts[background->buckets] * sizeof *background->postings);
    free(background->starts);
    free(background->postings);
    free(background);
}

/* Equation 1's numerator for every speaker at once. The claimed one has the last place. */
enum { CLAIMED = BACKGROUND_MAX_SPEAKERS };

struct sums {
    size_t skipped, others; /* the claimed speaker's place in the background, and how many remain */
    float odds[CLAIMED + 1];  /* see add_bigram() */
    double gain[CLAIMED + 1]; /* above that of a speaker who has said none of the bigrams */
    double variance;          /* of a gain among the speakers, if bigrams were independent */
};

static void sums_start(struct sums *sums, const struct background *background,
                       const struct idiolect *claimed)
{
    *sums = (struct sums){.skipped = CLAIMED};
    float total = (float)claimed->bigrams.total;
    for (size_t s = 0; s < background->count; s++) {
        if (background->ids[s] == claimed->id) {
            sums->skipped = s;
        } else {
            sums->others++;
            total += background->totals[s];
        }
    }
    const float odds = total * OWN_SHARE / (1 - OWN_SHARE);
    for (size_t s = 0; s < background->count; s++)
        sums->odds[s] = odds / background->totals[s];
    sums->odds[CLAIMED] = odds / (float)claimed->bigrams.total;
}

/* The speaker's likelihood over the background's is (1 - OWN_SHARE) * (1 + odds * own / all). */
static void add_bigram(struct sums *sums, const struct background *background,
                       const struct bigram *heard, uint32_t claimed_count)
{
    struct posting found[CLAIMED + 1];
    size_t count = 0;
    if (claimed_count)
        found[count++] = (struct posting){.speaker = CLAIMED, .count = claimed_count};
    float all = (float)claimed_count;
    const uint32_t *start = &background->starts[bucket_of(background, heard->key)];
    for (size_t i = start[0]; i < start[1] && count < COUNT(found); i++) {
        const struct posting posting = background->postings[i];
        if (posting.key == (uint32_t)heard->key && posting.speaker != sums->skipped) {
            found[count++] = posting;
            all += (float)posting.count;
        }
    }
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t speaker = found[i].speaker;
        const double gain =
            (double)heard->count * logf(1 + sums->odds[speaker] * (float)found[i].count / all);
        sums->gain[speaker] += gain;
        sum += gain;
        squares += gain * gain;
    }
    const double others = (double)sums->others;
    sums->variance += (squares - sum * sum / (others + 1)) / others;
}

static double t_norm(const struct sums *sums, size_t count, double size)
{
    double sum = 0, squares = 0;
    for (size_t s = 0; s < count; s++) {
        sum += sums->gain[s]; /* the skipped one's is 0 */
        squares += sums->gain[s] * sums->gain[s];
    }
    const double others = (double)sums->others, mean = sum / others;
    const double expected = sums->variance * (1 + size / DISPERSION_SIZE);
    const double variance =
        (PRIOR_SPEAKERS * expected + squares - sum * mean) / (PRIOR_SPEAKERS + others - 1);
    /* Where everyone enrolled the same text, only rounding is left. */
    return variance > 1e-6 ? (sums->gain[CLAIMED] - mean) / sqrt(variance) : NAN;
}

struct idiolect_score idiolect_score(const struct background *background,
                                     const struct idiolect *claimed, const struct bigrams *heard)
{
    const struct bigrams *own = &claimed->bigrams;
    if (heard->total < IDIOLECT_MIN_HEARD || own->total < IDIOLECT_MIN_ENROLLED)
        return (struct idiolect_score){0};
    struct sums sums;
    sums_start(&sums, background, claimed);
    if (sums.others < BACKGROUND_MIN_OTHERS)
        return (struct idiolect_score){0};

    for (size_t i = 0, at = 0; i < heard->count; i++) {
        const uint64_t key = heard->items[i].key;
        while (at < own->count && own->items[at].key < key)
            at++;
        add_bigram(&sums, background, &heard->items[i],
                   at < own->count && own->items[at].key == key ? own->items[at].count : 0);
    }
    const double size = sqrt((double)heard->total * (double)own->total);
    const double normalised = t_norm(&sums, background->count, size);
    if (isnan(normalised))
        return (struct idiolect_score){0};
    const double others = (double)sums.others;
    return (struct idiolect_score){
        .ratio = (float)(sums.gain[CLAIMED] / (double)heard->total) + logf(1 - OWN_SHARE),
        .normalised = (float)normalised,
        .weight = (float)(sqrt(fmin(1, size / FULL_SIZE)) * others / (others + 2))};
}

float idiolect_evidence(struct idiolect_score score)
{
    const float apart = SEPARATION * score.weight;
    return apart * (fminf(fmaxf(score.normalised, LOWEST_SCORE), HIGHEST_SCORE) - apart / 2);
}
