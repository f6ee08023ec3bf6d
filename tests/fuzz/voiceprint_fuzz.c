/* The input's first byte picks something that the store keeps of a speaker. The rest damages it,
 * and then the speaker calls. */
#include "engine/pack.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/speaker.h"

enum { PHRASE, ADAPTED, PAPER, DIGITS, FREE, REMEMBERED, APPEALABLE, SPEAKERS };

static struct speaker speakers[SPEAKERS];

static const struct {
    const struct speaker *speaker;
    size_t member;
} choices[] = {
    {&speakers[PHRASE], offsetof(struct claim, voiceprint)},
    {&speakers[ADAPTED], offsetof(struct claim, voiceprint)},
    {&speakers[ADAPTED], offsetof(struct claim, adaptation)},
    {&speakers[ADAPTED], offsetof(struct claim, recent)},
    {&speakers[PAPER], offsetof(struct claim, voiceprint)},
    {&speakers[DIGITS], offsetof(struct claim, voiceprint)},
    {&speakers[FREE], offsetof(struct claim, voiceprint)},
    {&speakers[REMEMBERED], offsetof(struct claim, recent)},
    {&speakers[APPEALABLE], offsetof(struct claim, voiceprint)},
};

/* The same voiceprint after a pretrained network's voice. */
static struct bytes appealable(struct bytes voiceprint)
{
    const float voice[4] = {0.5F, 0.5F, 0.5F, 0.5F};
    struct buffer all = {0};
    append_text(&all, PRETRAINED_TAG);
    append(&all, &(uint32_t){sizeof voice}, sizeof(uint32_t));
    append(&all, voice, sizeof voice);
    append(&all, voiceprint.data, voiceprint.size);
    return bytes_of(&all);
}

void fuzz_start(void)
{
    const struct system system = system_named("default");
    speakers[PHRASE] = speakers[ADAPTED] = speaker_enrolled(system, SPEECH_PHRASE);
    speakers[PHRASE].claim.adaptation = (struct bytes){0};
    require(speakers[ADAPTED].claim.adaptation.size && speakers[ADAPTED].claim.recent.size);
    speakers[APPEALABLE] = speakers[PHRASE];
    speakers[APPEALABLE].claim.voiceprint = appealable(speakers[PHRASE].claim.voiceprint);
    speakers[PAPER] = speaker_enrolled(system_named("paper"), SPEECH_PHRASE);
    speakers[DIGITS] = speaker_enrolled(system, SPEECH_DIGITS);
    speakers[FREE] = speakers[REMEMBERED] = speaker_enrolled(system, SPEECH_FREE);
    speakers[FREE].claim.recent = (struct bytes){0};
    for (size_t i = 0; i < COUNT(choices); i++)
        plant_edits((uint8_t)i);
}

void fuzz_one(struct bytes input)
{
    const size_t choice = take_number(&input, 1) % COUNT(choices);
    struct speaker speaker = *choices[choice].speaker;
    struct bytes *stored = (struct bytes *)((char *)&speaker.claim + choices[choice].member);
    *stored = damaged(*stored, input);
    speaker_call(&speaker);
    free(stored->data);
}
