/* The input is what a client may write: an answer, a pass-phrase, phones, digits or a rate. */
#include "call/digits.h"
#include "engine/phones.h"
#include "engine/script.h"
#include "tests/fuzz/fuzz.h"

static struct lexicon *lexicon;

void fuzz_start(void)
{
    static const char *const seeds[] = {"15213",
                                        "412-268-3000",
                                        "1957-11-27",
                                        "27th November 1957",
                                        "Nov. 3, '57",
                                        "11/27/1957",
                                        "St. John's, Zürich",
                                        "my voice is my password",
                                        "$1,200.50 & 5%",
                                        "eight oh 4-1 7",
                                        "V IH1 V D",
                                        "G OW | L EH F T / L IH F T",
                                        "AB12 3cd",
                                        "0.2%"};
    struct error err;
    require_ok(lexicon_load(&lexicon, NULL, &err));
    for (size_t i = 0; i < COUNT(seeds); i++)
        plant(seeds[i], strlen(seeds[i]));
    plant_words("january|feb|sept|1st|22nd|3rd| of |the |hundred|thousand|double|twenty|zero|vivd|"
                "0000|2000|999999999|29|’|–|ß|ﬃ|½|٣|\xe2\x80\x8b|\xcc\x81|\xc2\xa0|highest");
}

static void try_phones(const char *phones, bool must_work)
{
    struct error err = {0};
    struct chain chain = {0};
    struct script *script = NULL;
    if (explained(chain_parse(&chain, phones, NULL, &err), &err))
        for (size_t i = 0; i < chain.length; i++)
            require(chain.links[i].state <= SILENCE);
    else
        require_ok(!must_work);
    explained(script_of_phones(&script, phones, &err), &err);
    script_free(script);
    free(chain.links);
}

/* Whatever the lexicon gives, enrolment must be able to take. */
static void try_phrase(const char *text, const struct pronunciation *own, size_t own_count)
{
    struct error err = {0};
    char *phones = NULL;
    if (explained(lexicon_transcribe(&phones, lexicon, text, own, own_count, &err), &err) &&
        *phones)
        try_phones(phones, true);
    free(phones);
}

void fuzz_one(struct bytes input)
{
    char *text = copy_text(input);
    struct error err = {0};
    struct script *script = NULL;
    explained(script_of_answer(&script, lexicon, text, &err), &err);
    script_free(script);

    try_phrase(text, NULL, 0);
    try_phrase("my vivd", &(struct pronunciation){"vivd", text}, 1);
    try_phrase(text, &(struct pronunciation){text, "V IH1 V D"}, 1);

    char digits[DIGITS_SIZE], again[DIGITS_SIZE];
    if (explained(digits_parse(digits, text, &err), &err))
        require(digits_parse(again, digits, &err) && !strcmp(digits, again));
    double rate;
    if (explained(policy_parse_rate(&rate, text, &err), &err))
        require(rate > 0 && rate < 1);
    try_phones(text, false);
    free(text);
}
