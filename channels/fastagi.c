#include "channels/fastagi.h"

#include "channels/query.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LINE_SIZE = 4096,
    MAX_LINES = 256,
    MAX_VALUE = 600, /* escaped, a command still fits Asterisk's line of 2,048 bytes */
    COMMAND_SIZE = 2 * MAX_VALUE + 64,
    TOKEN_SIZE = 256,
};

static const struct {
    const char *name, *keys[5]; /* the first key is required */
} actions[] = {
    [FASTAGI_VERIFY] = {"verify", {"speaker", "false_accept_rate", "mode"}},
    [FASTAGI_NEXT] = {"next", {"step"}},
    [FASTAGI_TAKE] = {"take", {"speaker", "text", "replace", "mode", "consent"}},
    [FASTAGI_IDENTIFY] = {"identify", {"group"}},
    [FASTAGI_RESULT] = {"result", {"ticket"}},
};

struct fastagi {
    const struct fastagi_events *events;
    void *context;
    enum { GREETING, ASKED_FOR_TOKEN, WORKING, REPLYING, FINISHED } stage;
    char line[LINE_SIZE], script[LINE_SIZE], token[TOKEN_SIZE];
    size_t line_size, line_count;
    struct query query;
    struct fastagi_request request;
    char commands[REPORT_FIELDS][COMMAND_SIZE];
    size_t commands_sent;
};

struct fastagi *fastagi_new(const struct fastagi_events *events, void *context)
{
    struct fastagi *agi = calloc(1, sizeof *agi);
    if (agi) {
        agi->events = events;
        agi->context = context;
    }
    return agi;
}

void fastagi_free(struct fastagi *agi)
{
    if (!agi)
        return;
    query_clear(&agi->query);
    explicit_bzero(agi, sizeof *agi);
    free(agi);
}

static void send_line(const struct fastagi *agi, const char *line)
{
    agi->events->send(agi->context, line, strlen(line));
}

/* One at a time, since Asterisk can leave a second line unread in its stdio buffer. */
static void send_next_command(struct fastagi *agi)
{
    if (agi->commands_sent < REPORT_FIELDS) {
        send_line(agi, agi->commands[agi->commands_sent++]);
        return;
    }
    agi->stage = FINISHED;
    agi->events->finished(agi->context);
}

static void spell_command(char *command, const char *name, const char *value)
{
    char *end = stpcpy(command, "SET VARIABLE VIV_");
    while (*name)
        *end++ = (char)toupper((unsigned char)*name++);
    end = stpcpy(end, " \"");
    for (size_t i = 0; value[i] && i < MAX_VALUE; i++) {
        if (value[i] == '"' || value[i] == '\\')
            *end++ = '\\';
        *end++ = iscntrl((unsigned char)value[i]) ? ' ' : value[i];
    }
    stpcpy(end, "\"\n");
}

void fastagi_reply(struct fastagi *agi, const struct report *report)
{
    struct report_text text;
    report_spell(&text, report);
    for (size_t i = 0; i < REPORT_FIELDS; i++)
        spell_command(agi->commands[i], text.fields[i].name, text.fields[i].value);
    agi->stage = REPLYING;
    send_next_command(agi);
}

/* A misspelt key must not pass, or a stricter rate would be dropped without a word. */
static bool check_keys(const struct query *query, enum fastagi_action action, struct error *err)
{
    const char *const *keys = actions[action].keys;
    for (const struct evkeyval *pair = query->values.tqh_first; pair; pair = pair->next.tqe_next) {
        bool known = false;
        for (size_t i = 0; i < COUNT(actions->keys) && keys[i]; i++)
            known |= strcasecmp(pair->key, keys[i]) == 0;
        if (!known)
            return FAIL(err, ERROR_INVALID, "%s has no parameter \"%s\"", query->name, pair->key);
    }
    return *query_get(query, keys[0]) ||
           FAIL(err, ERROR_INVALID, "%s needs a %s", query->name, keys[0]);
}

