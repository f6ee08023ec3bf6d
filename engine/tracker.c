#include "engine/tracker.h"

#include "engine/viterbi.h"

enum {
    LAG = 8,           /* frames; the newest may yet turn out loud, or a tone */
    FIRST_FRAMES = 80, /* loud frames needed to guess the channel */
    PRIOR_FRAMES = 40,
};

/* Until the call has said enough, it is taken to sound as the enrolment did, at its own level. */
static void renew_normaliser(struct tracker *tracker, const struct voiceprint *print)
{
    struct moments prior = print->voice.moments, blend = tracker->heard;
    prior.sum[0] = prior.count * blend.sum[0] / blend.count;
    prior.squares[0] = prior.count * blend.squares[0] / blend.count;
    moments_blend(&blend, &prior, PRIOR_FRAMES);
    normaliser_fit(&tracker->decoding.normaliser, tracker->decoding.set->kind, &blend);
    tracker->decoding.current = SIZE_MAX;
}

bool tracker_follow(struct tracker *tracker, const struct phone_set *set,
                    const struct voiceprint *print, struct utterance utterance, bool ended,
                    struct error *err)
{
    const size_t frames = utterance.frames.count;
    for (; tracker->counted + (ended ? 0 : DELTA_SPAN) < frames; tracker->counted++) {
        if (utterance.loud[tracker->counted]) {
            struct features x;
            features_compute(&x, set->kind, utterance.frames, tracker->counted);
            moments_add(&tracker->heard, &x);
        }
    }
    if (!tracker->decoding.ends && tracker->heard.count < (ended ? 1 : FIRST_FRAMES))
        return true;

    struct decoding *decoding = &tracker->decoding;
    if (!decoding->ends) {
        *decoding = decoding_of(set, print, utterance);
        decoding->rough = print->shifts != NULL;
        if (!decoding_start(decoding, 1, err))
            return false;
    }
    decoding->utterance = utterance;
    renew_normaliser(tracker, print);
    const size_t ready = ended ? frames : frames - LAG;
    if (ready > decoding->grid.frames && !grid_extend(&decoding->grid, ready, err))
        return false;
    detector_advance(&tracker->detector, decoding->ends, &decoding->grid, decoding->timings);
    if (ended && tracker_path(tracker)) {
        struct detector rest = tracker->detector;
        detector_finish(&rest, decoding->ends, &decoding->grid, decoding->timings);
    }
    return true;
}

void tracker_free(struct tracker *tracker)
{
    decoding_free(&tracker->decoding);
    *tracker = (struct tracker){0};
}

struct decoding *tracker_path(struct tracker *tracker)
{
    struct decoding *decoding = &tracker->decoding;
    return decoding->ends && decoding->grid.frames >= decoding->length ? decoding : NULL;
}

void tracker_settle(struct tracker *tracker)
{
    struct decoding *d = tracker_path(tracker);
    if (!d)
        return;
    normaliser_of_speech(&d->normaliser, d->set->kind, d->utterance.frames, d->utterance.loud);
    d->current = SIZE_MAX;
    d->rough = false;
    grid_clear(&d->grid, 0);
}

void tracker_widen(struct tracker *tracker, float beam)
{
    struct decoding *decoding = tracker_path(tracker);
    if (!decoding)
        return;
    viterbi_whole(decoding->ends, &decoding->grid, beam);
    /* Should the caller go on speaking, the detector goes on from where this path last heard
     * speech. */
    size_t state = decoding->length - 1;
    while (state && decoding->ends[state - 1] >= decoding->utterance.levels.end)
        state--;
    detector_resume(&tracker->detector, decoding->ends, state);
}

bool tracker_at_end(const struct tracker *tracker, const struct voiceprint *print)
{
    return tracker->decoding.ends && tracker->heard.count >= 0.75F * print->voice.frames &&
           tracker->detector.state + 1 + PHONE_LENGTH >= tracker->decoding.length;
}

size_t tracker_since_end(const struct tracker *tracker)
{
    const struct decoding *decoding = &tracker->decoding;
    const size_t state = tracker->detector.state;
    return decoding->ends && state + 1 == decoding->length
               ? decoding->utterance.frames.count - decoding->ends[state - 1]
               : 0;
}
