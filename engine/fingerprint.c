#include "engine/fingerprint.h"

#include "engine/pack.h"

enum {
    LOW_BAND = 3, /* with the next 16 it spans 250 to 1,250 Hz, where bands resolve harmonics */
    BITS = 16,
    SPAN = 2,          /* frames each side */
    VOTERS = 32,       /* words that choose the offset */
    LEAST_STRONG = 10, /* frames; fewer match anything somewhere */
    STRIDE = 16,       /* frames; loops run to a multiple of it, so that they vectorise whole */
};

/* A strong frame is at most so far below the speech's mean level, and so far above the noise. */
static const float below_mean_db = 3, above_noise_db = 6;

/* How each band's lead over the one below it bends in time. A line's response cancels in that, and
 * so do its level and the slow course of the words. */
static void ripple(int16_t out[BITS], const struct frame *at)
{
    int16_t bend[BITS + 1];
    for (size_t i = 0, band = LOW_BAND; i <= BITS; i++, band++)
        bend[i] = (int16_t)(2 * at->bands[band] - at[-SPAN].bands[band] - at[SPAN].bands[band]);
    for (size_t i = 0; i < BITS; i++)
        out[i] = (int16_t)(bend[i + 1] - bend[i]);
}

static uint16_t signs_of_sum(const int16_t a[BITS], const int16_t b[BITS])
{
    static const uint16_t bits[BITS] = {1,   2,   4,    8,    16,   32,   64,    128,
                                        256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    uint16_t word = 0;
    for (size_t i = 0; i < BITS; i++)
        word |= (int16_t)(a[i] + b[i]) > 0 ? bits[i] : 0;
    return word;
}

static float strong_level(struct utterance utterance, const bool *speech)
{
    float sum = 0, count = 0;
    for (size_t t = 0; t < utterance.frames.count; t++) {
        sum += speech[t] ? utterance.frames.at[t].level : 0;
        count += speech[t];
    }
    return fmaxf(sum / fmaxf(count, 1) - below_mean_db, utterance.levels.noise + above_noise_db);
}

static inline int16_t ones(uint16_t word)
{
    word = (uint16_t)(word - (word >> 1 & 0x5555));
    word = (uint16_t)((word & 0x3333) + (word >> 2 & 0x3333));
    word = (uint16_t)((word + (word >> 4)) & 0x0f0f);
    return (int16_t)((word + (word >> 8)) & 0x1f);
}

static void tabulate(struct probe *probe)
{
    for (unsigned place = 0; place < 4; place++) {
        int8_t signs[4][FINGERPRINT_FRAMES];
        for (unsigned bit = 0; bit < 4; bit++) {
            const uint16_t mask = (uint16_t)(1U << (4 * place + bit));
            for (size_t t = 0; t < FINGERPRINT_FRAMES; t++) {
                const uint16_t word = probe->print.words[t];
                signs[bit][t] = (int8_t)(2 * ((word & mask) != 0) - (word != 0));
            }
        }
        int8_t(*rows)[FINGERPRINT_FRAMES] = probe->agreement[place];
        for (size_t t = 0; t < FINGERPRINT_FRAMES; t++)
            rows[0][t] = (int8_t) - (signs[0][t] + signs[1][t] + signs[2][t] + signs[3][t]);
        for (unsigned value = 1; value < 16; value++)
            for (size_t t = 0; t < FINGERPRINT_FRAMES; t++)
                rows[value][t] =
                    (int8_t)(rows[value & (value - 1)][t] + 2 * signs[__builtin_ctz(value)][t]);
    }
}

void probe_make(struct probe *out, struct utterance utterance, const bool *speech)
{
    const struct frame *at = utterance.frames.at;
    const float strong = strong_level(utterance, speech);
    out->print = out->between = (struct fingerprint){0};
    out->strong = 0;
    for (size_t t = SPAN, n = 0; t + SPAN + 1 < utterance.frames.count && n < FINGERPRINT_FRAMES;
         t++) {
        if (speech[t] && at[t].level > strong) {
            int16_t now[BITS], next[BITS];
            ripple(now, at + t);
            ripple(next, at + t + 1);
            out->print.words[n] = signs_of_sum(now, now);
            out->between.words[n] = signs_of_sum(now, next);
            out->print.count = out->between.count = (uint16_t)(n + 1);
            out->strong++;
        }
        n += out->strong > 0;
    }
    tabulate(out);
}

struct bytes fingerprint_packed(const struct fingerprint *print)
{
    return (struct bytes){(uint8_t *)print, (1 + (size_t)print->count) * sizeof *print->words};
}

/* Each word's high and low bands change places, and weak frames stay zero. */
void fingerprint_disguise(struct bytes packed)
{
    for (size_t at = sizeof(uint16_t); at + 1 < packed.size; at += sizeof(uint16_t)) {
        const uint8_t first = packed.data[at];
        packed.data[at] = packed.data[at + 1];
        packed.data[at + 1] = first;
    }
}

/* A stored fingerprint between zeros, so that the probe can lie anywhere along it. */
struct track {
    uint16_t words[3 * FINGERPRINT_FRAMES + 2];
    size_t count, strong;
};

enum { TRACK_START = FINGERPRINT_FRAMES + 1 };

static void vote(int16_t *restrict votes, const struct probe *probe, uint16_t word, size_t count)
{
    const int8_t *a = probe->agreement[0][word & 15], *b = probe->agreement[1][word >> 4 & 15];
    const int8_t *c = probe->agreement[2][word >> 8 & 15], *d = probe->agreement[3][word >> 12];
    for (size_t t = 0; t < count; t++)
        votes[t] = (int16_t)(votes[t] + (int8_t)(a[t] + b[t] + c[t] + d[t]));
}

/* Where on the track the probe starts. A few words, spread evenly, each vote for every offset. */
static size_t best_start(const struct probe *probe, const struct track *track, size_t length)
{
    int16_t votes[2 * FINGERPRINT_FRAMES] = {0}, most = 0;
    const size_t step = track->strong / VOTERS + 1;
    for (size_t j = 0, due = 0; j < track->count; j++) {
        const uint16_t word = track->words[TRACK_START + j];
        if (word && !due)
            vote(votes + track->count - 1 - j, probe, word, length);
        due = !word ? due : due ? due - 1 : step - 1;
    }
    for (size_t i = 0; i < COUNT(votes); i++)
        most = (int16_t)(votes[i] > most ? votes[i] : most);
    size_t best = 0;
    while (votes[best] != most)
        best++;
    return TRACK_START + track->count - 1 - best;
}

static int16_t agreement(const uint16_t *a, const uint16_t *b, size_t count)
{
    int16_t sum = 0;
    for (size_t t = 0; t < count; t++) {
        const int16_t both = (int16_t) - ((a[t] != 0) & (b[t] != 0));
        sum = (int16_t)(sum + (both & (BITS - 2 * ones(a[t] ^ b[t]))));
    }
    return sum;
}

static bool same(const struct probe *probe, const struct track *track)
{
    const size_t length = ((size_t)probe->print.count + STRIDE - 1) / STRIDE * STRIDE;
    const uint16_t *words = track->words + best_start(probe, track, length);
    const float best = fmaxf(agreement(probe->print.words, words, length),
                             fmaxf(agreement(probe->between.words, words, length),
                                   agreement(probe->between.words, words + 1, length)));
    /* Honest repeats agree a little, and by chance the more so the shorter they are. */
    const float frames = (float)(probe->strong < track->strong ? probe->strong : track->strong);
    return best > BITS * (0.17F * frames + 0.9F * sqrtf(frames));
}

bool probe_find(bool *found, const struct probe *probe, struct bytes known, struct error *err)
{
    struct reader reader = {known, false};
    for (*found = false; reader.rest.size && !*found;) {
        uint16_t count;
        struct track track = {0};
        UNPACK(&reader, count);
        reader.failed |= count > FINGERPRINT_FRAMES;
        track.count = reader.failed ? 0 : count;
        unpack(&reader, track.words + TRACK_START, track.count * sizeof *track.words);
        if (reader.failed)
            return FAIL(err, ERROR_CORRUPT, "damaged fingerprint");
        for (size_t j = 0; j < FINGERPRINT_FRAMES; j++)
            track.strong += track.words[TRACK_START + j] != 0;
        *found =
            probe->strong >= LEAST_STRONG && track.strong >= LEAST_STRONG && same(probe, &track);
    }
    return true;
}