static bool parse_flag(bool *out, const char *text, struct error *err)
{
    static const char *const words[] = {"yes", "true", "1", "no", "false", "0", ""};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *out = i < 3;
            return true;
        }
    return FAIL(err, ERROR_INVALID, "replace is yes or no, not \"%s\"", text);
}

static bool parse_request(struct fastagi *agi, struct error *err)
{
    struct query *query = &agi->query;
    if (!query_parse(query, agi->script, err))
        return false;
    size_t action = 0;
    while (action < COUNT(actions) && strcasecmp(query->name, actions[action].name) != 0)
        action++;
    if (action == COUNT(actions))
        return FAIL(err, ERROR_INVALID,
                    "unknown request \"%s\": use verify, next, take, identify or result",
                    query->name);
    agi->request = (struct fastagi_request){
        .action = (enum fastagi_action)action,
        .token = agi->token,
        .speaker = query_get(query, "speaker"),
        .text = query_get(query, "text"),
        .false_accept_rate = query_get(query, "false_accept_rate"),
        .ticket = query_get(query, "ticket"),
        .mode = query_get(query, "mode"),
        .consent = query_get(query, "consent"),
        .step = query_get(query, "step"),
        .group = query_get(query, "group"),
    };
    return check_keys(query, agi->request.action, err) &&
           parse_flag(&agi->request.replace, query_get(query, "replace"), err) &&
           (*agi->token || FAIL(err, ERROR_UNAUTHENTICATED, "the variable VIV_TOKEN isn't set"));
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static bool take_greeting(struct fastagi *agi, const char *line, struct error *err)
{
    if (agi->line_count == 1 && !after(line, "agi_"))
        return FAIL(err, ERROR_INVALID, "not FastAGI");
    /* Only the second line counts: a later one holds a name that the caller may choose. */
    const char *script = after(line, "agi_network_script: ");
    if (script && agi->line_count == 2)
        snprintf(agi->script, sizeof agi->script, "%s", script);
    if (!*line) {
        agi->stage = ASKED_FOR_TOKEN;
        send_line(agi, "GET VARIABLE VIV_TOKEN\n");
    }
    return true;
}

static void take_token(struct fastagi *agi, const char *line)
{
    struct error err;
    const char *value = after(line, "200 result=1 (");
    if (value)
        snprintf(agi->token, sizeof agi->token, "%.*s", (int)strcspn(value, ")"), value);
    agi->stage = WORKING;
    if (parse_request(agi, &err))
        agi->events->request(agi->context, &agi->request);
    else
        fastagi_reply(agi, &(struct report){.error = &err});
}

static bool take_line(struct fastagi *agi, const char *line, struct error *err)
{
    if (++agi->line_count > MAX_LINES)
        return FAIL(err, ERROR_INVALID, "more than %d FastAGI lines", MAX_LINES);
    if (agi->stage == GREETING)
        return take_greeting(agi, line, err);
    /* Variables can still be set after a hang-up, for the dialplan's `h` extension. */
    if (agi->stage == FINISHED || strcmp(line, "HANGUP") == 0)
        return true;
    if (agi->stage == WORKING || !after(line, "200 "))
        return FAIL(err, ERROR_INVALID, "an unexpected FastAGI reply, which starts \"%.3s\"", line);
    if (agi->stage == ASKED_FOR_TOKEN)
        take_token(agi, line);
    else
        send_next_command(agi);
    return true;
}

bool fastagi_receive(struct fastagi *agi, const uint8_t *data, size_t size, struct error *err)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n') {
            agi->line[agi->line_size] = '\0';
            agi->line_size = 0;
            if (!take_line(agi, agi->line, err))
                return false;
        } else if (agi->line_size == LINE_SIZE - 1) {
            return FAIL(err, ERROR_INVALID, "a FastAGI line of more than %d bytes", LINE_SIZE - 1);
        } else if (data[i] != '\r') {
            agi->line[agi->line_size++] = (char)data[i];
        }
    }
    return true;
}
