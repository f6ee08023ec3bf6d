/* viv explain: enrols from files, judges one call in this process, and draws how. */
#include "call/enrolment.h"
#include "cli/commands.h"
#include "cli/explanation.h"
#include "cli/line.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/phrase.h"

#include <stdlib.h>

struct request {
    const char *out, *text, *dictionary, *models, *calibration, *false_accept, *side;
    struct pronunciations own;
    bool no_early;
    struct line line;
};

static bool transcribe(char **phones, const struct request *request, struct error *err)
{
    struct lexicon *lexicon = NULL;
    const bool ok = lexicon_load(&lexicon, request->dictionary, err) &&
                    lexicon_transcribe(phones, lexicon, request->text, request->own.items,
                                       request->own.given.count, err);
    lexicon_free(lexicon);
    return ok;
}

static bool enrol(struct bytes *voiceprint, const struct models *models,
                  const struct request *request, struct words takes, struct error *err)
{
    struct enrolment enrolment = {0};
    char *phones = NULL;
    bool ok = !request->text || !*request->text || transcribe(&phones, request, err);
    for (size_t i = 0; ok && i < takes.count; i++) {
        struct payloads payloads;
        ok = line_send_file(&payloads, &request->line, takes.items[i], err) &&
             payloads_decode(&enrolment.takes[enrolment.take_count++], &payloads, err);
        payloads_free(&payloads);
    }
    enrolment.phones = phones ? phones : "";
    ok = ok && enrolment_build(voiceprint, models, &enrolment, err);
    for (size_t i = 0; i < enrolment.take_count; i++)
        free(enrolment.takes[i].data);
    free(phones);
    return ok;
}

static bool choose_policy(struct policy *out, const struct models *models,
                          const struct request *request, struct error *err)
{
    if (!policy_default(out, models, err))
        return false;
    out->early_verdicts = out->early_verdicts && !request->no_early;
    return (!request->calibration ||
            calibration_load(&out->calibration, request->calibration, err)) &&
           (!request->false_accept ||
            policy_parse_rate(&out->false_accept_rate, request->false_accept, err));
}

static bool judge(struct call **out, const struct models *models, const struct request *request,
                  struct words files, struct error *err)
{
    const struct words takes = {files.items + 1, files.count - 1};
    struct policy policy;
    struct claim claim = {0};
    struct payloads payloads = {0};
    bool ok = choose_policy(&policy, models, request, err) &&
              line_send_file(&payloads, &request->line, files.items[0], err) &&
              enrol(&claim.voiceprint, models, request, takes, err) &&
              call_verify(out, models, &policy, payloads.format, &claim, err);
    for (size_t i = 0; ok && i < payloads.count; i++)
        ok = call_audio(*out, payloads.items[i].data, payloads.items[i].size, err);
    payloads_free(&payloads);
    free(claim.voiceprint.data);
    return ok && call_finish(*out, err);
}

static bool present(const struct cli *cli, struct output_file *page, struct call *call,
                    struct error *err)
{
    char title[512];
    snprintf(title, sizeof title, "How %s was judged", cli->operands.items[0]);
    explanation_write(page->stream, title, call);
    if (!output_commit(page, err))
        return false;
    const struct outcome *outcome = call_outcome(call);
    if (cli->json)
        return output_json(outcome_json(outcome), err);
    printf("%s: %s\n", verdict_name(outcome->verdict), reason_name(outcome->reason));
    return true;
}

bool command_explain(struct cli *cli, struct error *err)
{
    struct request r = {0};
    const struct flag flags[] = {
        {"out", "FILE.html", "the page to write", .text = &r.out, .required = true},
        {"text", "TEXT", "the phrase, if it is English", .text = &r.text},
        pronunciations_flag(&r.own),
        {"dictionary", "FILE", "a dictionary in CMUdict's format", .text = &r.dictionary},
        {"models", "SET", "a model set's name or folder", .text = &r.models},
        {"calibration", "FILE", "use this in place of the model set's own", .text = &r.calibration},
        {"false-accept", "RATE", "low, medium (the default), high, highest, or a rate such as 0.1%",
         .text = &r.false_accept},
        {"no-early", NULL, "hear the call to its end", .on = &r.no_early},
        line_side_flag(&r.side),
        {0},
    };
    const struct usage usage = {
        "explain CALL TAKE... --out FILE.html [OPTION]...",
        "Enrols from three to five TAKEs of a pass-phrase, judges the recording CALL, and\n"
        "draws its segmentation, accumulated ratios and decisions. It needs no daemon.",
        "Example: viv explain call.wav take?.wav --text 'open the gate' --out call.html",
        flags,
        1 + ENROLMENT_MIN_TAKES,
        1 + ENROLMENT_MAX_TAKES};
    struct output_file page = {0};
    struct models *models = NULL;
    struct call *call = NULL;
    const bool ok = cli_parse(cli, &usage, err) &&
                    (!cli_names_daemon(cli) || FAIL_USAGE(cli, err, "explain uses no daemon")) &&
                    pronunciations_split(&r.own, cli, err) &&
                    line_plain(&r.line, cli, r.side, err) && output_open(&page, r.out, err) &&
                    models_load(&models, r.models, err) &&
                    judge(&call, models, &r, cli->operands, err) && present(cli, &page, call, err);
    call_free(call);
    models_free(models);
    output_close(&page);
    return ok;
}
