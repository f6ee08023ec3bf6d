/* Runs a corpus in this process, on the daemon's own call path. The work is shared out by audio
 * file, so each is read once and a thread holds one at a time. */
#include "base/clock.h"
#include "call/answer.h"
#include "call/cascade.h"
#include "call/digits.h"
#include "call/talk.h"
#include "call/transcript.h"
#include "cli/parallel.h"
#include "cli/progress.h"
#include "cli/transcripts.h"
#include "cli/trials.h"
#include "engine/lexicon.h"

#include <stdlib.h>
#include <string.h>

struct run {
    struct trials *trials;
    struct models *models;
    struct lexicon *lexicon; /* NULL if no text needs it */
    struct policy policy;
    struct claim *claims; /* one for each voiceprint */
    struct fusion fusion;
    struct idiolects idiolects;
    struct background *background; /* NULL if the run has no use for words */
    struct progress progress;
};

static struct calibration *calibration_of(struct policy *policy, enum mode mode)
{
    return mode == MODE_FREE     ? &policy->free_calibration
           : mode == MODE_DIGITS ? &policy->digit_calibration
                                 : &policy->calibration;
}

static bool choose_policy(struct run *run, struct error *err)
{
    const struct trial_options *options = run->trials->options;
    struct policy *policy = &run->policy;
    if (!policy_default(policy, run->models, err) ||
        !policy_set_scorer(policy, run->trials->scorer, run->models, err))
        return false;
    policy->early_verdicts = policy->early_verdicts && !options->no_early;
    return (!options->decoder || search_parse(&policy->search, options->decoder, err)) &&
           (!options->calibration || calibration_load(calibration_of(policy, run->trials->mode),
                                                      options->calibration, err)) &&
           (!options->false_accept ||
            policy_parse_rate(&policy->false_accept_rate, options->false_accept, err));
}

static bool load_pretrained(struct run *run, struct error *err)
{
    const struct trial_options *options = run->trials->options;
    const char *path = options->embedding_model;
    if (!path)
        return true;
    if (options->network_alone) {
        run->policy.appeals.heard = APPEALS_ALONE;
        run->policy.early_verdicts = false;
    } else if (!cascade_configure(&run->policy, path, mode_name(run->trials->mode), err)) {
        return false;
    }
    return models_add_pretrained(run->models, path, err);
}

static bool load_lexicon(struct run *run, struct error *err)
{
    const struct table *takes = run->trials->corpus.takes;
    bool needed = run->trials->mode == MODE_ANSWER;
    for (size_t row = 0; run->trials->mode == MODE_PHRASE && row < table_rows(takes); row++)
        needed = needed || *table_cell(takes, row, CORPUS_TEXT);
    return !needed || lexicon_load(&run->lexicon, run->trials->options->dictionary, err);
}

static bool load_words(struct run *run, struct error *err)
{
    const struct trials *trials = run->trials;
    return !trials_use_words(trials) ||
           (transcript_load_fusion(&run->fusion, run->models, trials->options->fusion, err) &&
            idiolects_read(&run->idiolects, &trials->corpus, 1, err) &&
            idiolects_background(&run->background, &run->idiolects, SIZE_MAX, err));
}

static bool read_takes(struct enrolment *out, const struct trials *trials,
                       const struct group *voiceprint, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < voiceprint->count; i++) {
        struct payloads payloads;
        ok = trials_send_take(&payloads, trials, voiceprint->rows[i], err) &&
             payloads_decode(&out->takes[out->take_count++], &payloads, err);
        payloads_free(&payloads);
        if (trials->mode == MODE_DIGITS)
            out->digits[i] = table_cell(trials->corpus.takes, voiceprint->rows[i], CORPUS_TEXT);
    }
    return ok;
}

static bool enrol(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct run *run = context;
    const struct corpus *corpus = &run->trials->corpus;
    const struct group *voiceprint = &corpus->voiceprints.items[index];
    const size_t row = trials_phrase_row(run->trials, voiceprint);
    const char *text = table_cell(corpus->takes, row, CORPUS_TEXT);
    struct enrolment enrolment = {.talk = run->trials->mode == MODE_FREE};
    char *phones = NULL;
    bool ok = read_takes(&enrolment, run->trials, voiceprint, err);
    if (ok) {
        ok = !*text || run->trials->mode != MODE_PHRASE ||
             lexicon_transcribe(&phones, run->lexicon, text, NULL, 0, err);
        enrolment.phones = phones ? phones : "";
        ok =
            (ok && enrolment_build(&run->claims[index].voiceprint, run->models, &enrolment, err)) ||
            FAIL_AT_ROW(corpus->takes, row, err);
    }
    for (size_t i = 0; i < enrolment.take_count; i++)
        free(enrolment.takes[i].data);
    free(phones);
    progress_step(&run->progress, 1);
    return ok;
}

/* A run of lost packets is reported when the next one arrives, as a jitter buffer would. */
static bool feed(struct call *call, const struct payloads *payloads, struct error *err)
{
    size_t lost = 0;
    for (size_t i = 0; i < payloads->count && !call_outcome(call); i++) {
        const struct bytes packet = payloads->items[i];
        if (!packet.data) {
            lost += LINE_PACKET_SAMPLES;
            continue;
        }
        if ((lost && !call_loss(call, lost, packet.data, packet.size, err)) ||
            !call_audio(call, packet.data, packet.size, err))
            return false;
        lost = 0;
    }
    return call_finish(call, err);
}

