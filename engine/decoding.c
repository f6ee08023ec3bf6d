#include "engine/decoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A quiet frame says nothing about which phone it is, so no Gaussian is spent on it. It only costs
 * this many nats to spend it in a link that can't pause. */
static const float quiet_cost = 3;

/* Nats. The speaker's own states have two terms that silence lacks, and would take its frames. */
static const float silence_handicap = 2;

const struct features *decoding_features(struct decoding *d, size_t t)
{
    if (d->current != t) {
        d->current = t;
        d->silence = d->plain = NAN;
        d->has_outline = false;
        features_compute(&d->x, d->set->kind, d->utterance.frames, d->order ? d->order[t] : t);
        normaliser_apply(&d->normaliser, &d->x);
    }
    return &d->x;
}

/* How one frame fits one link. */
struct fit {
    float background; /* log-likelihood under the speaker-independent state */
    float gain;       /* what the speaker's shifts add to it */
    float posteriors[MIXTURE];
};

static void fit_frame(struct fit *out, struct decoding *d, size_t t, size_t link)
{
    const struct link *at = &d->links[link];
    decoding_features(d, t);
    d->gaussians += MIXTURE;
    out->background = phone_set_score(d->set, at->state, &d->x, out->posteriors);
    out->gain = d->shifts ? d->set->kernels->gain(out->posteriors, d->shifts + at->first_shift,
                                                  at->shifts, d->x.at)
                          : 0;
}

float decoding_gain(struct decoding *d, size_t t, size_t link)
{
    if (d->gains)
        return d->gains[t * d->length + link];
    struct fit fit;
    fit_frame(&fit, d, t, link);
    return fit.gain;
}

static float silence(struct decoding *d, size_t t)
{
    decoding_features(d, t);
    if (isnan(d->silence)) {
        float posteriors[MIXTURE];
        d->gaussians += MIXTURE;
        d->silence = phone_set_score(d->set, SILENCE, &d->x, posteriors);
        d->silence += d->shifts ? silence_handicap : 0;
    }
    return d->silence;
}

/* A state's 32 Gaussians cover everyone's way of making its sound, and so overlap their
 * neighbours'. One unit Gaussian at this speaker's own sound, over one at zero, makes the changes
 * sharp. */
static float resemblance(struct decoding *d, const struct link *link)
{
    /* Σ sound × (outline - 0.4 sound), in 16 bits, which any CPU multiplies eight at a time. */
    enum { SCALE = 10 * SOUND_SCALE, MOST = 100 * SCALE };
    if (!d->has_outline) {
        float outline[OUTLINE];
        features_outline(outline, d->set->kind, &d->x);
        for (size_t k = 0; k < OUTLINE; k++) {
            const float scaled = SCALE * outline[k], raised = scaled > -MOST ? scaled : -MOST;
            d->outline[k] = (int16_t)(raised < MOST ? raised : MOST);
        }
        d->has_outline = true;
    }
    int16_t sound[OUTLINE];
    for (size_t k = 0; k < OUTLINE; k++)
        sound[k] = (int16_t)link->sound[k];
    int sum = 0;
    for (size_t k = 0; k < OUTLINE; k++)
        sum += sound[k] * (int16_t)(d->outline[k] - 4 * sound[k]);
    return (float)sum * (1.0F / (SCALE * SOUND_SCALE));
}

/* One Gaussian in place of 32, and sharp enough to follow the speaker who enrolled. */
static float rough_emission(struct decoding *d, size_t t, const struct link *link)
{
    const struct features *x = decoding_features(d, t);
    if (isnan(d->plain)) {
        float squares[MAX_FEATURES];
        for (size_t k = 0; k < MAX_FEATURES; k++)
            squares[k] = x->at[k] * x->at[k];
        d->plain =
            -0.5F * (features_sum(squares, MAX_FEATURES) + MAX_FEATURES * logf(2 * (float)M_PI));
    }
    d->gaussians++;
    return d->plain + 2 * resemblance(d, link) + 1;
}

static float emission(struct decoding *d, size_t t, size_t link)
{
    if (d->rough)
        return rough_emission(d, t, &d->links[link]);
    struct fit fit;
    fit_frame(&fit, d, t, link);
    if (d->gains)
        d->gains[t * d->length + link] = fit.gain;
    return fit.background + fit.gain + (d->shifts ? resemblance(d, &d->links[link]) : 0);
}

static struct cell evaluate(void *context, size_t t, size_t link)
{
    struct decoding *d = context;
    const struct link *at = &d->links[link];
    const bool may_pause = at->pause && !d->order;
    if (!d->order && !d->utterance.loud[t])
        return grid_cell(may_pause ? 0 : -quiet_cost, true);
    if (at->state == SILENCE)
        return grid_cell(silence(d, t), true);
    const float own = emission(d, t, link);
    return may_pause && silence(d, t) > own ? grid_cell(d->silence, true) : grid_cell(own, false);
}

struct decoding decoding_of(const struct phone_set *set, const struct voiceprint *print,
                            struct utterance utterance)
{
    return (struct decoding){.set = set,
                             .links = print->chain.links,
                             .length = print->chain.length,
                             .shifts = print->target.length ? NULL : print->shifts,
                             .utterance = utterance};
}

/* The thresholds that the paper left as future work. A change is confirmed by a share of the stay
 * that this speaker's takes showed, or failing that the training speech. */
static struct timing timing_of(const struct phone_set *set, const struct link *link)
{
    const float stay = link->stay ? (float)link->stay / STAY_SCALE : set->duration[link->state];
    return (struct timing){.threshold = (uint8_t)fminf(1 + 0.7F * stay, 6),
                           .overdue = (uint8_t)fminf(3 + 1.5F * stay, 20)};
}

bool decoding_start(struct decoding *d, size_t frames, struct error *err)
{
    d->grid = (struct grid){.states = d->length, .evaluate = evaluate, .context = d};
    d->current = SIZE_MAX;
    d->ends = malloc(d->length * (sizeof *d->ends + sizeof *d->timings));
    if (d->order && d->shifts)
        d->gains = malloc(frames * d->length * sizeof *d->gains);
    if (!d->ends || (d->order && d->shifts && !d->gains))
        return FAIL_MEMORY(err);
    d->timings = (struct timing *)(d->ends + d->length);
    for (size_t i = 0; i < d->length; i++)
        d->timings[i] = timing_of(d->set, &d->links[i]);
    return grid_extend(&d->grid, frames, err);
}

void decoding_free(struct decoding *d)
{
    grid_free(&d->grid);
    free(d->ends);
    free(d->gains);
    *d = (struct decoding){0};
}

void decoding_search(struct decoding *d, enum search search)
{
    search_path(d->ends, &d->grid, search, d->timings);
}

void decoding_speech(struct decoding *d, bool *speech)
{
    memset(speech, 0, d->utterance.frames.count * sizeof *speech);
    for (size_t i = 0, t = 0; i < d->length; i++)
        for (; t < d->ends[i]; t++)
            speech[t] = d->utterance.loud[t] && !grid_at(&d->grid, t, i)->paused;
}
