/* viv.v1.Speakers. */
#include "daemon/rpc_values.h"
#include "store/lockouts.h"
#include "store/privacy.h"

#include <stdlib.h>

enum { DEFAULT_PAGE = 100, MAX_PAGE = 1000 };

static struct speaker_id named_speaker(const struct rpc *rpc)
{
    const Viv__V1__SpeakerRef *request = rpc->request;
    return (struct speaker_id){rpc->grant.tenant, request->speaker, PRINT_PHRASE};
}

static bool get(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return rpc_reply_speaker(rpc, tx, named_speaker(rpc), err);
}

/* One who has opted out is not found either, but the message says why. */
static bool look_up(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    if (store_check_opt_out(tx, named_speaker(rpc), err))
        return get(rpc, tx, err);
    if (err->code == ERROR_PRECONDITION)
        err->code = ERROR_NOT_FOUND;
    return false;
}

static bool list(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__ListSpeakersRequest *request = rpc->request;
    const size_t size = request->page_size == 0         ? DEFAULT_PAGE
                        : request->page_size > MAX_PAGE ? MAX_PAGE
                                                        : request->page_size;
    const struct speaker_id after = {rpc->grant.tenant, request->page_token, PRINT_PHRASE};
    struct store_speaker *rows = malloc((size + 1) * sizeof *rows); /* one more shows a next page */
    Viv__V1__Speaker *speakers = malloc(size * sizeof *speakers), *pointers[MAX_PAGE];
    size_t count = 0;
    bool ok = ((rows && speakers) || FAIL_MEMORY(err)) &&
              store_list_speakers(tx, after, rows, size + 1, &count, err);
    if (ok) {
        Viv__V1__SpeakerPage page = VIV__V1__SPEAKER_PAGE__INIT;
        page.speakers = pointers;
        page.n_speakers = count > size ? size : count;
        if (count > size)
            page.next_page_token = rows[size - 1].name;
        for (size_t i = 0; i < page.n_speakers; i++) {
            rpc_write_speaker(&speakers[i], &rows[i]);
            pointers[i] = &speakers[i];
        }
        ok = rpc_reply(rpc, &page.base, err);
    }
    free(rows);
    free(speakers);
    return ok;
}

static bool audit(const struct rpc *rpc, struct store_tx *tx, const char *action, struct error *err)
{
    return rpc_audit(rpc, tx, action, named_speaker(rpc).name, NULL, err);
}

static bool erase(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_erase_speaker(tx, named_speaker(rpc), err) && audit(rpc, tx, "delete", err);
}

static bool opt_out(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_opt_out(tx, named_speaker(rpc), err) && audit(rpc, tx, "opt_out", err);
}

static bool opt_in(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_opt_in(tx, named_speaker(rpc), err) && audit(rpc, tx, "opt_in", err);
}

static bool reset_adaptation(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_drop_adaptation(tx, named_speaker(rpc), err) &&
           audit(rpc, tx, "reset_adaptation", err) && get(rpc, tx, err);
}

static bool unlock(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_unlock(tx, named_speaker(rpc), err) && audit(rpc, tx, "unlock", err) &&
           get(rpc, tx, err);
}

const struct method speaker_methods[] = {
    {"GetSpeaker", &viv__v1__speaker_ref__descriptor, MAY_VERIFY, .read = look_up},
    {"ListSpeakers", &viv__v1__list_speakers_request__descriptor, MAY_ENROL, .read = list},
    {"DeleteSpeaker", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = erase},
    {"OptOut", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = opt_out},
    {"OptIn", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = opt_in},
    {"ResetAdaptation", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = reset_adaptation},
    {"Unlock", &viv__v1__speaker_ref__descriptor, MAY_ADMINISTER, .commit = unlock},
    {0},
};
