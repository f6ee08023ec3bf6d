#include "cli/messages.h"

#include "base/clock.h"

#include <stdlib.h>

/* On the wire, each enum's zero means "unspecified", and the others follow in order. */
enum { WIRE_OFFSET = 1 };

bool recording_wrap(struct recording *recording, struct error *err)
{
    const struct payloads *payloads = &recording->payloads;
    viv__v1__audio_format__init(&recording->format);
    recording->format.encoding = (Viv__V1__Encoding)(payloads->format.encoding + WIRE_OFFSET);
    if (payloads->format.encoding == ENCODING_PCM16)
        recording->format.sample_rate = payloads->format.rate;
    Viv__V1__Recording *message = &recording->message;
    viv__v1__recording__init(message);
    message->format = &recording->format;
    message->audio = calloc(payloads->count + 1, sizeof *message->audio);
    if (!message->audio)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < payloads->count; i++)
        message->audio[i] = (ProtobufCBinaryData){payloads->items[i].size, payloads->items[i].data};
    message->n_audio = payloads->count;
    if (recording->transcript)
        message->transcript = recording->transcript;
    return true;
}

void recording_free(struct recording *recording)
{
    payloads_free(&recording->payloads);
    free(recording->message.audio);
    free(recording->transcript);
}

Viv__V1__VerifyRequest message_verify(const char *speaker, const struct recording *recording,
                                      const char *false_accept)
{
    Viv__V1__VerifyRequest request = VIV__V1__VERIFY_REQUEST__INIT;
    request.speaker = (char *)speaker;
    request.format = recording->message.format;
    request.audio = recording->message.audio;
    request.n_audio = recording->message.n_audio;
    request.transcript = recording->message.transcript;
    if (false_accept)
        request.false_accept_rate = (char *)false_accept;
    return request;
}

Viv__V1__EnrollRequest message_enroll(Viv__V1__Profile *profile, struct takes *takes)
{
    for (size_t i = 0; i < takes->count; i++)
        takes->messages[i] = &takes->items[i].message;
    Viv__V1__EnrollRequest request = VIV__V1__ENROLL_REQUEST__INIT;
    request.profile = profile;
    request.takes = takes->messages;
    request.n_takes = takes->count;
    return request;
}

void takes_free(struct takes *takes)
{
    for (size_t i = 0; i < takes->count; i++)
        recording_free(&takes->items[i]);
}

Viv__V1__Pronunciation **message_pronunciations(struct word_list *list,
                                                const struct pronunciations *own)
{
    for (size_t i = 0; i < own->given.count; i++) {
        Viv__V1__Pronunciation *word = list->pointers[i] = &list->items[i];
        viv__v1__pronunciation__init(word);
        word->word = (char *)own->items[i].word;
        word->phones = (char *)own->items[i].phones;
    }
    return list->pointers;
}

struct flag false_accept_flag(const char **rate)
{
    return (struct flag){
        "false-accept", "RATE",
        "be stricter than the daemon: a level (low, medium, high, highest) or a rate such as 0.1%",
        .text = rate};
}

Viv__V1__Mode message_mode(enum mode mode)
{
    return (Viv__V1__Mode)(mode + WIRE_OFFSET);
}

struct outcome message_outcome(const Viv__V1__Outcome *message)
{
    if (!message)
        return (struct outcome){0};
    return (struct outcome){
        .verdict = message->verdict == VIV__V1__VERDICT__ACCEPT   ? VERDICT_ACCEPT
                   : message->verdict == VIV__V1__VERDICT__REJECT ? VERDICT_REJECT
                                                                  : VERDICT_INCONCLUSIVE,
        .reason = (enum reason)(message->reason - WIRE_OFFSET),
        .scored = message->scored,
        .early = message->early,
        .score = message->score,
        .evidence = message->evidence,
        .speech_ms = message->speech_ms,
        .audio_ms = message->audio_ms,
        .gaussians = message->gaussians,
        .bigrams = message->bigrams,
        .consulted = message->consulted,
        .change_ms = message->change_ms,
        .take = message->take,
        .other_take = message->other_take,
    };
}

int verdict_exit_code(enum verdict verdict)
{
    if (verdict == VERDICT_ACCEPT)
        return EXIT_SUCCESS;
    return verdict == VERDICT_REJECT ? EXIT_REJECT : EXIT_INCONCLUSIVE;
}

json_t *outcome_json(const struct outcome *outcome)
{
    return json_pack("{s:s, s:s, s:o?, s:b, s:i, s:i}", "verdict", verdict_name(outcome->verdict),
                     "reason", reason_name(outcome->reason), "score",
                     outcome->scored ? json_real(outcome->score) : NULL, "early", outcome->early,
                     "speech_ms", outcome->speech_ms, "audio_ms", outcome->audio_ms);
}

json_t *time_json(int64_t seconds)
{
    char text[CLOCK_TEXT_SIZE];
    clock_format(text, 1000 * seconds);
    return seconds ? json_string(text) : NULL;
}

json_t *step_json(const Viv__V1__Step *step)
{
    return json_pack("{s:s, s:s, s:s, s:I, s:b}", "ask",
                     mode_name((enum mode)(step->ask - WIRE_OFFSET)), "prompt", step->prompt,
                     "step", step->id, "expires_in_ms", (json_int_t)step->expires_in_ms,
                     "enrolling", step->enrolling);
}

json_t *automatic_take_json(const Viv__V1__AutomaticTake *take)
{
    return json_pack("{s:s, s:i, s:b}", "take",
                     reason_name((enum reason)(take->reason - WIRE_OFFSET)), "takes_needed",
                     take->takes_needed, "enrolled", take->enrolled);
}

struct flag consent_flag(const char **reference)
{
    return (struct flag){"consent", "REFERENCE",
                         "your evidence of the speaker's consent, such as a form's number",
                         .text = reference};
}

static json_t *with_consent(json_t *speaker, const Viv__V1__Consent *consent)
{
    if (!consent)
        return speaker;
    json_object_set_new(speaker, "consent",
                        json_pack("{s:o, s:s, s:s}", "given_at", time_json(consent->given_at),
                                  "actor", consent->actor, "reference", consent->reference));
    return speaker;
}

json_t *speaker_json(const Viv__V1__Speaker *speaker)
{
    char enrolled[CLOCK_TEXT_SIZE];
    clock_format(enrolled, 1000 * speaker->enrolled_at);
    json_t *questions = speaker->n_questions ? json_array() : NULL;
    for (size_t i = 0; i < speaker->n_questions; i++)
        json_array_append_new(questions, json_string(speaker->questions[i]));
    json_t *fields =
        json_pack("{s:s, s:s, s:i, s:s?, s:s, s:b, s:i, s:i, s:i, s:o*}", "id", speaker->id, "text",
                  speaker->text, "takes", speaker->takes, "enrolled_at",
                  speaker->takes ? enrolled : NULL, "model_id", speaker->model_id, "adapted",
                  speaker->adapted, "unfinished_takes", speaker->unfinished_takes, "digit_takes",
                  speaker->digit_takes, "free_takes", speaker->free_takes, "questions", questions);
    if (speaker->failures)
        json_object_set_new(fields, "failures", json_integer(speaker->failures));
    if (speaker->locked_until)
        json_object_set_new(fields, "locked_until", time_json(speaker->locked_until));
    if (speaker->bigrams)
        json_object_update_new(fields, json_pack("{s:i, s:s}", "bigrams", speaker->bigrams,
                                                 "language", speaker->language));
    return with_consent(fields, speaker->consent);
}
