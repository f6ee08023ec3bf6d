/* viv train: models, or the networks' examples, from a list of recordings. */
#include "cli/commands.h"
#include "cli/train_export.h"
#include "cli/train_labels.h"
#include "cli/train_phones.h"
#include "cli/train_talk.h"

bool command_train(struct cli *cli, struct error *err)
{
    static const char *const kinds[] = {[CEPSTRA_MEL] = "mfcc", [CEPSTRA_LPC] = "lpc"};
    const char *out = NULL, *export = NULL, *labels = NULL, *models = NULL, *front_end = "mfcc";
    const char *ubm = NULL, *cohort = NULL, *mel_power = NULL;
    const struct flag flags[] = {
        {"out", "FILE", "write phone HMMs, from the rows that have text", .text = &out},
        {"export", "FILE", "write examples for models/network.py", .text = &export},
        {"export-phones", "FILE", "write examples for models/phone_network.py", .text = &labels},
        {"export-mel-power", "FILE", "write examples for models/resemblyzer/adapt.py",
         .text = &mel_power},
        {"ubm", "FILE", "write the GMM-UBM for free speech", .text = &ubm},
        {"cohort", "FILE", "write the cohort that free speech needs for a network",
         .text = &cohort},
        {"models", "SET", "the model set that aligns the phones, or has that network",
         .text = &models},
        {"front-end", "NAME", "mfcc (the default) or lpc", .text = &front_end},
        {0}};
    const struct usage usage = {
        "train LIST [OPTION]...",
        "Trains speaker-independent models on recordings of many speakers, each sent down a\n"
        "simulated telephone line. LIST is a table with the columns speaker, audio and text,\n"
        "in which a speaker's rows stand together.",
        "A model set is a folder: see docs/models.md.",
        flags,
        1,
        1};
    size_t kind;
    if (!cli_parse(cli, &usage, err) ||
        !cli_choose(&kind, cli, "front end", front_end, kinds, COUNT(kinds), err))
        return false;
    if (!out && !export && !labels && !ubm && !cohort && !mel_power)
        return FAIL_USAGE(cli, err, "give --out, --ubm, --cohort or an --export option");
    struct train_corpus corpus;
    const bool ok = train_corpus_read(&corpus, cli->operands.items[0], err) &&
                    (!out || train_phones(cli, &corpus, (enum cepstra_kind)kind, out, err)) &&
                    (!ubm || train_ubm(cli, &corpus, ubm, err)) &&
                    (!cohort || train_cohort(cli, &corpus, models, cohort, err)) &&
                    (!export || train_export(cli, &corpus, EXPORT_BANDS, export, err)) &&
                    (!mel_power || train_export(cli, &corpus, EXPORT_MEL_POWER, mel_power, err)) &&
                    (!labels || train_labels(cli, &corpus, models, labels, err));
    train_corpus_free(&corpus);
    return ok;
}
