#include "call/digits.h"

#include "call/verify.h"

#include <ctype.h>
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

static void release(void *state)
{
    verification_free(state);
    free(state);
}

bool call_digits(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, const char *digits,
                 struct error *err)
{
    static const struct call_mode mode = {.follow = verification_follow,
                                          .judge = verification_judge,
                                          .restart = verification_restart,
                                          .release = release};
    struct verification *v = calloc(1, sizeof *v);
    *out = NULL;
    if (!v)
        return FAIL_MEMORY(err);
    struct policy own = *policy;
    own.calibration = policy->digit_calibration;
    own.early_verdicts = false; /* their timing would show where the digits went wrong */
    char clean[DIGITS_SIZE];
    if (!digits_parse(clean, digits, err) || !verification_init(v, models, &own, claim, err) ||
        !digits_arrange(&v->enrolled, clean, err)) {
        release(v);
        return false;
    }
    return call_start(out, &mode, v, models, &own, format, err);
}
