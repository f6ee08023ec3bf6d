#include "engine/activity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MUTE_DB = -78, /* below this a frame is digital silence, and says nothing of the line */
    RANGE_DB = 32, /* how far below its vowels speech still counts */
    LOUD_RUN = 3,  /* frames; anything shorter is a click */
    NOISE_RUN = 25,
    MARGIN = 4,      /* frames kept each side of a loud run, for weak consonants */
    TONE_MARGIN = 3, /* frames that a tone's edges leak into */
};

static bool near_any(unsigned bin, const unsigned hz[4])
{
    for (size_t i = 0; i < 4; i++)
        if (abs((int)(bin * SAMPLE_RATE / FFT_SIZE) - (int)hz[i]) <= 45)
            return true;
    return false;
}

static bool like_dtmf(const struct frame *frame)
{
    static const unsigned rows[] = {697, 770, 852, 941}, columns[] = {1209, 1336, 1477, 1633};
    const size_t high = frame->peak_bin[1] > frame->peak_bin[0];
    return frame->peak_percent[1] >= 10 && near_any(frame->peak_bin[!high], rows) &&
           near_any(frame->peak_bin[high], columns);
}

static int purity(const struct frame *frame)
{
    return frame->peak_percent[0] + frame->peak_percent[1];
}

/* Dial and ringing tones are often two sines too close to tell apart, whose level beats. */
static float waver_db(const struct frame *frame)
{
    const unsigned hz = frame->peak_bin[0] * SAMPLE_RATE / FFT_SIZE;
    return frame->peak_percent[0] >= 99 && hz >= 375 && hz <= 500 ? 6 : 2;
}

static bool continues(const struct frame *frame, const struct frame *first)
{
    const bool swapped =
        first->peak_percent[1] >= 10 && abs(frame->peak_bin[0] - first->peak_bin[1]) <= 1;
    return purity(frame) >= 95 && fabsf(frame->level - first->level) < waver_db(frame) &&
           (swapped || abs(frame->peak_bin[0] - first->peak_bin[0]) <= 1);
}

/* A high voice can put nearly all its power in two harmonics, but not for long at one pitch and
 * level. How long a run must last therefore depends on how much it looks like a signal. */
static size_t tone_run(const struct frame *frame)
{
    if (like_dtmf(frame))
        return 2;
    return frame->peak_percent[0] >= 99 && frame->peak_bin[0] * SAMPLE_RATE / FFT_SIZE > 700 ? 5
                                                                                             : 25;
}

/* `frames` earlier, or the start. */
static size_t less(size_t frame, size_t frames)
{
    return frame > frames ? frame - frames : 0;
}

static void mark_tones(struct activity *activity, struct frame *at, size_t t)
{
    if (purity(&at[activity->tone_start]) < 95 || !continues(&at[t], &at[activity->tone_start]))
        activity->tone_start = t;
    const size_t start = activity->tone_start;
    if (t + 1 - start >= tone_run(&at[start])) {
        const size_t from = less(start, TONE_MARGIN);
        for (size_t i = from > activity->tone_until ? from : activity->tone_until; i < t; i++)
            at[i].tone = true;
        for (size_t i = from; i < t && !at[i].tone; i++)
            at[i].tone = true;
        activity->tone_until = t + 1 + TONE_MARGIN;
    }
    at[t].tone = t < activity->tone_until;
}

void activity_update(struct activity *activity, struct frames frames)
{
    for (; activity->seen < frames.count; activity->seen++)
        mark_tones(activity, frames.at, activity->seen);
}

void activity_forget(struct activity *activity, size_t dropped)
{
    *activity =
        (struct activity){less(activity->seen, dropped), less(activity->tone_start, dropped),
                          less(activity->tone_until, dropped)};
}

/* The level that `percent` of the counted frames lie below, from a histogram in whole dB. */
static float percentile(const unsigned *histogram, size_t total, size_t percent)
{
    float wanted = (float)(total * percent) / 100;
    for (int db = 0; db < -MUTE_DB; db++) {
        if (histogram[db] && wanted <= (float)histogram[db])
            return (float)(db + MUTE_DB) + wanted / (float)histogram[db];
        wanted -= (float)histogram[db];
    }
    return MUTE_DB;
}

static bool usable(const struct frame *frame)
{
    return !frame->tone && !frame->concealed;
}

static struct levels measure(struct frames frames)
{
    unsigned histogram[-MUTE_DB] = {0};
    size_t total = 0, tones = 0;
    for (const struct frame *frame = frames.at; frame < frames.at + frames.count; frame++) {
        tones += frame->tone;
        if (usable(frame) && frame->level > MUTE_DB) {
            histogram[frame->level < -1 ? (int)(frame->level - MUTE_DB) : -MUTE_DB - 1]++;
            total++;
        }
    }
    return (struct levels){.noise = percentile(histogram, total, 12),
                           .speech = percentile(histogram, total, 95),
                           .tones = tones};
}

/* Syllables swell and fade. A long sound at one level, with no clear peaks, is a burst of noise. */
static bool like_noise(const struct frame *run, size_t count)
{
    float sum = 0, highest = MUTE_DB;
    size_t peaked = 0;
    for (size_t t = 0; t < count; t++) {
        sum += run[t].level;
        highest = run[t].level > highest ? run[t].level : highest;
        peaked += (size_t)purity(&run[t]);
    }
    return count >= NOISE_RUN && sum / (float)count > highest - 4 && peaked < 60 * count;
}

static void keep_run(bool *keep, struct levels *levels, struct frames frames, size_t start,
                     size_t end)
{
    const size_t to = end + MARGIN < frames.count ? end + MARGIN : frames.count;
    for (size_t t = less(start, MARGIN); t < to; t++)
        keep[t] = usable(&frames.at[t]);
    for (size_t t = start; t < end; t++) {
        levels->loud += keep[t];
        levels->clipped += keep[t] && frames.at[t].clipped;
    }
    levels->first = levels->end ? levels->first : start;
    levels->end = end;
}

struct levels activity_select(bool *keep, struct frames frames)
{
    struct levels levels = measure(frames);
    const float range = levels.speech - levels.noise;
    const float threshold = fmaxf(levels.noise + fmaxf(5, 0.3F * range), levels.speech - RANGE_DB);
    memset(keep, 0, frames.count * sizeof *keep);
    for (size_t start = 0, end = 0; start < frames.count; start = ++end) {
        while (end < frames.count && !frames.at[end].tone && frames.at[end].level > threshold)
            end++;
        if (end - start >= LOUD_RUN && !like_noise(frames.at + start, end - start))
            keep_run(keep, &levels, frames, start, end);
    }
    return levels;
}
