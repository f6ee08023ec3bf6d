/* What each table holds on a person. The export and the integrity check both work from this list,
 * and tests/holdings_test.c fails for a table that is missing from it, or that erasure misses.
 * store.h has the rules for transactions. */
#ifndef STORE_HOLDINGS_H
#define STORE_HOLDINGS_H

#include "store/store.h"

struct holding {
    const char *table;
    enum {
        HELD_ON_NOBODY,
        HELD_AS_KEY,  /* never exported; a speaker's is overwritten at erasure */
        HELD_BY_ROW,  /* erased with the speaker, whose row is ?1 */
        HELD_BY_NAME, /* outlasts erasure on purpose; the tenant is ?1 and the name ?2 */
    } how;
    /* Selects one person's rows. A ciphertext comes last, straight after its label's kind. */
    const char *rows;
};

/* Ends with a NULL table. */
extern const struct holding store_holdings[];

enum { RECORD_MAX_FIELDS = 16 };

/* One thing that is held on a person, decrypted. It lasts until the visitor returns. */
struct store_record {
    const char *table;
    struct {
        const char *name, *value;
    } fields[RECORD_MAX_FIELDS];
    size_t count;
    struct bytes data; /* may be empty */
    bool is_audio;     /* `data` is 16-bit samples at SAMPLE_RATE */
};

typedef bool record_visitor(void *context, const struct store_record *record, struct error *err);

/* Visits all that is held on a person, but for the answers to their questions, which would let the
 * reader pass as them. With nothing held it visits nothing. */
bool store_export(struct store_tx *tx, struct speaker_id id, record_visitor *visit, void *context,
                  struct error *err);

/* Opens every ciphertext of a speaker's. */
bool store_check_secrets(struct store_tx *tx, struct speaker_id id, struct error *err);

#endif
