/* The input is a transcript, and also a speaker's stored word counts. */
#include "engine/idiolect.h"
#include "engine/tokens.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static const char *const sayings[] = {"you know i mean it is", "well you see it is so",
                                      "i mean well sort of",   "so it is like you know",
                                      "right so i see",        "like i said you know"};

static struct idiolect speakers[COUNT(sayings)];
static struct background *background;

static void plant_counts(const struct bigrams *bigrams)
{
    struct bytes packed;
    struct error err;
    require_ok(bigrams_pack(&packed, bigrams, &err));
    plant(packed.data, packed.size);
    free(packed.data);
}

void fuzz_start(void)
{
    struct error err;
    for (size_t i = 0; i < COUNT(speakers); i++) {
        struct buffer text = {0};
        for (size_t line = 0; line < 60; line++)
            append_text(&text, "%s\n", sayings[(i + line % 3 / 2 * line) % COUNT(sayings)]);
        speakers[i].id = (int64_t)i;
        require_ok(bigrams_count(&speakers[i].bigrams, (const char *)text.data, text.size, &err));
        plant(text.data, text.size / 8);
        plant_counts(&speakers[i].bigrams);
        buffer_release(&text);
    }
    require_ok(background_new(&background, speakers, COUNT(speakers), &err));
    PLANT("¿Qué tal?\r\nIt’s 4111-1111, 你好 [noise] STRAßE ﬃ e\xcc\x81");
    plant_words("you know|\t1\n|\t9999999\n|'|’|ﷺ|한|ǅ|\xe2\x80\x8d|\xe2\x80\xa8|\xf0\x9f\x98\x80");
}

static void require_finite(struct idiolect_score score)
{
    require(isfinite(score.ratio) && isfinite(idiolect_evidence(score)));
    require(score.weight >= 0 && score.weight <= 1);
}

/* As a caller's words, as a claimed speaker's, and as part of the background. */
static void score(const struct bigrams *bigrams)
{
    struct idiolect others[COUNT(speakers)];
    struct background *own = NULL;
    struct error err;
    memcpy(others, speakers, sizeof others);
    others[0] = (struct idiolect){COUNT(speakers), *bigrams};
    require_finite(idiolect_score(background, &speakers[0], bigrams));
    require_finite(idiolect_score(background, &others[0], &speakers[0].bigrams));
    if (idiolect_merit(bigrams->total)) {
        require_ok(background_new(&own, others, COUNT(others), &err));
        require_finite(idiolect_score(own, &others[0], &speakers[1].bigrams));
        require_finite(idiolect_score(own, &others[1], bigrams));
    }
    background_release(own);
}

/* Counts come back from the store as they went in, and no digit is among their words. */
static void store(const struct bigrams *bigrams)
{
    struct bytes packed, again;
    struct bigrams unpacked;
    struct error err;
    for (size_t i = 0; i < bigrams->spellings.size; i++)
        require(bigrams->spellings.data[i] < '0' || bigrams->spellings.data[i] > '9');
    require_ok(bigrams_pack(&packed, bigrams, &err));
    require_ok(bigrams_unpack(&unpacked, packed, &err));
    require_ok(bigrams_pack(&again, &unpacked, &err));
    require(same_bytes(packed, again) && unpacked.total == bigrams->total);
    bigrams_free(&unpacked);
    free(packed.data);
    free(again.data);
}

void fuzz_one(struct bytes input)
{
    const char *text = (const char *)input.data;
    struct bigrams bigrams;
    struct error err = {0};
    const bool counted = explained(bigrams_count(&bigrams, text, input.size, &err), &err);
    require(counted == tokens_check(text, input.size, &err));
    if (counted) {
        store(&bigrams);
        score(&bigrams);
    }
    bigrams_free(&bigrams);
    if (explained(bigrams_unpack(&bigrams, input, &err), &err))
        score(&bigrams);
    bigrams_free(&bigrams);
}
