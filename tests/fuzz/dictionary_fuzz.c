/* The input is a pronouncing dictionary. */
#include "engine/phones.h"
#include "engine/script.h"
#include "tests/fuzz/fuzz.h"

void fuzz_start(void)
{
    PLANT("my M AY\nvoice V OY S\nvoice(2) V OY Z\none W AH N\n");
    PLANT(";;; a comment\r\nMY  M AY1\r\nVOICE  V OY1 S # another\r\n");
    plant_words("my|voice|(3)| ZH| AH0|\t|\r\n|\xef\xbb\xbf");
}

void fuzz_one(struct bytes input)
{
    struct lexicon *lexicon = NULL;
    struct error err = {0};
    if (!explained(lexicon_load(&lexicon, write_file("input", input), &err), &err))
        return;
    char *phones = NULL;
    struct chain chain = {0};
    struct script *script = NULL;
    if (explained(lexicon_transcribe(&phones, lexicon, "my voice", NULL, 0, &err), &err))
        explained(chain_parse(&chain, phones, (uint8_t[]){1, 1}, &err), &err);
    explained(script_of_answer(&script, lexicon, "my voice 1", &err), &err);
    script_free(script);
    free(chain.links);
    free(phones);
    lexicon_free(lexicon);
}
