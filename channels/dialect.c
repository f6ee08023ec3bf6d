#include "channels/dialect.h"

bool conversation_join(struct conversation *call, const char *ticket, struct error *err)
{
    if (!call->joined)
        call->joined = call->events->join(call->context, ticket, err);
    return call->joined;
}

bool conversation_start(struct conversation *call, const char *ticket, struct audio_format format,
                        struct error *err)
{
    if (call->started)
        return FAIL(err, ERROR_INVALID, "the stream started twice");
    if (!conversation_join(call, ticket, err))
        return false;
    call->started = true;
    call->events->format(call->context, format);
    return true;
}

void conversation_digit(const struct conversation *call, const char *digit)
{
    if (call->joined && media_is_digit(*digit))
        call->events->dtmf(call->context, *digit);
}

void conversation_end(struct conversation *call)
{
    if (call->ended)
        return;
    call->ended = true;
    call->events->end(call->context);
}

/* Jansson's own message quotes the text, which may hold a ticket or audio. */
bool dialect_parse_json(json_t **out, const char *text, struct error *err)
{
    json_error_t problem;
    *out = json_loads(text, 0, &problem);
    return *out || FAIL(err, ERROR_INVALID, "a message isn't JSON, at byte %d", problem.position);
}

const char *dialect_string(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}