static bool read_words(struct transcript *out, const struct run *run, size_t row, struct error *err)
{
    const struct corpus *corpus = &run->trials->corpus;
    if (!run->background)
        return true;
    *out = (struct transcript){.fusion = &run->fusion,
                               .background = run->background,
                               .claimed = &run->idiolects.speakers[corpus->labels[row].voiceprint]};
    char *text = NULL;
    const bool ok = transcript_read_row(&text, corpus->trials, row, err) &&
                    transcript_add(out, text, strlen(text), err);
    free(text);
    return ok;
}

static bool start(struct call **out, const struct run *run, size_t row, struct audio_format format,
                  struct transcript *transcript, struct error *err)
{
    const struct corpus *corpus = &run->trials->corpus;
    struct claim claim = run->claims[corpus->labels[row].voiceprint];
    claim.transcript = transcript;
    const char *text = table_cell(corpus->trials, row, CORPUS_TEXT);
    if (run->trials->mode == MODE_ANSWER)
        return call_answer(out, run->models, &run->policy, format, run->lexicon, text, err);
    if (run->trials->mode == MODE_DIGITS)
        return call_digits(out, run->models, &run->policy, format, &claim, text, err);
    if (run->trials->mode == MODE_FREE)
        return call_talk(out, run->models, &run->policy, format, &claim, err);
    return call_verify(out, run->models, &run->policy, format, &claim, err);
}

static bool appeal(struct call *call, struct cascade_memo *memo, struct error *err)
{
    struct appeal made;
    return call_appeal(&made, call, err) &&
           (!made.network || cascade_decide(call, &made, memo, err));
}

static bool verify(struct run *run, size_t row, const struct payloads *payloads,
                   struct cascade_memo *memo, struct error *err)
{
    const struct corpus *corpus = &run->trials->corpus;
    if (run->trials->probe) {
        progress_step(&run->progress, 1);
        return run->trials->probe(run->trials->context, row, run->models,
                                  run->claims[corpus->labels[row].voiceprint].voiceprint, payloads,
                                  err) ||
               FAIL_AT_ROW(corpus->trials, row, err);
    }
    struct call *call = NULL;
    struct transcript transcript = {0};
    if (!read_words(&transcript, run, row, err))
        return false;
    const bool timed = run->trials->cpu_ns && corpus->labels[row].kind == KIND_TARGET;
    const int64_t began_ns = timed ? clock_thread_cpu_ns() : 0;
    const bool ok = start(&call, run, row, payloads->format, &transcript, err) &&
                    feed(call, payloads, err) && appeal(call, timed ? NULL : memo, err);
    if (timed)
        run->trials->cpu_ns[row] = clock_thread_cpu_ns() - began_ns;
    if (ok)
        run->trials->outcomes[row] = *call_outcome(call);
    if (call)
        call_free(call);
    transcript_free(&transcript);
    progress_step(&run->progress, 1);
    return ok || FAIL_AT_ROW(corpus->trials, row, err);
}

static bool try_recording(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct run *run = context;
    const struct group *recording = &run->trials->corpus.recordings.items[index];
    struct payloads payloads;
    struct cascade_memo memo = {0};
    bool ok = trials_send_trial(&payloads, run->trials, recording->rows[0], err);
    for (size_t i = 0; ok && i < recording->count; i++)
        ok = verify(run, recording->rows[i], &payloads, &memo, err);
    payloads_free(&payloads);
    return ok;
}

static bool run_stage(struct run *run, const char *label, size_t steps, size_t rounds,
                      parallel_round *round, struct error *err)
{
    progress_start(&run->progress, run->trials->cli, label, steps);
    const bool ok = parallel_for(rounds, run->trials->cli->jobs, round, run, err);
    progress_end(&run->progress);
    return ok;
}

bool trials_run_here(struct trials *trials, struct error *err)
{
    const struct corpus *corpus = &trials->corpus;
    const size_t voiceprints = trials_enrolments(trials);
    struct run run = {.trials = trials,
                      .claims = calloc(corpus->voiceprints.count, sizeof *run.claims)};
    if (!run.claims)
        return FAIL_MEMORY(err);
    const bool ok = models_load(&run.models, trials->options->models, err) &&
                    choose_policy(&run, err) && load_pretrained(&run, err) &&
                    load_lexicon(&run, err) && load_words(&run, err) &&
                    run_stage(&run, "enrolling", voiceprints, voiceprints, enrol, err) &&
                    run_stage(&run, "verifying", corpus->trial_count, corpus->recordings.count,
                              try_recording, err);
    for (size_t i = 0; i < voiceprints; i++)
        free(run.claims[i].voiceprint.data);
    free(run.claims);
    background_release(run.background);
    idiolects_free(&run.idiolects);
    fusion_free(&run.fusion);
    lexicon_free(run.lexicon);
    if (run.models)
        models_free(run.models);
    return ok;
}
