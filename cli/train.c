/* viv train: phone models, or the voice network's examples, from a list of recordings. */
#include "cli/commands.h"
#include "cli/train_export.h"
#include "cli/train_phones.h"

bool command_train(struct cli *cli, struct error *err)
{
    static const char *const kinds[] = {[CEPSTRA_MEL] = "mfcc", [CEPSTRA_LPC] = "lpc"};
    const char *out = NULL, *export = NULL, *front_end = "mfcc";
    const struct flag flags[] = {
        {"out", "FILE", "write phone HMMs, from the rows that have text", .text = &out},
        {"export", "FILE", "write examples for models/network.py", .text = &export},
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
    if (!out && !export)
        return FAIL_USAGE(cli, err, "give --out or --export");
    struct train_corpus corpus;
    const bool ok = train_corpus_read(&corpus, cli->operands.items[0], err) &&
                    (!out || train_phones(cli, &corpus, (enum cepstra_kind)kind, out, err)) &&
                    (!export || train_export(cli, &corpus, export, err));
    train_corpus_free(&corpus);
    return ok;
}
