#include "engine/voiceprint.h"

#include "engine/pack.h"

#include <stdlib.h>

size_t voiceprint_room(size_t links)
{
    return (39900 - VOICEPRINT_TAKES_SIZE - sizeof(struct voice) - links * sizeof(struct link)) /
           sizeof(struct shift);
}

size_t voiceprint_target_room(size_t links)
{
    return voiceprint_room(links) * sizeof(struct shift) / sizeof(struct target_state);
}

void voiceprint_free(struct voiceprint *print)
{
    free(print->chain.links);
    free(print->shifts);
    free(print->takes.data);
    free(print->target.states);
    *print = (struct voiceprint){0};
}

bool voiceprint_pack(struct bytes *out, const struct voiceprint *print, const char *model_id,
                     struct error *err)
{
    const uint16_t counts[] = {(uint16_t)print->chain.length, (uint16_t)print->shift_count,
                               (uint16_t)print->target.length, (uint16_t)print->takes.size};
    const struct {
        const void *data;
        size_t size;
    } parts[] = {
        {"vivv", 4},
        {model_id, MODEL_ID_SIZE},
        {counts, sizeof counts},
        {&print->voice, sizeof print->voice},
        {print->chain.links, print->chain.length * sizeof *print->chain.links},
        {print->shifts, print->shift_count * sizeof *print->shifts},
        {print->target.states, print->target.length * sizeof *print->target.states},
        {print->takes.data, print->takes.size},
    };
    size_t size = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        size += parts[i].size;
    uint8_t *at = malloc(size);
    if (!at)
        return FAIL_MEMORY(err);
    *out = (struct bytes){at, size};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].size)
            at = mempcpy(at, parts[i].data, parts[i].size);
    return true;
}

static bool consistent(const struct voiceprint *print)
{
    for (size_t i = 0; i < print->chain.length; i++) {
        const struct link *link = &print->chain.links[i];
        if (link->state > SILENCE || link->first_shift + link->shifts > print->shift_count)
            return false;
    }
    for (size_t i = 0; i < print->shift_count; i++)
        if (print->shifts[i].gaussian >= MIXTURE || !plausible(&print->shifts[i].bias, 1))
            return false;
    return true;
}

bool voiceprint_unpack(struct voiceprint *out, struct bytes packed, const char *model_id,
                       struct error *err)
{
    struct reader reader = {packed, false};
    char made_by[MODEL_ID_SIZE];
    uint16_t counts[4];
    *out = (struct voiceprint){0};
    unpack_pretrained(&reader);
    unpack_tag(&reader, "vivv");
    UNPACK(&reader, made_by);
    if (!reader.failed && memcmp(made_by, model_id, sizeof made_by) != 0)
        return FAIL(err, ERROR_PRECONDITION, "the voiceprint was made with other models");
    UNPACK(&reader, counts);
    if (counts[0] < 3 || counts[0] > MAX_LINKS || counts[1] > voiceprint_room(counts[0]) ||
        counts[2] > counts[0] - 2 || counts[3] > VOICEPRINT_TAKES_SIZE)
        return FAIL(err, ERROR_CORRUPT, "damaged voiceprint");

    out->chain = (struct chain){malloc(counts[0] * sizeof(struct link)), counts[0]};
    out->shifts = malloc((counts[1] + 1) * sizeof *out->shifts);
    out->shift_count = counts[1];
    out->target = (struct target){malloc((counts[2] + 1) * sizeof(struct target_state)), counts[2]};
    out->takes = (struct bytes){malloc(counts[3] + 1U), counts[3]};
    if (!out->takes.data || !out->chain.links || !out->shifts || !out->target.states)
        return FAIL_MEMORY(err);
    unpack_floats(&reader, (float *)&out->voice, sizeof out->voice / sizeof(float));
    unpack(&reader, out->chain.links, out->chain.length * sizeof(struct link));
    unpack(&reader, out->shifts, out->shift_count * sizeof *out->shifts);
    unpack(&reader, out->target.states, out->target.length * sizeof(struct target_state));
    unpack(&reader, out->takes.data, out->takes.size);
    reader.failed |= !consistent(out);
    return unpack_end(&reader, "voiceprint", err);
}
