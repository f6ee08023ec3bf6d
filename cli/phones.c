/* viv phones: tries a phrase against the dictionary before anyone records it. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/phrase.h"

#include <stdlib.h>

bool command_phones(struct cli *cli, struct error *err)
{
    struct pronunciations own = {0};
    const char *dictionary = NULL;
    const struct flag flags[] = {
        pronunciations_flag(&own),
        {"dictionary", "FILE", "a dictionary in CMUdict's format", .text = &dictionary},
        {0},
    };
    const struct usage usage = {
        "phones TEXT [OPTION]...",
        "Shows the phones that a pass-phrase's text stands for. A bar parts words,\n"
        "and a slash parts the ways to say one word.",
        "Example: viv phones 'Open door 42'",
        flags,
        1,
        1};
    struct lexicon *lexicon = NULL;
    char *phones = NULL;
    bool ok = cli_parse(cli, &usage, err) && pronunciations_split(&own, cli, err) &&
              lexicon_load(&lexicon, dictionary, err) &&
              lexicon_transcribe(&phones, lexicon, cli->operands.items[0], own.items,
                                 own.given.count, err);
    if (ok && cli->json)
        ok = output_json(json_pack("{s:s}", "phones", phones), err);
    else if (ok)
        puts(phones);
    free(phones);
    lexicon_free(lexicon);
    return ok;
}
