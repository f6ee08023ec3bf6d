/* Fills a state folder with speakers whose secrets are blank but of the usual size, and with their
 * audit rows, far faster than enrolling could. For bench/records.py. */
#include "store/privacy.h"

#include <stdio.h>
#include <stdlib.h>

enum { TAKE_SAMPLES = 2 * SAMPLE_RATE, VOICEPRINT_BYTES = 32 << 10, ROWS_EACH = 100, BATCH = 100 };

struct range {
    long next, end;
    const char *model_id;
};

static bool add_speaker(struct store_tx *tx, const struct range *range, struct error *err)
{
    static int16_t blank[TAKE_SAMPLES + VOICEPRINT_BYTES];
    const struct samples take = {blank, TAKE_SAMPLES};
    const struct store_takes takes = {
        .text = "open sesame", .phones = "", .takes = {take, take, take}, .count = 3};
    char name[STORE_NAME_SIZE];
    const struct store_audit row = {.speaker = {STORE_DEFAULT_TENANT, name, PRINT_PHRASE},
                                    .action = "verify",
                                    .actor = "token:0123456789ab",
                                    .call_id = "00000000-0000-4000-8000-000000000000",
                                    .transport = "grpc",
                                    .verdict = "accept",
                                    .reason = "match",
                                    .scored = true};
    snprintf(name, sizeof name, "%ld", range->next);
    bool ok = store_enrol(tx, row.speaker, &takes, range->model_id,
                          (struct bytes){(uint8_t *)blank, VOICEPRINT_BYTES}, false, err) &&
              store_put_consent(tx, row.speaker, row.actor, "", err);
    for (long i = 0; ok && i < ROWS_EACH; i++) { /* of everyone, mingled as calls are */
        snprintf(name, sizeof name, "%ld", (range->next * ROWS_EACH + i) * 7919 % range->end);
        ok = store_add_audit(tx, &row, err);
    }
    return ok;
}

static bool add_batch(struct store_tx *tx, void *context, struct error *err)
{
    struct range *range = context;
    bool ok = true;
    for (int i = 0; ok && i < BATCH && range->next < range->end; i++, range->next++)
        ok = add_speaker(tx, range, err);
    return ok;
}

int main(int argc, char **argv)
{
    struct error err = {ERROR_INVALID, "usage: fill STATE SPEAKERS MODEL_ID"};
    struct store *store = NULL;
    bool ok = argc == 4 && store_open(&store, argv[1], NULL, &err);
    for (struct range range = {0, ok ? strtol(argv[2], NULL, 10) : 0, argv[argc - 1]};
         ok && range.next < range.end;)
        ok = store_write_wait(store, add_batch, &range, &err);
    store_close(store);
    if (!ok)
        fprintf(stderr, "fill: %s\n", err.message);
    return !ok;
}
