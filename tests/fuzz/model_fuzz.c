/* The input's first byte picks a binary file of the default model set, and the rest damages it. One
 * that still loads takes the place of the real one in a call. One more choice makes the rest a
 * set's file of one word. */
#include "engine/model_set.h"
#include "engine/phone_file.h"
#include "engine/talk.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/speaker.h"

#include <unistd.h>

enum part { PHONE_SET, NETWORK, PHONE_NETWORK, WORLD, COHORT };

static const struct {
    const char *path;
    enum part part;
    enum speech speech;
} choices[] = {
    {SOURCE_MODELS "/default/phones", PHONE_SET, SPEECH_PHRASE},
    {SOURCE_MODELS "/default/phones", PHONE_SET, SPEECH_DIGITS},
    {SOURCE_MODELS "/default/network", NETWORK, SPEECH_FREE},
    {SOURCE_MODELS "/default/phone_network", PHONE_NETWORK, SPEECH_DIGITS},
    {SOURCE_MODELS "/default/ubm", WORLD, SPEECH_FREE},
    {SOURCE_MODELS "/default/cohort", COHORT, SPEECH_FREE},
};

static struct bytes files[COUNT(choices)];
static struct speaker speakers[SPEECH_FREE + 1];

void fuzz_start(void)
{
    const struct system system = system_named("default");
    for (enum speech speech = 0; speech < COUNT(speakers); speech++)
        speakers[speech] = speaker_enrolled(system, speech);
    for (size_t i = 0; i < COUNT(choices); i++) {
        files[i] = read_file(choices[i].path);
        plant_edits((uint8_t)i);
    }
    unlink("phones");
    require(!symlink(SOURCE_MODELS "/paper/phones", "phones"));
    PLANT("\x06\xef\xbb\xbfWhole-Phrase\r\n");
    PLANT("\x06 0.5\n");
}

/* Not through models_load(), since the sanitiser can't see a read past the end of a mapped file. */
static bool read_part(struct models *own, struct models *set, enum part part, struct bytes file,
                      struct error *err)
{
    switch (part) {
    case PHONE_SET:
        return phone_set_read(&own->phones, file, err) && (set->phones = own->phones);
    case NETWORK:
        return network_read(&own->network, file, err) && (set->network = own->network);
    case PHONE_NETWORK:
        return phone_network_read(&own->phone_network, file, err) &&
               (set->phone_network = own->phone_network);
    case WORLD:
        return world_read(&own->world, file, err) && (set->world = own->world);
    default:
        if (!cohort_read(&own->cohort, file, set->network_digest, err))
            return false;
        set->cohort = own->cohort; /* NULL if it is another network's */
        return true;
    }
}

static void load_word(const char *name, struct bytes word)
{
    struct models *models = NULL;
    struct error err = {0};
    write_file(name, word);
    if (explained(models_load(&models, "./", &err), &err))
        require(models->gmm_weight >= 0 && models->gmm_weight <= 100);
    models_free(models);
    unlink(name);
}

void fuzz_one(struct bytes input)
{
    const size_t choice = take_number(&input, 1) % (COUNT(choices) + 1);
    if (choice == COUNT(choices)) {
        load_word("target", input);
        load_word("gmm-weight", input);
        return;
    }
    struct speaker speaker = speakers[choices[choice].speech];
    struct models *own = calloc(1, sizeof *own), set = *speaker.system.models;
    struct error err = {0};
    require(own);
    const struct bytes file = damaged(files[choice], input);
    const bool loaded = explained(read_part(own, &set, choices[choice].part, file, &err), &err);
    free(file.data);
    speaker.system.models = &set;
    speaker.claim.recent = (struct bytes){0};
    if (loaded)
        speaker_call(&speaker);
    models_free(own);
}
