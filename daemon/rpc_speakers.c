/* viv.v1.Speakers. */
#include "daemon/rpc_values.h"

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

static bool reset_adaptation(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return store_drop_adaptation(tx, named_speaker(rpc), err) &&
           audit(rpc, tx, "reset_adaptation", err) && get(rpc, tx, err);
}

const struct method speaker_methods[] = {
    {"GetSpeaker", &viv__v1__speaker_ref__descriptor, MAY_VERIFY, .read = get},
    {"ListSpeakers", &viv__v1__list_speakers_request__descriptor, MAY_ENROL, .read = list},
    {"DeleteSpeaker", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = erase},
    {"ResetAdaptation", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = reset_adaptation},
    {0},
};
