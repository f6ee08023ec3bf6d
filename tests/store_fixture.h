/* What the store's tests share. They run in a scratch folder, with the store in "state". Under
 * tests/postgres, its database is there. */
#ifndef TESTS_STORE_FIXTURE_H
#define TESTS_STORE_FIXTURE_H

#include "store/store.h"
#include "tests/scratch.h"

#include <sqlite3.h>

#define PHRASE "open sesame"
#define ID(name) ((struct speaker_id){STORE_DEFAULT_TENANT, name, PRINT_PHRASE})

struct store *open_store(void);
struct store *open_store_in(const char *folder, const char *key_path);

/* Three takes of PHRASE, whose samples count up from `first`. They last until the next call. */
struct store_takes sample_takes(int16_t first);

/* Enrols with sample_takes(1000), and the voiceprint "print of NAME". */
bool enrol_in(struct store_tx *tx, struct speaker_id id, bool replace, struct error *err);
bool enrol(struct store *store, struct speaker_id id, bool replace, struct error *err);
bool erase(struct store *store, struct speaker_id id, struct error *err);
bool load(struct store *store, struct speaker_id id, struct store_voiceprint *out,
          struct error *err);

/* Runs SQL behind the store's back, and gives the first number that it selects. */
int64_t raw_sql(const char *sql);

#endif
