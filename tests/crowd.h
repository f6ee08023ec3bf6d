/* Random voices in a daemon's groups, for the test and the benchmark of searching them. Each seed
 * is one speaker. They have a sketch and no voiceprint, since a search reads none. */
#ifndef TESTS_CROWD_H
#define TESTS_CROWD_H

#include "base/probit.h"
#include "base/random.h"
#include "daemon/rosters.h"
#include "engine/model_set.h"

#include <stdio.h>

#define CROWD_TENANT STORE_DEFAULT_TENANT

static inline struct embedding crowd_voice(uint64_t seed)
{
    struct embedding voice;
    for (size_t i = 0; i < EMBEDDING; i++)
        voice.at[i] = (float)probit(random_share(&seed) * 0.9998 + 0.0001);
    embedding_normalise(&voice);
    return voice;
}

/* The speakers from `first` up to `end`, as the context of a job. */
struct crowd {
    const struct daemon *daemon;
    const char *group;
    size_t first, end;
};

static inline struct speaker_id crowd_id(char name[STORE_NAME_SIZE], size_t seed)
{
    snprintf(name, STORE_NAME_SIZE, "%zu", seed);
    return (struct speaker_id){CROWD_TENANT, name, PRINT_FREE};
}

static inline bool crowd_join(struct store_tx *tx, void *context, struct error *err)
{
    const struct crowd *crowd = context;
    const struct models *models = crowd->daemon->models;
    const struct store_questions questions = {{{"", ""}}, 1, .text = "", .phones = ""};
    struct store_group group = {.false_match_rate = 0.01};
    snprintf(group.name, sizeof group.name, "%s", crowd->group);
    bool ok = store_put_group(tx, CROWD_TENANT, &group, err) &&
              store_get_group(tx, CROWD_TENANT, crowd->group, &group, err);
    for (size_t seed = crowd->first; ok && seed < crowd->end; seed++) {
        char name[STORE_NAME_SIZE];
        const struct speaker_id id = crowd_id(name, seed);
        const struct embedding voice = crowd_voice(seed);
        struct placed_embedding placed;
        cohort_place(&placed, models->cohort, &voice);
        struct sketch sketch = sketch_make(&placed, SKETCH_FREE);
        ok = store_put_questions(tx, id, &questions, err) &&
             store_add_member(tx, group.id, id, &(bool){0}, err) &&
             store_put_sketch(tx, id, models->id, (struct bytes){(uint8_t *)&sketch, sizeof sketch},
                              true, err);
    }
    return ok;
}

static inline bool crowd_erase(struct store_tx *tx, void *context, struct error *err)
{
    const struct crowd *crowd = context;
    char name[STORE_NAME_SIZE];
    bool ok = true;
    for (size_t seed = crowd->first; ok && seed < crowd->end; seed++)
        ok = store_erase_speaker(tx, crowd_id(name, seed), err);
    return ok;
}

/* Reads `group` first, unless it is an `old` reading to search by. */
static inline bool crowd_search(struct sightings *out, const struct daemon *daemon,
                                const char *name, const struct embedding *voice,
                                struct store_group *group, bool old, struct error *err)
{
    struct store_tx *tx = NULL;
    const bool ok = store_read_begin(&tx, daemon->crew.store, err) &&
                    (old || store_get_group(tx, CROWD_TENANT, name, group, err)) &&
                    rosters_search(out, daemon->rosters, tx, group, voice, MAX_SIGHTINGS, err);
    store_read_end(tx);
    return ok;
}

static inline bool crowd_open(struct daemon **out, const char *state, unsigned cache_mb,
                              struct error *err)
{
    static struct config config;
    config_default(&config);
    snprintf(config.state, sizeof config.state, "%s", state);
    config.group_cache_mb = cache_mb;
    config.bulk_nice = 0;
    log_set_level(LEVEL_ERROR);
    return daemon_open(out, &config, err);
}

static inline void crowd_close(struct daemon *daemon)
{
    daemon_drain(daemon);
    daemon_close(daemon);
}

#endif
