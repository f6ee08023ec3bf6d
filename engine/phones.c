#include "engine/phones.h"

#include <stdlib.h>
#include <string.h>

static const char names[PHONES][3] = {"AA", "AE", "AH", "AO", "AW", "AY", "B",  "CH", "D",  "DH",
                                      "EH", "ER", "EY", "F",  "G",  "HH", "IH", "IY", "JH", "K",
                                      "L",  "M",  "N",  "NG", "OW", "OY", "P",  "R",  "S",  "SH",
                                      "T",  "TH", "UH", "UW", "V",  "W",  "Y",  "Z",  "ZH"};

bool phone_set_new(struct phone_set **out, enum cepstra_kind kind, struct error *err)
{
    struct phone_set *set = *out = aligned_alloc(_Alignof(struct phone_set), sizeof *set);
    if (!set)
        return FAIL_MEMORY(err);
    memset(set, 0, sizeof *set);
    set->kind = kind;
    set->dimensions = features_dimensions(kind);
    set->kernels = kernels_best();
    return true;
}

void phone_set_compile(struct phone_set *set)
{
    for (size_t s = 0; s < STATES; s++)
        state_compile(&set->states[s], &set->gaussians[s], set->dimensions);
}

const char *phone_name(size_t state)
{
    return state == SILENCE ? "sil" : names[state / PHONE_LENGTH];
}

static bool append_phone(struct chain *chain, const char *name, size_t length, struct error *err)
{
    for (size_t phone = 0; phone < PHONES; phone++) {
        if (names[phone][0] != *name || strlen(names[phone]) != length ||
            strncmp(name, names[phone], length) != 0)
            continue;
        for (size_t place = 0; place < PHONE_LENGTH; place++)
            chain->links[chain->length++] =
                (struct link){.state = (uint8_t)(PHONE_LENGTH * phone + place)};
        return true;
    }
    return FAIL(err, ERROR_INVALID, "\"%.*s\" is not a phone", (int)length, name);
}

bool chain_parse(struct chain *out, const char *phones, const uint8_t *choices, struct error *err)
{
    *out =
        (struct chain){calloc(PHONE_LENGTH * (strlen(phones) / 2 + 1) + 2, sizeof *out->links), 1};
    if (!out->links)
        return FAIL_MEMORY(err);
    out->links[0] = (struct link){.state = SILENCE, .pause = true};
    size_t word = 0, word_start = 1, alternative = 0;
    for (const char *at = phones; *at;) {
        const size_t wanted = choices ? choices[word] : 0, length = strcspn(at, " |/");
        if (length && alternative <= wanted && !append_phone(out, at, length, err))
            return false;
        if (*at == '/' && ++alternative <= wanted)
            out->length = word_start;
        if (*at == '|') {
            out->links[out->length - 1].pause = true;
            word++;
            word_start = out->length;
            alternative = 0;
        }
        at += length ? length : 1;
    }
    out->links[out->length++] = out->links[0];
    return true;
}
