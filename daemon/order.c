#include "daemon/mode.h"

#include "call/talk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

static const char load_prefix[] = "load-";

bool scratch_tenant_name(char name[STORE_NAME_SIZE], const char *search, bool load,
                         struct error *err)
{
    char uuid[UUID_TEXT_SIZE];
    if ((*search && !search_parse(&(enum search){0}, search, err)) || !daemon_make_uuid(uuid, err))
        return false;
    snprintf(name, STORE_NAME_SIZE, "%s%s%s%s", load ? load_prefix : "scratch-", uuid,
             *search ? "." : "", search);
    return true;
}

bool grant_is_load(const struct store_grant *grant)
{
    return grant->scratch && !strncmp(grant->tenant, load_prefix, strlen(load_prefix));
}

const char *ask_name(enum ask ask)
{
    static const char *const names[] = {"", "phrase", "digits", "answer", "free"};
    return names[ask];
}

bool ask_parse(enum ask *out, const char *name, struct error *err)
{
    for (*out = ASK_NOTHING; *out <= ASK_FREE; ++*out)
        if (strcasecmp(name, ask_name(*out)) == 0)
            return true;
    return FAIL(err, ERROR_INVALID, "the mode is phrase, digits, answer or free, not \"%.40s\"",
                name);
}

const struct mode *mode_of_ask(enum ask ask)
{
    static const struct mode *const modes[] = {&mode_verify, &mode_verify, &mode_digits,
                                               &mode_answer, &mode_free};
    return modes[ask];
}

bool order_init(struct order *order, const struct daemon *daemon, const struct mode *mode,
                const struct store_grant *grant, const char *speaker, struct error *err)
{
    if (!daemon_authorise(grant, mode->roles, err))
        return false;
    if (!store_check_name(speaker, err))
        return FAIL_WITHIN(err, "speaker");
    *order = (struct order){.mode = mode, .grant = *grant, .policy = *daemon->policy};
    order->needs_consent = daemon->config->require_consent && !grant->scratch;
    order->load = grant_is_load(grant);
    order->print = mode->ask == ASK_DIGITS ? PRINT_DIGITS : PRINT_PHRASE;
    if (mode->ask == ASK_FREE)
        order_set_free(order);
    snprintf(order->speaker, sizeof order->speaker, "%s", speaker);
    const char *search = grant->scratch ? strchr(grant->tenant, '.') : NULL;
    return !search || search_parse(&order->policy.search, search + 1, err);
}

bool order_set_rate(struct order *order, const char *rate, struct error *err)
{
    double share;
    return !*rate ||
           (policy_parse_rate(&share, rate, err) && policy_tighten(&order->policy, share, err));
}

bool order_is_utf8(const char *text)
{
    return utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

bool order_set_phrase(struct order *order, const struct daemon *daemon, const char *text,
                      const struct pronunciation *own, size_t own_count, struct error *err)
{
    char *phones;
    if (snprintf(order->text, sizeof order->text, "%s", text) >= STORE_TEXT_SIZE)
        return FAIL(err, ERROR_INVALID, "the text is over %d bytes", STORE_TEXT_SIZE - 1);
    if (!order_is_utf8(text))
        return FAIL(err, ERROR_INVALID, "the text is not UTF-8");
    if (!lexicon_transcribe(&phones, daemon->lexicon, text, own, own_count, err))
        return false;
    const int size = snprintf(order->phones, sizeof order->phones, "%s", phones);
    free(phones);
    return size < ORDER_PHONES_SIZE || FAIL(err, ERROR_INVALID, "the phrase has too many phones");
}

bool order_set_digits(struct order *order, const char *text, struct error *err)
{
    order->print = PRINT_DIGITS;
    return !*text || digits_parse(order->text, text, err);
}

void order_set_free(struct order *order)
{
    order->print = PRINT_FREE;
    order->policy.max_call_ms = TALK_LONGEST_MS;
}

bool order_check(struct order *order, const struct daemon *daemon, struct error *err)
{
    struct store_tx *tx = NULL;
    const bool ok =
        store_read_begin(&tx, daemon->crew.store, err) && order->mode->check(order, tx, err);
    store_read_end(tx);
    return ok;
}

unsigned result_takes_needed(const struct result *result)
{
    return result->enrolled ? 0 : result->takes_needed;
}

struct speaker_id order_speaker(const struct order *order)
{
    return (struct speaker_id){order->grant.tenant, order->speaker, order->print};
}
