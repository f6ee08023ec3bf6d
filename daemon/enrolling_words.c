/* The words of an enrolment of free speech. A transcript is counted at once, and never stored. */
#include "daemon/enrolling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_LANGUAGE "en"

enum { MAX_COUNTS_BYTES = 2 << 20 }; /* packed, of all the takes */

bool order_set_language(struct order *order, const char *tag, struct error *err)
{
    const size_t size = strcspn(tag, "-_");
    bool ok = size >= 2 && size < sizeof order->language;
    for (size_t i = 0; ok && i < size; i++) {
        ok = isalpha((unsigned char)tag[i]);
        order->language[i] = (char)tolower((unsigned char)tag[i]);
    }
    return !*tag || ok ||
           FAIL(err, ERROR_INVALID, "the language is a code such as en, es or pt-BR");
}

bool enrolling_count_words(struct enrolling *enrolling, const struct order *order, const char *text,
                           size_t size, struct error *err)
{
    struct store_takes *draft = &enrolling->draft;
    if (draft->count == STORE_MAX_TAKES)
        return true; /* the take will be refused */
    if (*order->language)
        draft->language = order->language;
    draft->bigrams[draft->count] = NULL;
    if (size == 0)
        return true;
    struct bytes *packed = &enrolling->counted[draft->count];
    struct bigrams bigrams = {0};
    const bool ok = dictation_allowed(order->print == PRINT_FREE, err) &&
                    transcript_check(text, size, 0, err) &&
                    bigrams_count(&bigrams, text, size, err) && bigrams_pack(packed, &bigrams, err);
    bigrams_free(&bigrams);
    draft->bigrams[draft->count] = (const char *)packed->data;
    size_t bytes = 0;
    for (size_t i = 0; i <= draft->count; i++)
        bytes += draft->bigrams[i] ? strlen(draft->bigrams[i]) : 0;
    return ok && (bytes <= MAX_COUNTS_BYTES ||
                  FAIL(err, ERROR_INVALID,
                       "the transcripts have too many different words: their counts pass %d bytes",
                       MAX_COUNTS_BYTES));
}

static bool sum_words(struct enrolling *enrolling, struct error *err)
{
    const struct store_takes *draft = &enrolling->draft;
    struct buffer joined = {0};
    struct bigrams sum = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < draft->count; i++)
        ok = !draft->bigrams[i] ||
             buffer_append(&joined, draft->bigrams[i], strlen(draft->bigrams[i])) ||
             FAIL_MEMORY(err);
    struct bytes packed = {joined.data, joined.size};
    ok = ok && bigrams_unpack(&sum, packed, err) && bigrams_pack(&enrolling->counts, &sum, err);
    struct store_idiolect *idiolect = &enrolling->idiolect;
    idiolect->bigrams = (unsigned)sum.total;
    idiolect->merit = idiolect_merit(sum.total);
    snprintf(idiolect->language, sizeof idiolect->language, "%s",
             draft->language && *draft->language ? draft->language : DEFAULT_LANGUAGE);
    bigrams_free(&sum);
    store_counts_free(&packed);
    return ok;
}

bool enrolling_finish(struct enrolling *enrolling, const struct daemon *daemon, struct error *err)
{
    return (enrolling->draft.print != PRINT_FREE || sum_words(enrolling, err)) &&
           enrolling_build(&enrolling->voiceprint, daemon, &enrolling->draft, err);
}
