#include "cli/survey.h"

#include "base/random.h"
#include "call/identify.h"
#include "call/quality.h"
#include "engine/model_set.h"

#include <math.h>
#include <stdlib.h>

enum { DRAWS = 20 }; /* groups tried for each call */

/* As an identification hears it. */
static bool hear_talk(struct heard_voice *out, const struct models *models, struct samples audio,
                      struct error *err)
{
    struct policy policy;
    struct call *call = NULL;
    const struct audio_format format = {ENCODING_PCM16, SAMPLE_RATE};
    const bool ok =
        policy_default(&policy, models, err) &&
        call_identify(&call, models, &policy, format, true, err) &&
        call_audio(call, (const uint8_t *)audio.data, audio.count * sizeof *audio.data, err) &&
        call_finish(call, err);
    const struct embedding *voice = ok ? call_identified_voice(call) : NULL;
    if ((out->heard = voice))
        cohort_place(&out->voice, models->cohort, voice);
    call_free(call);
    return ok;
}

/* As a watch list hears it. */
static bool hear_utterance(struct heard_voice *out, const struct models *models,
                           struct samples audio, struct error *err)
{
    struct hearing hearing;
    bool ok = hearing_of_recording(&hearing, models->phones->kind, audio, err);
    const struct utterance utterance = hearing_utterance(&hearing);
    struct embedding voice;
    if (ok && !quality_fault(&(enum reason){0}, utterance, QUALITY_USABLE, 0, NULL))
        ok = out->heard =
            network_embed(&voice, models->network, utterance.frames, utterance.loud, err);
    if (out->heard)
        cohort_place(&out->voice, models->cohort, &voice);
    hearing_free(&hearing);
    return ok;
}

static bool probe(void *context, size_t row, const struct models *models, struct bytes voiceprint,
                  const struct payloads *payloads, struct error *err)
{
    struct survey *survey = context;
    const size_t index = survey->trials.corpus.labels[row].voiceprint;
    if (!ranker_supported(models, err))
        return false;
    if (!atomic_exchange(&survey->sketched[index], true) &&
        !sketch_of_voiceprint(&survey->sketches[index], voiceprint, survey->kind, models, err))
        return false;
    if (!survey->first[row])
        return true;
    struct samples audio;
    bool ok = payloads_decode(&audio, payloads, err);
    if (survey->seconds > 0 && (double)audio.count > survey->seconds * SAMPLE_RATE)
        audio.count = (size_t)(survey->seconds * SAMPLE_RATE);
    ok = ok && (survey->kind == SKETCH_FREE ? hear_talk : hear_utterance)(&survey->voices[row],
                                                                          models, audio, err);
    free(audio.data);
    return ok;
}

bool survey_run(struct survey *out, struct cli *cli, const struct trial_options *options,
                const char *folder, double seconds, struct error *err)
{
    *out = (struct survey){.seconds = seconds};
    if (!trials_prepare(&out->trials, cli, options, folder, err))
        return false;
    if (out->trials.mode == MODE_ANSWER)
        return FAIL_USAGE(cli, err, "answers have no voiceprints to put in a group");
    const struct corpus *corpus = &out->trials.corpus;
    out->kind = out->trials.mode == MODE_FREE ? SKETCH_FREE : SKETCH_PHRASE;
    out->sketches = calloc(corpus->voiceprints.count, sizeof *out->sketches);
    out->sketched = calloc(corpus->voiceprints.count, sizeof *out->sketched);
    out->voices = calloc(corpus->trial_count, sizeof *out->voices);
    out->first = calloc(corpus->trial_count, sizeof *out->first);
    if (!out->sketches || !out->sketched || !out->voices || !out->first)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < corpus->recordings.count; i++)
        out->first[corpus->recordings.items[i].rows[0]] = true;
    out->trials.probe = probe;
    out->trials.context = out;
    return trials_run_here(&out->trials, err);
}

void survey_free(struct survey *survey)
{
    trials_free(&survey->trials);
    free(survey->sketches);
    free(survey->sketched);
    free(survey->voices);
    free(survey->first);
}

void survey_evidence(float *out, size_t *count, const struct survey *survey, enum kind kind)
{
    const struct corpus *corpus = &survey->trials.corpus;
    for (size_t i = 0; i < corpus->recordings.count; i++) {
        const struct group *call = &corpus->recordings.items[i];
        const struct heard_voice *heard = &survey->voices[call->rows[0]];
        for (size_t k = 0; heard->heard && k < call->count; k++) {
            const struct trial trial = corpus->labels[call->rows[k]];
            struct neighbours nearest[SKETCH_KINDS];
            if (trial.kind != kind)
                continue;
            sketches_search(nearest, &survey->sketches[trial.voiceprint], 1, &heard->voice);
            out[(*count)++] = nearest[survey->kind].at[0].evidence;
        }
    }
}

