/* mod_audio_stream and mod_audio_fork: optional text, then 16-bit PCM. Neither says its rate or
 * channels, so `rate`, `channels` and `ticket` come from the URL, or from metadata in JSON. */
#include "channels/dialect.h"

#include <stdlib.h>

/* Takes "16000", "16k" and JSON's 16000. An absent value gives `usual`, and a bad one 0. */
static unsigned read_number(const struct conversation *call, const json_t *metadata,
                            const char *key, unsigned usual)
{
    enum { MAX = 1000000 };
    const char *text = query_get(&call->query, key);
    json_int_t number = json_integer_value(json_object_get(metadata, key));
    if (!*text)
        text = dialect_string(metadata, key);
    if (*text) {
        char *end = NULL;
        number = strtol(text, &end, 10);
        if (strcmp(end, "k") == 0 && number > 0 && number < MAX)
            number *= 1000;
        else if (*end)
            number = 0;
    } else if (!json_object_get(metadata, key)) {
        number = usual;
    }
    return number > 0 && number < MAX ? (unsigned)number : 0;
}

static bool start(struct conversation *call, const json_t *metadata, struct error *err)
{
    /* No default: audio at another rate would be judged as another voice. */
    const struct audio_format format = {ENCODING_PCM16, read_number(call, metadata, "rate", 0)};
    call->channels = read_number(call, metadata, "channels", 1);
    if (!format.rate)
        return FAIL(err, ERROR_INVALID, "name the sample rate in the URL, as in rate=8000");
    if (call->channels != 1 && call->channels != 2)
        return FAIL(err, ERROR_INVALID, "channels is 1 or 2");
    return conversation_start(call, dialect_string(metadata, "ticket"), format, err);
}

/* Metadata is free text, so what isn't JSON is somebody else's. */
static bool take_text(struct conversation *call, char *text, struct error *err)
{
    json_t *metadata = NULL;
    const bool ok =
        call->started || !dialect_parse_json(&metadata, text, err) || start(call, metadata, err);
    json_decref(metadata);
    return ok;
}

/* In stereo, what the switch reads from the caller is the first channel. */
static size_t keep_caller(struct conversation *call, uint8_t *data, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++, call->phase = (call->phase + 1) % 4)
        if (call->phase < 2)
            data[kept++] = data[i];
    return kept;
}

static bool take_binary(struct conversation *call, uint8_t *data, size_t size, struct error *err)
{
    if (!call->started && !start(call, NULL, err))
        return false;
    call->events->audio(call->context, data,
                        call->channels == 2 ? keep_caller(call, data, size) : size);
    return true;
}

/* mod_audio_fork raises an event only for the types that it knows. */
static json_t *farewell(const struct report *report)
{
    struct report_text text;
    report_spell(&text, report);
    json_t *data = json_object();
    for (size_t i = 0; i < REPORT_FIELDS; i++)
        if (*text.fields[i].value)
            json_object_set_new(data, text.fields[i].name, json_string(text.fields[i].value));
    return json_pack("{ss so}", "type", "json", "data", data);
}

const struct dialect freeswitch_dialect = {
    .names = {"freeswitch"},
    .subprotocols = {"audio.drachtio.org", "audiostream.drachtio.org"},
    .text = take_text,
    .binary = take_binary,
    .farewell = farewell,
};
