#include "daemon/leg.h"

bool keys_add(struct keys *keys, char key)
{
    const size_t count = strlen(keys->text);
    if (count < LEG_MAX_KEYS)
        keys->text[count] = key;
    return count < LEG_MAX_KEYS;
}

void leg_format(void *leg, struct audio_format format)
{
    struct session *session = ((struct leg *)leg)->session;
    if (session)
        session_begin(session, format);
}

void leg_audio(void *leg, const uint8_t *payload, size_t size)
{
    struct session *session = ((struct leg *)leg)->session;
    if (session)
        session_audio(session, payload, size);
}

void leg_loss(void *leg, size_t count, const uint8_t *next, size_t next_size)
{
    struct session *session = ((struct leg *)leg)->session;
    if (session)
        session_loss(session, count, next, next_size);
}

void leg_silence(void *leg, size_t count)
{
    struct session *session = ((struct leg *)leg)->session;
    if (session)
        session_silence(session, count);
}

const char *leg_ask(enum ask ask, bool take)
{
    return take ? "take" : ask_name(ask);
}

struct report leg_report(const struct result *result, const struct error *err,
                         const struct keys *keys)
{
    if (!result)
        return (struct report){.error = err, .digits = keys->text};
    return (struct report){.verdict = verdict_name(result->outcome.verdict),
                           .reason = reason_name(result->outcome.reason),
                           .step = result->next.id,
                           .ask = leg_ask(result->next.ask, result->next.enrolling),
                           .prompt = result->next.prompt,
                           .digits = keys->text,
                           .match = result->outcome.reason == REASON_IDENTIFIED
                                        ? result->sightings.at[0].speaker
                                        : NULL,
                           .is_take = result->enrolling,
                           .takes_needed = result_takes_needed(result),
                           .enrolled = result->enrolled};
}
