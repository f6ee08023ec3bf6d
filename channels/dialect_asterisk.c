/* chan_websocket: binary messages are audio. Events are JSON, or a name and `key:value` words. */
#include "channels/dialect.h"

static const struct {
    const char *name;
    struct audio_format format;
} formats[] = {
    {"ulaw", {ENCODING_ULAW, 8000}},       {"alaw", {ENCODING_ALAW, 8000}},
    {"g722", {ENCODING_G722, 16000}},      {"opus", {ENCODING_OPUS, 48000}},
    {"slin", {ENCODING_PCM16, 8000}},      {"slin12", {ENCODING_PCM16, 12000}},
    {"slin16", {ENCODING_PCM16, 16000}},   {"slin24", {ENCODING_PCM16, 24000}},
    {"slin32", {ENCODING_PCM16, 32000}},   {"slin44", {ENCODING_PCM16, 44100}},
    {"slin48", {ENCODING_PCM16, 48000}},   {"slin96", {ENCODING_PCM16, 96000}},
    {"slin192", {ENCODING_PCM16, 192000}},
};

/* Reads the plain form as the JSON one. */
static bool parse_words(json_t **out, char *text, struct error *err)
{
    *out = json_pack("{ss}", "event", strsep(&text, " "));
    for (char *value; *out && (value = strsep(&text, " "));) {
        const char *key = strsep(&value, ":");
        if (value && json_object_set_new(*out, key, json_string(value)) != 0)
            return FAIL_MEMORY(err);
    }
    return *out || FAIL_MEMORY(err);
}

static bool start(struct conversation *call, const json_t *event, struct error *err)
{
    const char *name = dialect_string(event, "format");
    const char *ticket = dialect_string(json_object_get(event, "channel_variables"), "VIV_TICKET");
    for (size_t i = 0; i < COUNT(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return conversation_start(call, ticket, formats[i].format, err);
    return FAIL(err, ERROR_INVALID, "unsupported format \"%.20s\": dial with c(ulaw) or c(slin)",
                name);
}

static bool take_text(struct conversation *call, char *text, struct error *err)
{
    json_t *event = NULL;
    bool ok = *text == '{' ? dialect_parse_json(&event, text, err) : parse_words(&event, text, err);
    const char *name = dialect_string(event, "event");
    if (ok && strcmp(name, "MEDIA_START") == 0)
        ok = start(call, event, err);
    else if (ok && strcmp(name, "DTMF_END") == 0)
        conversation_digit(call, dialect_string(event, "digit"));
    json_decref(event);
    return ok;
}

static bool take_binary(struct conversation *call, uint8_t *data, size_t size, struct error *err)
{
    if (!call->started)
        return FAIL(err, ERROR_INVALID, "audio came before MEDIA_START");
    call->events->audio(call->context, data, size);
    return true;
}

const struct dialect asterisk_dialect = {
    .names = {"asterisk", "media"},
    .subprotocols = {"media"},
    .text = take_text,
    .binary = take_binary,
};
