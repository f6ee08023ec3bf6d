/* Fills a state folder with speakers who have no audio, far faster than enrolling could. One in
 * EVERY gets a copy of the voiceprint of "original", and so can be called. The rest get a stub,
 * which takes the same room in every index and a thirtieth of the disk. For bench/capacity.py. */
#include "store/store.h"

#include <stdio.h>
#include <stdlib.h>

enum { STUB_BYTES = 1000, BATCH = 2000 };

struct crowd {
    long next, end, every;
    struct store_voiceprint original;
};

static bool add_batch(struct store_tx *tx, void *context, struct error *err)
{
    static int16_t nothing[1];
    const struct store_takes takes = {
        .text = "", .phones = "", .takes = {{nothing, 0}}, .count = 1};
    struct crowd *crowd = context;
    struct speaker_id id = {STORE_DEFAULT_TENANT, "original", PRINT_PHRASE};
    bool ok = crowd->next > 0 || store_get_voiceprint(tx, id, &crowd->original, err);
    for (int i = 0; ok && i < BATCH && crowd->next < crowd->end; i++, crowd->next++) {
        char name[STORE_NAME_SIZE];
        snprintf(name, sizeof name, "%ld", crowd->next);
        id.name = name;
        struct bytes print = crowd->original.voiceprint;
        if (crowd->next % crowd->every != 0)
            print.size = STUB_BYTES;
        ok = store_enrol(tx, id, &takes, crowd->original.model_id, print, false, err);
    }
    return ok;
}

int main(int argc, char **argv)
{
    struct error err = {ERROR_INVALID, "usage: populate STATE SPEAKERS EVERY"};
    struct store *store = NULL;
    struct crowd crowd = {0};
    bool ok = argc == 4 && (crowd.end = strtol(argv[2], NULL, 10)) > 0 &&
              (crowd.every = strtol(argv[3], NULL, 10)) > 0 &&
              store_open(&store, argv[1], NULL, &err);
    while (ok && crowd.next < crowd.end)
        ok = store_write_wait(store, add_batch, &crowd, &err);
    store_close(store);
    store_voiceprint_free(&crowd.original);
    if (!ok)
        fprintf(stderr, "populate: %s\n", err.message);
    return !ok;
}
