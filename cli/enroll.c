/* viv enroll: makes a voiceprint from recordings of a pass-phrase, of digits or of free speech. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/phrase.h"
#include "cli/transcripts.h"

#include <stdint.h>

/* One request holds all the takes. This much of it is left for their transcripts. */
enum { TRANSCRIPT_SECONDS = 40 };

struct options {
    const char *text, *consent, *language, *side, *mode_text;
    enum mode mode;
    bool replace;
    struct pronunciations own;
    struct repeated digits, transcripts;
};

static bool choose_mode(struct options *options, struct cli *cli, struct error *err)
{
    options->mode = options->digits.count ? MODE_DIGITS : MODE_PHRASE;
    if (!mode_choose(&options->mode, cli, options->mode_text, err))
        return false;
    if (options->mode == MODE_ANSWER)
        return FAIL_USAGE(cli, err, "answers have no voiceprint: see viv questions");
    return options->mode == MODE_DIGITS || !options->digits.count ||
           FAIL_USAGE(cli, err, "--digits doesn't go with --mode %s", mode_name(options->mode));
}

static bool read_takes(struct takes *takes, struct cli *cli, const struct options *options,
                       struct error *err)
{
    const size_t count = cli->operands.count - 1;
    const size_t least = options->mode == MODE_FREE ? 1 : ENROLMENT_MIN_TAKES;
    if (count < least || count > ENROLMENT_MAX_TAKES)
        return FAIL_USAGE(cli, err, "enrolment takes %zu to %d recordings, not %zu", least,
                          ENROLMENT_MAX_TAKES, count);
    const struct repeated *digits = &options->digits;
    if (options->mode == MODE_DIGITS && digits->count != count)
        return FAIL_USAGE(cli, err, "give --digits once for each of the %zu recordings", count);
    if (options->mode != MODE_PHRASE && (*options->text || options->own.given.count))
        return FAIL_USAGE(cli, err, "--text and --pronounce are for a pass-phrase, not %s",
                          options->mode == MODE_FREE ? "free speech" : "--digits");
    const struct repeated *transcripts = &options->transcripts;
    if (options->mode != MODE_FREE && (transcripts->count || *options->language))
        return FAIL_USAGE(cli, err, "--transcript and --language need --mode free");
    if (transcripts->count > count)
        return FAIL_USAGE(cli, err, "give --transcript at most once for each recording");
    struct line line;
    bool ok = line_plain(&line, cli, options->side, err);
    if (options->mode == MODE_FREE)
        line.talk_seconds = (LINE_MAX_SECONDS - TRANSCRIPT_SECONDS) / (unsigned)count;
    for (size_t i = 0; ok && i < count; i++) {
        struct recording *take = &takes->items[takes->count++];
        ok = line_send_file(&take->payloads, &line, cli->operands.items[1 + i], err) &&
             (i >= transcripts->count ||
              transcript_read(&take->transcript, transcripts->items[i], err)) &&
             recording_wrap(take, err);
        if (digits->count)
            take->message.text = (char *)digits->items[i];
    }
    return ok;
}

static bool send_takes(const void **reply, struct client *client, char *speaker,
                       const struct options *options, struct takes *takes, struct error *err)
{
    struct word_list words;
    Viv__V1__Profile profile = VIV__V1__PROFILE__INIT;
    profile.speaker = speaker;
    profile.text = (char *)options->text;
    profile.pronunciations = message_pronunciations(&words, &options->own);
    profile.mode = message_mode(options->mode);
    profile.n_pronunciations = options->own.given.count;
    profile.consent = (char *)options->consent;
    profile.language = (char *)options->language;
    profile.replace = options->replace;
    const Viv__V1__EnrollRequest request = message_enroll(&profile, takes);
    if (client_call(reply, client, "Verifier/Enroll", &request.base,
                    &viv__v1__enrolment__descriptor, err))
        return true;
    if (err->code == ERROR_EXISTS)
        error_set(err, ERROR_EXISTS, "\"%s\" is enrolled already: add --replace to enrol again",
                  speaker);
    return false;
}

/* Takes count from 1, and so do the files, which follow the speaker. */
static const char *take_file(const struct cli *cli, unsigned take)
{
    return take && take < cli->operands.count ? cli->operands.items[take] : NULL;
}

