#include "call/digits.h"

#include "call/cascade.h"
#include "call/verify.h"
#include "engine/prompt.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

static char digit_named(const char *word, size_t size)
{
    static const char *const names[] = {"zero", "one",   "two",   "three", "four", "five",
                                        "six",  "seven", "eight", "nine",  "oh"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (strlen(names[i]) == size && !strncasecmp(word, names[i], size))
            return (char)('0' + i % 10);
    return '\0';
}

bool digits_parse(char out[DIGITS_SIZE], const char *text, struct error *err)
{
    static const char gaps[] = " \t\r\n,.-";
    size_t count = 0;
    for (const char *at = text; *(at += strspn(at, gaps)); count++) {
        const bool numeral = isdigit((unsigned char)*at);
        const size_t size = numeral ? 1 : strcspn(at, gaps);
        const int digit = numeral ? *at : digit_named(at, size);
        if (!digit)
            return FAIL(err, ERROR_INVALID, "\"%.*s\" is not a digit", size < 40 ? (int)size : 40,
                        at);
        if (count < DIGITS_MOST)
            out[count] = (char)digit;
        at += size;
    }
    if (count < DIGITS_LEAST || count > DIGITS_MOST)
        return FAIL(err, ERROR_INVALID, "a string has %d to %d digits, not %zu", DIGITS_LEAST,
                    DIGITS_MOST, count);
    out[count] = '\0';
    return true;
}

bool digits_draw(char out[DIGITS_SIZE], size_t count, struct error *err)
{
    if (count < DIGITS_LEAST || count > 10)
        return FAIL(err, ERROR_INVALID, "a prompt has %d to 10 digits", DIGITS_LEAST);
    uint64_t chance; /* so much larger than 10! that the remainders are even */
    if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
        return FAIL(err, ERROR_INTERNAL, "no source of randomness");
    char left[] = "0123456789";
    for (size_t i = 0; i < count; i++) {
        const size_t drawn = chance % (10 - i);
        chance /= 10 - i;
        out[i] = left[drawn];
        left[drawn] = left[9 - i];
    }
    out[count] = '\0';
    return true;
}

bool call_digit_take(struct call **out, const struct models *models, const struct policy *policy,
                     struct audio_format format, const char *digits, struct error *err)
{
    char clean[DIGITS_SIZE], phones[DIGITS_PHONES_SIZE];
    *out = NULL;
    if (!digits_parse(clean, digits, err))
        return false;
    digits_phones(phones, clean);
    return call_take(out, models, policy, format, phones, err);
}

struct reply {
    struct verification v;
    struct prompt prompt;
    struct reply_evidence evidence;
};

/* Words that fail by less than this may only be a poor line, and leave the score as it is. */
static const float misheard = 10;

static bool weigh(struct evidence *out, struct verification *v, struct utterance utterance,
                  struct error *err)
{
    struct reply *reply = (struct reply *)v;
    if (!prompt_judge(&reply->evidence, &reply->prompt, &v->phrase, utterance, err))
        return false;
    const float who = reply->evidence.voice;
    *out = (struct evidence){.who = who,
                             .what = who + fminf(0, reply->evidence.words + misheard),
                             .frames = v->phrase.alignment.spoken};
    return true;
}

/* No voice, however sure, and no earlier step makes up for a wrong digit. */
static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    const struct reply *reply = state;
    if (!verification_judge(out, state, utterance, err))
        return false;
    const bool passing = out->verdict == VERDICT_ACCEPT || out->reason == REASON_UNSURE;
    if (passing && !(reply->evidence.words > 0)) {
        out->verdict = VERDICT_REJECT;
        out->reason = REASON_WRONG_PHRASE;
    }
    return true;
}

static bool appeal(struct appeal *out, void *state, struct utterance utterance, struct error *err)
{
    (void)utterance, (void)err;
    const struct reply *reply = state;
    verification_appeal(out, &reply->v);
    out->second = &out->policy->appeals.digits;
    out->barred = !(reply->evidence.words > 0);
    return true;
}

static void release(void *state)
{
    struct reply *reply = state;
    verification_free(&reply->v);
    prompt_free(&reply->prompt);
    free(reply);
}

bool call_digits(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, const char *digits,
                 struct error *err)
{
    static const struct call_mode mode = {.follow = verification_follow,
                                          .judge = judge,
                                          .restart = verification_restart,
                                          .release = release,
                                          .appeal = appeal};
    *out = NULL;
    if (!(policy->digit_calibration.scale > 0))
        return FAIL(err, ERROR_PRECONDITION, "the model set has no calibration-digits");
    struct reply *reply = calloc(1, sizeof *reply);
    if (!reply)
        return FAIL_MEMORY(err);
    struct policy own = *policy;
    own.calibration = policy->digit_calibration;
    own.early_verdicts = false; /* their timing would show where the digits went wrong */
    char clean[DIGITS_SIZE];
    if (!digits_parse(clean, digits, err) ||
        !verification_init(&reply->v, models, &own, claim, err) ||
        !prompt_start(&reply->prompt, &reply->v.enrolled, clean, err)) {
        release(reply);
        return false;
    }
    reply->v.weigh = weigh;
    return call_start(out, &mode, reply, models, &own, format, err);
}
