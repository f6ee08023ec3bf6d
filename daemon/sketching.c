#include "daemon/sketching.h"

#include "call/identify.h"
#include "store/groups.h"

#include <string.h>

/* The more speech a voiceprint has, and the more varied, the better it knows a voice in any words.
 */
static const enum store_print preferred[] = {PRINT_FREE, PRINT_PHRASE, PRINT_DIGITS};

static bool put(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                bool renewed, struct error *err)
{
    const char *model_id = models_id(daemon->models);
    struct store_voiceprint stored = {0};
    struct sketch sketch;
    bool ok = false;
    for (size_t i = 0; !ok && i < COUNT(preferred); i++) {
        id.print = preferred[i];
        ok = store_get_voiceprint(tx, id, &stored, err);
        if (!ok && err->code != ERROR_NOT_FOUND)
            return false;
    }
    if (!ok)
        return FAIL(err, ERROR_NOT_FOUND, "speaker \"%s\" has no voiceprint", id.name);
    if (strcmp(stored.model_id, model_id) == 0) /* else its rebuild will come back here */
        ok = sketch_of_voiceprint(&sketch, stored.voiceprint,
                                  id.print == PRINT_FREE ? SKETCH_FREE : SKETCH_PHRASE,
                                  daemon->models, err) &&
             store_put_sketch(tx, id, model_id, (struct bytes){(uint8_t *)&sketch, sizeof sketch},
                              renewed, err);
    explicit_bzero(&sketch, sizeof sketch);
    store_voiceprint_free(&stored);
    return ok;
}

bool sketching_seat(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                    struct error *err)
{
    return put(tx, daemon, id, false, err);
}

bool sketching_renew(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                     struct error *err)
{
    bool member = false;
    return store_get_membership(tx, id, &member, err) &&
           (!member || put(tx, daemon, id, true, err));
}
