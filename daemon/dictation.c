#include "daemon/dictation.h"

#include "daemon/backgrounds.h"
#include "daemon/tickets.h"

bool dictation_allowed(bool free_speech, struct error *err)
{
    return free_speech || FAIL(err, ERROR_INVALID, "a transcript goes only with free speech");
}

static bool load(struct dictation *dictation, const struct daemon *daemon, struct speaker_id id,
                 struct error *err)
{
    struct store_idiolect about;
    struct store_tx *tx = NULL;
    const bool ok =
        store_read_begin(&tx, daemon->crew.store, err) &&
        backgrounds_read_speaker(&dictation->claimed, &about, tx, id.tenant, id.name, err) &&
        (!about.merit || backgrounds_get(&dictation->background, daemon->backgrounds, tx, id.tenant,
                                         about.language, err));
    store_read_end(tx);
    if (dictation->background) {
        dictation->transcript.fusion = &daemon->fusion;
        dictation->transcript.background = dictation->background;
        dictation->transcript.claimed = &dictation->claimed;
    }
    return ok;
}

bool dictation_add(struct attempt *attempt, const char *text, size_t size, struct error *err)
{
    const struct order *order = &attempt->order;
    struct dictation *dictation = &attempt->dictation;
    const bool first = dictation->transcript.text.size == 0;
    return size == 0 || (dictation_allowed(order->print == PRINT_FREE, err) &&
                         transcript_add(&dictation->transcript, text, size, err) &&
                         (!first || order->mode->ask != ASK_FREE ||
                          load(dictation, attempt->daemon, order_speaker(order), err)));
}

bool dictation_collect(struct attempt *attempt, struct error *err)
{
    if (!*attempt->order.ticket)
        return true;
    struct transcript sent =
        tickets_take_transcript(attempt->daemon->tickets, attempt->order.ticket);
    const bool ok = dictation_add(attempt, (const char *)sent.text.data, sent.text.size, err);
    transcript_free(&sent);
    return ok;
}

void dictation_free(struct dictation *dictation)
{
    transcript_free(&dictation->transcript);
    bigrams_free(&dictation->claimed.bigrams);
    background_release(dictation->background);
}