static bool print_refusal(struct cli *cli, const struct outcome *outcome, struct error *err)
{
    const char *file = take_file(cli, outcome->take), *other = take_file(cli, outcome->other_take);
    cli->exit_code = outcome->verdict == VERDICT_REJECT ? EXIT_REJECT : EXIT_INCONCLUSIVE;
    if (cli->json)
        return output_json(json_pack("{s:b, s:s, s:i, s:o?, s:o*}", "enrolled", false, "reason",
                                     reason_name(outcome->reason), "take", outcome->take, "file",
                                     file ? output_string(file) : NULL, "copy_of",
                                     other ? output_string(other) : NULL),
                           err);
    printf("not enrolled: take %u (", outcome->take);
    output_plain(stdout, file ? file : "?");
    printf(") was refused: %s", reason_name(outcome->reason));
    if (other)
        printf(" of take %u", outcome->other_take);
    putchar('\n');
    return true;
}

static bool print_enrolment(struct cli *cli, const Viv__V1__Enrolment *enrolment, struct error *err)
{
    if (!enrolment->speaker) {
        const struct outcome outcome = message_outcome(enrolment->outcome);
        return print_refusal(cli, &outcome, err);
    }
    const unsigned bigrams = message_outcome(enrolment->outcome).bigrams;
    if (cli->json)
        return output_json(json_pack("{s:b, s:o, s:o*}", "enrolled", true, "speaker",
                                     speaker_json(enrolment->speaker), "bigrams",
                                     bigrams ? json_integer(bigrams) : NULL),
                           err);
    fputs("enrolled ", stdout);
    output_plain(stdout, enrolment->speaker->id);
    printf(" from %u take%s", enrolment->takes, enrolment->takes == 1 ? "" : "s");
    if (bigrams)
        printf(" and %u word pairs%s", bigrams,
               idiolect_merit(bigrams) ? "" : ", too few to count");
    putchar('\n');
    return true;
}

bool command_enroll(struct cli *cli, struct error *err)
{
    struct options options = {.text = "", .consent = "", .language = ""};
    const struct flag flags[] = {
        {"mode", "MODE", "what the recordings hold: phrase (the default), digits or free",
         .text = &options.mode_text},
        {"text", "WORDS",
         "the pass-phrase, if it is in English; leave it out for any other language",
         .text = &options.text},
        pronunciations_flag(&options.own),
        {"digits", "DIGITS", "enrol for prompted digits: what each FILE says, once for each",
         .list = &options.digits},
        {"transcript", "FILE",
         "with free speech, the speaker's words: one utterance a line; once for each FILE, or once "
         "for all",
         .list = &options.transcripts},
        {"language", "CODE", "of the transcripts, such as es (default: en)",
         .text = &options.language},
        consent_flag(&options.consent),
        {"replace", NULL, "enrol over the speaker's present voiceprint", .on = &options.replace},
        line_side_flag(&options.side),
        {0},
    };
    const struct usage usage = {
        "enroll SPEAKER FILE... [OPTION]...",
        "Enrols SPEAKER from three to five separate recordings of one pass-phrase, or of\n"
        "strings that hold all ten digits between them, and better each. Free speech takes\n"
        "one to five recordings of the speaker's side of a call, with 15 seconds of speech.\n"
        "If a take is refused, it says which and why, and nothing is stored.",
        "Exits with 0 if enrolled, 1 if a take is wrong or a copy, 2 if one is too poor,\n"
        "and 64 or more for errors.\n\n"
        "Example: viv --state /var/lib/vivd enroll 1042 take?.wav --text 'open sesame'",
        flags,
        1,
        SIZE_MAX};
    struct takes takes = {0};
    struct client *client = NULL;
    const void *reply = NULL;
    const bool ok = cli_parse_client(cli, &usage, err) && choose_mode(&options, cli, err) &&
                    pronunciations_split(&options.own, cli, err) &&
                    read_takes(&takes, cli, &options, err) && client_open(&client, cli, err) &&
                    send_takes(&reply, client, cli->operands.items[0], &options, &takes, err) &&
                    print_enrolment(cli, reply, err);
    client_free(client);
    takes_free(&takes);
    return ok;
}