/* Puts the caller's sketch first and other people's after it, and returns how many of those there
 * are, or 0 if the call is no target's. `out` may be NULL. In free speech each voiceprint is a
 * person's. Elsewhere a person has several, so only the call's impostor trials name strangers. */
static size_t line_up(struct sketch *out, const struct survey *survey, const struct group *call)
{
    const struct corpus *corpus = &survey->trials.corpus;
    size_t own = SIZE_MAX, count = 0;
    for (size_t k = 0; k < call->count; k++) {
        const struct trial trial = corpus->labels[call->rows[k]];
        if (trial.kind == KIND_TARGET)
            own = trial.voiceprint;
        else if (trial.kind == KIND_IMPOSTOR && survey->kind != SKETCH_FREE && ++count && out)
            out[count] = survey->sketches[trial.voiceprint];
    }
    if (own == SIZE_MAX)
        return 0;
    for (size_t i = 0; survey->kind == SKETCH_FREE && i < corpus->voiceprints.count; i++)
        if (i != own && survey->sketched[i] && ++count && out)
            out[count] = survey->sketches[i];
    if (out)
        out[0] = survey->sketches[own];
    return count;
}

size_t survey_strangers(const struct survey *survey)
{
    const struct groups *calls = &survey->trials.corpus.recordings;
    size_t most = 0;
    for (size_t i = 0; i < calls->count; i++) {
        const size_t count = line_up(NULL, survey, &calls->items[i]);
        most = count > most ? count : most;
    }
    return most;
}

struct tally {
    double calls, first, hits, strangers, false_matches;
};

struct inquiry {
    const struct ranker *ranker;
    const struct heard_voice *heard;
    size_t size;
    double rate;
};

static struct ranked best(const struct inquiry *search, const struct sketch *sketches, size_t count)
{
    struct ranking ranking = {0};
    if (search->heard->heard)
        ranker_rank(&ranking, search->ranker, (struct gallery){sketches, count, search->size},
                    &search->heard->voice, search->rate);
    return ranking.count ? ranking.at[0] : (struct ranked){.index = SIZE_MAX};
}

static void try_groups(struct tally *tally, const struct inquiry *search, struct sketch *line,
                       size_t strangers, uint64_t *seed)
{
    const size_t size = search->size;
    for (int draw = 0; draw < DRAWS && strangers + 1 >= size; draw++) {
        for (size_t i = 1; i <= size && i < strangers; i++) {
            const size_t other = i + (size_t)(random_share(seed) * (double)(strangers + 1 - i));
            const struct sketch swapped = line[i];
            line[i] = line[other];
            line[other] = swapped;
        }
        const struct ranked member = best(search, line, size);
        tally->calls++;
        tally->first += member.index == 0;
        tally->hits += member.index == 0 && member.matches;
        /* The largest group, less its caller, is one short: it keeps its threshold. */
        const size_t others = size < strangers ? size : strangers;
        tally->strangers += (double)others / (double)size;
        tally->false_matches += best(search, line + 1, others).matches;
    }
}

static void project(struct tally *tally, const struct inquiry *search, const struct sketch *line,
                    size_t strangers)
{
    tally->calls++;
    tally->hits += best(search, line, 1).matches;
    tally->strangers += (double)strangers / (double)search->size;
    for (size_t i = 1; i <= strangers; i++)
        tally->false_matches += best(search, line + i, 1).matches;
}

bool survey_measure(struct survey_rates *out, const struct survey *survey,
                    const struct ranker *ranker, size_t size, double false_match_rate,
                    struct error *err)
{
    const struct groups *calls = &survey->trials.corpus.recordings;
    const size_t most = survey_strangers(survey);
    const bool projected = size > most + 1;
    struct sketch *line = calloc(survey->trials.corpus.trial_count + most + 1, sizeof *line);
    if (!line)
        return FAIL_MEMORY(err);
    struct tally tally = {0};
    uint64_t seed = survey->trials.options->seed;
    for (const struct group *call = calls->items; call < calls->items + calls->count; call++) {
        const struct inquiry search = {ranker, &survey->voices[call->rows[0]], size,
                                       false_match_rate};
        const size_t strangers = line_up(line, survey, call);
        if (strangers && projected)
            project(&tally, &search, line, strangers);
        else if (strangers)
            try_groups(&tally, &search, line, strangers, &seed);
    }
    free(line);
    *out =
        (struct survey_rates){projected ? NAN : tally.first / tally.calls, tally.hits / tally.calls,
                              fmin(1, tally.false_matches / tally.strangers), projected};
    return tally.calls > 0 ||
           FAIL(err, ERROR_INVALID,
                "the corpus needs target trials, and other people's voiceprints");
}
