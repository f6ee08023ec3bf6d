/* The fingerprints of a speaker's latest accepted attempts. They are only ever read together, so
 * they are sealed together: their sizes, and then themselves. */
#include "store/vault.h"

#include <stdlib.h>
#include <string.h>

static bool unpack(struct store_fingerprints *out, struct error *err)
{
    size_t total = sizeof out->sizes;
    if (out->memory.size >= total)
        memcpy(out->sizes, out->memory.data, total);
    for (size_t i = 0; i < STORE_MAX_FINGERPRINTS; i++)
        total += out->sizes[i];
    if (total != out->memory.size)
        return FAIL(err, ERROR_CORRUPT, "the stored fingerprints are damaged");
    out->joined = (struct bytes){out->memory.data + sizeof out->sizes, total - sizeof out->sizes};
    return true;
}

bool store_get_fingerprints(struct store_tx *tx, struct speaker_id id,
                            struct store_fingerprints *out, struct error *err)
{
    struct vault vault;
    *out = (struct store_fingerprints){0};
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        db_run(tx->db, "SELECT sealed FROM fingerprints WHERE speaker = ?1 AND print = ?2",
               ARGS(INT(vault.row), INT(id.print)), err) &&
        (!db_has_row(tx->db) ||
         (seal_open(&out->memory, &vault.key, vault_label(&vault, SECRET_FINGERPRINT),
                    db_blob(tx->db, 0), err) &&
          unpack(out, err)));
    if (!ok)
        store_fingerprints_free(out);
    vault_close(&vault);
    return ok;
}

static bool pack(struct bytes *out, const struct store_fingerprints *known, struct bytes newest,
                 struct error *err)
{
    uint16_t sizes[STORE_MAX_FINGERPRINTS] = {(uint16_t)newest.size};
    memcpy(sizes + 1, known->sizes, sizeof sizes - sizeof *sizes);
    const size_t kept = known->joined.size - known->sizes[STORE_MAX_FINGERPRINTS - 1];
    out->size = sizeof sizes + newest.size + kept;
    if (!(out->data = malloc(out->size)))
        return FAIL_MEMORY(err);
    uint8_t *rest = mempcpy(mempcpy(out->data, sizes, sizeof sizes), newest.data, newest.size);
    if (kept)
        memcpy(rest, known->joined.data, kept);
    return true;
}

bool store_add_fingerprint(struct store_tx *tx, struct speaker_id id,
                           const struct store_fingerprints *known, struct bytes fingerprint,
                           struct error *err)
{
    struct vault vault;
    struct bytes plain = {0}, sealed = {0};
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        pack(&plain, known, fingerprint, err) &&
        seal(&sealed, &vault.key, vault_label(&vault, SECRET_FINGERPRINT), plain, err) &&
        db_run(tx->db,
               "INSERT INTO fingerprints VALUES (?1, ?2, 1, ?3) ON CONFLICT (speaker, print)"
               " DO UPDATE SET serial = fingerprints.serial + 1, sealed = excluded.sealed",
               ARGS(INT(vault.row), INT(id.print), BLOB(sealed)), err);
    seal_discard(&plain);
    free(sealed.data);
    vault_close(&vault);
    return ok;
}

void store_fingerprints_free(struct store_fingerprints *fingerprints)
{
    seal_discard(&fingerprints->memory);
    *fingerprints = (struct store_fingerprints){0};
}
