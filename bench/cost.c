/* cost CORPUS [DECODER | SCORER]: the CPU that the engine spends on a corpus's genuine calls, from
 * 20 ms packets of µ-law to the verdict, with shipped defaults, on one thread. Best of five passes.
 * With a scorer, the calls are free speech. */
#include "base/clock.h"
#include "call/call.h"
#include "call/enrolment.h"
#include "call/talk.h"
#include "cli/corpus.h"
#include "cli/line.h"
#include "engine/lexicon.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct bench {
    struct corpus corpus;
    struct models *models;
    struct lexicon *lexicon;
    struct policy policy;
    bool talk;
    struct claim *claims;   /* by voiceprint */
    struct payloads *calls; /* by trial; empty unless genuine */
};

struct pass {
    double cpu_ms, audio_ms, calls, accepted, gaussians, batches, late;
};

static bool read_call(struct payloads *out, const struct table *list, size_t row, struct error *err)
{
    const struct line line = {.encoding = ENCODING_ULAW, .packet_ms = 20};
    char *path = NULL;
    const bool ok =
        table_path(&path, list, row, CORPUS_AUDIO, err) && line_send_file(out, &line, path, err);
    free(path);
    return ok;
}

static bool enrol(struct bench *bench, size_t index, struct error *err)
{
    const struct table *takes = bench->corpus.takes;
    const struct group *group = &bench->corpus.voiceprints.items[index];
    struct enrolment enrolment = {.talk = bench->talk};
    char *phones = NULL;
    bool ok = lexicon_transcribe(&phones, bench->lexicon,
                                 table_cell(takes, group->rows[0], CORPUS_TEXT), NULL, 0, err);
    for (size_t i = 0; ok && i < group->count && i < ENROLMENT_MAX_TAKES; i++) {
        struct payloads take = {0};
        ok = read_call(&take, takes, group->rows[i], err) &&
             payloads_decode(&enrolment.takes[enrolment.take_count++], &take, err);
        payloads_free(&take);
    }
    enrolment.phones = phones;
    ok = ok && enrolment_build(&bench->claims[index].voiceprint, bench->models, &enrolment, err);
    for (size_t i = 0; i < enrolment.take_count; i++)
        free(enrolment.takes[i].data);
    free(phones);
    return ok;
}

static bool prepare(struct bench *bench, const char *folder, struct error *err)
{
    const struct corpus *corpus = &bench->corpus;
    if (!corpus_read(&bench->corpus, folder, true, err) ||
        !models_load(&bench->models, NULL, err) || !lexicon_load(&bench->lexicon, NULL, err) ||
        !policy_default(&bench->policy, bench->models, err))
        return false;
    bench->claims = calloc(corpus->voiceprints.count, sizeof *bench->claims);
    bench->calls = calloc(corpus->trial_count, sizeof *bench->calls);
    bool ok = (bench->claims && bench->calls) || FAIL_MEMORY(err);
    for (size_t i = 0; ok && i < corpus->voiceprints.count; i++)
        ok = enrol(bench, i, err);
    for (size_t row = 0; ok && row < corpus->trial_count; row++)
        if (corpus->labels[row].kind == KIND_TARGET)
            ok = read_call(&bench->calls[row], corpus->trials, row, err);
    return ok;
}

static bool verify(struct pass *pass, const struct bench *bench, size_t row, struct error *err)
{
    const struct payloads *packets = &bench->calls[row];
    const struct claim *claim = &bench->claims[bench->corpus.labels[row].voiceprint];
    struct call *call = NULL;
    bool ok = (bench->talk ? call_talk : call_verify)(&call, bench->models, &bench->policy,
                                                      packets->format, claim, err);
    size_t sent = 0;
    while (ok && sent < packets->count && !call_outcome(call)) {
        const size_t end = sent + (call_appetite(call) - 1) / LINE_PACKET_SAMPLES + 1;
        for (; ok && sent < end && sent < packets->count && !call_outcome(call); sent++)
            ok = call_audio(call, packets->items[sent].data, packets->items[sent].size, err);
        pass->batches++;
        pass->late += call_outcome(call) && sent < end;
    }
    ok = ok && call_finish(call, err);
    if (ok) {
        const struct outcome *outcome = call_outcome(call);
        pass->calls++;
        pass->accepted += outcome->verdict == VERDICT_ACCEPT;
        pass->audio_ms += outcome->audio_ms;
        pass->gaussians += outcome->gaussians;
    }
    call_free(call);
    return ok;
}

static bool measure(struct pass *best, const struct bench *bench, struct error *err)
{
    *best = (struct pass){.cpu_ms = INFINITY};
    for (int round = 0; round < 5; round++) {
        struct pass pass = {0};
        const int64_t start = clock_cpu_ns();
        for (size_t row = 0; row < bench->corpus.trial_count; row++)
            if (bench->calls[row].count && !verify(&pass, bench, row, err))
                return false;
        pass.cpu_ms = (double)(clock_cpu_ns() - start) / 1e6;
        *best = pass.cpu_ms < best->cpu_ms ? pass : *best;
    }
    return best->calls > 0 || FAIL(err, ERROR_INVALID, "the corpus has no target trials");
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: cost CORPUS [DECODER | SCORER]\n", stderr);
        return 64;
    }
    static struct bench bench; /* lasts as long as the process */
    struct pass pass;
    struct error err;
    enum scorer scorer = SCORER_GMM;
    bench.talk = argc == 3 && scorer_parse(&scorer, argv[2], &err);
    if (!prepare(&bench, argv[1], &err) ||
        (bench.talk && !policy_set_scorer(&bench.policy, scorer, bench.models, &err)) ||
        (argc == 3 && !bench.talk && !search_parse(&bench.policy.search, argv[2], &err)) ||
        !measure(&pass, &bench, &err)) {
        fprintf(stderr, "cost: %s\n", err.message);
        return 1;
    }
    printf("calls %.0f\naccepted_percent %.1f\ngaussians_per_call %.0f\nms_per_call %.3f\n"
           "ms_per_second %.4f\nbatches_per_call %.1f\nheld_up_percent %.1f\n",
           pass.calls, 100 * pass.accepted / pass.calls, pass.gaussians / pass.calls,
           pass.cpu_ms / pass.calls, 1000 * pass.cpu_ms / pass.audio_ms, pass.batches / pass.calls,
           100 * pass.late / pass.calls);
    return 0;
}
