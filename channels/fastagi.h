/* Asterisk's FastAGI: one request from the dialplan, answered with channel variables. It does no
 * I/O. One thread at a time may use one.
 *
 *   verify?speaker=ID[&mode=M][&false_accept_rate=R]
 *                                               opens a call: sets VIV_TICKET, VIV_ASK, VIV_PROMPT
 *   next?step=UUID                              the same for the step that a result named
 *   take?speaker=ID[&mode=M][&text=WORDS][&replace=yes][&consent=REFERENCE]
 *                                               the same for a take; the last needed one enrols
 *   identify?group=NAME                         the same for an identification
 *   result?ticket=UUID                          sets VIV_VERDICT, VIV_REASON, VIV_STEP and the rest
 *
 * The token is read from the variable VIV_TOKEN, since Asterisk logs an application's arguments. */
#ifndef CHANNELS_FASTAGI_H
#define CHANNELS_FASTAGI_H

#include "base/bytes.h"
#include "channels/report.h"

enum fastagi_action {
    FASTAGI_VERIFY,
    FASTAGI_NEXT,
    FASTAGI_TAKE,
    FASTAGI_IDENTIFY,
    FASTAGI_RESULT
};

/* It lasts until fastagi_free(). Texts are "" if absent, and need not be UTF-8. */
struct fastagi_request {
    enum fastagi_action action;
    const char *token, *speaker, *text, *false_accept_rate, *ticket, *mode, *step, *consent;
    const char *group;
    bool replace;
};

struct fastagi_events {
    /* Comes at most once. Answer with fastagi_reply(), at once or later. */
    void (*request)(void *context, const struct fastagi_request *request);
    void (*send)(void *context, const void *data, size_t size);
    /* Asterisk has taken the whole reply: close the connection, and its dialplan goes on. */
    void (*finished)(void *context);
};

struct fastagi;

/* NULL if out of memory. */
struct fastagi *fastagi_new(const struct fastagi_events *events, void *context);
void fastagi_free(struct fastagi *agi);

/* Takes bytes cut anywhere. After an error, close. A request that is only mistaken is no error
 * here: the adapter answers it by itself, with VIV_ERROR. */
bool fastagi_receive(struct fastagi *agi, const uint8_t *data, size_t size, struct error *err);

/* Sets each of the report's fields as VIV_NAME. The report is copied. */
void fastagi_reply(struct fastagi *agi, const struct report *report);

#endif
