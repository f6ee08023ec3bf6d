/* Twilio Media Streams: all is JSON, with µ-law in base64. Twilio allows no query in the URL, so
 * the ticket is a custom parameter. */
#include "channels/dialect.h"

#include <openssl/evp.h>

static bool start(struct conversation *call, const json_t *details, struct error *err)
{
    const json_t *format = json_object_get(details, "mediaFormat");
    const json_t *rate = json_object_get(format, "sampleRate");
    const char *encoding = dialect_string(format, "encoding");
    if ((*encoding && strcmp(encoding, "audio/x-mulaw") != 0) ||
        (rate && json_number_value(rate) != SAMPLE_RATE))
        return FAIL(err, ERROR_INVALID, "the media format isn't audio/x-mulaw at 8000 Hz");
    const char *ticket = dialect_string(json_object_get(details, "customParameters"), "ticket");
    return conversation_start(call, ticket, (struct audio_format){ENCODING_ULAW, SAMPLE_RATE}, err);
}

/* The outbound track is what the caller hears. */
static bool is_caller(const json_t *details)
{
    return strncmp(dialect_string(details, "track"), "outbound", strlen("outbound")) != 0;
}

/* `scratch` is the message that `media` was parsed from, so it is longer than the audio. */
static bool take_media(const struct conversation *call, const json_t *media, uint8_t *scratch,
                       struct error *err)
{
    if (!call->started)
        return FAIL(err, ERROR_INVALID, "media came before start");
    const char *payload = dialect_string(media, "payload");
    const size_t length = strlen(payload);
    const int padded = EVP_DecodeBlock(scratch, (const uint8_t *)payload, (int)length);
    const int size = padded - (int)(length - strcspn(payload, "="));
    if (size < 0 || padded - size > 2)
        return FAIL(err, ERROR_INVALID, "a media payload isn't base64");
    call->events->audio(call->context, scratch, (size_t)size);
    return true;
}

static bool take_text(struct conversation *call, char *text, struct error *err)
{
    json_t *message = NULL;
    bool ok = dialect_parse_json(&message, text, err);
    const char *event = dialect_string(message, "event");
    const json_t *details = json_object_get(message, event);
    if (strcmp(event, "media") == 0 && is_caller(details))
        ok = take_media(call, details, (uint8_t *)text, err);
    else if (strcmp(event, "start") == 0)
        ok = start(call, details, err);
    else if (strcmp(event, "dtmf") == 0 && is_caller(details))
        conversation_digit(call, dialect_string(details, "digit"));
    else if (strcmp(event, "stop") == 0)
        conversation_end(call);
    json_decref(message);
    return ok;
}

const struct dialect twilio_dialect = {.names = {"twilio"}, .text = take_text};
